//! `wt.check`: where it runs, where it comes from, and what it may not do.

use serde_json::json;

use super::{NOTE_PASS, assert_fails, assert_only_passed_tips, assert_returned, landed, once, scene, task_with_work};
use crate::support::{Sandbox, exit};

#[test]
fn the_receipt_binds_what_was_checked_to_what_was_published() {
    let (repo, task) = scene("plain");
    let base = repo.commit("news");
    let commands = ["cat task.txt news", NOTE_PASS];
    commands.iter().for_each(|command| repo.configure("wt.check", command));

    let result = task.wt("land").result();

    let (log, tree) = (&result["check"]["log"], repo.commit_of("main^{tree}"));
    let receipt =
        json!({"commands": commands, "base": base, "commit": repo.head(), "tree": tree, "passed": true, "log": log});
    assert_eq!(result["check"], receipt);
    assert!(repo.read(log.as_str().unwrap()).contains("task.txt\nnews"));
    assert_eq!(repo.wt("queue list --all").result()["entries"][0]["check"], receipt);
    assert_only_passed_tips(&repo, &base);
}

#[test]
fn it_runs_in_a_warm_worktree_of_its_own_that_is_set_up() {
    let (repo, task) = scene("plain");
    repo.sh("echo secret >.env; echo .env >.worktreeinclude");
    task.sh("echo private >private.log");
    repo.configure("wt.setup", "touch set-up.log");
    repo.configure("wt.cache", "/target/");
    repo.configure("wt.check", "test -e .env -a -e set-up.log -a ! -e private.log && test -z \"$GIT_DIR\"");
    repo.configure("wt.check", "mkdir -p target; pwd >>target/places; cp target/places ~");

    repo.wt("land task").env("GIT_DIR", repo.join(".git").path).ok();
    task_with_work(&repo, "second").wt("land").ok();

    let places = repo.read("../home/places");
    let (first, second) = places.split_once('\n').expect("the build directory is kept");
    assert!(first == second && first != repo.text() && first != task.text(), "{places}");
    assert_eq!(repo.worktrees().len(), 1);
}

#[test]
fn a_failure_shows_the_log_and_stops_at_the_first_command() {
    let (repo, task) = scene("plain");
    repo.configure("wt.check", "echo $((6 * 7)) tests failed >&2; false");
    repo.configure("wt.check", "touch ~/went-on");

    let output = task.wt("land").exits(exit::REFUSED);

    repo.shell(&output.says("42 tests failed").hint("queue log")).ok().prints("42 tests failed");
    assert_eq!(assert_returned(&repo, task.wt("land"), "check-failed").json()["state"], "changed");
    assert!(!repo.has("../home/went-on"));
}

#[test]
fn a_check_that_runs_out_of_time_fails_and_its_children_end() {
    let (repo, task) = scene("plain");
    repo.configure("wt.check", "sleep 90 & echo $! >~/child; wait");

    assert_returned(&repo, task.wt("land").config("wt.checkTimeout", "1s"), "check-failed");

    repo.sh("! grep -s '^State:.*sleeping' /proc/$(cat ~/child)/status");
}

#[test]
fn a_failed_set_up_publishes_nothing() {
    let (repo, task) = scene("plain");
    repo.configure("wt.check", "true");

    assert_returned(&repo, task.wt("land").config("wt.setup", "false"), "check-failed");
}

#[test]
fn the_command_comes_from_trusted_trunk_and_never_from_the_candidate() {
    let repo = Sandbox::new();
    repo.commit_wtconfig("check = false");
    let task = task_with_work(&repo, "task");
    task.commit_wtconfig("check = true");

    assert_returned(&repo, task.wt("land"), "untrusted");

    repo.sh(&task.wt("land").exits(exit::REFUSED).hint("wt trust"));
    assert_returned(&repo, task.wt("land"), "check-failed");
}

fn a_check_that_alters_the_candidate_quarantines_it(alteration: &str) {
    let (repo, task) = scene("plain");
    let work = task.head();
    let check = format!("echo altered >README.md; {alteration}");

    assert_fails(&repo, task.wt("land").config("wt.check", &check), "quarantined");

    assert_eq!(json!([repo.task("task")["state"], task.head()]), json!(["quarantined", work]));
    assert!(repo.has_saved("altered"));
    task.wt("land").exits(exit::REFUSED);
    task.sh("git wt resume; git -c wt.check='grep second README.md' wt land");
    assert_eq!(repo.head(), work);
}

cases!(a_check_that_alters_the_candidate_quarantines_it {
    by_an_edit("true");
    by_a_hidden_edit("git update-index --assume-unchanged README.md");
    by_a_commit("git commit -am foreign");
});

#[test]
fn what_a_check_leaves_untracked_is_neither_published_nor_seen_by_the_next() {
    let (repo, task) = scene("plain");
    repo.configure("wt.check", "test ! -e report.txt && touch report.txt");

    task.wt("land").ok();
    task_with_work(&repo, "second").wt("land").ok();

    assert_eq!(landed(&repo), "second task");
}

#[test]
fn a_trunk_that_moves_during_the_check_is_checked_again() {
    let (repo, task) = scene("plain");
    repo.configure("wt.check", &once("git -C $SANDBOX/repo commit --allow-empty -m news"));
    repo.configure("wt.check", NOTE_PASS);

    let result = task.wt("land").result();

    assert_eq!(repo.git("log -1 --format=%s main^"), "news");
    assert_eq!(result["check"]["base"], repo.commit_of("main^"));
    assert_only_passed_tips(&repo, &repo.commit_of("main^"));
}
