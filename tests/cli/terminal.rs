//! What differs on a terminal.

use crate::support::{Command, Process, Sandbox, exit};

/// Prepares a command line on a terminal, at which the user types one line.
pub fn on_terminal(repo: &Sandbox, command: &str, typed: &str) -> Command {
    repo.shell(r#"echo "$1" | script -qec "$0" /dev/null"#).arg(command).arg(typed).env("TERM", "xterm")
}

#[test]
#[ignore = "needs script from util-linux"]
fn the_list_is_coloured_unless_the_user_objects() {
    let repo = Sandbox::new();
    repo.acquire("task");

    on_terminal(&repo, "git wt list", "").ok().prints("\x1b[");
    assert!(!on_terminal(&repo, "git wt list", "").env("NO_COLOR", "1").ok().text().contains('\x1b'));
}

#[test]
#[ignore = "needs script from util-linux"]
fn run_gives_its_command_the_terminal() {
    let repo = Sandbox::new();
    let command = "git wt run --create task -- sh -c 'test -t 1 && read line </dev/tty && echo got $line'";

    on_terminal(&repo, command, "typed").ok().prints("got typed");
}

#[test]
#[ignore = "needs script from util-linux"]
fn an_untrusted_wtconfig_is_shown_and_asked_about() {
    let repo = Sandbox::new();
    repo.commit_wtconfig("setup = touch team.log");

    on_terminal(&repo, "git wt acquire declined", "n").ok().prints("touch team.log");
    on_terminal(&repo, "git wt acquire approved", "y").ok();

    assert!(!repo.place_of("declined").has("team.log") && repo.place_of("approved").has("team.log"));
}

#[test]
#[ignore = "needs script from util-linux"]
fn release_asks_when_only_processes_block_it() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let server = Process::server(&task);

    on_terminal(&repo, "git wt release task", "n").run().prints(&server.pid());
    assert!(task.exists());

    on_terminal(&repo, "git wt release task", "y").ok();
    assert!(!task.exists());
}

#[test]
#[ignore = "needs script from util-linux"]
fn release_does_not_ask_when_work_blocks_it_too() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("dirty");
    let _server = Process::server(&task);

    on_terminal(&repo, "git wt release task", "y").exits(exit::REFUSED);
}
