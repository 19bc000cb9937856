//! Where teardown stands among the checks of a release.

use crate::support::{Process, Sandbox, exit};

#[test]
fn it_does_not_run_for_a_release_that_is_blocked() {
    let repo = Sandbox::new();
    repo.configure("wt.teardown", "touch ~/ran");
    repo.acquire("task").plant("dirty");

    repo.wt("release task").exits(exit::REFUSED);

    assert!(!repo.has("../home/ran"));
}

#[test]
fn it_may_stop_the_process_that_would_block() {
    let repo = Sandbox::new();
    let server = Process::server(&repo.acquire("task"));
    let stop = format!("kill {0}; while [ -e /proc/{0}/cwd ]; do sleep 0.01; done", server.pid());

    repo.wt("release task").config("wt.teardown", &stop).ok();
}

#[test]
fn its_failure_blocks_a_release_that_is_not_forced() {
    let repo = Sandbox::new();
    repo.configure("wt.teardown", "false");
    repo.acquire("task");

    assert_eq!(repo.wt("release task").blockers(exit::REFUSED), ["teardown-failed"]);
    repo.wt("release --force task").ok();
}

#[test]
fn what_it_writes_is_saved() {
    let repo = Sandbox::new();
    repo.configure("wt.teardown", "mkdir scratch; echo rows >scratch/dump.sql");
    let task = repo.acquire("task");

    repo.sh("git wt release task; git wt recover; git wt undo");

    assert_eq!(task.read("scratch/dump.sql"), "rows");
}
