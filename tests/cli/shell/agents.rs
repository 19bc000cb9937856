//! Claude Code's hooks, and the guide for coding agents.

use serde_json::{Value, json};

use super::code_blocks;
use crate::support::{Command, Dir, Sandbox};

/// Prepares a hook, which starts outside the repository and has only its input to go by.
fn hook(repo: &Dir, name: &str, input: Value) -> Command {
    repo.beside("home").shell(r#"printf %s "$1" | git wt hook "$0""#).arg(name).arg(input.to_string())
}

fn create(repo: &Dir, name: &str, session: &str) -> Command {
    let input = json!({"name": name, "cwd": repo.path, "session_id": session, "hook_event_name": "WorktreeCreate"});
    hook(repo, "worktree-create", input)
}

fn created(repo: &Dir, name: &str, session: &str) -> Dir {
    repo.join(create(repo, name, session).ok().path())
}

fn remove(worktree: &Dir) -> Command {
    hook(worktree, "worktree-remove", json!({"worktree_path": worktree.path, "hook_event_name": "WorktreeRemove"}))
}

#[test]
fn create_prints_only_the_path_and_can_be_repeated() {
    let repo = Sandbox::new();
    repo.configure("wt.setup", "echo noise");

    assert_eq!(created(&repo, "task", "4f2a"), repo.place_of("task"));
    assert_eq!(created(&repo, "task", "4f2a"), repo.place_of("task"));

    assert_eq!(repo.task("task")["owner"], "claude:4f2a");
}

#[test]
fn conversations_that_ask_for_one_name_never_share_a_worktree() {
    let repo = Sandbox::new();
    let sessions = ["one", "two", "three"];

    let outputs = Command::race(sessions.map(|session| create(&repo, "task", session)));

    for (session, output) in sessions.into_iter().zip(outputs) {
        let worktree = repo.join(output.exited(0).path());
        let listed = repo.worktrees().into_iter().find(|it| it["path"] == worktree.text()).unwrap();
        assert_eq!(listed["owner"], format!("claude:{session}"));
        assert_eq!(created(&repo, "task", session), worktree);
    }
}

#[test]
fn bad_input_creates_nothing() {
    let repo = Sandbox::new();
    let before = repo.inventory();

    for command in [hook(&repo, "worktree-create", json!({"cwd": repo.path})), create(&repo, "../up", "4f2a")] {
        let output = command.run();
        assert!(output.status != 0 && output.stdout.is_empty() && !output.stderr.is_empty(), "{output}");
    }

    before.assert_same(&repo.inventory());
}

#[test]
fn remove_saves_unfinished_work_and_can_be_repeated() {
    let repo = Sandbox::new();
    let task = created(&repo, "task", "4f2a");
    task.plant("dirty");
    let before = task.fingerprint();

    remove(&task).ok();
    remove(&task).ok();

    assert!(!task.exists() && repo.listed("task").is_none());
    repo.wt("undo").by("claude:4f2a").ok();
    before.assert_same(&task.fingerprint());
}

#[test]
fn remove_succeeds_after_someone_deleted_the_directory() {
    let repo = Sandbox::new();
    let task = created(&repo, "task", "4f2a");
    repo.sh("rm -r ../repo.wt/task");

    remove(&task).ok();
}

#[test]
fn remove_leaves_the_main_worktree_alone() {
    let repo = Sandbox::new();
    let before = repo.fingerprint();

    remove(&repo).run();

    before.assert_same(&repo.fingerprint());
}

#[test]
fn the_settings_in_the_guide_name_both_hooks() {
    let settings: Value = serde_json::from_str(&code_blocks("man/agents.md", "json")[0]).unwrap();

    for (event, command) in [("WorktreeCreate", "worktree-create"), ("WorktreeRemove", "worktree-remove")] {
        assert_eq!(settings["hooks"][event][0]["hooks"][0]["command"], format!("git wt hook {command}"));
    }
}

/// The guide's nth whole script.
fn script(index: usize) -> String {
    code_blocks("man/agents.md", "sh").into_iter().filter(|block| block.starts_with("#!/bin/sh")).nth(index).unwrap()
}

#[test]
fn the_fleet_script_lands_what_passes_and_keeps_the_rest() {
    let repo = Sandbox::new();
    repo.configure("wt.check", "test ! -e fails-check.txt");
    let agent = r#"echo work >"$1.txt"; test "$1" != gives-up && git add . && git commit -qm "$1""#;
    repo.shell(r#"printf '#!/bin/sh\n%s\n' "$0" >~/agent; chmod +x ~/agent"#).arg(agent).ok();
    let fleet =
        |tasks| repo.shell(&script(0)).arg("fleet.sh").words(tasks).env("AGENT", repo.beside("home/agent").path);

    fleet("one two three").ok();
    fleet("gives-up four fails-check").exits(1).prints("agent-gives-up");

    assert_eq!(repo.sh("echo *.txt"), "four.txt one.txt three.txt two.txt");
    assert_eq!(repo.sh("cd ../repo.wt; echo *; cat gives-up/gives-up.txt"), "fails-check gives-up\nwork");
    repo.assert_git_is_content();
}

#[test]
#[ignore = "needs jq"]
fn the_checkpoint_script_lets_the_user_take_a_turn_back() {
    let repo = Sandbox::new();
    let task = created(&repo, "task", "4f2a");
    let turn = r#"echo "$1" >notes.txt; echo '{"session_id": "4f2a"}' | sh -c "$0""#;

    for notes in ["good", "bad"] {
        assert_eq!(task.shell(turn).arg(script(1)).arg(notes).ok().stdout, "");
    }
    task.wt("restore --any-owner @2").ok();

    assert_eq!(task.read("notes.txt"), "good");
}
