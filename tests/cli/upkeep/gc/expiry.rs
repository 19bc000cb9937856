//! What ages out, and what never does.

use serde_json::json;

use crate::support::{Sandbox, column, exit};
use crate::upkeep::names;

/// Does some work in a task, archives it, and changes the repository afterwards. Returns whether the entry expires.
fn expires(work: &str, afterwards: &str) -> bool {
    let repo = Sandbox::new();
    repo.acquire("task").sh(work);
    repo.archive("task");
    repo.sh(afterwards);
    repo.wt("gc").ok();
    assert_eq!(names(&repo.entries()), ["task"], "it expired before its time");

    repo.wt("gc --expire 0s").ok();

    repo.entries() == json!([])
}

const COMMIT: &str = "echo one >one; git add one; git commit -m one";
const COPY: &str = "echo secret | tee .env $SANDBOX/repo/.env";

fn an_entry_expires(work: &str) {
    assert!(expires(work, ""));
}

cases!(an_entry_expires {
    with_commits_that_a_branch_holds(COMMIT);
    with_commits_that_only_a_reflog_held(&format!("{COMMIT}; git reset --hard main"));
    with_a_copy_of_a_file_of_the_main_worktree(COPY);
});

fn an_entry_stays(work: &str, afterwards: &str) {
    assert!(!expires(work, afterwards));
}

cases!(an_entry_stays {
    with_an_edit("echo mine >README.md", "");
    with_a_deletion("rm README.md", "");
    with_a_staged_deletion("git rm -q README.md", "");
    with_a_new_mode("chmod +x README.md", "");
    with_a_reflog_that_git_would_keep(
        &format!("{COMMIT}; git reset --hard main"),
        "git config gc.reflogExpireUnreachable never",
    );
    with_an_edit_in_the_index_alone("echo mine >README.md; git add -u; git restore -s HEAD README.md", "");
    with_an_ignored_directory("mkdir scratch; echo mine >scratch/db", "");
    with_a_checkpoint("echo mine >notes; git wt checkpoint; rm notes", "");
    with_a_detached_commit(&format!("git switch -d; {COMMIT}"), "");
    with_a_commit_under_a_private_ref(
        &format!("{COMMIT}; git update-ref refs/worktree/kept HEAD; git reset --hard main"),
        "",
    );
    with_commits_whose_branch_has_gone_since(COMMIT, "git branch -D task");
    with_a_copy_whose_original_has_changed_since(COPY, "echo public >.env");
});

#[test]
fn a_reflog_expiry_that_is_no_date_expires_nothing() {
    let repo = Sandbox::new();
    repo.acquire("task").sh(&format!("{COMMIT}; git reset --hard main"));
    repo.archive("task");
    let gc = |date| repo.wt("gc --expire 0s").config("gc.reflogExpireUnreachable", date);

    gc("nevre").exits(exit::FATAL).says("nevre");
    assert_eq!(names(&repo.entries()), ["task"]);

    gc("now").ok();
    assert_eq!(repo.entries(), json!([]));
}

#[test]
fn of_two_entries_with_the_same_work_one_stays() {
    let repo = Sandbox::new();
    for name in ["first", "second"] {
        repo.acquire(name).sh("echo secret >.env");
        repo.archive(name);
    }

    repo.wt("gc --expire 0s").ok();

    assert!(repo.has_saved("secret"));
}

#[test]
fn old_spares_and_idle_slots_go_and_what_was_written_in_them_is_saved() {
    let repo = Sandbox::new();
    let slot = repo.acquire("warm --warm");
    slot.plant("built");
    let spare = repo.make_spare();
    repo.sh("git wt release warm; git wt recover; git wt gc");
    assert_eq!(repo.pool().as_array().unwrap().len(), 2);
    spare.sh("echo mine >notes");

    repo.wt("gc --expire 0s").ok();

    assert_eq!(repo.pool(), json!([]));
    assert!(!repo.has_on_disk("regenerable") && !spare.exists() && repo.has_saved("mine"));
}

#[test]
fn the_file_store_loses_what_nothing_needs() {
    let repo = Sandbox::new();
    let id = repo.sh("echo secret >.env; git wt checkpoint --with .env; rm .env");
    repo.wt("checkpoint drop").arg(id).ok();

    repo.wt("gc --expire 0s").ok();

    assert!(!repo.has_on_disk("secret"));
}

#[test]
fn compacting_the_log_keeps_its_numbers_and_what_undo_needs() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    repo.sh("echo secret >../repo.wt/task/.env; git wt release task");
    let last = || column(&repo.events(""), "/seq").as_array().unwrap().last().unwrap().as_u64().unwrap();
    let before = last();

    repo.wt("gc --expire 0s").ok();
    repo.wt("undo").ok();

    assert_eq!(task.read(".env"), "secret");
    assert!(last() > before);
}
