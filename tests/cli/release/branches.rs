//! A branch goes with its worktree only if git-wt created it and its work is held elsewhere.

use crate::support::{Dir, Sandbox};

/// A task with two commits, on a trunk that has moved on.
fn task_with_commits(repo: &Sandbox) -> Dir {
    let task = repo.acquire("task");
    task.commit("one");
    task.commit("two");
    repo.commit("meanwhile");
    task
}

/// Releases `task`, and returns whether its branch went too.
#[track_caller]
fn release_deletes_branch(repo: &Sandbox, flags: &str) -> bool {
    let deleted = repo.wt("release task").words(flags).result()["released"][0]["branch_deleted"] == true;
    assert_eq!(repo.has_branch("task"), !deleted);
    deleted
}

const SQUASH: &str = "git merge --squash task; git commit -m squashed";
const REBASE: &str = "git cherry-pick ..task";

fn a_merged_branch_goes(merge: &str) {
    let repo = Sandbox::new();
    let task = task_with_commits(&repo);
    let tip = task.head();
    repo.sh(merge);
    repo.sh("echo changed since >one; git commit -am later");

    assert_eq!(repo.listed("task").unwrap()["merged"], true);
    assert!(release_deletes_branch(&repo, ""));

    repo.collect_garbage();
    repo.wt("undo").ok();
    assert_eq!((task.branch(), task.head()), ("task".into(), tip));
}

cases!(a_merged_branch_goes {
    by_ancestry("git merge task");
    by_squash(SQUASH);
    by_rebase(REBASE);
});

fn a_branch_with_one_more_commit_stays(merge: &str) {
    let repo = Sandbox::new();
    let task = task_with_commits(&repo);
    repo.sh(merge);
    task.commit("three");

    assert_eq!(repo.listed("task").unwrap()["merged"], false);
    assert!(!release_deletes_branch(&repo, "--force"));
}

cases!(a_branch_with_one_more_commit_stays {
    after_a_merge("git merge task");
    after_a_squash(SQUASH);
    after_a_rebase(REBASE);
});

#[test]
fn a_branch_merged_into_the_upstream_of_trunk_goes() {
    let repo = Sandbox::of("clone");
    repo.acquire("task").commit("work");
    repo.sh("git -C ../origin pull ../repo task; git fetch; rm -rf ../origin");

    assert!(release_deletes_branch(&repo, ""));
}

#[test]
fn a_resumed_task_that_adds_nothing_keeps_its_earlier_commits() {
    let repo = Sandbox::new();
    let tip = task_with_commits(&repo).head();
    assert!(!release_deletes_branch(&repo, ""));

    assert_eq!(repo.acquire("task").head(), tip);

    assert!(!release_deletes_branch(&repo, ""));
    assert_eq!(repo.commit_of("task"), tip);
}

#[test]
fn an_unchanged_branch_that_is_the_last_to_hold_its_base_loses_nothing() {
    let repo = Sandbox::new();
    repo.git("switch -c side");
    let base = repo.commit("side");
    repo.acquire("task --base side");
    repo.sh("git switch main; git branch -D side");

    repo.wt("release task").ok();

    repo.assert_keeps(&base);
}

fn an_unchanged_branch_stays(set_up: &str, flags: &str) {
    let repo = Sandbox::new();
    repo.sh(set_up);

    assert!(!release_deletes_branch(&repo, flags));
}

cases!(an_unchanged_branch_stays {
    on_request("git wt acquire task", "--keep-branch");
    if_the_user_created_it("git branch task; git wt acquire task", "");
    if_the_worktree_is_not_managed("git worktree add ../task", "");
    if_another_worktree_has_it_checked_out("git wt acquire task; git worktree add --force ../other task", "");
});

#[test]
fn a_branch_that_the_user_switched_to_stays() {
    let repo = Sandbox::new();
    repo.acquire("task").git("switch -c mine");

    repo.wt("release task").ok();

    assert!(repo.has_branch("mine"));
}

#[test]
fn a_commit_made_after_the_plan_is_not_lost() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let commit = "cd $SANDBOX/repo.wt/task; git commit --allow-empty -m late; git rev-parse HEAD >$SANDBOX/late";

    repo.wt("release task").once_planned(commit).run();

    assert_eq!(repo.commit_of("task"), repo.read("../late"));
}
