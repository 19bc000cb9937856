//! Waiting entries are checked together.

use serde_json::json;

use super::{NOTE_PASS, assert_only_passed_tips, enqueue, landed, waiting};
use crate::support::Sandbox;

fn eight_entries(check: &str, expected: &str, most_checks: usize) {
    let repo = Sandbox::new();
    let start = repo.head();
    repo.configure("wt.check", &format!("echo ran >>~/checks; {check} && {NOTE_PASS}"));
    enqueue(&repo, &["a", "b", "c", "d", "e", "f", "g", "h"]);

    repo.wt("queue run").ok();

    assert_eq!(json!([landed(&repo), waiting(&repo)]), json!([expected, []]));
    let checks = repo.read("../home/checks").lines().count();
    assert!(checks <= most_checks, "{checks} checks");
    assert_only_passed_tips(&repo, &start);
}

cases!(eight_entries {
    that_are_good_cost_one_check("true", "a b c d e f g h", 1);
    with_a_bad_one_are_bisected("test ! -e c.txt", "a b d e f g h", 7);
});

#[test]
fn entries_whose_scopes_overlap_keep_their_order_across_batches() {
    let repo = Sandbox::new();
    for (name, scope, check) in [("a", "docs", "true"), ("b", "src", "test -e src/b"), ("c", "src/lib", "true")] {
        let task = repo.acquire(&format!("{name} --scope {scope}"));
        task.commit(&format!("{scope}/{name}"));
        task.wt("land --no-wait --rebase").config("wt.check", check).ok();
    }

    repo.wt("queue run").ok();

    assert_eq!(repo.git("log -3 --reverse --format=%s"), "Add docs/a\nAdd src/b\nAdd src/lib/c");
}

#[test]
fn a_conflict_with_an_entry_that_then_fails_is_no_conflict() {
    let repo = Sandbox::new();
    repo.configure("wt.check", "! grep bad README.md");
    for name in ["bad", "good"] {
        repo.acquire(name).sh(&format!("echo {name} >README.md; git commit -am {name}; git wt land --no-wait"));
    }

    repo.wt("queue run").ok();

    assert_eq!(repo.read("README.md"), "good");
}

#[test]
fn only_the_entry_that_makes_the_check_alter_files_is_quarantined() {
    let repo = Sandbox::new();
    repo.configure("wt.check", "[ ! -e b.txt ] || echo altered >>b.txt");
    enqueue(&repo, &["a", "b", "c"]);

    repo.wt("queue run").ok();

    assert_eq!(json!([landed(&repo), repo.task("b")["state"]]), json!(["a c", "quarantined"]));
}
