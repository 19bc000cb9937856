//! `git wt checkpoint list|show|diff`, and the ways to name a checkpoint.

use serde_json::json;

use crate::support::{Sandbox, column, exit};

#[test]
fn it_has_checkpoints_restores_and_commits_in_order() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let first = task.checkpoint_of("first", "-m 'the start'");
    let commit = task.commit("news");
    let second = task.checkpoint_of("second", "--auto --conversation chat --turn 7");
    task.sh("echo third >README.md");
    let safety = task.restore(&first).result()["safety"].take();

    let timeline = task.timeline();

    assert_eq!(column(&timeline, "/kind"), json!(["checkpoint", "commit", "checkpoint", "checkpoint", "restore"]));
    assert_eq!(column(&timeline, "/class"), json!(["manual", null, "auto", "safety", null]));
    assert_eq!(json!([timeline[0]["id"], timeline[2]["id"], timeline[3]["id"]]), json!([first, second, safety]));
    assert!(commit.starts_with(timeline[1]["id"].as_str().unwrap()));
    let restore = &timeline[4];
    assert_eq!(
        json!([restore["outcome"], restore["checkpoint"], restore["safety"]]),
        json!(["finished", first, safety])
    );
    task.wt("checkpoint list").ok().prints(&first).prints("the start").prints("Add news").prints("chat");
}

#[test]
fn an_unchanged_state_gains_the_new_message_and_turn() {
    let repo = Sandbox::new();
    let id = repo.checkpoint_of("first", "-m one");

    assert_eq!(repo.checkpoint("-m two --conversation chat --turn 2"), id);

    assert_eq!(
        repo.timeline_of("checkpoint")[0]["marks"],
        json!([
            {"message": "one", "conversation": null, "turn": null},
            {"message": "two", "conversation": "chat", "turn": 2},
        ])
    );
}

#[test]
fn it_says_what_a_restore_would_not_bring_back() {
    let repo = Sandbox::new();
    repo.sh("git init nested; echo ignored | tee .env debug.log nested/file");

    repo.checkpoint("--with .env");

    let omitted = repo.timeline_of("checkpoint")[0]["omitted"].to_string();
    assert!(omitted.contains("debug.log") && omitted.contains("nested") && !omitted.contains(".env"), "{omitted}");
}

#[test]
fn a_checkpoint_is_named_by_id_turn_or_position() {
    let repo = Sandbox::new();
    let first = repo.checkpoint_of("first", "--conversation a --turn 1");
    repo.checkpoint_of("second", "--conversation a --turn 2");
    repo.checkpoint("--conversation a --turn 3");
    repo.checkpoint_of("third", "--conversation b --turn 1");

    for (name, readme) in [
        (&first[..4], "first"),
        ("--turn 2", "second"),
        ("--turn 3", "second"),
        ("--turn 1 --conversation a", "first"),
        ("--turn 1 --conversation b", "third"),
        ("@1", "third"),
        ("@3", "first"),
    ] {
        repo.sh(&format!("echo before {name} >README.md"));
        repo.wt("restore").words(name).ok();
        assert_eq!(repo.read("README.md"), readme, "{name}");
    }
}

#[test]
fn a_name_that_fits_no_checkpoint_changes_nothing() {
    let repo = Sandbox::new();
    let id = repo.checkpoint_of("first", "--conversation a --turn 1");
    repo.sh("echo second >README.md");

    for name in ["@2", "@0", "--turn 2", "--turn 1 --conversation b", &id[..3], &repo.head(), "''", ""] {
        let output = repo.wt("restore --json").words(name).run();
        assert!([exit::REFUSED, exit::USAGE].contains(&output.status), "{output}");
        output.json();
    }
    assert_eq!((repo.read("README.md"), repo.checkpoints()), ("second".into(), vec![id]));
}

#[test]
fn show_describes_one_and_no_message_reaches_the_terminal_raw() {
    let repo = Sandbox::new();
    let id = repo.checkpoint_of("first", "-m 'risky\x1b[2J' --conversation 'chat\x1b[2J' --turn 1");

    for arguments in ["show @1", "list"] {
        let output = repo.wt("checkpoint").words(arguments).ok();
        assert!(!output.prints(&id).prints("risky").stdout.contains(&0x1b), "{output}");
    }
}

#[test]
fn diff_prints_a_patch_to_another_checkpoint_or_to_the_present() {
    let repo = Sandbox::new();
    let [first, second] = ["first", "second"].map(|readme| repo.checkpoint_of(readme, ""));
    repo.sh("echo third >README.md; echo untracked >notes.txt");

    repo.wt("checkpoint diff").arg(&first).arg(&second).ok().prints("-first\n+second\n");
    repo.wt("checkpoint diff").arg(&first).ok().prints("-first\n+third\n").prints("+untracked\n");

    repo.sh("git wt checkpoint diff @1 >~/patch; git apply --reverse ~/patch");
    assert_eq!(repo.wt("checkpoint diff @1").ok().text(), "");
    assert_eq!(repo.checkpoints(), [first, second]);
}
