//! What becomes of the sources.

use serde_json::json;

use super::{landed, scene};
use crate::support::{Command, Dir, Process};

#[track_caller]
fn assert_lands_and_keeps(repo: &Dir, land: Command) -> String {
    let source = land.result()["sources"][0].take();
    assert_eq!(json!([landed(repo), source["released"], repo.task("task")["state"]]), json!(["task", false, "active"]));
    source["kept_because"].to_string()
}

#[test]
fn a_kept_task_can_go_on_and_land_again() {
    let (repo, task) = scene("plain");

    assert_lands_and_keeps(&repo, task.wt("land --keep"));

    task.commit("more.txt");
    task.wt("land").ok();
    assert_eq!(landed(&repo), "more task");
}

#[test]
fn a_source_in_use_is_kept_and_reported() {
    let (repo, task) = scene("plain");
    let server = Process::server(&task);

    let reason = assert_lands_and_keeps(&repo, repo.wt("land task"));

    assert!(reason.contains(&server.pid()), "{reason}");
}

fn only_the_frozen_commit_lands_from_a_source_that_changes(change: &str) {
    let (repo, task) = scene("plain");
    repo.configure("wt.check", &format!("cd $SANDBOX/repo.wt/task; echo late >late.txt; {change}"));

    assert_ne!(assert_lands_and_keeps(&repo, repo.wt("land task")), "null");

    assert_eq!(task.read("late.txt"), "late");
}

cases!(only_the_frozen_commit_lands_from_a_source_that_changes {
    by_a_new_file("true");
    by_a_commit("git add late.txt; git commit -m late");
});

#[test]
fn the_release_tears_down_and_saves_like_any_other() {
    let (repo, task) = scene("plain");
    task.sh("echo secret >.env");
    repo.configure("wt.teardown", "touch ~/torn-down");

    repo.wt("land task").ok();

    assert!(!task.exists() && repo.has_saved("secret") && repo.has("../home/torn-down"));
}
