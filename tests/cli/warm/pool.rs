//! `git wt pool`.

use serde_json::json;

use crate::support::{Sandbox, column};

#[test]
fn fill_brings_the_spares_up_to_a_number_and_leaves_no_task() {
    let repo = Sandbox::new();
    let before = repo.inventory();

    repo.sh("git wt pool fill 1; git wt pool fill 2");

    assert_eq!(repo.wt("pool fill 2").json(0)["state"], "unchanged");
    assert_eq!(column(&repo.pool(), "/kind"), json!(["spare", "spare"]));
    before.assert_same(&repo.inventory());
    assert_eq!(repo.wt("acquire task").result()["from_spare"], true);
    repo.assert_pristine(&repo.place_of("task"));
}

#[test]
fn a_slot_is_set_up_at_the_path_that_its_task_will_have() {
    let repo = Sandbox::new();
    repo.configure("wt.setup", "mkdir -p node_modules; pwd >>node_modules/built-at");

    repo.wt("pool fill 2 --warm").ok();
    let task = repo.acquire("task --warm");

    assert_eq!(task.read("node_modules/built-at"), format!("{0}\n{0}", task.text()));
    let pool = repo.pool();
    assert_eq!(column(&pool, "/kind"), json!(["slot", "slot"]));
    assert!([json!(["task", null]), json!([null, "task"])].contains(&column(&pool, "/task")), "{pool}");
}

#[test]
fn a_fill_whose_set_up_fails_says_so_and_leaves_no_task() {
    let repo = Sandbox::new();

    assert_ne!(repo.wt("pool fill 1 --warm").config("wt.setup", "false").run().status, 0);

    assert_eq!(repo.worktrees().len(), 1);
}

#[test]
fn drain_removes_what_is_idle_and_saves_what_was_written_there() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --warm");
    repo.acquire("idle --warm").plant("built");
    repo.make_spare().sh("echo late >notes.txt");
    repo.wt("release idle").ok();

    repo.wt("pool drain").ok();

    assert_eq!(column(&repo.pool(), "/task"), json!(["task"]));
    assert!(repo.has_saved("late") && !repo.has_on_disk("regenerable"));
    repo.assert_pristine(&task);
}
