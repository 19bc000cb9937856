//! `ledger repair --input`: the requests that are applied, and those that are refused.

use serde_json::{Value, json};

use super::{COLLIDED, assert_items, change, item, ledger_of, proposed_request, put, refusal, repair_with};
use crate::support::{column, exit, strings};

#[test]
fn a_request_on_standard_input_chooses_its_own_keeper_and_numbers() {
    let repo = ledger_of(COLLIDED);
    let request = json!({
        "repair_id": "nr_20240229_0007",
        "ledger_snapshot_revision": proposed_request(&repo)["ledger_snapshot_revision"],
        "date": "2024-02-29",
        "changes": [change("c", 2, 700), change("b", 2, 50)],
    });

    repo.shell(r#"echo "$0" | git wt ledger repair --input -"#).arg(request.to_string()).ok();

    assert_items(&repo, &[("a", 1), ("b", 50), ("c", 700), ("d", 2)]);
}

#[test]
fn all_faults_are_reported_together_with_their_pointers() {
    let repo = ledger_of(COLLIDED);
    let request = json!({
        "repair_id": "nr_2024_1",
        "date": "2023-02-29",
        "a/b~": 1,
        "changes": [
            {"item_id": 7, "expected_revision": "abc", "expected_number": "2", "replacement_number": 0, "why": ""},
            {"item_id": "d", "expected_number": 2, "replacement_number": 4.5},
            null,
        ],
    });

    let messages = strings(&column(&refusal(repair_with(&repo, &request), "invalid-request"), "/message"));

    let mut pointers: Vec<_> = messages.iter().map(|message| message.split([':', ' ']).next().unwrap()).collect();
    pointers.sort();
    let expected = "/a~1b~0 /changes/0/expected_number /changes/0/expected_revision /changes/0/item_id \
        /changes/0/replacement_number /changes/0/why /changes/1/expected_revision /changes/1/replacement_number \
        /changes/2 /date /ledger_snapshot_revision /repair_id";
    assert_eq!(pointers.join(" "), expected);
}

#[test]
fn what_is_not_one_json_object_is_an_invalid_request() {
    let repo = ledger_of(COLLIDED);
    let valid = proposed_request(&repo).to_string();
    let key_twice = valid.replacen('{', r#"{"changes": [],"#, 1);

    for text in ["", "[]", &valid[..valid.len() - 1], &valid.repeat(2), &key_twice, &"[".repeat(50_000)] {
        let command = repo.shell(r#"printf %s "$0" | git wt ledger repair --input - "$@""#).arg(text);
        refusal(command, "invalid-request");
    }

    assert_items(&repo, COLLIDED);
}

#[test]
fn a_request_that_does_not_fit_the_ledger_changes_nothing() {
    let repo = ledger_of(&[COLLIDED, &[("e", 5), ("f", 5)]].concat());
    let valid = proposed_request(&repo);
    let [c, d, f] = &[change("c", 2, 6), change("d", 2, 7), change("f", 5, 8)];
    let spoilt: [(&str, Value); _] = [
        ("/ledger_snapshot_revision", c["expected_revision"].clone()),
        ("/changes/0/expected_revision", d["expected_revision"].clone()),
        ("/changes/0/expected_number", json!(1)),
        ("/changes/0/item_id", json!("nobody")),
        ("/changes/0/replacement_number", json!(1)),
        ("/changes/0/replacement_number", json!(2)),
        ("/changes/1/replacement_number", json!(6)),
        ("/changes", json!([])),
        ("/changes", json!([c, d])),
        ("/changes", json!([c, f])),
        ("/changes", json!([c, change("c", 2, 7), f])),
        ("/changes", json!([c, d, f, change("b", 2, 9)])),
        ("/changes", json!([c, d, f, change("a", 1, 9)])),
    ];
    assert_eq!(valid["changes"], json!([c, d, f]));

    for (pointer, value) in spoilt {
        eprintln!("setting {pointer} to {value}");
        let mut request = valid.clone();
        *request.pointer_mut(pointer).unwrap() = value;
        repair_with(&repo, &request).exits(exit::REFUSED).says(pointer);
    }

    assert_eq!(repo.git("status --porcelain --ignored"), "");
    assert_eq!(repair_with(&repo, &valid).result()["repeated"], false);
}

#[test]
fn a_change_to_any_item_makes_a_request_stale() {
    let repo = ledger_of(COLLIDED);
    let request = proposed_request(&repo);
    put(&repo, "a.md", item("a", 1) + "More.\n");

    repair_with(&repo, &request).exits(exit::REFUSED).says("/ledger_snapshot_revision");

    assert_items(&repo, &COLLIDED[1..]);
}

#[test]
fn another_worktrees_request_with_the_same_id_is_not_taken_for_done() {
    let repo = ledger_of(COLLIDED);
    let task = repo.acquire("task");
    let [ours, theirs] = [&*repo, &task].map(proposed_request);
    repair_with(&repo, &ours).ok();

    refusal(repair_with(&task, &theirs), "id-taken");
}
