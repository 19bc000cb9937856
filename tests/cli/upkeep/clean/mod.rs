//! `git wt clean`: what goes, what stays, and what it says beforehand.

mod blockers;
mod evidence;
mod real_trees;
mod sizes;

use serde_json::json;

use super::{built_task, is_built, names};
use crate::support::{Dir, Sandbox, column, strings};

/// The sentence of the dry run that is about this path.
#[track_caller]
fn action_for(task: &Dir, path: &str) -> String {
    let actions = strings(&task.wt("clean -n").result()["plan"]["actions"]);
    let found = actions.iter().find(|action| action.contains(path));
    found.unwrap_or_else(|| panic!("nothing about {path} in {actions:?}")).clone()
}

#[test]
fn build_output_goes_and_all_work_stays() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("dirty");
    let before = task.fingerprint();
    task.plant("built");

    let cleaned = repo.wt("clean task").result()["cleaned"].take();

    assert_eq!(names(&cleaned), ["task"]);
    assert_eq!((cleaned[0]["removed"].as_array().unwrap().len(), &cleaned[0]["saved"]), (4, &json!([])));
    before.assert_same(&task.fingerprint());
    assert!(!repo.has_on_disk("regenerable"));
    assert_eq!(repo.wt("clean task").json(0)["state"], "unchanged");
    repo.assert_git_is_content();
}

#[test]
fn by_default_it_cleans_the_current_worktree_of_whatever_kind() {
    let repo = Sandbox::new();
    let worktrees = [repo.acquire("task"), repo.add_unmanaged("plain"), repo.join(".")];
    worktrees.iter().for_each(|worktree| worktree.plant("built"));

    for worktree in &worktrees {
        assert!(is_built(worktree));
        worktree.join("src").wt("clean").ok();
        assert!(!is_built(worktree));
    }
    assert!(!repo.has_on_disk("regenerable"));
}

#[test]
fn a_dry_run_gives_the_class_and_evidence_of_each_ignored_path() {
    let repo = Sandbox::new();
    let task = built_task(&repo, "task");

    for (path, class, evidence) in [
        ("target", "rebuildable", "CACHEDIR.TAG"),
        ("node_modules", "rebuildable", "package.json"),
        (".env", "precious", ""),
    ] {
        let action = action_for(&task, path);
        assert!(action.contains(class) && action.contains(evidence), "{action}");
    }
}

#[test]
fn precious_content_goes_to_the_archive_and_undo_brings_it_back() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("dirty");
    let before = task.fingerprint();
    task.plant("built");

    let cleaned = repo.wt("clean --precious task").result()["cleaned"].take();

    assert!(!is_built(&task) && !task.has(".env") && !task.has("scratch") && task.has("src/notes/todo.txt"));
    assert!(!repo.has_on_disk("regenerable"));
    let entries = repo.entries();
    assert_eq!(column(&entries, "/id"), column(&cleaned, "/entry"));
    assert!(entries[0]["kind"] == "files" && entries[0]["unique"] != json!([]), "{entries}");

    repo.wt("undo").ok();
    before.assert_same(&task.fingerprint());
}

#[test]
fn undo_does_not_overwrite_a_newer_file() {
    let repo = Sandbox::new();
    let task = built_task(&repo, "task");
    repo.wt("clean --precious task").ok();
    task.sh("echo newer >.env");

    repo.wt("undo").run();

    assert_eq!(task.read(".env"), "newer");
    assert!(repo.has_saved("secret"));
}

fn what_is_written_after_the_scan_survives(arguments: &str, file: &str) {
    let repo = Sandbox::new();
    built_task(&repo, "task");

    repo.wt(arguments).once_planned(&format!("echo late >$SANDBOX/repo.wt/task/{file}")).run();

    assert!(repo.has_on_disk("late"));
}

cases!(what_is_written_after_the_scan_survives {
    in_build_output("clean task", "target/debug/late.txt");
    in_a_precious_file("clean --precious task", ".env");
    in_a_precious_directory("clean --precious task", "scratch/db");
});

#[test]
fn a_link_goes_and_nothing_behind_it_changes() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("mkdir ~/store; echo shared >~/store/index.js; ln -s ~/store node_modules");
    let before = repo.beside("home").contents();

    repo.wt("clean task").ok();
    repo.settle();

    assert!(!task.has("node_modules"));
    before.assert_same(&repo.beside("home").contents());
}
