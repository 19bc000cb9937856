//! `git wt recover`: its report, its directions, and what it does about changes made since the crash.

use serde_json::json;

use super::operations::{ACQUIRE, FORCED_RELEASE, Operation, RELEASE};
use super::trial::{Side, Trial, dies_at, point_just};
use crate::support::{Sandbox, column, eventually, exit};

#[test]
fn with_nothing_to_recover_it_succeeds() {
    let repo = Sandbox::new();

    for arguments in ["recover", "recover --continue", "recover --abort", "recover --force"] {
        assert_eq!(repo.wt(arguments).result()["operations"], json!([]));
    }
}

#[test]
fn a_dry_run_shows_the_request_and_its_phase_and_writes_nothing() {
    let Trial { repo, .. } = &Trial::crashed_just(Side::Before, &FORCED_RELEASE);

    let preview = repo.assert_writes_nothing(|| {
        repo.wt("list").ok();
        let text = repo.wt("recover -n").ok().to_string();
        assert!(text.contains("release") && text.contains("task"), "{text}");
        repo.wt("recover -n").result()["operations"][0].take()
    });

    let request = preview["request"].to_string();
    assert!(["release", "--force", "task"].iter().all(|word| request.contains(word)), "{request}");
    assert!(preview["phase"].is_string() && preview["outcome"].is_string(), "{preview}");
    let envelope = repo.wt("recover").json(0);
    assert_eq!(envelope["state"], "changed");
    assert_eq!(envelope["result"]["operations"][0]["id"], preview["id"]);
}

#[test]
fn it_settles_every_interrupted_operation() {
    let point = point_just(Side::Before, &ACQUIRE);
    let trial = Trial::crashed_at(&ACQUIRE, point).unwrap();
    assert!(dies_at(trial.repo.wt("acquire other"), point));

    assert_eq!(trial.repo.wt("recover").result()["operations"].as_array().unwrap().len(), 2);

    assert!(!trial.repo.has_branch("other"));
    trial.check(Side::Before);
}

fn abort_works_until_the_commit_point(operation: &'static Operation) {
    let last_before = point_just(Side::Before, operation);

    let early = Trial::crashed_at(operation, last_before).unwrap();
    early.repo.wt("recover --abort").ok();
    early.check(Side::Before);

    let late = Trial::crashed_at(operation, last_before + 1).unwrap();
    late.repo.wt("recover --abort").json(exit::REFUSED);
    late.repo.wt("recover --continue").ok();
    late.check(Side::After);
}

cases!(abort_works_until_the_commit_point {
    acquire(&ACQUIRE);
    forced_release(&FORCED_RELEASE);
});

#[test]
fn a_branch_that_moved_since_the_crash_stops_it_until_forced() {
    let Trial { repo, .. } = &Trial::crashed_just(Side::Before, &ACQUIRE);
    let commit = repo.git("commit-tree -p main -m mine main^{tree}");
    repo.git(&format!("update-ref refs/heads/task {commit}"));

    let output = repo.wt("recover").exits(exit::UNFINISHED);
    output.says("task");
    repo.wt("acquire task").json(exit::UNFINISHED);
    assert_eq!(repo.commit_of("task"), commit);
    repo.acquire("unrelated");

    repo.sh(&output.hint("--force"));
    assert_eq!(repo.wt("recover").result()["operations"], json!([]));
    repo.assert_keeps(&commit);
    repo.assert_git_is_content();
}

#[test]
fn a_directory_made_since_the_crash_stops_it_until_forced() {
    let trial = Trial::crashed_just(Side::Before, &ACQUIRE);
    let Trial { repo, task, .. } = &trial;
    repo.sh("mkdir ../repo.wt/task; echo mine >../repo.wt/task/notes.txt");

    repo.wt("recover --continue").exits(exit::UNFINISHED).says("repo.wt/task");
    assert_eq!(task.read("notes.txt"), "mine");

    repo.wt("recover --continue --force").ok();
    assert!(repo.has_saved("mine"));
    trial.check(Side::After);
}

#[test]
fn work_done_in_a_worktree_that_had_appeared_is_kept() {
    let Trial { repo, task, .. } = &Trial::crashed_just(Side::After, &ACQUIRE);
    task.plant("dirty");
    let before = task.fingerprint();

    repo.wt("recover").ok();

    before.assert_same(&task.fingerprint());
    assert_eq!(repo.listed("task").unwrap()["state"], "active");
}

#[test]
fn work_done_in_a_worktree_that_had_not_yet_gone_is_kept_in_either_direction() {
    let point = point_just(Side::Before, &RELEASE);
    for recovery in ["git wt recover", "git wt recover --continue --force; git wt undo"] {
        let Trial { repo, task, .. } = &Trial::crashed_at(&RELEASE, point).unwrap();
        task.sh("echo mine | tee README.md notes.txt");

        repo.sh(recovery);

        assert_eq!([task.read("README.md"), task.read("notes.txt")], ["mine", "mine"]);
    }
}

