//! What stays out of git objects: whatever `--with` names, filtered files and very large ones.

use serde_json::json;

use super::dirty_task;
use crate::support::{Sandbox, exit, walk};

#[test]
fn ignored_files_come_back_if_they_were_named_and_a_directory_exactly() {
    let repo = Sandbox::new();
    let task = dirty_task(&repo);

    task.assert_goes_back_and_forth(
        "--with .env --with scratch/db",
        "echo later >.env; chmod 644 .env; rm scratch/db/*; mkdir scratch/db/wal; echo newer >scratch/db/wal/1",
    );
}

#[test]
fn a_named_path_is_relative_to_the_current_directory_and_its_neighbours_stay() {
    let repo = Sandbox::new();
    repo.plant("dirty");
    let id = repo.join("scratch").checkpoint("--with db");
    repo.sh("echo later | tee scratch/db/local.sqlite scratch/db2 .env");

    repo.restore(&id).ok();

    let contents = ["scratch/db/local.sqlite", "scratch/db2", ".env"].map(|path| repo.read(path));
    assert_eq!(contents, ["rows", "later", "later"]);
}

#[test]
fn a_change_in_the_file_store_alone_makes_a_new_checkpoint() {
    let repo = Sandbox::new();
    repo.sh("echo first >.env");
    let (without, with) = (repo.checkpoint(""), repo.checkpoint("--with .env"));
    assert_ne!(with, without);
    assert_eq!(repo.checkpoint("--with .env"), with);

    repo.sh("echo later >.env");

    assert_ne!(repo.checkpoint("--with .env"), with);
}

#[test]
fn files_outside_come_back_only_when_asked_for() {
    let repo = Sandbox::new();
    let transcript = || repo.beside("home").read("transcript");
    repo.sh("echo first >~/transcript");
    let id = repo.checkpoint_of("first", "--with ../home/transcript");
    repo.sh("echo second | tee README.md ~/transcript");

    repo.restore(&id).ok().says("--external");
    assert_eq!([repo.read("README.md"), transcript()], ["first", "second"]);

    repo.sh("echo third | tee README.md ~/transcript");
    repo.restore(&id).arg("--external").ok();
    assert_eq!([repo.read("README.md"), transcript()], ["first", "first"]);

    repo.wt("undo").ok();
    assert_eq!([repo.read("README.md"), transcript()], ["third", "third"]);
}

fn both_sides_are_restored_or_neither(obstacle: &str) {
    let repo = Sandbox::new();
    repo.sh("mkdir ~/agent; echo first >~/agent/transcript");
    let id = repo.checkpoint_of("first", "--with ../home/agent/transcript");
    repo.sh("echo second | tee README.md src/main.c ~/agent/transcript");
    repo.sh(obstacle);

    assert_ne!(repo.restore(&id).arg("--external").run().status, 0);

    assert_eq!(["README.md", "src/main.c", "../home/agent/transcript"].map(|path| repo.read(path)), ["second"; 3]);
    assert_eq!(repo.wt("recover").result()["operations"], json!([]));
}

cases!(both_sides_are_restored_or_neither {
    the_outside_is_read_only("chmod -R a-w ~/agent");
    the_inside_is_read_only("chmod a-w . README.md");
    the_outside_is_now_behind_a_link("mv ~/agent ~/elsewhere; ln -s elsewhere ~/agent");
});

#[test]
fn no_ignored_or_decrypted_content_reaches_a_mirror_push() {
    let repo = Sandbox::of("attributes");
    let task = repo.acquire("task");
    task.sh("echo public >notes; echo private one | tee .env key.secret new.secret ~/transcript");
    let arguments = "--with .env --with ../../home/transcript";
    let id = task.checkpoint(arguments);
    task.sh("echo notes >>.gitignore; echo private two | tee .env key.secret notes ~/transcript; git add key.secret");
    task.restore(&id).arg("--external").ok();
    assert_eq!([task.read("key.secret"), task.read("new.secret")], ["private one"; 2]);
    task.wt("undo").ok();
    task.sh("git wt checkpoint diff @1; git wt acquire carried --carry");
    repo.wt("release --force task").ok();
    repo.settle();

    repo.sh("git init --bare ../published; git push --mirror ../published");

    let objects = repo.beside("published").git("cat-file --batch-all-objects --batch");
    assert!(objects.contains("\npublic\n"), "the checkpoints were not pushed, so this shows nothing");
    assert!(!objects.contains("private one") && !objects.contains("private two"));
}

#[test]
fn a_very_large_file_is_stored_once_and_not_in_git() {
    const SIZE: u64 = 33 << 20;
    let repo = Sandbox::new();
    repo.sh(&format!("echo start >large; truncate -s {SIZE} large; cp large ~/large"));

    let [_, id] = ["first", "second"].map(|readme| repo.checkpoint_of(readme, ""));

    let sizes = repo.git("cat-file --batch-all-objects --batch-check=%(objectsize)");
    assert!(sizes.lines().all(|size| size != SIZE.to_string()));
    assert_eq!(walk(&repo.join(".git").path).iter().filter(|(_, file)| file.len() >= SIZE).count(), 1);
    repo.sh("echo damage 1<>large");
    repo.restore(&id).ok();
    repo.sh("cmp large ~/large");
}

#[test]
fn a_damaged_copy_in_the_store_is_never_restored() {
    let repo = Sandbox::new();
    repo.sh("echo first >.env");
    let id = repo.checkpoint_of("first", "--with .env");
    repo.sh("stored=$(grep -rlx first .git/git-wt/files); chmod u+w $stored; echo wrong >$stored
        echo second | tee .env README.md");

    repo.restore(&id).json(exit::FATAL);

    assert_eq!([repo.read(".env"), repo.read("README.md")], ["second"; 2]);
}

fn what_a_checkpoint_saw_ignored_stays_out_of_git(script: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("echo secret >.env; git wt checkpoint; : >.gitignore");

    task.sh(script);

    repo.sh("! git cat-file -e $(echo secret | git hash-object --stdin)");
    assert!(repo.has_on_disk("secret"));
}

cases!(what_a_checkpoint_saw_ignored_stays_out_of_git {
    in_a_release("git wt release --force");
    after_a_later_one_is_dropped("git wt checkpoint; git wt checkpoint drop @1; git wt release --force");
    in_the_release_of_a_carry("git wt acquire other --carry; git wt release --force other");
    in_a_checkpoint_of_a_carry("git wt acquire other --carry; git wt checkpoint -w other");
});

fn an_ignored_file_stays_out_of_git_when_its_rule_goes(script: &str) {
    let repo = Sandbox::new();
    repo.sh(script);

    repo.place_of("task").sh(": >.gitignore; git wt checkpoint; git wt release --force");

    repo.sh("! git cat-file -e $(echo secret | git hash-object --stdin)");
}

cases!(an_ignored_file_stays_out_of_git_when_its_rule_goes {
    if_acquire_copied_it("echo .env >.worktreeinclude; echo secret >.env; git wt acquire task");
    if_it_was_all_that_was_new("cd $(git wt acquire task); git wt checkpoint; echo secret >.env; git wt checkpoint");
    among_many(
        "cd $(git wt acquire task); printf '*.o\nz.env\n' >.gitignore; touch $(seq -f %g.o 1001); echo secret >z.env
        git wt checkpoint",
    );
});
