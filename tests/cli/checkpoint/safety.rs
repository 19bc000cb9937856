//! What a restore must not lose, touch or get past.

use serde_json::json;

use crate::support::{Process, Sandbox, exit};

#[test]
fn it_names_its_safety_checkpoint_and_says_how_to_undo_it() {
    let repo = Sandbox::new();
    let id = repo.checkpoint_of("first", "");
    repo.sh("echo second >README.md");

    repo.sh(&repo.restore(&id).ok().hint("undo"));
    assert_eq!(repo.read("README.md"), "second");

    repo.sh("echo third >README.md");
    let result = repo.restore(&id).result();
    repo.restore(result["safety"].as_str().unwrap()).ok();
    assert_eq!(repo.read("README.md"), "third");
}

#[test]
fn undo_walks_back_through_restores() {
    let repo = Sandbox::new();
    let ids = ["first", "second"].map(|readme| repo.checkpoint_of(readme, ""));
    repo.sh("echo third >README.md");
    ids.iter().for_each(|id| drop(repo.restore(id).ok()));

    for readme in ["first", "third"] {
        repo.wt("undo").ok();
        assert_eq!(repo.read("README.md"), readme);
    }
    repo.wt("undo").json(exit::REFUSED);
}

#[test]
fn undo_loses_nothing_that_was_written_after_the_restore() {
    let repo = Sandbox::new();
    let id = repo.checkpoint_of("first", "");
    repo.sh("echo second >README.md");
    repo.restore(&id).ok();
    repo.sh("echo since >README.md; echo unrelated >notes.txt");

    repo.wt("undo").ok();

    assert_eq!([repo.read("README.md"), repo.read("notes.txt")], ["second", "unrelated"]);
    assert!(repo.has_saved("since"));
}

fn what_is_in_the_way_comes_back_with_undo(script: &str) {
    let repo = Sandbox::new();
    repo.sh("mkdir out; echo first | tee notes out/inner");

    repo.assert_goes_back_and_forth("", script);
}

cases!(what_is_in_the_way_comes_back_with_undo {
    an_ignored_file("echo notes >>.gitignore; echo precious >notes");
    an_ignored_directory("echo notes >>.gitignore; rm notes; mkdir -p notes/db; echo precious >notes/db/rows");
    an_ignored_file_in_an_untracked_directory("rm notes; mkdir notes; echo precious | tee notes/a notes/debug.log");
    an_ignored_file_where_a_directory_was("echo out >>.gitignore; rm -r out; echo precious >out");
});

