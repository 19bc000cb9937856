//! Many commands at once.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::support::{Command, Output, Process, Sandbox, sole_winner};

const RACERS: usize = 32;

/// The distinct paths that the commands printed, all of which must have succeeded.
fn paths(outputs: &[Output]) -> BTreeSet<PathBuf> {
    outputs.iter().map(|output| output.exited(0).path()).collect()
}

#[test]
fn acquires_of_different_names_all_succeed_and_so_do_their_releases() {
    let repo = Sandbox::new();
    repo.make_spare();
    let before = repo.inventory();
    let race = |command: &str| Command::race((0..RACERS).map(|racer| repo.wt(&format!("{command} task-{racer}"))));

    let worktrees = paths(&race("acquire"));

    assert_eq!(worktrees.len(), RACERS);
    for worktree in worktrees {
        assert_eq!(repo.join(worktree).sh("git status --porcelain --ignored; git rev-parse HEAD"), repo.head());
    }
    assert_eq!(repo.worktrees().len(), RACERS + 1);
    let ports: BTreeSet<_> = repo.worktrees().iter().filter_map(|worktree| worktree["port"].as_u64()).collect();
    assert_eq!(ports.len(), RACERS);
    repo.assert_git_is_content();

    for output in race("release") {
        output.exited(0);
    }
    before.assert_same(&repo.inventory());
    assert_eq!(repo.spares().len(), 4);
    assert_eq!(repo.gapless_events().iter().filter(|kind| *kind == "released").count(), 1 + RACERS);
}

#[test]
fn owners_who_ask_for_one_name_yield_one_winner() {
    let repo = Sandbox::new();

    let outputs = Command::race((0..RACERS).map(|racer| repo.wt("acquire task --json").by(&format!("worker-{racer}"))));

    assert_eq!(repo.task("task")["owner"], sole_winner(&outputs)["owner"]);
    assert_eq!(repo.worktrees().len(), 2);
    repo.assert_pristine(&repo.place_of("task"));
    repo.assert_git_is_content();
}

fn tasks_that_make_one_claim_yield_one_holder(claim: &str) {
    let repo = Sandbox::new();

    let outputs = Command::race((0..RACERS).map(|racer| repo.wt(&format!("acquire task-{racer} --json {claim}"))));

    let winner = sole_winner(&outputs);
    assert_eq!(repo.git("branch --list task-* --format=%(refname:short)"), winner["name"]);
    assert_eq!(repo.worktrees().len(), 2);
    repo.assert_git_is_content();
}

cases!(tasks_that_make_one_claim_yield_one_holder {
    an_authority("--authority schema");
    an_exclusive_scope("--scope src --exclusive");
});

#[test]
fn processes_that_ask_for_one_lease_yield_one_holder() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let racers: Vec<_> = (0..RACERS).map(|_| Process::server(&repo)).collect();

    let outputs = Command::race(racers.iter().map(|racer| repo.wt("lease take task --json --pid").arg(racer.pid())));

    assert_eq!(repo.task("task")["lease"], sole_winner(&outputs)["lease"]);
}

#[test]
fn warm_acquires_never_share_a_slot() {
    let repo = Sandbox::new();
    repo.wt("pool fill 2 --warm").ok();

    assert_eq!(paths(&Command::race((0..8).map(|_| repo.wt("acquire --warm")))).len(), 8);
    repo.assert_git_is_content();
}

#[test]
fn made_up_names_never_collide() {
    let repo = Sandbox::new();

    assert_eq!(paths(&Command::race((0..8).map(|_| repo.wt("acquire")))).len(), 8);
}

#[test]
fn acquires_that_all_write_the_config_all_succeed() {
    let repo = Sandbox::of("clone");
    repo.sh("for n in 0 1 2 3 4 5 6 7; do git -C ../origin branch topic-$n; done; git fetch");

    let outputs = Command::race((0..8).map(|racer| repo.wt(&format!("acquire topic-{racer}"))));

    for worktree in paths(&outputs).into_iter().map(|path| repo.join(path)) {
        assert_eq!(worktree.upstream(), format!("origin/{}", worktree.branch()));
    }
}

#[test]
fn a_running_operation_holds_up_no_other_and_is_not_recovered() {
    let repo = Sandbox::new();
    let meanwhile = "unset GIT_WT_OPERATION; cd $SANDBOX/repo
        git wt acquire other && git wt release other && git wt list && git wt recover -n && touch ~/done";

    repo.wt("acquire task").once_planned(&format!("({meanwhile}) >&2")).ok();

    assert!(repo.has("../home/done"));
    repo.assert_pristine(&repo.place_of("task"));
}
