//! `git wt queue`, and what an entry remembers.

use serde_json::json;

use super::{assert_returned, enqueue, landed, scene, task_with_work, waiting};
use crate::support::{Process, Sandbox, column, eventually, exit};

#[test]
fn no_wait_only_queues_warns_and_may_be_repeated() {
    let (repo, task) = scene("plain");

    task.wt("land --no-wait").ok().says("warning:").says("queue run");

    let again = task.wt("land --no-wait").json(0);
    assert_eq!(json!([again["state"], again["result"]["state"]]), json!(["unchanged", "waiting"]));
    assert_eq!(json!([waiting(&repo), landed(&repo), repo.task("task")["state"]]), json!([["task"], "", "ready"]));
    repo.assert_writes_nothing(|| repo.wt("queue list").ok().prints("task").exited(0).status);

    assert_eq!(task.wt("land").result()["entry"], again["result"]["entry"]);
    assert_eq!(column(&repo.wt("queue list --all").result()["entries"], "/state"), json!(["landed"]));
}

#[test]
fn an_empty_queue_is_shown_without_a_store_and_knows_no_entry() {
    let repo = Sandbox::new();

    assert_eq!(repo.assert_writes_nothing(|| waiting(&repo)), json!([]));

    repo.wt("queue run").ok();
    for verb in ["drop", "retry", "log"] {
        repo.wt("queue").arg(verb).arg("unknown").json(exit::REFUSED);
    }
}

#[test]
fn an_entry_keeps_its_own_check_strategy_and_identity() {
    let repo = Sandbox::new();
    task_with_work(&repo, "task --owner ann")
        .sh("git -c wt.check='touch ~/anns' -c user.name=Ann wt land --no-wait --squash --owner ann");
    enqueue(&repo, &["unchecked"]);

    let driver = repo.wt("queue run").by("bob").config("wt.check", "false");
    driver.env("GIT_AUTHOR_NAME", "Bob").env("GIT_COMMITTER_NAME", "Bob").ok();

    assert!(repo.has("../home/anns"));
    assert_eq!(repo.git("log -2 --first-parent --format=%cn"), "Tess Ter\nAnn");
    assert!(!repo.git("log --format=%an").contains("Bob"));
    assert_eq!(json!([landed(&repo), repo.worktrees().len()]), json!(["task unchecked", 1]));
}

#[test]
fn the_name_of_a_task_is_never_the_start_of_an_id() {
    let repo = Sandbox::new();
    enqueue(&repo, &["queued"]);
    let start = repo.wt("queue").result()["entries"][0]["entry"].as_str().unwrap()[..4].to_owned();
    repo.wt("queue log").arg(&start).ok();
    repo.acquire(&start);

    repo.wt("queue drop").arg(&start).exits(exit::REFUSED).says("never been queued");

    assert_eq!(waiting(&repo), json!(["queued"]));
}

#[test]
fn a_dropped_entry_goes_back_to_its_owner() {
    let repo = Sandbox::new();
    enqueue(&repo, &["a", "b", "c"]);
    let entry = repo.wt("queue").result()["entries"][2]["entry"].to_string();
    assert_ne!(repo.wt("queue drop b").by("bob").run().status, 0);

    repo.sh(&format!("git wt queue drop a; git wt queue drop {entry}; git wt queue run"));

    assert_eq!(
        json!([landed(&repo), repo.task("a")["state"], repo.task("c")["state"]]),
        json!(["b", "active", "active"])
    );
}

#[test]
fn a_name_is_not_taken_for_the_start_of_another_tasks_entry() {
    let repo = Sandbox::new();
    enqueue(&repo, &["other"]);
    let name = repo.wt("queue").result()["entries"][0]["entry"].as_str().unwrap()[..4].to_owned();
    enqueue(&repo, &[&name]);
    repo.wt("queue drop").arg(&name).ok();

    repo.wt("queue drop").arg(&name).exits(exit::REFUSED).says("no longer waiting");

    assert_eq!(waiting(&repo), json!(["other"]));
}

#[test]
fn an_entry_that_is_dropped_during_its_check_is_not_published() {
    let (repo, task) = scene("plain");
    repo.configure("wt.check", "cd $SANDBOX/repo; git wt queue drop task");

    task.wt("land").exits(exit::REFUSED);

    assert_eq!(json!([landed(&repo), repo.task("task")["state"]]), json!(["", "active"]));
}

#[test]
fn a_failed_entry_can_be_retried() {
    let (repo, task) = scene("plain");
    repo.configure("wt.check", "cat ~/mended");
    assert_returned(&repo, task.wt("land"), "check-failed");

    repo.sh("echo all is well >~/mended; git wt queue retry task; git wt queue run");

    assert_eq!(landed(&repo), "task");
    repo.wt("queue log task").ok().prints("all is well").prints(&repo.head()[..7]);
}

#[test]
fn a_follower_lands_what_is_queued_later() {
    let repo = Sandbox::new();
    let _follower = Process::of(repo.wt("queue run --follow"));

    for name in ["a", "b"] {
        task_with_work(&repo, name);
        repo.wt("land --no-wait").arg(name).ok();
        eventually("it lands", || repo.listed(name).is_none());
    }

    assert_eq!(landed(&repo), "a b");
}
