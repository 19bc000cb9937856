//! `git wt release`: which worktree goes, and what it says.

mod blockers;
mod branches;
mod processes;
mod rebuildable;
mod saving;

use serde_json::json;

use crate::support::{Sandbox, exit};

#[test]
fn leaves_no_directory_registration_or_unused_branch() {
    let repo = Sandbox::new();
    let before = repo.inventory();
    let task = repo.acquire("task");

    let result = repo.wt("release task").result();

    assert!(result["operation"].is_string());
    assert_eq!(result["released"][0]["name"], "task");
    assert_eq!(result["released"][0]["path"], task.text());
    assert_eq!(result["released"][0]["branch"], "task");
    assert_eq!(result["released"][0]["branch_deleted"], true);
    before.assert_same(&repo.inventory());
    repo.assert_git_is_content();
}

fn finds_the_worktree(command: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");

    repo.sh(command);

    assert!(!task.exists());
}

cases!(finds_the_worktree {
    from_inside("cd ../repo.wt/task/src; git wt release; true");
    as_the_current_directory("cd ../repo.wt/task; git wt release .");
    by_relative_path("git wt release ../repo.wt/task/");
    by_absolute_path("git wt release \"$SANDBOX/repo.wt/task\"");
    by_its_current_branch("git -C ../repo.wt/task switch -c topic; git wt release topic");
    named_twice("git wt release task ../repo.wt/task");
});

#[test]
fn takes_a_worktree_that_git_added() {
    let repo = Sandbox::new();
    let theirs = repo.add_unmanaged("theirs");
    theirs.plant("dirty");

    repo.assert_round_trip(&theirs, "--force ../theirs");
}

#[test]
fn says_what_it_saved_and_how_to_get_it_back() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("echo secret >.env");

    let output = repo.wt("release task").ok();

    assert_eq!(output.says(".env").stdout, "");
    repo.sh(&output.hint("git wt undo"));
    assert_eq!(task.read(".env"), "secret");
}

#[test]
fn a_repeat_succeeds_and_says_so() {
    let repo = Sandbox::new();
    repo.acquire("task");
    repo.wt("release task").ok();

    repo.wt("release task").ok().says("already");
    let envelope = repo.wt("release task").json(0);

    assert_eq!(envelope["state"], "unchanged");
    assert_eq!(envelope["result"]["released"], json!([]));
    assert_eq!(envelope["result"]["already_released"], json!(["task"]));
}

#[test]
fn several_go_together_or_not_at_all() {
    let repo = Sandbox::new();
    let (clean, dirty) = (repo.acquire("clean"), repo.acquire("dirty"));
    dirty.sh("echo notes >notes.txt");

    repo.wt("release clean dirty").exits(exit::REFUSED);
    repo.wt("release clean unknown").exits(exit::REFUSED).says("unknown");
    assert!(clean.exists() && dirty.exists());

    repo.wt("release --force clean dirty").ok();
    assert!(!clean.exists() && !dirty.exists());

    repo.wt("undo").ok();
    assert!(clean.exists() && dirty.has("notes.txt"));
}
