//! How long checkpoints stay: through thinning, `drop`, a release and a pruning fetch.

use super::{LATER_WORK, dirty_task};
use crate::support::{Sandbox, exit};

#[test]
fn only_automatic_ones_are_thinned_to_the_newest_hundred_of_a_worktree() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let elsewhere = repo.checkpoint_of("elsewhere", "--auto");
    let manual = task.checkpoint_of("manual", "");
    task.sh("echo unsaved >README.md");
    let safety = task.restore(&manual).result()["safety"].as_str().unwrap().to_owned();
    task.checkpoint_of("asked for as well", "--auto");
    let promoted = task.checkpoint("-m keep");

    let automatic: Vec<_> = (0..102).map(|turn| task.checkpoint_of(&turn.to_string(), "--auto")).collect();

    assert_eq!(task.checkpoints(), [&[manual, safety, promoted], &automatic[2..]].concat());
    assert_eq!(repo.checkpoints(), [elsewhere]);
    repo.collect_garbage();
    repo.sh(&format!("! git cat-file -e {}", automatic[0]));
    task.restore(&automatic[2]).ok();
    assert_eq!(task.read("README.md"), "2");
}

#[test]
fn drop_destroys_those_named_and_nothing_that_others_share() {
    let repo = Sandbox::new();
    repo.sh("echo shared >.env");
    let [first, second, third] = ["first", "second", "third"].map(|readme| repo.checkpoint_of(readme, "--with .env"));
    repo.wt("checkpoint drop @1 @9").json(exit::REFUSED);
    // The list shows turns by bare numbers too.
    repo.wt("checkpoint drop 1").json(exit::USAGE);

    repo.wt("checkpoint drop @1").arg(&first).ok();

    assert_eq!(repo.checkpoints(), [second.as_str()]);
    repo.restore(&first).json(exit::REFUSED);
    repo.collect_garbage();
    repo.sh(&format!("if git cat-file -e {first} || git cat-file -e {third}; then exit 1; fi; rm .env"));
    repo.restore(&second).ok();
    assert_eq!([repo.read("README.md"), repo.read(".env")], ["second", "shared"]);
}

#[test]
fn a_dropped_state_can_be_checkpointed_again() {
    let repo = Sandbox::new();
    repo.checkpoint_of("first", "");
    repo.wt("checkpoint drop @1").ok();
    repo.collect_garbage();

    repo.assert_goes_back_and_forth("", "echo second >README.md");
}

#[test]
fn a_restore_whose_safety_checkpoint_was_dropped_cannot_be_undone() {
    let repo = Sandbox::new();
    let id = repo.checkpoint_of("first", "");
    repo.sh("echo second >README.md");
    let result = repo.restore(&id).result();

    repo.wt("checkpoint drop").arg(result["safety"].as_str().unwrap()).ok();

    repo.wt("undo").arg(result["operation"].as_str().unwrap()).json(exit::REFUSED);
    assert_eq!(repo.read("README.md"), "first");
}

fn they_go_into_the_archive_and_back(set_up: &str) {
    let repo = Sandbox::new();
    repo.sh(set_up);
    let task = repo.place_of("task");
    task.sh("echo first >.env");
    let id = task.checkpoint_of("first", "-m mine --with .env");
    task.sh("git reset --hard; rm .env");
    let timeline = task.timeline();

    repo.assert_round_trip(&task, "../repo.wt/task");

    assert_eq!(task.timeline(), timeline);
    task.restore(&id).ok();
    assert_eq!([task.read("README.md"), task.read(".env")], ["first"; 2]);
}

cases!(they_go_into_the_archive_and_back {
    managed("git wt acquire task");
    unmanaged("git worktree add ../repo.wt/task");
});

fn a_worktree_that_reuses_the_name_inherits_none(script: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let id = task.checkpoint("");

    repo.sh(script);

    assert!(task.checkpoints().is_empty());
    repo.assert_keeps(&id);
}

cases!(a_worktree_that_reuses_the_name_inherits_none {
    after_a_release("git wt release task; git wt recover; git wt acquire task");
    after_a_removal_by_git("git worktree remove ../repo.wt/task; git worktree add ../repo.wt/task task");
});

#[test]
fn they_follow_a_worktree_that_is_adopted_or_moved() {
    let repo = Sandbox::new();
    let id = repo.add_unmanaged("task").checkpoint_of("first", "");

    repo.sh("git wt adopt ../task; git worktree move ../task ../moved");

    assert_eq!(repo.beside("moved").checkpoints(), [id]);
}

#[test]
fn they_outlive_a_pruning_fetch_in_a_mirror() {
    let repo = Sandbox::of("mirror");
    let task = repo.acquire("task --detach");
    task.plant("dirty");

    task.assert_goes_back_and_forth("", &format!("{LATER_WORK}; git fetch --prune"));
}

#[test]
fn they_keep_a_commit_that_was_reset_away_and_what_was_only_staged() {
    let repo = Sandbox::new();
    let task = dirty_task(&repo);
    let (first, head) = (task.fingerprint(), task.head());
    let id = task.checkpoint("");
    task.sh("git update-index --no-assume-unchanged src/main.c; git reset --hard main");

    repo.collect_garbage();

    task.git(&format!("reset --soft {head}"));
    task.restore(&id).ok();
    first.assert_same(&task.fingerprint());
    repo.assert_git_is_content();
}