#[test]
fn an_acquire_killed_in_the_middle_of_its_checkout_can_be_repeated() {
    let repo = Sandbox::of("attributes");
    let kill = r#"echo $$ >~/pid; exec git-wt acquire task"#;

    repo.shell(kill).config("filter.rot13.smudge", "kill -9 $(cat ~/pid); cat").exits(exit::KILLED);

    // The git that ran the filter may outlive its parent for a moment, and the operation is alive until it ends.
    let mut retries = std::iter::repeat_with(|| repo.wt("acquire task").run()).take(200);
    retries.find(|output| output.status != exit::BUSY).expect("the name stays busy").exited(0);
    repo.assert_pristine(&repo.place_of("task"));
    repo.assert_git_is_content();
}

#[test]
fn a_child_that_the_journal_does_not_name_yet_keeps_its_operation_alive() {
    let repo = Sandbox::new();
    repo.configure("wt.setup", "exec >/dev/null 2>&1; for _ in $(seq 500); do [ -e $SANDBOX/go ] || sleep 0.02; done");
    let outcome = || column(&repo.wt("recover").result()["operations"], "/outcome");

    repo.wt("acquire task").at("spawned", "[ ! -d ../repo.wt/task ] || kill -KILL $PPID").exits(exit::KILLED);

    assert_eq!(outcome(), json!(["running"]));
    repo.sh("touch ../go");
    eventually("the child ends", || outcome() == json!(["finished"]));
}

/// A lock from the time of a killed fetch is that fetch's, and one from later is somebody else's.
#[test]
fn a_lock_that_was_taken_after_the_crash_stays() {
    let repo = Sandbox::new();
    repo.sh("git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q");
    let upload = "cd $SANDBOX/repo/.git/refs/remotes/origin; touch ours.lock
        kill -KILL $(cat $SANDBOX/pid); false";
    repo.configure("remote.origin.uploadPack", upload);

    repo.shell("echo $$ >../pid; exec git-wt acquire task --fetch").exits(exit::KILLED);
    eventually("the fetch ends", || !repo.wt("recover -n").ok().stderr.ends_with(b"running\n"));
    repo.sh("sleep 3.1; touch .git/refs/remotes/origin/theirs.lock; git wt recover");

    assert_eq!(repo.sh("cd .git/refs/remotes/origin; ls *.lock"), "theirs.lock");
}

#[test]
fn a_damaged_entry_does_not_free_the_leftovers_of_its_unfinished_release() {
    let repo = Sandbox::new();
    repo.acquire("task").sh("mkdir node_modules; touch node_modules/a.js");
    repo.wt("release task")
        .at("stepped", "[ -z \"$(ls .git/git-wt/leftovers)\" ] || kill -KILL $PPID")
        .exits(exit::KILLED);
    repo.sh("echo garbage | tee .git/git-wt/archive/*/entry");
    let before = repo.beside("repo.wt").contents();

    repo.wt("pool drain").ok();

    before.assert_same(&repo.beside("repo.wt").contents());
}

#[test]
fn a_damaged_draft_does_not_become_a_record() {
    let trial = Trial::crashed_just(Side::Before, &ACQUIRE);

    trial.repo.sh("for draft in .git/git-wt/operations/*/*.draft; do test -f $draft; echo garbage >$draft; done");
    trial.repo.wt("recover --continue").ok();

    trial.check(Side::After);
}

#[test]
fn it_removes_a_pack_marker_that_no_journal_names_unless_the_user_made_it() {
    let repo = Sandbox::new();
    repo.acquire("task").sh("echo one >file; git wt checkpoint; echo two >file; git wt checkpoint");
    let packs = repo.join(".git/objects/pack");
    let mark = r#"set -- wt-*.idx; touch -r $1 ${1%idx}keep; touch -d '1 min' ${2%idx}keep; echo ${2%idx}keep"#;
    let users = packs.sh(mark);

    assert_eq!(repo.wt("recover").json(0)["state"], "changed");

    assert_eq!(packs.sh("echo *.keep"), users);
}

#[test]
fn it_leaves_the_pack_marker_of_an_operation_that_is_running() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("echo one >file");

    task.wt("checkpoint").once_planned("git wt recover; ls $SANDBOX/repo/.git/objects/pack >~/packs").ok();

    assert!(repo.read("../home/packs").contains(".keep"));
}

#[test]
fn neither_it_nor_a_gc_takes_the_drafts_of_a_pack() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("echo one >file");

    task.wt("checkpoint").at("prepared", "git gc -q --prune=now; git wt recover").ok();

    assert_eq!(task.sh("rm file; git wt restore @1; cat file"), "one");
    repo.assert_git_is_content();
}

#[test]
fn it_leaves_the_drafts_of_a_repository_that_shares_its_objects() {
    let repo = Sandbox::new();
    repo.sh("git init -q ../twin; rm -r ../twin/.git/objects; ln -s $PWD/.git/objects ../twin/.git; echo one >file");

    repo.wt("checkpoint").at("prepared", "cd $SANDBOX/twin; git wt recover").ok();

    assert_eq!(repo.sh("rm file; git wt restore @1; cat file"), "one");
}
