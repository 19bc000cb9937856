//! What happens around the checkout: included files, filters, hooks and submodules.

use crate::support::{Sandbox, exit};

#[test]
fn copies_the_files_that_are_both_included_and_ignored() {
    let repo = Sandbox::new();
    repo.sh("printf '%s\\n' .env scratch/keys/ notes.txt README.md >.worktreeinclude
        mkdir -p scratch/keys
        for file in .env scratch/keys/id scratch/other debug.log notes.txt README.md; do echo mine >$file; done
        chmod 600 .env");

    let task = repo.acquire("task");

    assert_eq!(task.git("ls-files --others --modified"), ".env\nscratch/keys/id");
    assert_eq!(task.sh("find .env -perm 600 -links 1 -exec cat {} +"), "mine");
}

#[test]
fn included_files_come_from_the_main_worktree() {
    let repo = Sandbox::new();
    repo.sh("echo .env >.worktreeinclude; echo main >.env");
    let first = repo.acquire("first");
    first.sh("echo first >.env");

    assert_eq!(first.acquire("second").read(".env"), "main");
}

#[test]
fn including_never_overwrites_a_tracked_file() {
    let repo = Sandbox::new();
    repo.sh("git switch -c topic; echo tracked >.env; git add -f .env; git commit -m env; git switch main
        echo .env >.worktreeinclude; echo mine >.env");

    assert_eq!(repo.acquire("topic").read(".env"), "tracked");
}

#[test]
fn including_follows_no_link_and_enters_no_worktree() {
    let repo = Sandbox::new();
    repo.sh("echo .env >.worktreeinclude
        mkdir scratch ../outside; ln -s ../../outside scratch/link; git worktree add scratch/nested
        echo theirs | tee ../outside/.env scratch/nested/.env");

    assert_eq!(repo.acquire("task").sh("find . -name .env"), "");
}

#[test]
fn a_failing_required_filter_rolls_everything_back() {
    let repo = Sandbox::of("attributes");
    let before = repo.inventory();

    let output = repo.wt("acquire task").config("filter.rot13.smudge", "false").run();

    assert!([exit::REFUSED, exit::FATAL].contains(&output.status), "{output}");
    output.says("smudge filter rot13 failed");
    before.assert_same(&repo.inventory());
    repo.assert_pristine(&repo.acquire("task"));
}

#[test]
fn post_checkout_runs_once_as_git_would_run_it() {
    let repo = Sandbox::new();
    repo.install_hook("post-checkout", r#"echo "$(pwd -P) $* $(cat src/main.c)" >>"$SANDBOX/calls"; echo chatter"#);
    let task = repo.place_of("task");

    assert_eq!(repo.wt("acquire task").ok().says("chatter").path(), task.path);
    repo.acquire("task");

    assert_eq!(repo.read("../calls"), format!("{} {} {} 1 main", task.text(), "0".repeat(40), task.head()));
}

#[test]
fn post_checkout_is_found_through_the_hooks_path() {
    let repo = Sandbox::new();
    repo.sh(r#"git config core.hooksPath "$SANDBOX/hooks""#);
    repo.install_hook("post-checkout", "echo ran >hook.log");

    assert!(repo.acquire("task").has("hook.log"));
}

#[test]
fn a_hook_may_call_git_wt() {
    let repo = Sandbox::new();
    repo.install_hook("post-checkout", r#"test -n "$GIT_WT_OPERATION" && git wt recover && git wt path >hook.log"#);

    let task = repo.acquire("task");

    assert_eq!(task.read("hook.log"), task.text());
}

#[test]
fn a_failing_hook_keeps_the_worktree_and_a_repeat_retries_it() {
    let repo = Sandbox::new();
    repo.install_hook("post-checkout", "echo no luck >&2; exit 1");

    repo.wt("acquire task").exits(exit::UNFINISHED).says("no luck");
    assert!(repo.place_of("task").has("README.md"));

    repo.install_hook("post-checkout", "echo ran >hook.log");
    assert!(repo.acquire("task").has("hook.log"));
}

#[test]
fn initialises_the_submodules_that_the_main_worktree_has() {
    let repo = Sandbox::of("submodules");

    let task = repo.acquire("task");

    assert!(task.has("vendor/used/README.md"));
    assert_eq!(task.sh("ls -A vendor/unused"), "");
}

#[test]
fn a_failing_submodule_update_keeps_the_worktree_and_a_repeat_retries_it() {
    let repo = Sandbox::of("submodules");

    repo.wt("acquire task").config("protocol.file.allow", "never").exits(exit::UNFINISHED);
    assert!(repo.place_of("task").has("README.md"));

    repo.assert_pristine(&repo.acquire("task"));
}
