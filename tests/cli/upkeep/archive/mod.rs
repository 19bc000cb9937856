//! `git wt archive`: putting worktrees away, and seeing what it holds.

mod delete;
mod restore;

use serde_json::json;

use super::{archived_task, names};
use crate::support::{Process, Sandbox, column, exit};

#[test]
fn a_batch_goes_and_one_undo_brings_it_back() {
    let repo = Sandbox::new();
    let tasks = ["clean", "dirty"].map(|name| repo.acquire(name));
    tasks[1].plant("dirty");
    let before = tasks.each_ref().map(|task| task.fingerprint());

    assert_eq!(names(&repo.wt("archive create clean dirty").result()["released"]), ["clean", "dirty"]);

    assert!(tasks.iter().all(|task| !task.exists()) && repo.has_branch("clean") && repo.has_branch("dirty"));
    assert_eq!(names(&repo.entries()), ["clean", "dirty"]);
    repo.wt("undo").ok();
    before.iter().zip(&tasks).for_each(|(before, task)| before.assert_same(&task.fingerprint()));
}

#[test]
fn one_worktree_in_use_stops_the_whole_batch() {
    let repo = Sandbox::new();
    let [free, busy] = ["free", "busy"].map(|name| repo.acquire(name));
    let _server = Process::server(&busy);

    assert_eq!(repo.wt("archive create free busy").blockers(exit::BUSY), ["in-use"]);

    assert!(free.exists() && busy.exists());
    assert_eq!(repo.entries(), json!([]));
}

#[test]
fn a_process_that_arrives_after_the_first_check_stops_it_too() {
    let repo = Sandbox::new();
    let [free, busy] = ["free", "busy"].map(|name| repo.acquire(name));
    let mut bystander = Process::start(&repo, "mkfifo ~/go ~/there; exec sh");
    bystander.ask("echo; read _ <~/go; cd ../repo.wt/busy; echo >~/there; exec cat");
    repo.configure("wt.teardown", "if [ ${PWD##*/} = busy ]; then echo >~/go; read _ <~/there; fi");

    repo.wt("archive create free busy").json(exit::BUSY);

    assert!(free.exists() && busy.exists());
}

#[test]
fn merged_selects_neither_unmerged_work_nor_a_new_task() {
    let repo = Sandbox::new();
    repo.acquire("merged").commit("one");
    repo.acquire("unmerged").commit("two");
    repo.acquire("new");
    repo.git("merge merged");

    assert_eq!(names(&repo.wt("archive create --merged").result()["released"]), ["merged"]);
}

#[test]
fn idle_selects_by_age_and_expect_binds_the_selection() {
    let repo = Sandbox::new();
    repo.acquire("first");
    assert_eq!(repo.wt("archive create --idle 1h").json(0)["state"], "unchanged");
    let preview = repo.wt("archive create --idle 0s -n").result();
    repo.acquire("second");

    repo.wt("archive create --idle 0s --expect").arg(preview["plan"]["id"].as_str().unwrap()).json(exit::REFUSED);

    assert_eq!(names(&repo.wt("archive create --idle 0s").result()["released"]), ["first", "second"]);
}

#[test]
fn list_and_show_give_sizes_paths_and_unique_work_and_write_nothing() {
    let repo = Sandbox::new();
    assert_eq!(repo.assert_writes_nothing(|| repo.entries()), json!([]));
    repo.acquire("task").sh("echo secret >.env; mkdir scratch; head -c 1M /dev/zero >scratch/db; echo a >notes");
    let id = repo.archive("task");

    repo.assert_writes_nothing(|| {
        let entry = repo.entries()[0].take();
        assert_eq!(json!([entry["id"], entry["kind"], entry["damaged"]]), json!([id, "worktree", null]));
        assert!(entry["size"].as_u64().unwrap() >= 1 << 20 && entry["unique"] != json!([]), "{entry}");
        repo.wt("archive list").ok().prints("task");
        for entry in ["task", &id[..4]] {
            repo.wt("archive show").arg(entry).ok().prints(".env").prints("scratch").prints("notes");
        }
    });
    repo.wt("archive show nothing").json(exit::REFUSED);
}

#[test]
fn commits_are_unique_from_the_moment_that_nothing_else_holds_them() {
    let repo = Sandbox::new();
    repo.acquire("task").commit("one");
    repo.archive("task");
    assert_eq!(column(&repo.entries(), "/unique"), json!([[]]));

    repo.git("branch -D task");

    assert_ne!(column(&repo.entries(), "/unique"), json!([[]]));
}

#[test]
fn work_deep_in_an_ignored_directory_or_a_deletion_is_not_idleness() {
    let repo = Sandbox::new();
    let [writing, deleting, idle] = ["writing", "deleting", "idle"].map(|name| repo.acquire(name));
    writing.sh("mkdir -p scratch/data; touch scratch/data/db");
    repo.sh("find ../repo.wt .git/worktrees .git/git-wt/records -exec touch -h -d '2 days ago' {} +");
    writing.sh("echo row >>scratch/data/db");
    deleting.sh("rm src/main.c");

    repo.wt("archive create --idle 1d").ok();

    assert_eq!([writing.exists(), deleting.exists(), idle.exists()], [true, true, false]);
}
