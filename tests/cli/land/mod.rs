//! `git wt land` and `git wt queue`.

mod batches;
mod check;
mod checked_out;
mod crash;
mod finish;
mod prepare;
mod queue;
mod races;
mod remote;
mod undo;

use serde_json::{Value, json};

use crate::support::{Command, Dir, Output, Sandbox, column, exit};

/// The end of a check, which notes the commit that has passed it.
const NOTE_PASS: &str = "git rev-parse HEAD >>~/passed";

/// Acquires a task, with any options after its name, and commits the new file `<name>.txt` in it.
#[track_caller]
fn task_with_work(repo: &Dir, arguments: &str) -> Dir {
    let task = repo.acquire(arguments);
    task.commit(&format!("{}.txt", arguments.split(' ').next().unwrap()));
    task
}

/// A repository of this kind with work in the task `task`.
fn scene(kind: &str) -> (Sandbox, Dir) {
    let repo = Sandbox::of(kind);
    let task = task_with_work(&repo, "task");
    (repo, task)
}

/// The same in a clone that lands by pushing, and the bare remote.
fn remote_scene() -> (Sandbox, Dir, Dir) {
    let (repo, task) = scene("bare-remote");
    repo.configure("wt.remote", "origin");
    let origin = repo.beside("origin");
    (repo, task, origin)
}

/// Queues a task of each name, with work of its own.
#[track_caller]
fn enqueue(repo: &Dir, names: &[&str]) {
    for name in names {
        task_with_work(repo, name).wt("land --no-wait").ok();
    }
}

#[track_caller]
fn waiting(repo: &Dir) -> Value {
    column(&repo.wt("queue").result()["entries"], "/sources/0/name")
}

/// The names of the tasks whose files are on trunk.
fn landed(repo: &Dir) -> String {
    repo.sh("echo $(git ls-tree --name-only main | sed -n 's/[.]txt$//p')")
}

/// A script that runs `script` only the first time.
fn once(script: &str) -> String {
    format!("if [ ! -e ~/once ]; then touch ~/once; {script}; fi")
}

/// Asserts that a land fails with this code, and that neither trunk nor the queue keeps anything of it.
#[track_caller]
fn assert_fails(repo: &Dir, land: Command, code: &str) -> Output {
    let before = repo.commit_of("main");
    let output = land.arg("--json").exits(if code == "trunk-busy" { exit::BUSY } else { exit::REFUSED });
    assert_eq!(output.json()["error"]["code"], code, "{output}");
    assert_eq!(repo.commit_of("main"), before);
    assert_eq!(waiting(repo), json!([]));
    output
}

/// The same, and that `task` is back with its owner.
#[track_caller]
fn assert_returned(repo: &Dir, land: Command, code: &str) -> Output {
    let work = repo.commit_of("task");
    let output = assert_fails(repo, land, code);
    let task = repo.task("task");
    assert_eq!(json!([task["state"], task["head"]]), json!(["active", work]));
    output
}

/// Asserts that every commit that trunk has moved to since `start` is one that a check noted as passed.
#[track_caller]
fn assert_only_passed_tips(repo: &Dir, start: &str) {
    let passed = repo.read("../home/passed");
    for tip in repo.git("log --walk-reflogs --format=%H main").lines().take_while(|tip| *tip != start) {
        assert!(passed.contains(tip), "{tip} was published unchecked");
    }
    assert!(passed.contains(&repo.commit_of("main")));
}

#[test]
fn a_task_lands_by_fast_forward_and_is_released() {
    let (repo, task) = scene("plain");
    let (before, work) = (repo.head(), task.head());

    let result = task.wt("land").result();

    assert_eq!(json!([result["state"], result["trunk"], result["check"]]), json!(["landed", "main", null]));
    assert_eq!(json!([result["before"], result["commit"], repo.head()]), json!([before, work, work]));
    let source = json!({"name": "task", "commit": work, "how": "fast-forward", "released": true, "kept_because": null});
    assert_eq!(result["sources"], json!([source]));
    assert!(!task.exists() && !repo.has_branch("task"));
    assert_eq!(repo.gapless_events().iter().filter(|kind| *kind == "landed").count(), 1);
    repo.assert_git_is_content();
}

#[test]
fn with_no_check_it_says_so_and_checks_nothing_out() {
    let (repo, task) = scene("plain");
    repo.commit("news");
    repo.configure("wt.setup", "touch ~/set-up");

    task.wt("land --keep").ok().says("no check");

    assert!(!repo.has("../home/set-up"));
    assert_eq!(repo.beside("repo.wt").sh("find . -name package.json"), "./task/package.json");
}

#[test]
fn uncommitted_work_is_refused_before_anything_is_queued() {
    let (repo, task) = scene("plain");
    task.sh("echo edit >>README.md");

    task.wt("land").exits(exit::REFUSED).says("README.md");

    assert_eq!(json!([landed(&repo), waiting(&repo), repo.task("task")["state"]]), json!(["", [], "active"]));
}

#[test]
fn another_owners_task_is_not_landed() {
    let (repo, task) = scene("plain");

    assert_ne!(task.wt("land").by("bob").run().status, 0);

    assert_eq!(landed(&repo), "");
}

#[test]
fn several_names_land_together_or_not_at_all() {
    let (repo, _) = scene("plain");
    let second = task_with_work(&repo, "second");
    second.commit("broken");
    repo.configure("wt.check", "test ! -e broken");

    assert_returned(&repo, repo.wt("land task second"), "check-failed");

    second.sh("git rm broken; git commit -m mend");
    let result = repo.wt("land task second").result();
    assert_eq!(column(&result["sources"], "/released"), json!([true, true]));
    assert_eq!(json!([landed(&repo), repo.commit_of("main@{1}")]), json!(["second task", result["before"]]));
}

fn run_lands_only_after_success(status: i32, expected: &str) {
    let (repo, task) = scene("plain");

    repo.wt("run --land task -- sh -c").arg(format!("exit {status}")).exits(status);

    assert_eq!(landed(&repo), expected);
    assert_eq!(task.exists(), status != 0);
}

cases!(run_lands_only_after_success {
    success(0, "task");
    failure(7, "");
});

#[test]
fn a_dry_run_predicts_conflicts_with_trunk_and_with_live_tasks() {
    let (repo, task) = scene("plain");
    task.sh("echo mine | tee README.md >src/main.c; git commit -am mine");
    repo.sh("echo trunk >README.md; git commit -am trunk");
    repo.acquire("rival").sh("echo rival >src/main.c; git commit -am rival");
    task_with_work(&repo, "bystander");
    repo.configure("wt.check", "touch ~/ran");

    let plan = repo.assert_writes_nothing(|| task.wt("land -n").result())["plan"]["actions"].to_string();

    assert!(["README.md", "rival", "src/main.c"].iter().all(|word| plan.contains(word)), "{plan}");
    assert!(!plan.contains("bystander"), "{plan}");
}

#[test]
fn a_task_without_commits_is_released_and_not_said_to_have_landed() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");

    repo.wt("land task").ok().says("Nothing to land");

    assert!(!task.exists());
}
