//! A flipped byte is reported, and nothing is restored from it or deleted because of it.

use std::fs;

use serde_json::json;

use super::{archived_task, built_task, names};
use crate::crash::dies_at;
use crate::support::{Sandbox, exit};

/// Flips a bit in the middle of the one file that this pattern matches in the store.
#[track_caller]
fn flip_a_byte(repo: &Sandbox, pattern: &str) {
    let file = repo.join(repo.sh(&format!("file=$(ls .git/git-wt/{pattern}); chmod u+w $file; echo $file")));
    let mut bytes = fs::read(&file).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(file, bytes).unwrap();
}

fn in_an_entry(pattern: &str, path: &str) {
    let repo = Sandbox::new();
    let (task, id) = archived_task(&repo, "task");
    flip_a_byte(&repo, pattern);
    let saved = || ["archive", "files"].map(|part| repo.join(".git/git-wt").join(part).contents());
    let before = saved();

    let shown = repo.wt("archive show").arg(&id).run().to_string();
    assert!(shown.contains("damaged"), "{shown}");
    repo.wt("doctor --deep").json(exit::REFUSED);
    for arguments in
        ["undo".into(), format!("archive restore {id}"), format!("archive restore {id} --path ../out -- {path}")]
    {
        assert_ne!(repo.wt(&arguments).run().status, 0, "{arguments}");
    }
    assert!(!task.exists() && !repo.beside("out").has(path));

    repo.wt("gc --expire 0s").ok();
    repo.wt("doctor --deep --fix").json(exit::REFUSED);
    repo.settle();
    before.iter().zip(saved()).for_each(|(before, after)| before.assert_same(&after));
    assert_ne!(repo.git("for-each-ref refs/git-wt"), "");
}

cases!(in_an_entry {
    a_stored_file("files/*/*", ".env");
    a_file_in_a_moved_directory("archive/*/moved/*/db/local.sqlite", "scratch/db/local.sqlite");
    its_digests("archive/*/digests", "scratch/db/local.sqlite");
    its_description("archive/*/entry", ".env");
});

#[test]
fn a_damaged_entry_is_listed_beside_the_others_and_can_be_deleted() {
    let repo = Sandbox::new();
    let [(_, id), _] = ["damaged", "sound"].map(|name| archived_task(&repo, name));
    flip_a_byte(&repo, &format!("archive/{id}/entry"));

    let entries = repo.entries();
    assert_eq!(entries.as_array().unwrap().len(), 2);
    assert!(entries.as_array().unwrap().iter().all(|entry| entry["damaged"].is_string() == (entry["id"] == json!(id))));

    repo.wt("archive delete --yes").arg(id).ok();
    assert_eq!(names(&repo.entries()), ["sound"]);
    repo.wt("archive restore sound").ok();
}

#[test]
fn an_unreadable_file_excuses_no_damage_in_another_part() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("mkdir a.log b.log; echo rows | tee a.log/db b.log/db");
    repo.sh("git wt release task; git wt recover; chmod 0 .git/git-wt/archive/*/moved/0/db");
    repo.wt("doctor --deep").ok();

    flip_a_byte(&repo, "archive/*/moved/1/db");

    repo.wt("undo").exits(exit::FATAL).says("b.log");
}

#[test]
fn the_claims_of_an_unreadable_journal_are_not_taken_for_none() {
    let repo = Sandbox::new();
    repo.acquire("task");
    assert!(dies_at(repo.wt("release task"), 2));
    repo.sh("chmod 0 .git/git-wt/operations/*/journal");

    repo.wt("park task").exits(exit::FATAL).says("journal");
}

#[test]
fn in_a_journal() {
    let (repo, task) = (1..)
        .find_map(|point| {
            let repo = Sandbox::new();
            let task = built_task(&repo, "task");
            assert!(dies_at(repo.wt("clean --precious task"), point));
            (!task.has("scratch")).then_some((repo, task))
        })
        .unwrap();
    flip_a_byte(&repo, "operations/*/journal");
    let before = task.contents();

    let report = repo.wt("doctor").json(exit::REFUSED).to_string();
    assert!(report.contains("journal"), "{report}");
    assert_ne!(repo.wt("recover").run().status, 0);
    repo.wt("gc --expire 0s").run();
    repo.wt("doctor --fix").json(exit::REFUSED);

    before.assert_same(&task.contents());
    repo.sh("ls .git/git-wt/operations/*/journal; grep -rx secret ..; grep -rx rows ..");
}

#[test]
fn an_entry_is_not_deleted_while_its_leftover_cannot_be_read() {
    let repo = Sandbox::new();
    repo.sh("git wt acquire task; git wt release task; chmod 0 .git/git-wt/leftovers/*/leftover");

    repo.wt("archive delete --yes task").exits(exit::FATAL).says("leftover");

    repo.acquire("other");
}
