//! `git wt doctor`: its verdicts, and the fixes that it applies.

use serde_json::{Value, json};

use super::{archived_task, built_task};
use crate::crash::dies_at;
use crate::support::{Process, Sandbox, exit};

/// The verdict and the findings of a run, which must write nothing.
#[track_caller]
fn examine(repo: &Sandbox) -> (String, Value) {
    let output = repo.assert_writes_nothing(|| repo.wt("doctor --json").run());
    let mut envelope = output.json();
    if output.status == 0 {
        return (envelope["result"]["verdict"].as_str().unwrap().into(), envelope["result"]["findings"].take());
    }
    output.exited(exit::REFUSED);
    ("fail".into(), envelope["error"]["blockers"].take())
}

#[test]
fn a_new_repository_and_a_busy_one_pass() {
    let repo = Sandbox::new();
    assert_eq!(examine(&repo), ("pass".into(), json!([])));

    archived_task(&repo, "archived");
    built_task(&repo, "task --authority schema").sh("git wt checkpoint --with .env; git wt clean --precious");
    repo.add_unmanaged("plain");
    repo.make_spare();
    let _holder = Process::holder(&repo, "task");

    assert_eq!(examine(&repo), ("pass".into(), json!([])));
    assert_eq!(repo.wt("doctor --deep --fix").json(0)["state"], "unchanged");
}

/// `subject` is a word by which the finding names what is wrong.
fn it_finds(harm: &str, subject: &str) {
    let repo = Sandbox::new();
    repo.acquire("task");
    repo.acquire("saved").sh("echo secret >.env; echo mine >notes");
    repo.archive("saved");
    repo.sh(harm);

    let (verdict, findings) = examine(&repo);

    assert!(verdict != "pass" && findings.to_string().contains(subject), "{verdict}: {findings}");
    repo.wt("doctor --fix").run();
    assert!(repo.git("branch --list task saved").lines().count() == 2, "a fix deleted a branch");
}

cases!(it_finds {
    a_lock_file_of_gits("touch -d yesterday .git/refs/heads/task.lock", "task.lock");
    a_missing_marker("rm .git/worktrees/task/git-wt-marker", "task");
    a_marker_without_a_record("rm .git/git-wt/records/*", "task");
    a_damaged_record("sed -i s/task/tusk/ .git/git-wt/records/*", "record");
    a_missing_directory("mv ../repo.wt/task ../moved", "task");
    drift("git wt handoff task; git -C ../repo.wt/task commit --allow-empty -m later", "task");
    a_missing_stored_file("rm -f .git/git-wt/files/*/*", "saved");
    a_damaged_log("sed -i 1s/task/tusk/ .git/git-wt/log", "log");
    an_alias("git config alias.wt worktree", "alias.wt");
});

#[test]
fn it_finds_two_claims_on_one_authority() {
    let repo = Sandbox::new();
    repo.sh("git wt acquire first --authority schema; mv .git/git-wt/records/* .git/worktrees/first/git-wt-marker ~
        git wt acquire second --authority schema
        mv ~/git-wt-marker .git/worktrees/first; mv ~/* .git/git-wt/records");

    let (verdict, findings) = examine(&repo);

    assert!(verdict == "fail" && findings.to_string().contains("authority"), "{verdict}: {findings}");
}

#[test]
fn it_finds_another_git_wt() {
    let repo = Sandbox::new();

    let script =
        "ours=$(command -v git-wt); echo '#!/bin/sh' >~/git-wt; chmod +x ~/git-wt; PATH=~:$PATH $ours doctor --json";
    let result = repo.shell(script).ok().json()["result"].take();

    assert!(result["verdict"] == "degraded" && result.to_string().contains("home/git-wt"), "{result}");
}

fn it_fixes(harm: fn(&Sandbox)) {
    let repo = Sandbox::new();
    let (task, _) = archived_task(&repo, "task");
    harm(&repo);
    let (verdict, findings) = examine(&repo);
    assert!(verdict != "pass" && findings[0]["hint"].is_array(), "{verdict}: {findings}");

    let envelope = repo.wt("doctor --fix").json(0);

    assert_eq!(json!([envelope["state"], envelope["result"]["findings"][0]["fixed"]]), json!(["changed", true]));
    repo.settle();
    assert_eq!(examine(&repo), ("pass".into(), json!([])));
    repo.collect_garbage();
    repo.wt("archive restore task").ok();
    assert!(task.read("README.md").ends_with("unstaged"));
}

cases!(it_fixes {
    an_unfinished_operation(|repo| assert!(dies_at(repo.wt("acquire other"), 3)));
    a_missing_ref(|repo| drop(repo.sh("git for-each-ref --format='delete %(refname)' refs/git-wt | git update-ref --stdin")));
    the_record_of_a_worktree_that_git_removed(|repo| drop(repo.sh("git worktree remove $(git wt acquire other)")));
});

#[test]
fn a_fix_leaves_a_receipt() {
    let repo = Sandbox::new();
    repo.sh("git worktree remove $(git wt acquire task)");
    let before = repo.gapless_events().len();

    repo.wt("doctor --fix").ok();

    assert!(repo.gapless_events().len() > before);
}

#[test]
#[ignore = "needs root, to mount"]
fn a_read_only_mount_is_not_blamed_on_our_state() {
    let repo = Sandbox::new();
    archived_task(&repo, "task");
    let script = "mount --bind -o ro .git .git; git wt doctor --json";

    let output = repo.shell(r#"unshare --mount sh -ec "$0""#).arg(script).run();

    output.prints("read-only");
    assert!(!output.text().contains("damaged"), "{output}");
}
