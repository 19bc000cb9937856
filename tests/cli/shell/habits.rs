//! The switches and settings that someone who knows git expects.

use crate::support::{Command, Sandbox, exit};

fn is_coloured(command: Command) -> bool {
    let output = command.run();
    output.stdout.contains(&0x1b) || output.stderr.contains(&0x1b)
}

#[test]
fn bare_git_wt_lists() {
    let repo = Sandbox::new();
    repo.acquire("task");

    repo.wt("").ok().prints("task");
}

#[test]
fn colour_follows_git_settings_but_never_reaches_what_a_script_reads() {
    let repo = Sandbox::new();
    repo.acquire("task");
    assert!(!is_coloured(repo.wt("list")));

    repo.configure("color.ui", "always");

    assert!(is_coloured(repo.wt("list")) && is_coloured(repo.wt("show unknown")));
    assert!(!is_coloured(repo.wt("list").config("color.wt", "never")));
    for arguments in ["list --json", "list --porcelain", "path task"] {
        assert!(!is_coloured(repo.wt(arguments)), "{arguments}");
    }
}

#[test]
fn advice_can_be_silenced_and_the_error_stays() {
    let repo = Sandbox::new();
    repo.acquire("task").plant("dirty");
    let release = || repo.wt("release task");
    release().exits(exit::REFUSED).says("hint: ");

    for command in [release().config("advice.wt", "false"), release().env("GIT_ADVICE", "0")] {
        let output = command.exits(exit::REFUSED);
        assert!(!output.says("error: ").stderr.to_string().contains("hint: "), "{output}");
    }
}

#[test]
fn quiet_and_verbose_change_only_standard_error() {
    let repo = Sandbox::new();

    let [quiet, normal, verbose] = ["-q one", "two", "-v three"].map(|arguments| {
        let output = repo.wt("acquire").words(arguments).ok();
        assert!(output.path().is_dir());
        output.stderr.to_string().lines().count()
    });

    assert!(quiet == 0 && verbose > normal, "{quiet}, {normal} and {verbose} lines");
}

#[test]
fn progress_reaches_a_pipe_only_when_asked_for() {
    let repo = Sandbox::new();
    let told = |arguments| repo.wt("acquire").words(arguments).ok().stderr.len();

    let unasked = told("one");

    assert_eq!(told("two --progress --no-progress"), unasked);
    assert!(told("six --progress") > unasked);
}

fn a_closed_pipe_is_met_with_silence(arguments: &str) {
    let repo = Sandbox::new();
    repo.acquire("task");

    let output = repo.shell(&format!("mkfifo ~/pipe; true <~/pipe & exec >~/pipe; wait; git wt {arguments}")).run();

    assert_eq!(output.stderr, "");
}

cases!(a_closed_pipe_is_met_with_silence {
    help("help acquire");
    log("log --json");
    shell_init("shell-init bash");
    complete("complete -- git wt ''");
});

#[test]
fn a_mistyped_command_or_name_gets_a_suggestion() {
    let repo = Sandbox::new();
    repo.acquire("fix-login");

    repo.wt("relaese").exits(exit::USAGE).says("release");
    repo.wt("help relaese").exits(exit::USAGE).says("release");
    for command in ["show", "path", "switch", "release"] {
        repo.wt(command).arg("fix-lgoin").exits(exit::REFUSED).says("fix-login");
    }
}
