//! `git wt ledger`: the duplicate numbers that parallel branches mint, prevented and repaired.

mod check;
mod commit;
mod crash;
mod file_names;
mod formats;
mod landing;
mod next;
mod propose;
mod repair;
mod requests;

use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Command, Dir, Sandbox, column, exit, strings};

/// Ids and numbers with one duplicate group, and what a repair makes of them.
const COLLIDED: &[(&str, u64)] = &[("a", 1), ("b", 2), ("c", 2), ("d", 2)];
const REPAIRED: &[(&str, u64)] = &[("a", 1), ("b", 2), ("c", 3), ("d", 4)];

fn item(id: &str, number: u64) -> String {
    format!("---\nid: {id}\nnumber: {number}\ntitle: \"Item {id}\"\ndepends_on: []\n---\nFree text.\n")
}

/// Writes a file in the ledger of a worktree.
fn put(worktree: &Dir, name: &str, content: impl AsRef<[u8]>) {
    let file = worktree.join("backlog").join(name).path;
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, content).unwrap();
}

#[track_caller]
fn text_of(worktree: &Dir, name: &str) -> String {
    fs::read_to_string(worktree.join("backlog").join(name)).unwrap()
}

fn put_items(worktree: &Dir, items: &[(&str, u64)]) {
    for &(id, number) in items {
        put(worktree, &format!("{id}.md"), item(id, number));
    }
}

#[track_caller]
fn commit_ledger(worktree: &Dir) {
    worktree.sh("git add backlog; git commit -qm 'Add items'");
}

#[track_caller]
fn commit_items(worktree: &Dir, items: &[(&str, u64)]) {
    put_items(worktree, items);
    commit_ledger(worktree);
}

/// A repository whose ledger is `backlog`, with these items, if any, committed on trunk.
fn ledger_of(items: &[(&str, u64)]) -> Sandbox {
    let repo = Sandbox::new();
    repo.configure("wt.ledger", "backlog");
    if !items.is_empty() {
        commit_items(&repo, items);
    }
    repo
}

fn holds(worktree: &Dir, &(id, number): &(&str, u64)) -> bool {
    text_of(worktree, &format!("{id}.md")) == item(id, number)
}

/// Asserts that these items have these numbers, and are otherwise as they were written.
#[track_caller]
fn assert_items(worktree: &Dir, items: &[(&str, u64)]) {
    for &(id, number) in items {
        assert_eq!(text_of(worktree, &format!("{id}.md")), item(id, number));
    }
}

fn revision(content: &str) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(content)))
}

/// What `check` says of the one ledger, which must be valid.
#[track_caller]
fn checked(worktree: &Dir) -> Value {
    worktree.wt("ledger check").result()["ledgers"][0].take()
}

/// Asserts that `check` reports exactly these problems, each as its code and the start of its message.
#[track_caller]
fn assert_problems(worktree: &Dir, expected: &[(&str, &str)]) {
    let blockers = refusal(worktree.wt("ledger check"), "invalid-ledger");
    let found: Vec<_> = ["/code", "/message"].map(|field| strings(&column(&blockers, field))).into();
    for (code, start) in expected {
        let is_reported = found[0]
            .iter()
            .zip(&found[1])
            .any(|found| found.0 == code && found.1.starts_with(&format!("backlog/{start}")));
        assert!(is_reported, "expected {code} at {start} in {blockers:#}");
    }
    assert_eq!(found[0].len(), expected.len(), "{blockers:#}");
}

/// The blockers of a command that must be refused with this code.
#[track_caller]
fn refusal(command: Command, code: &str) -> Value {
    let mut envelope = command.json(exit::REFUSED);
    assert_eq!(envelope["error"]["code"], code, "{envelope:#}");
    envelope["error"]["blockers"].take()
}

#[track_caller]
fn proposed_request(worktree: &Dir) -> Value {
    worktree.wt("ledger propose").result()["request"].take()
}

fn change(id: &str, from: u64, to: u64) -> Value {
    json!({"item_id": id, "expected_revision": revision(&item(id, from)), "expected_number": from, "replacement_number": to})
}

/// Prepares `git wt ledger repair --input` with a file that holds this request.
fn repair_with(worktree: &Dir, request: &Value) -> Command {
    let file = worktree.beside("request.json");
    fs::write(&file, request.to_string()).unwrap();
    worktree.wt("ledger repair --input").arg(&file.path)
}
