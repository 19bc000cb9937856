# Part of git-wt. Fish does not forward `git wt` to the completion of git-wt, so this loads at start-up.

function __git_wt_is_command
    set -l words (commandline -opc)
    argparse --stop-nonopt --ignore-unknown C=+ c=+ git-dir= work-tree= -- $words[2..] 2>/dev/null
    and test "$(string match -v -- '-*' $argv | head -n 1)" = wt
end

function __git_wt_complete
    set -l word (commandline -ct)
    set -l candidates (git-wt complete -- (commandline -opc) "$(string unescape -- $word)" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\n' $candidates
    else
        __fish_complete_path $word
    end
end

complete -c git -n __git_wt_is_command -f -a '(__git_wt_complete)'
complete -c git-wt -f -a '(__git_wt_complete)'
