//! What is offered for a word, and that it reaches the line in real shells.

use super::tmux::Terminal;
use crate::support::{Dir, Sandbox};

/// The values that are offered for the last word of this line.
fn offered(dir: &Dir, line: &str) -> Vec<String> {
    let output = dir.wt("complete --").words(line).ok();
    assert_eq!(output.stderr, "");
    output.text().lines().map(|line| line.split('\t').next().unwrap().to_owned()).collect()
}

fn offers(line: &str, expected: &[&str]) {
    let repo = Sandbox::new();
    repo.acquire("fix-login");
    repo.acquire("spike").sh("echo draft >notes.txt");
    repo.sh("git wt archive create spike; git branch topic");

    assert_eq!(offered(&repo.place_of("fix-login"), line), expected);
}

cases!(offers {
    commands("git wt rel", &["release"]);
    no_hidden_command("git wt comp", &[]);
    subcommands("git wt lease ta", &["take"]);
    flags("git wt release --forc", &["--force"]);
    global_flags("git wt list --js", &["--json"]);
    worktrees("git wt release fix", &["fix-login"]);
    worktrees_after_a_flag("git wt release --force fix", &["fix-login"]);
    no_worktree_that_has_gone("git wt release sp", &[]);
    branches("git wt acquire task --base to", &["topic"]);
    archive_entries("git wt archive restore sp", &["spike"]);
    shells("git wt shell-init f", &["fish"]);
    help_topics("git wt help acq", &["acquire"]);
});

#[test]
fn a_worktree_is_described_by_its_state_and_nothing_is_written() {
    let repo = Sandbox::new();
    repo.acquire("task").wt("park").ok();
    repo.settle();

    repo.assert_writes_nothing(|| repo.wt("complete -- git wt resume ta").ok()).prints("task\t").prints("parked");
}

#[test]
fn checkpoints_are_those_of_the_worktree_that_is_meant() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let checkpoint = task.wt("checkpoint").ok().text();

    assert_eq!(offered(&task, "git wt restore ''"), [checkpoint.as_str()]);
    assert_eq!(offered(&repo, "git wt restore --worktree task ''"), [checkpoint.as_str()]);
    assert_eq!(offered(&repo, "git wt restore ''"), [""; 0]);
}

#[test]
fn outside_a_repository_there_are_commands_and_no_complaints() {
    let repo = Sandbox::new();
    let outside = repo.beside("home");

    assert_eq!(offered(&outside, "git wt rel"), ["release"]);
    assert_eq!(offered(&outside, "git wt release fix"), [""; 0]);
}

fn setup_is_enough(shell: &str) {
    let repo = Sandbox::new();
    repo.acquire("fix-login");
    repo.wt("setup").ok();
    let terminal = Terminal::open(&repo, shell);

    terminal.completes("git wt release fix-l", "ogin");
    terminal.completes("git wt rele", "ase");
    terminal.completes("git wt release --forc", "e");
    terminal.ok("cd");
    terminal.completes("git -C ../repo wt release fix-l", "ogin");
    terminal.completes("git -C ~/../repo wt show fix-l", "ogin");
    terminal.completes("git cherry-p", "ick");
}

in_each_shell!(setup_is_enough);

fn shell_init_is_enough(shell: &str) {
    let repo = Sandbox::new();
    let checkpoint = repo.acquire("feat/login").wt("checkpoint").ok().text();
    let terminal = Terminal::with_function(&repo, shell, "");

    terminal.completes("gwt switch feat/l", "ogin");
    terminal.completes("git wt release feat/l", "ogin");
    terminal.completes("git wt acquire --base=feat/l", "ogin");
    terminal.ok("gwt switch feat/login");
    terminal.completes("gwt restore ", &checkpoint);
}

in_each_shell!(shell_init_is_enough);
