//! `ledger repair`: its result, its repetition and its undo.

use serde_json::json;

use super::{
    COLLIDED, REPAIRED, assert_items, checked, item, ledger_of, proposed_request, put_items, repair_with, text_of,
};
use crate::support::exit;

#[test]
fn it_applies_the_proposal_to_the_files_alone_and_undo_reverses_it() {
    let repo = ledger_of(COLLIDED);
    repo.sh("chmod 600 backlog/c.md; chmod 444 backlog/d.md");
    let before = repo.fingerprint();

    let result = repo.wt("ledger repair").result();

    assert_items(&repo, REPAIRED);
    let moved = |id, to| json!({"item_id": id, "path": format!("backlog/{id}.md"), "from": 2, "to": to});
    assert_eq!(result["changes"], json!([moved("c", 3), moved("d", 4)]));
    assert_eq!(result["ledger_snapshot_revision"], checked(&repo)["revision"]);
    assert_eq!([&result["commit"], &result["repeated"]], [&json!(null), &json!(false)]);
    assert_eq!(repo.git("status --porcelain --ignored"), " M backlog/c.md\n M backlog/d.md");
    assert_eq!(repo.sh("find backlog -perm 600; find backlog -perm 444"), "backlog/c.md\nbacklog/d.md");

    repo.wt("undo").ok();
    before.assert_same(&repo.fingerprint());
}

#[test]
fn undo_never_loses_a_later_edit() {
    let repo = ledger_of(COLLIDED);
    repo.wt("ledger repair").ok();
    repo.sh("echo later >>backlog/d.md");

    if repo.wt("undo").run().status != 0 {
        assert_items(&repo, &REPAIRED[..3]);
    }

    assert!(text_of(&repo, "d.md").ends_with("later\n") || repo.has_saved("later"));
}

#[test]
fn a_dry_run_writes_nothing_and_gives_the_plan_of_the_real_run() {
    let repo = ledger_of(COLLIDED);

    let preview = repo.assert_writes_nothing(|| repo.wt("ledger repair --commit -n").result());

    repo.wt("ledger repair --commit --expect").arg(preview["plan"]["id"].as_str().unwrap()).ok();
    assert_items(&repo, REPAIRED);
}

#[test]
fn a_repeated_repair_id_returns_the_first_result() {
    let repo = ledger_of(COLLIDED);
    let request = proposed_request(&repo);
    let mut first = repair_with(&repo, &request).arg("--commit").result();
    put_items(&repo, &[("later", 9)]);
    let before = repo.fingerprint();

    let again = repair_with(&repo, &request).arg("--commit").json(0);

    assert_eq!(first["repair_id"], request["repair_id"]);
    first["repeated"] = json!(true);
    assert_eq!([&again["result"], &again["state"]], [&first, &json!("unchanged")]);
    before.assert_same(&repo.fingerprint());
}

#[test]
fn a_later_collision_or_an_undone_one_is_repaired_afresh() {
    let repo = ledger_of(COLLIDED);
    repo.wt("ledger repair").ok();
    repo.wt("undo").ok();
    let first = repo.wt("ledger repair").result();
    checked(&repo);

    put_items(&repo, &[("later", 1)]);
    let second = repo.wt("ledger repair").result();

    assert_ne!(first["repair_id"], second["repair_id"]);
    checked(&repo);
}

#[test]
fn a_file_that_is_edited_after_planning_is_not_overwritten() {
    let repo = ledger_of(COLLIDED);

    let output = repo.wt("ledger repair").once_planned(r#"echo mine >>"$SANDBOX/repo/backlog/d.md""#).run();

    assert!([exit::REFUSED, exit::BUSY, exit::UNFINISHED].contains(&output.says("d.md").status), "{output}");
    assert_eq!(text_of(&repo, "d.md"), item("d", 2) + "mine\n");
}
