//! `git wt lease`: one process, with its descendants, may write.

mod release;
mod takeover;

use serde_json::json;

use crate::support::{Process, Sandbox, eventually, exit};

fn epoch(repo: &Sandbox) -> u64 {
    repo.task("task")["lease"]["epoch"].as_u64().unwrap()
}

#[test]
fn the_holder_is_gits_caller_and_git_shows_it() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let mut shell = Process::idle_shell(&repo);

    let printed = shell.ask("git wt lease take task || echo failed");

    let lease = repo.task("task")["lease"].take();
    assert_eq!([lease["pid"].to_string(), lease["epoch"].to_string()], [shell.pid(), printed]);
    assert_eq!(json!([lease["liveness"], lease["expired"], lease["expires"]]), json!(["alive", false, null]));
    assert!(repo.lock_reason().unwrap().contains(&shell.pid()));

    assert_eq!(shell.status_of("git wt lease drop task"), 0);
    assert_eq!(repo.task("task")["lease"], json!(null));
    repo.assert_git_is_content();
}

#[test]
fn it_keeps_out_everyone_but_the_holders_descendants() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let mut holder = Process::holder(&repo, "task");

    for arguments in ["acquire task", "lease take task", "run task -- true"] {
        repo.wt(arguments).exits(exit::BUSY).says(&holder.pid());
    }
    for arguments in ["lease renew task", "lease drop task", "lease drop --force task", "park task", "handoff task"] {
        assert_ne!(repo.wt(arguments).run().status, 0, "{arguments}");
    }
    assert_eq!(holder.status_of("sh -ec 'git wt acquire task; git wt lease renew task; true'"), 0);
}

#[test]
fn epochs_rise_and_a_former_one_is_refused() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let mut holder = Process::holder(&repo, "task");
    let former = epoch(&repo);
    assert_eq!(holder.status_of("git wt lease drop task && git wt lease take task"), 0);
    let current = epoch(&repo);
    assert!(current > former);

    for command in ["lease renew", "lease drop", "release"] {
        assert_ne!(holder.status_of(&format!("git wt {command} task --epoch {former}")), 0, "{command}");
    }

    assert_eq!(holder.status_of(&format!("git wt lease renew task --epoch {current}")), 0);
    assert_eq!(epoch(&repo), current);
    assert_eq!(holder.status_of(&format!("git wt release task --epoch {current}")), 0);
    repo.assert_git_is_content();
}

#[test]
fn expiry_stops_the_holder_until_it_renews_and_lets_nobody_else_in() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let mut holder = Process::holder(&repo, "task --ttl 1");

    eventually("the lease expires", || repo.task("task")["lease"]["expired"] == true);

    repo.wt("lease take task").json(exit::BUSY);
    assert_eq!(holder.status_of("git -C ../repo.wt/task wt guard --json | grep lease-expired"), 0);
    assert_eq!(holder.status_of("git wt lease renew task --ttl 5m && git -C ../repo.wt/task wt guard"), 0);
}

#[test]
fn a_process_that_has_ended_cannot_hold_it() {
    let repo = Sandbox::new();
    repo.acquire("task");

    assert_ne!(repo.wt("lease take task --pid").arg(repo.sh("echo $$")).run().status, 0);

    assert_eq!(repo.lock_reason(), None);
}

#[test]
fn the_users_own_lock_outlives_it() {
    let repo = Sandbox::new();
    repo.acquire("task");
    repo.git("worktree lock --reason mine ../repo.wt/task");

    repo.shell("git wt lease take task; git wt lease drop task").run();

    assert_eq!(repo.lock_reason().unwrap().trim(), "mine");
}
