//! Processes that use a worktree while it is released.

use crate::support::{Process, Sandbox, exit};

fn a_process_blocks_and_is_named(script: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let process = Process::start(&task, script);

    assert_eq!(repo.wt("release task").blockers(exit::BUSY), ["in-use"]);
    repo.wt("release task").exits(exit::BUSY).says(&process.pid()).says("cat");

    drop(process);
    repo.wt("release task").ok();
}

cases!(a_process_blocks_and_is_named {
    by_its_working_directory("cd src/lib; exec cat");
    by_a_file_open_for_writing("exec 3>>server.log; cd /; exec cat");
    by_a_file_open_for_reading("exec 3<README.md; cd /; exec cat");
    by_a_mapping(r#"mkdir scratch; cp "$(command -v cat)" scratch; program=$PWD/scratch/cat; cd /; exec "$program""#);
});

#[test]
fn a_process_in_a_directory_with_a_longer_name_does_not_block() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let _server = Process::server(&repo.acquire("task-two"));

    repo.wt("release task").ok();
}

#[test]
fn force_passes_over_a_process_and_leaves_it_running() {
    let repo = Sandbox::new();
    let mut server = Process::server(&repo.acquire("task"));

    repo.wt("release --force task").ok();

    assert_eq!(server.ask("alive"), "alive");
    assert_eq!(repo.wt("acquire next").result()["from_spare"], false);
}

#[test]
fn a_writer_that_was_passed_over_spoils_neither_the_next_task_nor_undo() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let mut writer = Process::start(&task, "echo before >server.log; exec 3>>server.log 4>>src/main.c; exec sh");

    repo.wt("release --force task").ok();
    let next = repo.acquire("next");
    writer.ask("echo after >&3; echo after >&4; echo done");
    drop(writer);

    repo.assert_pristine(&next);
    repo.wt("undo").ok();
    assert!(task.read("server.log").starts_with("before"));
}
