# Part of git-wt. Git's own completion calls _git_wt for `git wt`.

_git_wt() {
    local line=${COMP_LINE:0:COMP_POINT} value
    # Readline replaces only what follows an open quote, an equals sign or a colon.
    local word=${line##*[^\\] }
    local kept=${word%"${word##*[=:]}"}
    COMPREPLY=()
    while IFS=$'\t' read -r value _; do
        case $word in
            [\'\"]*) [[ $value == *[\'\"\$\`\\!]* ]] && continue ;;
            *) printf -v value %q "${value#"$kept"}" ;;
        esac
        COMPREPLY+=("$value ")
    done < <(git-wt complete --line "$line" 2>/dev/null)
}

complete -o bashdefault -o default -o nospace -F _git_wt git-wt