#[test]
fn other_ignored_files_stay_whichever_state_ignores_them() {
    let repo = Sandbox::new();
    repo.sh("echo before >.env");
    let id = repo.checkpoint("");
    repo.sh("echo '*.db' >.gitignore; echo '*.log' >>.gitignore
        mkdir new; echo since | tee .env local.db new/debug.log new/untracked");

    let result = repo.restore(&id).result();

    assert_eq!(json!([result["rewritten"], result["deleted"]]), json!([[".gitignore"], ["new/untracked"]]));
    assert_eq!([".env", "local.db", "new/debug.log"].map(|path| repo.read(path)), ["since"; 3]);
}

#[test]
fn it_never_writes_through_a_link() {
    let repo = Sandbox::new();
    repo.sh("mkdir ../outside; echo theirs | tee ../outside/guide.md ../outside/soft ../outside/hard");
    let outside = repo.beside("outside").contents();

    repo.assert_goes_back_and_forth(
        "",
        "rm -r docs; ln -s ../outside docs; ln -sf ../outside/soft README.md; ln -f ../outside/hard bin/run.sh",
    );

    outside.assert_same(&repo.beside("outside").contents());
}

#[test]
fn a_path_is_not_restored_through_a_link_above_it() {
    let repo = Sandbox::new();
    let id = repo.checkpoint("");
    repo.sh("mv docs ../outside; ln -s ../outside docs; echo theirs >docs/guide.md");

    let output = repo.restore(&id).words("-- docs/guide.md").run();

    assert_eq!(repo.beside("outside").read("guide.md"), "theirs");
    if output.status != exit::REFUSED {
        output.exited(0);
        assert_eq!(repo.read("docs/guide.md"), "guide");
    }
}

#[test]
fn nested_repositories_and_submodules_are_left_alone() {
    let repo = Sandbox::of("submodules");
    repo.sh("git init old; echo first >old/file");
    let id = repo.checkpoint_of("first", "");
    repo.sh("git init new; echo since | tee README.md old/file new/file vendor/used/README.md");

    repo.restore(&id).ok();

    assert_eq!(repo.read("README.md"), "first");
    assert_eq!(["old/file", "new/file", "vendor/used/README.md"].map(|path| repo.read(path)), ["since"; 3]);
}

#[test]
fn a_repository_where_a_file_was_is_not_destroyed() {
    let repo = Sandbox::new();
    let id = repo.checkpoint("");
    repo.sh("rm README.md; git init README.md; git -C README.md commit --allow-empty -m mine");
    let nested = repo.join("README.md").contents();

    let output = repo.restore(&id).run();

    if output.status != exit::REFUSED {
        output.exited(0);
        repo.wt("undo").ok();
    }
    nested.assert_same(&repo.join("README.md").contents());
}

#[test]
fn an_edit_after_the_safety_checkpoint_survives() {
    let repo = Sandbox::new();
    let id = repo.checkpoint_of("first", "");
    repo.sh("echo second >README.md");

    let output = repo.restore(&id).once_planned("echo late >\"$SANDBOX/repo/README.md\"").run();

    assert!(repo.read("README.md") == "late" && output.status != 0 || repo.has_saved("late"), "{output}");
}

#[test]
fn it_is_busy_while_git_holds_the_index() {
    let repo = Sandbox::new();
    let id = repo.checkpoint_of("first", "");
    repo.sh("echo second >README.md");

    repo.sh("touch .git/index.lock");
    repo.restore(&id).json(exit::BUSY);

    assert_eq!(repo.read("README.md"), "second");
    assert!(repo.has(".git/index.lock"));
}

fn a_read_only_directory_is_no_obstacle(before: &str) {
    let repo = Sandbox::new();
    repo.sh(before);

    repo.assert_goes_back_and_forth("", "echo second >docs/guide.md; chmod a-w docs");
}

cases!(a_read_only_directory_is_no_obstacle {
    in_the_second_state("");
    in_both_states("chmod a-w docs");
});

#[test]
fn only_the_holder_of_a_lease_may_restore_or_undo() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let id = task.checkpoint_of("first", "");
    task.sh("echo second >README.md");
    let mut holder = Process::holder(&repo, "task");

    task.restore(&id).exits(exit::BUSY).says(&holder.pid());
    assert_eq!(task.read("README.md"), "second");

    assert_eq!(holder.status_of(&format!("git wt restore -w task {id}")), 0);
    task.wt("undo").json(exit::BUSY);
    assert_eq!(task.read("README.md"), "first");
}

#[test]
fn what_is_staged_while_it_waits_for_its_turn_is_recorded() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("echo staged >README.md; sleep 0.05");

    task.wt("checkpoint").at("begun", "git add README.md").ok();

    task.sh("git reset -q --hard; git wt restore @1");
    assert_eq!(task.git("show :README.md"), "staged");
}

#[test]
fn a_damaged_draft_does_not_become_its_ref() {
    let repo = Sandbox::new();
    repo.sh("echo work >notes");

    let id = repo
        .wt("checkpoint")
        .once_planned("truncate -s 9 .git/git-wt/operations/*/*.ref && touch ~/damaged")
        .ok()
        .text();

    assert!(repo.has("../home/damaged"));
    repo.assert_keeps(&id);
}
