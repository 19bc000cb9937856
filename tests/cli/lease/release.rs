//! Releasing a worktree that processes hold or use.

use crate::support::{Process, Sandbox, exit};

#[test]
fn force_does_not_pass_a_live_holder_and_kill_does() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let mut holder = Process::holder(&repo, "task");

    assert_eq!(repo.wt("release --force task").blockers(exit::BUSY), ["leased"]);

    repo.wt("release --kill task").ok().says(&holder.pid());
    assert_ne!(holder.wait(), 0);
    repo.assert_git_is_content();
}

#[test]
fn a_dead_holder_blocks_nothing_and_does_not_come_back() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    drop(Process::holder(&repo, "task"));

    repo.assert_round_trip(&task, "task");

    assert!(repo.task("task")["lease"].is_null());
}

#[test]
fn kill_sends_term_then_kill_and_spares_other_worktrees() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let mut polite = Process::server(&task);
    let mut stubborn = Process::start(&task, "trap '' TERM; exec cat");
    let mut neighbour = Process::server(&repo.acquire("task-two"));

    repo.wt("release --kill task").ok().says(&polite.pid()).says(&stubborn.pid());

    assert_eq!([polite.wait(), stubborn.wait()], [exit::TERMINATED, exit::KILLED]);
    assert_eq!(neighbour.ask("alive"), "alive");
}

#[test]
fn nothing_is_killed_for_a_release_that_is_refused_anyway() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("dirty");
    let mut server = Process::server(&task);

    repo.wt("release --kill task").json(exit::REFUSED);

    assert_eq!(server.ask("alive"), "alive");
}

#[test]
fn what_a_process_writes_as_it_ends_is_saved() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let writer = Process::of(task.shell("trap 'echo last words >notes.txt; exit' TERM; echo ready; cat"));
    writer.line();

    repo.wt("release --force --kill task").ok();

    repo.wt("undo").ok();
    assert_eq!(task.read("notes.txt"), "last words");
}
