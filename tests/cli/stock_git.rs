//! Living with stock git: its hooks and locks, and users who move or remove worktrees behind our back.

use crate::support::{Sandbox, exit};

#[test]
fn the_stash_the_config_and_other_worktrees_are_never_touched() {
    let repo = Sandbox::new();
    repo.sh("echo stashed >>README.md; git stash");
    let theirs = repo.add_unmanaged("theirs");
    theirs.plant("dirty");
    let shared = || repo.sh("git stash list --format=%H; cat .git/config; git status --porcelain --ignored");
    let before = (shared(), theirs.fingerprint());

    repo.acquire("task").plant("dirty");
    repo.sh("git wt release --force task; git wt undo; git wt recover");

    assert_eq!(shared(), before.0);
    before.1.assert_same(&theirs.fingerprint());
}

#[test]
fn the_registration_of_a_worktree_on_an_unmounted_disk_stays() {
    let repo = Sandbox::new();
    let away = [repo.add_unmanaged("theirs"), repo.acquire("ours --path ../ours")];
    repo.sh("mkdir ../unmounted; mv ../theirs ../ours ../unmounted");

    repo.sh("git wt acquire task; git wt list; git wt release task; git wt undo; git wt recover");

    repo.sh("mv ../unmounted/* ..");
    assert_eq!(away.map(|worktree| worktree.branch()), ["theirs", "ours"]);
    assert_eq!(repo.listed("ours").unwrap()["state"], "active");
}

#[test]
fn a_held_config_lock_stops_nothing_and_stays() {
    let repo = Sandbox::new();

    repo.sh(": >.git/config.lock; git wt acquire task; git wt release task; git wt undo; git wt recover");

    assert!(repo.has(".git/config.lock"));
}

#[test]
fn a_held_config_lock_leaves_no_half_made_tracking_branch() {
    let repo = Sandbox::of("clone");
    repo.sh(": >.git/config.lock");
    let before = repo.inventory();

    match repo.wt("acquire published").run().status {
        0 => repo.assert_pristine(&repo.place_of("published")),
        _ => before.assert_same(&repo.inventory()),
    }
    assert!(repo.has(".git/config.lock"));
}

#[test]
fn a_held_branch_lock_fails_an_acquire_without_a_trace() {
    let repo = Sandbox::new();
    repo.sh(": >.git/refs/heads/task.lock");
    let before = repo.inventory();

    assert_ne!(repo.wt("acquire task").run().status, 0);

    repo.settle();
    before.assert_same(&repo.inventory());
    assert!(repo.has(".git/refs/heads/task.lock"));
}

#[test]
fn inside_a_hook_it_acts_on_the_right_worktree() {
    let repo = Sandbox::of("attributes");
    let (first, old) = (repo.acquire("first"), repo.acquire("old"));
    repo.install_hook("pre-commit", "git wt path >~/path && git wt acquire second --base main~1 && git wt release old");
    repo.install_hook("post-checkout", "git rev-parse --path-format=absolute --show-toplevel --git-path index >~/seen");

    first.sh("echo edit >>README.md; git commit -am edit");

    let second = repo.place_of("second");
    assert_eq!(repo.read("../home/path"), first.text());
    assert_eq!(
        repo.read("../home/seen"),
        second.git("rev-parse --path-format=absolute --show-toplevel --git-path index")
    );
    assert_eq!(first.sh("git status --porcelain; git diff --name-only main"), "README.md");
    assert!(!old.exists());
    repo.assert_pristine(&second);
}

fn a_directory_that_is_no_longer_the_worktree_is_not_touched(replace: &str) {
    let repo = Sandbox::new();
    // Without its `.git` file, a worktree inside the main one passes for a part of it.
    let task = repo.acquire("task --path scratch/task");
    repo.sh(&format!("echo edit >>README.md; cd scratch; {replace}; echo mine >task/notes.txt"));
    let before = task.contents();

    assert_eq!(repo.wt("release task").blockers(exit::REFUSED), ["foreign-directory"]);
    repo.wt("release --force task").run();
    repo.settle();

    before.assert_same(&task.contents());
    assert_eq!(repo.git("status --porcelain"), " M README.md");
}

cases!(a_directory_that_is_no_longer_the_worktree_is_not_touched {
    without_its_git_file("rm task/.git");
    another_clone("rm -r task; git clone .. task");
    a_copy_of_another_worktree("rm -r task; git worktree add other; cp -R other task");
    a_link_to_another_worktree("rm -r task; git worktree add other; ln -s other task");
});

#[test]
fn a_worktree_that_git_added_in_the_same_place_inherits_nothing() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --owner ann");

    repo.sh("git worktree remove ../repo.wt/task; git worktree add ../repo.wt/task task");

    let worktrees = repo.worktrees();
    assert!(worktrees.iter().any(|found| found["path"] == task.text() && found["state"] == "unmanaged"));
    assert!(worktrees.iter().all(|found| found["state"] != "active"));
}

#[test]
fn a_worktree_that_git_moved_is_followed() {
    let repo = Sandbox::new();
    repo.acquire("task").plant("dirty");
    let moved = repo.beside("moved");

    repo.git("worktree move ../repo.wt/task ../moved");

    assert_eq!(repo.wt("path task").ok().path(), moved.path);
    repo.assert_round_trip(&moved, "--force task");
}

#[test]
fn a_worktree_that_git_removed_can_be_closed_and_acquired_again() {
    let repo = Sandbox::new();
    let commit = repo.acquire("task").commit("work");
    repo.git("worktree remove ../repo.wt/task");

    repo.wt("release --force task").ok();

    assert_eq!(repo.acquire("task").head(), commit);
    repo.assert_git_is_content();
}

#[test]
fn closing_a_worktree_that_mv_moved_takes_force_and_saves_its_commits_and_index() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --detach");
    let commit = task.commit("work");
    task.sh("echo staged >new.c; git add new.c; mv $PWD $SANDBOX/moved");
    let moved = repo.beside("moved");
    let before = moved.contents();

    assert_eq!(repo.listed("task").unwrap()["state"], "missing");
    assert_eq!(repo.wt("release task").blockers(exit::REFUSED), ["uncommitted-changes", "worktree-missing"]);
    repo.wt("release --force task").ok();

    assert_eq!(repo.listed("task"), None);
    before.assert_same(&moved.contents());
    repo.assert_keeps(&commit);
    assert!(repo.has_saved("staged"));
}

#[test]
fn git_can_repair_worktrees_after_the_repository_has_moved() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let moved = repo.beside("moved");

    repo.beside(".").sh("mkdir moved; mv repo repo.wt moved; git -C moved/repo worktree repair ../repo.wt/task");

    assert_eq!(moved.join("repo").wt("path task").ok().path(), moved.join("repo.wt/task").path);
    assert_eq!(moved.join("repo.wt/task").git("status --porcelain"), "");
}
