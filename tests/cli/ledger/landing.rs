//! `land` never publishes a new duplicate.

use super::{assert_items, checked, commit_items, commit_ledger, ledger_of, put};
use crate::support::exit;

fn the_first_to_land_keeps_its_number(land: &str) {
    let repo = ledger_of(&[("m", 1)]);
    repo.configure("wt.check", "git wt ledger check && git rev-parse HEAD >~/checked");
    commit_items(&repo.acquire("first"), &[("z", 2)]);
    commit_items(&repo.acquire("second"), &[("a", 2)]);

    repo.wt(land).arg("first").ok();
    repo.wt(land).arg("second").ok();

    assert_items(&repo, &[("m", 1), ("z", 2), ("a", 3)]);
    assert_eq!(repo.beside("home").read("checked"), repo.head());
    assert_eq!(repo.git("diff --name-status HEAD~ HEAD"), "M\tbacklog/a.md");
    assert_eq!(repo.git("status --porcelain"), "");
    assert!(repo.listed("second").is_none(), "the repaired task was not released");
}

cases!(the_first_to_land_keeps_its_number {
    merge("land");
    squash("land --squash");
    rebase("land --rebase");
});

#[test]
fn tasks_that_land_together_get_numbers_that_nobody_else_has() {
    let repo = ledger_of(&[("m", 1)]);
    for name in ["a", "b"] {
        commit_items(&repo.acquire(name), &[(name, 2)]);
    }
    repo.wt("ledger next").ok().prints("3");

    repo.wt("land a b").ok();

    assert_items(&repo, &[("a", 2), ("b", 4)]);
    checked(&repo);
}

#[test]
fn another_problem_does_not_let_a_duplicate_through() {
    let repo = ledger_of(&[("m", 1)]);
    let (task, trunk) = (repo.acquire("task"), repo.head());
    put(&task, "lost.md", "---\nid: lost\nparent: nobody\n---\n");
    commit_items(&task, &[("a", 1)]);

    if repo.wt("land task").run().status == 0 {
        assert_items(&repo, &[("m", 1), ("a", 2)]);
    } else {
        assert_eq!(repo.head(), trunk);
    }
}

#[test]
fn a_new_duplicate_file_name_number_is_refused_and_an_old_one_is_not() {
    let repo = ledger_of(&[]);
    let (task, other) = (repo.acquire("task"), repo.acquire("other"));
    for (worktree, name) in [(&*repo, "01_a"), (&repo, "01_b"), (&repo, "02_c"), (&task, "02_d"), (&other, "03_e")] {
        put(worktree, &format!("{name}.sql"), name);
        commit_ledger(worktree);
    }
    let trunk = repo.head();

    let output = repo.wt("land task --json").run();

    output.exited(exit::REFUSED).prints("\"duplicate-number\"").prints("02_d.sql");
    assert_eq!(repo.head(), trunk);
    assert_eq!(repo.task("task")["state"], "active");
    repo.wt("land other").ok();
}

fn a_duplicate_that_no_repair_can_see_is_refused(content: &str) {
    let repo = ledger_of(&[("m", 1)]);
    let (task, trunk) = (repo.acquire("task"), repo.head());
    put(&task, "new.md", content);
    commit_ledger(&task);

    repo.wt("land task").exits(exit::REFUSED).says("new.md");

    assert_eq!(repo.head(), trunk);
}

cases!(a_duplicate_that_no_repair_can_see_is_refused {
    a_copy("---\nid: m\nnumber: 1\n---\n");
    broken_front_matter("---\nid: new\nnumber: 1\ntitle: Fix: login\n---\n");
});

#[test]
fn an_item_that_trunk_has_broken_can_be_moved() {
    let repo = ledger_of(&[("m", 1)]);
    put(&repo, "x.md", "---\nid: x\nnumber: TBD\n---\n");
    commit_ledger(&repo);

    repo.acquire("task").sh("git mv backlog/x.md backlog/done.md; git commit -qm Done");

    repo.wt("land task").ok();
}
