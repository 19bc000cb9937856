//! Every fault point, with unrelated work done before the recovery.

use super::scene::{LAST_BEFORE_COMMIT, Scene, State, WITH};
use crate::crash::{Side, dies_at};
use crate::support::exit;

#[test]
fn a_killed_checkpoint_is_whole_or_absent() {
    let scene = Scene::new();
    let Scene { repo, task, second, .. } = &scene;
    let mut counts = Vec::new();
    for point in 1.. {
        eprintln!("killing the checkpoint at point {point}");
        scene.rewind();
        if !dies_at(task.wt("checkpoint").words(WITH), point) {
            break;
        }
        second.assert_same(&State::of(task));
        task.sh("echo mine | tee README.md .env");

        repo.settle();

        assert_eq!([task.read("README.md"), task.read(".env")], ["mine"; 2]);
        repo.collect_garbage();
        let count = task.checkpoints().len();
        task.wt("restore @1 --external").ok();
        if count == 1 { &scene.first } else { second }.assert_same(&State::of(task));
        repo.assert_git_is_content();
        counts.push(count);
    }

    counts.dedup();
    assert_eq!(counts, [1, 2], "the kills must fall on both sides of one commit point");
}

#[test]
fn a_killed_restore_is_rolled_back_or_finished() {
    let scene = Scene::new();
    let mut sides = Vec::new();
    for _ in (1..).take_while(|&point| scene.crash_at(point)) {
        let was_touched = scene.is_touched();
        scene.amid_other_work(|| scene.repo.settle());
        let side = scene.check(was_touched);
        if side == Side::After {
            scene.task.wt("undo").ok();
            scene.second.assert_same(&State::of(&scene.task));
        }
        sides.push((side, was_touched));
    }

    sides.dedup();
    assert_eq!(sides, [(Side::Before, false), (Side::Before, true), (Side::After, true)]);
}

#[test]
fn continue_finishes_a_restore_that_has_begun_to_write() {
    let scene = Scene::new();
    for point in (1..=*LAST_BEFORE_COMMIT).rev() {
        assert!(scene.crash_at(point));
        if !scene.is_touched() {
            scene.recover("--continue");
            break;
        }
        scene.amid_other_work(|| drop(scene.repo.wt("recover --continue").ok()));
        assert_eq!(scene.check(true), Side::After);
    }
}

/// A crash just before the commit point leaves the most to roll back, so it stands for all.
#[test]
fn a_killed_rollback_can_be_repeated() {
    let scene = Scene::new();
    for point in 1.. {
        assert!(scene.crash_at(*LAST_BEFORE_COMMIT));
        eprintln!("killing its rollback at point {point}");
        if !dies_at(scene.repo.wt("recover"), point) {
            assert!(point > 1, "rollback has no fault point");
            break;
        }
        scene.amid_other_work(|| scene.repo.settle());
        assert_eq!(scene.check(true), Side::Before);
    }
}

#[test]
fn ctrl_c_rolls_back_or_finishes() {
    let scene = Scene::new();
    for point in [1, *LAST_BEFORE_COMMIT / 2, *LAST_BEFORE_COMMIT - 4, *LAST_BEFORE_COMMIT + 1] {
        scene.rewind();
        let output = scene.restore().interrupted_at(point).run();
        output.exited(if scene.check(false) == Side::After { 0 } else { exit::INTERRUPTED });
    }
}

#[test]
fn a_killed_carry_leaves_the_source_and_gives_all_the_work_or_no_worktree() {
    let scene = Scene::new();
    let Scene { repo, task, second, .. } = &scene;
    let mut appeared = Vec::new();
    for _ in (1..).take_while(|&point| {
        scene.rewind();
        dies_at(task.wt("acquire copy --carry"), point)
    }) {
        repo.settle();
        second.assert_same(&State::of(task));
        let copy = repo.place_of("copy");
        assert_eq!(repo.has_branch("copy"), copy.exists());
        if copy.exists() {
            assert_eq!(copy.git("status --porcelain"), task.git("status --porcelain"));
        }
        appeared.push(copy.exists());
    }

    appeared.dedup();
    assert_eq!(appeared, [false, true]);
}
