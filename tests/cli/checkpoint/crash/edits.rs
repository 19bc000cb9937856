//! What people do to the restore's own paths, and to the repository, before it is recovered.

use super::scene::{LAST_BEFORE_COMMIT, Scene, State};
use crate::crash::Side;
use crate::support::exit;

/// One that is rewritten, recreated, deleted, kept in the file store, and outside the worktree.
const TARGETS: [&str; 5] = ["README.md", "notes", "added", ".env", "../../home/agent/transcript"];

fn a_path_that_matches_neither_side_stops_it_until_forced(path: &str) {
    let scene = Scene::crashed_late();
    let Scene { repo, task, .. } = &scene;
    task.sh(&format!("echo mine >{path}"));

    let output = repo.wt("recover").exits(exit::UNFINISHED);
    output.says(path.rsplit('/').next().unwrap());
    scene.restore().json(exit::UNFINISHED);
    assert_eq!(task.read(path), "mine");

    repo.sh(&output.hint("--force"));
    assert_eq!(scene.check(true), Side::Before);
    assert!(repo.has_saved("mine"));
}

cases!(a_path_that_matches_neither_side_stops_it_until_forced {
    rewritten(TARGETS[0]);
    recreated(TARGETS[1]);
    deleted(TARGETS[2]);
    in_the_file_store(TARGETS[3]);
    outside(TARGETS[4]);
});

#[test]
fn no_edit_is_overwritten_at_any_point_in_either_direction() {
    let scene = Scene::new();
    let Scene { repo, task, .. } = &scene;
    for point in (1..).take_while(|&point| scene.crash_at(point)) {
        task.sh(&format!("echo mine | tee {}", TARGETS.join(" ")));

        for arguments in ["recover --continue", "recover"] {
            let output = repo.wt(arguments).run();
            assert!([0, exit::UNFINISHED].contains(&output.status), "{output}");
            assert_eq!(TARGETS.map(|path| task.read(path)), ["mine"; 5], "after a kill at {point} and {output}");
        }
    }
}

#[test]
fn rollback_never_writes_through_a_link_made_since() {
    let scene = Scene::crashed_late();
    let Scene { repo, task, .. } = &scene;
    task.sh("mv shape ~/moved; ln -s ~/moved shape");

    repo.wt("recover").exits(exit::UNFINISHED).says("shape");
    repo.wt("recover --force").ok();

    assert_eq!(repo.beside("home").read("moved/inner.txt"), "directory");
}

#[test]
fn until_recovery_git_cannot_commit_the_mixture_and_nothing_it_needs_can_go() {
    let scene = Scene::new();
    let Scene { repo, task, .. } = &scene;
    assert!(scene.crash_at(*LAST_BEFORE_COMMIT - 4) && scene.is_touched());

    task.shell("git commit -am mixture").exits(exit::FATAL).says("index.lock");
    let checkpoints = task.checkpoints();
    assert_eq!(checkpoints.len(), 2);
    for id in checkpoints {
        task.wt("checkpoint drop").arg(id).json(exit::UNFINISHED);
    }
    repo.collect_garbage();

    assert_eq!(scene.recover(""), Side::Before);
}

#[test]
fn the_next_checkpoint_does_not_record_the_mixture() {
    let scene = Scene::crashed_late();

    let id = scene.task.checkpoint("");

    assert_eq!(scene.check(true), Side::Before);
    assert_eq!(scene.repo.git(&format!("show {id}:README.md")), "second");
}

#[test]
fn the_same_restore_works_after_a_kill() {
    let scene = Scene::crashed_late();

    scene.restore().ok();

    scene.first.assert_same(&State::of(&scene.task));
    scene.task.wt("undo").ok();
    scene.second.assert_same(&State::of(&scene.task));
}
