//! `ledger propose`: who keeps a number, and where the others go.

use serde_json::json;

use super::{COLLIDED, change, checked, commit_items, ledger_of, proposed_request, put, put_items};
use crate::support::{column, exit};

#[test]
fn it_shows_the_groups_their_referrers_and_a_request_and_writes_nothing() {
    let repo = ledger_of(COLLIDED);
    put(&repo, "waits.md", "---\nid: waits\ndepends_on: [c]\nparent: d\n---\n");

    let (proposal, text) =
        repo.assert_writes_nothing(|| (repo.wt("ledger propose").result(), repo.wt("ledger propose").ok()));

    assert_eq!(column(&proposal["groups"], "/number"), json!([2]));
    let items = &proposal["groups"][0]["items"];
    assert_eq!(column(items, "/id"), json!(["b", "c", "d"]));
    assert_eq!(column(items, "/path"), json!(["backlog/b.md", "backlog/c.md", "backlog/d.md"]));
    assert_eq!(column(items, "/keeps"), json!([true, false, false]));
    assert_eq!(column(items, "/referenced_by"), json!([[], ["waits"], ["waits"]]));
    let snapshot = &proposal["ledger_snapshot_revision"];
    assert_eq!(&proposal["request"]["ledger_snapshot_revision"], snapshot);
    assert_eq!(proposal["request"]["changes"], json!([change("c", 2, 3), change("d", 2, 4)]));
    text.prints("c.md").prints("waits").prints(snapshot.as_str().unwrap());
}

#[test]
fn the_item_on_trunk_keeps_its_number_or_else_the_smallest_id() {
    let repo = ledger_of(&[("z", 1)]);
    let task = repo.acquire("task");
    commit_items(&task, &[("y", 1), ("c", 1), ("m", 2), ("n", 2)]);
    task.sh("echo Edited. >>backlog/z.md; mv backlog/z.md backlog/moved.md; mv backlog/n.md backlog/first.md");

    let changes = proposed_request(&task)["changes"].take();

    let mut moves: Vec<_> = changes.as_array().unwrap().iter().collect();
    moves.sort_by_key(|change| change["replacement_number"].as_u64());
    assert_eq!(moves, [&change("c", 1, 3), &change("n", 2, 4), &change("y", 1, 5)]);
}

#[test]
fn a_free_number_is_neither_reserved_nor_in_another_worktree() {
    let repo = ledger_of(COLLIDED);
    put_items(&repo.acquire("task"), &[("elsewhere", 3)]);
    repo.wt("ledger next").ok().prints("4");

    assert_eq!(proposed_request(&repo)["changes"], json!([change("c", 2, 5), change("d", 2, 6)]));
}

#[test]
fn a_valid_ledger_needs_nothing() {
    let repo = ledger_of(&[("a", 1)]);

    let proposal = repo.wt("ledger propose").result();

    assert_eq!([&proposal["groups"], &proposal["request"]], [&json!([]), &json!(null)]);
    assert_eq!(proposal["ledger_snapshot_revision"], checked(&repo)["revision"]);
    assert_eq!(repo.wt("ledger repair --commit").json(0)["state"], "unchanged");
}

#[test]
fn any_other_problem_must_be_mended_first() {
    let repo = ledger_of(COLLIDED);
    put(&repo, "lost.md", "---\nid: lost\nparent: nobody\n---\n");
    let before = repo.fingerprint();

    for command in ["ledger propose", "ledger repair"] {
        repo.wt(command).exits(exit::REFUSED).says("lost.md: parent:");
    }

    before.assert_same(&repo.fingerprint());
}
