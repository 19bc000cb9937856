@NAME@ {
    local file directory code=0
    file=$(command mktemp) || return
    GIT_WT_CD_FILE=$file GIT_WT_PREVIOUS=${__git_wt_previous-} command git wt "$@" || code=$?
    if IFS= read -r -d '' directory <"$file" && [ "$directory" != "$PWD" ]; then
        __git_wt_previous=$PWD
        builtin cd -- "$directory" || code=$?
    fi
    command rm -f -- "$file"
    return "$code"
}
