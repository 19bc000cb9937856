//! Undoing a land.

use super::{enqueue, landed, remote_scene, scene, task_with_work};
use crate::support::{Sandbox, exit};

fn moves_trunk_back_and_restores_the_sources(options: &str) {
    let (repo, task) = scene("plain");
    let second = task_with_work(&repo, "second");
    task.sh("echo secret >.env");
    repo.commit("news");
    repo.sh("echo unrelated >>README.md");
    let before = [&repo, &task, &second].map(|place| (place.fingerprint(), place));
    let hint = repo.wt("land task second").words(options).ok().hint("undo");
    repo.settle();
    repo.collect_garbage();

    repo.sh(&hint);

    before.iter().for_each(|(before, place)| before.assert_same(&place.fingerprint()));
    assert_eq!(repo.task("task")["state"], "active");
    repo.assert_git_is_content();
    repo.wt("land task").ok();
    assert_eq!(landed(&repo), "task");
}

cases!(moves_trunk_back_and_restores_the_sources {
    after_a_merge("");
    after_a_squash("--squash");
    after_they_were_kept("--keep");
});

fn is_refused(since: &str) {
    let (repo, task) = scene("bare-remote");
    task_with_work(&repo, "theirs --owner bob");
    let hint = task.wt("land --local").ok().hint("undo");
    repo.sh(since);
    let before = repo.fingerprint();

    let status = repo.shell(&hint).run().status;

    assert!([exit::REFUSED, exit::BUSY].contains(&status), "exit {status}");
    before.assert_same(&repo.fingerprint());
    assert!(!task.exists());
}

cases!(is_refused {
    after_another_owners_land("git wt land --local --owner bob theirs");
    after_a_commit_on_trunk("git commit --allow-empty -m later");
    after_a_push("git push");
    over_an_edit("echo mine >>task.txt");
});

#[test]
fn it_does_not_take_off_another_owners_part_of_a_batch() {
    let repo = Sandbox::new();
    repo.configure("wt.check", "true");
    enqueue(&repo, &["mine"]);
    task_with_work(&repo, "theirs --owner bob").wt("land").by("bob").ok();

    repo.wt("undo").run();

    assert_eq!(landed(&repo), "mine theirs");
}

#[test]
fn a_remote_land_stays_published() {
    let (repo, task, origin) = remote_scene();
    task.wt("land").ok();

    repo.wt("undo").run();

    assert_eq!([landed(&repo), landed(&origin)], ["task", "task"]);
}

#[test]
fn a_task_whose_entry_cannot_be_read_stops_it() {
    let (repo, _) = super::scene("plain");
    repo.sh("git wt land task; git wt recover; echo garbage | tee .git/git-wt/archive/*/entry");
    let landed = repo.head();

    repo.wt("undo").exits(crate::support::exit::FATAL).says("damaged");

    assert_eq!(repo.head(), landed);
}
