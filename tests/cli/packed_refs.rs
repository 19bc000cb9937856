//! Our changes of refs, beside a git that packs them.

use crate::support::{Sandbox, exit};

/// One repository as git makes it, and one whose packed refs lie elsewhere, each with the real path of that file.
fn both_layouts() -> [(Sandbox, &'static str); 2] {
    let linked = Sandbox::new();
    linked.sh("git pack-refs --all; mv .git/packed-refs .git/elsewhere; ln -s elsewhere .git/packed-refs");
    [(Sandbox::new(), ".git/packed-refs"), (linked, ".git/elsewhere")]
}

#[test]
fn deleting_a_packed_branch_leaves_the_file_as_git_would() {
    let repo = Sandbox::new();
    repo.sh(
        "git wt acquire task --branch fix/deep/task; git tag -am note v1; git branch fix/deep/task2; git branch a/task
        git pack-refs --all --no-prune; rm .git/refs/heads/fix/deep/task2; cp -r .git ../copy",
    );

    repo.wt("release task").ok();

    repo.git("--git-dir ../copy update-ref -d refs/heads/fix/deep/task");
    assert_eq!(repo.read(".git/packed-refs"), repo.read("../copy/packed-refs"));
    assert!(!repo.has(".git/refs/heads/fix") && !repo.has(".git/logs/refs/heads/fix/deep/task"));
}

#[test]
#[ignore = "needs strace"]
fn a_branch_that_git_packs_while_we_delete_another_survives() {
    for (repo, packed) in both_layouts() {
        repo.sh("git wt acquire task; git pack-refs --all; git branch precious");

        repo.sh(&format!(
            "strace -o ~/trace -P $PWD/{packed}.lock -e inject=open,openat:delay_enter=1s git-wt release task &
            until grep -qs 'open.*O_CREAT' ~/trace; do sleep 0.02; done; git pack-refs --all; wait $!"
        ));

        assert_eq!([repo.has_branch("precious"), repo.has_branch("task")], [true, false]);
    }
}

#[test]
#[ignore = "needs strace"]
fn a_branch_that_git_packs_while_we_delete_it_stays_deleted() {
    for (repo, _) in both_layouts() {
        repo.acquire("task");

        repo.sh("strace -o ~/trace -e inject=/^rename:delay_enter=3s:when=1 git pack-refs --all &
            until grep -qs ^rename ~/trace; do sleep 0.02; done; git wt release task; wait $!");

        assert!(!repo.has_branch("task"));
    }
}

#[test]
fn a_stale_lock_on_the_packed_refs_holds_up_only_a_packed_branch() {
    let repo = Sandbox::new();
    repo.sh("git wt acquire packed; git pack-refs --all; git wt acquire loose");
    repo.sh("touch -d '1 hour ago' .git/packed-refs.lock");

    repo.wt("release loose").ok();
    repo.wt("release packed").ok().says("packed-refs.lock' exists").says("kept branch");

    assert_eq!([repo.has_branch("loose"), repo.has_branch("packed")], [false, true]);
    assert!(repo.has(".git/logs/refs/heads/packed"));
}

#[test]
#[ignore = "needs strace"]
fn a_branch_that_git_packs_while_we_list_it_is_seen() {
    for (repo, _) in both_layouts() {
        repo.git("branch task/part");

        let script =
            "strace -fo ~/trace -P $PWD/.git/refs/heads/task/part -e inject=open,openat:delay_enter=1s:when=1 \
                git-wt acquire -n task &
            until grep -qs open ~/trace; do sleep 0.02; done; git pack-refs --all; wait $!";

        repo.shell(script).exits(exit::REFUSED).says("task/part");
    }
}

#[test]
#[ignore = "needs strace"]
fn recovery_leaves_the_lock_of_a_git_that_is_slow_to_pack() {
    for (repo, packed) in both_layouts() {
        repo.sh("git wt acquire task; git branch precious");
        repo.shell(
            "strace -o /dev/null -P $PWD/.git/refs/heads/task -e inject=/^unlink:signal=KILL git-wt release task",
        )
        .exits(exit::KILLED);

        repo.sh(&format!(
            "strace -o ~/trace -P $PWD/{packed}.new -e inject=write:delay_enter=4s:when=1 git pack-refs --all &
            until grep -qs ^write ~/trace; do sleep 0.02; done; git wt recover; wait $!"
        ));

        assert_eq!([repo.has_branch("precious"), repo.has_branch("task")], [true, false]);
    }
}

#[test]
#[ignore = "needs strace"]
fn recovery_removes_a_lock_that_we_took_after_a_long_wait() {
    for (repo, packed) in both_layouts() {
        repo.acquire("task");

        repo.shell(&format!(
            "strace -o ~/trace -e inject=/^rename:delay_enter=5s:when=1 git pack-refs --all --no-prune &
            until grep -qs ^rename ~/trace; do sleep 0.02; done
            strace -o /dev/null -P $PWD/{packed}.lock -e inject=write:signal=KILL git-wt release task"
        ))
        .exits(exit::KILLED);
        assert!(repo.has(&format!("{packed}.lock")));
        repo.wt("recover").ok();

        assert_eq!([repo.has(&format!("{packed}.lock")), repo.has_branch("task")], [false, false]);
    }
}

#[test]
#[ignore = "needs strace"]
fn a_ref_is_changed_although_git_removes_its_empty_directory() {
    let repo = Sandbox::new();
    repo.sh("git wt acquire task --branch fix/task; git pack-refs --all");

    repo.sh("strace -o ~/trace -P $PWD/.git/refs/heads/fix/task.lock -e inject=open,openat:delay_enter=1s:when=1 \
            git-wt release task &
        until grep -qs 'open.*O_CREAT' ~/trace; do sleep 0.02; done; rmdir .git/refs/heads/fix; wait $!");

    assert!(!repo.has_branch("fix/task"));
}
