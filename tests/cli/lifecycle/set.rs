//! `git wt set`.

use serde_json::json;

use crate::support::{Sandbox, exit};

#[test]
fn changes_only_what_it_is_given() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --scope src --exclusive --label role=dev --label ticket=7");

    let changed = task.wt("set --label module=core --unlabel ticket").result();
    assert_eq!(changed["labels"], json!({"module": "core", "role": "dev"}));
    assert_eq!(json!([changed["scope"], changed["exclusive"]]), json!([["src"], true]));

    let changed = task.join("docs").wt("set --scope guide.md --no-exclusive").result();
    assert_eq!(json!([changed["scope"], changed["exclusive"]]), json!([["docs/guide.md"], false]));
    assert_eq!(task.wt("set --no-scope").result()["scope"], json!([]));
}

#[test]
fn a_new_name_must_be_free_and_moves_nothing() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    repo.acquire("taken");

    assert_ne!(task.wt("set --name taken").run().status, 0);
    task.wt("set --name renamed").ok();

    assert_eq!(repo.listed("task"), None);
    assert_eq!(repo.acquire("renamed"), task);
    repo.assert_round_trip(&task, "renamed");
}

#[test]
fn a_task_that_is_given_away_is_the_new_owners() {
    let repo = Sandbox::new();
    repo.acquire("task --owner ann");

    repo.wt("set task --owner bob").by("ann").ok();

    assert_eq!(repo.wt("release task").by("ann").blockers(exit::REFUSED), ["other-owner"]);
    repo.wt("release task").by("bob").ok();
}
