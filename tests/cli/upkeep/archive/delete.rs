//! `git wt archive delete`, which destroys saved work, and only what it was told to.

use serde_json::json;

use super::{archived_task, names};
use crate::support::{Sandbox, exit};
use crate::terminal::on_terminal;

#[test]
fn it_names_the_unique_work_and_needs_yes() {
    let repo = Sandbox::new();
    archived_task(&repo, "task");
    let unique = repo.entries()[0]["unique"][0].take();

    repo.wt("archive delete task").exits(exit::REFUSED).says(unique.as_str().unwrap()).says("--yes");
    repo.wt("archive delete --yes task nothing").json(exit::REFUSED);
    assert_eq!(names(&repo.entries()), ["task"]);

    repo.wt("archive delete --yes task").ok();

    assert_eq!(repo.entries(), json!([]));
    assert!(!repo.has_on_disk("TOKEN=secret") && !repo.has_on_disk("rows"));
    assert_eq!(repo.git("for-each-ref refs/git-wt"), "");
    assert!(repo.has_branch("task"));
    repo.wt("undo").json(exit::REFUSED);
    assert_eq!(repo.wt("doctor --deep").result()["verdict"], "pass");
}

#[test]
#[ignore = "needs script from util-linux"]
fn on_a_terminal_it_asks() {
    let repo = Sandbox::new();
    archived_task(&repo, "task");

    on_terminal(&repo, "git wt archive delete task", "n").exits(exit::REFUSED);
    assert_eq!(names(&repo.entries()), ["task"]);

    on_terminal(&repo, "git wt archive delete task", "y").ok();
    assert_eq!(repo.entries(), json!([]));
}

#[test]
fn older_than_selects_by_age() {
    let repo = Sandbox::new();
    archived_task(&repo, "task");

    assert_eq!(repo.wt("archive delete --yes --older-than 1h").json(0)["state"], "unchanged");
    repo.wt("archive delete --yes").json(exit::USAGE);
    repo.wt("archive delete --yes --older-than 0s").ok();

    assert_eq!(repo.entries(), json!([]));
}

fn another_owners_entry_goes_only_with_any_owner(selector: &str, status: i32) {
    let repo = Sandbox::new();
    repo.shell("echo draft >$(git wt acquire task)/notes; git wt archive create task").by("ann").ok();

    let output = repo.wt("archive delete --yes").words(selector).by("bob").exits(status);

    assert_eq!(repo.entries()[0]["owner"], "ann");
    repo.shell(&output.hint("--any-owner")).by("bob").ok();
    assert_eq!(repo.entries(), json!([]));
}

cases!(another_owners_entry_goes_only_with_any_owner {
    by_name("task", exit::REFUSED);
    by_age("--older-than 0s", 0);
});

#[test]
fn what_gc_releases_stays_its_owners_with_its_checkpoints() {
    let repo = Sandbox::new();
    let work = "cd $(git wt acquire task); echo secret >.env; git commit -q --allow-empty -m one; git wt checkpoint";
    let checkpoint = repo.shell(work).by("ann").ok().text();
    repo.shell("git merge -q task; git wt gc; git wt archive delete --yes --older-than 0s").by("bob").ok();

    repo.wt("checkpoint drop").arg(&checkpoint).by("bob").exits(exit::REFUSED).says("belongs to ann");
    repo.wt("archive restore task").by("bob").exits(exit::REFUSED).says("belongs to ann");

    repo.wt("archive restore task").by("ann").ok();
    assert_eq!(repo.place_of("task").sh("cat .env; git wt checkpoint"), format!("secret\n{checkpoint}"));
}

#[test]
fn a_name_means_the_callers_own_entry_and_never_the_start_of_an_id() {
    let repo = Sandbox::new();
    for owner in ["ann", "bob"] {
        repo.shell("echo draft >$(git wt acquire task)/notes; git wt release --force task").by(owner).ok();
    }

    repo.wt("archive delete --yes task").by("ann").ok();
    let left = repo.entries()[0].take();
    repo.wt("archive delete --yes").arg(&left["id"].as_str().unwrap()[..4]).by("bob").exits(exit::REFUSED);

    assert_eq!(repo.entries()[0]["owner"], "bob");
}

#[test]
fn age_does_not_select_an_entry_whose_owner_cannot_be_read() {
    let repo = Sandbox::new();
    let (_, id) = archived_task(&repo, "task");
    repo.sh(&format!("git wt pool drain; echo damaged >.git/git-wt/archive/{id}/entry"));

    repo.wt("archive delete --yes --older-than 0s").by("bob").ok().says("--any-owner");

    assert_eq!(repo.entries()[0]["id"], id);
}

fn a_stored_file_stays_while_something_else_needs_it(keep: &str, bring_back: &str) {
    let repo = Sandbox::new();
    archived_task(&repo, "task");
    let other = repo.acquire("other");
    other.sh(&format!("echo TOKEN=secret >.env; {keep}"));

    repo.sh("git wt archive delete --yes task; git wt gc --expire 0s; git wt recover");

    repo.sh(bring_back);
    assert_eq!(other.read(".env"), "TOKEN=secret");
}

cases!(a_stored_file_stays_while_something_else_needs_it {
    another_entry("cd $SANDBOX/repo; git wt archive create other", "git wt archive restore other");
    a_checkpoint("git wt checkpoint --with .env; rm .env", "git -C ../repo.wt/other wt restore @1");
    an_archived_checkpoint(
        "git wt checkpoint --with .env; rm .env; cd $SANDBOX/repo; git wt archive create other",
        "git wt archive restore other; git -C ../repo.wt/other wt restore @1",
    );
});

#[test]
#[ignore = "needs strace"]
fn an_entry_that_the_disk_fails_to_read_still_has_its_owner() {
    let repo = Sandbox::new();
    repo.shell("echo draft >$(git wt acquire task)/notes; git wt archive create task; git wt pool drain")
        .by("ann")
        .ok();
    let id = repo.entries()[0]["id"].as_str().unwrap().to_owned();

    let failing = format!("strace -f -o /dev/null -P $PWD/.git/git-wt/archive/{id}/entry -e inject=read:error=EIO");
    repo.shell(&format!("{failing} git-wt archive delete --yes {id}")).by("bob").exits(exit::FATAL);

    assert_eq!(repo.entries()[0]["owner"], "ann");
}
