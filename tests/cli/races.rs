//! Many commands at once.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::support::{Command, Output, Sandbox, exit};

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
    repo.assert_git_is_content();

    for output in race("release") {
        output.exited(0);
    }
    before.assert_same(&repo.inventory());
    assert_eq!(repo.spares().len(), 4);
}

#[test]
fn owners_who_ask_for_one_name_yield_one_winner() {
    let repo = Sandbox::new();

    let outputs = Command::race((0..RACERS).map(|racer| repo.wt("acquire task --json").by(&format!("worker-{racer}"))));

    let (winners, losers): (Vec<_>, Vec<_>) = outputs.iter().partition(|output| output.status == 0);
    assert_eq!(winners.len(), 1);
    for loser in losers {
        loser.exited(exit::BUSY).json();
    }
    assert_eq!(repo.listed("task").unwrap()["owner"], winners[0].json()["result"]["owner"]);
    assert_eq!(repo.worktrees().len(), 2);
    repo.assert_pristine(&repo.place_of("task"));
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
