function @NAME@ --description 'git wt, which also changes directory'
    set -l file (command mktemp); or return
    GIT_WT_CD_FILE=$file GIT_WT_PREVIOUS="$__git_wt_previous" command git wt $argv
    set -l code $status
    if read -l -z directory <$file; and test "$directory" != "$PWD"
        set -g __git_wt_previous $PWD
        cd $directory; or set code $status
    end
    command rm -f -- $file
    return $code
end
