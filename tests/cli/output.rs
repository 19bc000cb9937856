//! Exit statuses, streams and the JSON envelope. `Output::json` checks the envelope's shape wherever a test reads one.

use crate::support::{Sandbox, exit};

const COMMANDS: [&str; 7] = ["acquire", "list", "show", "path", "release", "undo", "recover"];

#[test]
fn the_envelope_names_the_command_and_whether_anything_changed() {
    let repo = Sandbox::new();

    for (command, arguments, state) in [
        ("acquire", "task", "changed"),
        ("list", "", "unchanged"),
        ("show", "task", "unchanged"),
        ("path", "task", "unchanged"),
        ("recover", "", "unchanged"),
        ("release", "task", "changed"),
        ("undo", "", "changed"),
    ] {
        let envelope = repo.wt(command).words(arguments).json(0);
        assert_eq!([&envelope["command"], &envelope["state"]], [command, state]);
    }
}

#[test]
fn a_refusal_explains_itself_in_text_and_in_json() {
    let repo = Sandbox::new();
    repo.acquire("task").sh("echo edit >>README.md");

    let text = repo.wt("release task").exits(exit::REFUSED);
    let envelope = repo.wt("release task").json(exit::REFUSED);

    assert_eq!(text.says("error: ").says("hint: ").stdout, "");
    assert!(envelope["result"].is_null());
    assert_eq!(envelope["error"]["code"], "release-blocked");
    let blocker = &envelope["error"]["blockers"][0];
    assert!(blocker["message"].is_string());
    assert_eq!(blocker["hint"], serde_json::json!(["git", "wt", "release", "--force", "task"]));
}

#[test]
fn outside_a_repository_every_command_is_fatal() {
    let repo = Sandbox::new();
    let outside = repo.beside("home");

    for command in COMMANDS {
        assert_eq!(outside.wt(command).exits(exit::FATAL).says("fatal: ").stdout, "");
        assert_eq!(outside.wt(command).json(exit::FATAL)["state"], "unchanged");
    }
}

#[test]
fn wrong_usage_has_a_status_of_its_own() {
    let repo = Sandbox::new();

    for arguments in [
        "frobnicate",
        "list --frobnicate",
        "acquire one two",
        "acquire task --detach --branch topic",
        "recover --continue --abort",
    ] {
        assert_eq!(repo.wt(arguments).exits(exit::USAGE).stdout, "");
        repo.wt(arguments).json(exit::USAGE);
    }
}

#[test]
fn help_and_version_need_no_repository() {
    let repo = Sandbox::new();
    let outside = repo.beside("home");

    let overview = outside.wt("help").ok();
    for command in COMMANDS {
        overview.prints(command);
        outside.wt(command).arg("--help").ok().prints(&format!("git wt {command}"));
    }
    outside.wt("--version").ok().prints(env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_failed_write_to_standard_output_is_no_panic() {
    let repo = Sandbox::new();

    // The pipe's only reader has gone before the command starts.
    let output = repo.shell("mkfifo ~/pipe; true <~/pipe & exec >~/pipe; wait; git wt list").run();

    assert_eq!(output.stderr, "");
}

#[test]
fn a_repository_without_commits_can_be_listed() {
    let repo = Sandbox::new();
    repo.git("init ../unborn");

    assert_eq!(repo.beside("unborn").worktrees()[0]["state"], "main");
}

#[test]
fn the_store_is_private() {
    let repo = Sandbox::new();

    repo.sh("umask 022; git wt acquire task");

    assert_eq!(repo.sh("find .git/git-wt -prune -perm 700"), ".git/git-wt");
}

#[test]
fn a_symlink_in_the_store_is_refused_and_not_followed() {
    let repo = Sandbox::new();
    repo.acquire("task").sh("echo secret >.env");
    repo.sh("mkdir ../outside; cd .git/git-wt; rm -rf archive; ln -s $SANDBOX/outside archive");

    repo.wt("release task").exits(exit::FATAL);

    assert_eq!(repo.sh("ls -A ../outside; cat ../repo.wt/task/.env"), "secret");
}
