//! Directories that are numbered by file name, such as decision records and migrations.

use super::{checked, commit_ledger, ledger_of, put};
use crate::support::{Sandbox, exit};

fn directory_of(names: &[&str]) -> Sandbox {
    let repo = ledger_of(&[]);
    for name in names {
        put(&repo, name, "---\nstatus: accepted\n---\nText.\n");
    }
    repo
}

fn next_is_padded_like_its_neighbours(names: &[&str], items: usize, next: &str) {
    let repo = directory_of(names);

    assert_eq!(checked(&repo)["items"], items);
    assert_eq!(repo.wt("ledger next").ok().text(), next);
}

cases!(next_is_padded_like_its_neighbours {
    records(&["0041-use-rust.md", "0042-use-postgres.md", "README.md", "template.md"], 2, "0043");
    migrations(&["001_x.up.sql", "001_x.down.sql", "009_add_index.sql"], 2, "010");
    unpadded(&["9-nine.md", "10-ten.md"], 2, "11");
    outgrown(&["01-first.md", "99-last.md"], 2, "100");
});

#[test]
fn next_passes_the_names_in_other_worktrees_and_branches() {
    let repo = directory_of(&["0001_start.sql"]);
    commit_ledger(&repo);
    let task = repo.acquire("task");

    put(&task, "0005_draft.sql", "");
    assert_eq!(repo.wt("ledger next").ok().text(), "0006");

    put(&task, "0010_done.sql", "");
    commit_ledger(&task);
    task.git("checkout --detach main");
    assert_eq!(repo.wt("ledger next").result()["number"], 11);
}

#[test]
fn a_duplicate_is_reported_and_never_renamed() {
    let repo = directory_of(&["0042_add_index.sql", "42_drop_table.sql"]);
    let before = repo.fingerprint();

    repo.wt("ledger check").exits(exit::REFUSED).says("0042_add_index.sql").says("42_drop_table.sql");
    assert_eq!(repo.wt("ledger check").blockers(exit::REFUSED)[0], "duplicate-number");
    repo.wt("ledger propose").json(exit::REFUSED);
    repo.wt("ledger repair").json(exit::REFUSED);

    before.assert_same(&repo.fingerprint());
}

#[test]
fn one_id_makes_it_a_ledger_of_front_matter() {
    let repo = ledger_of(&[("0042-a", 1), ("0042-b", 2)]);

    assert_eq!(checked(&repo)["items"], 2);
    assert_eq!(repo.wt("ledger next").ok().text(), "3");
}

#[test]
fn a_title_may_follow_the_number_after_a_space() {
    let repo = ledger_of(&[]);
    repo.sh("mkdir backlog; touch 'backlog/0042 Use postgres.md' 'backlog/0007. One.md' 'backlog/0007. Other.md'");

    assert_eq!(repo.wt("ledger next").ok().text(), "0043");
    repo.wt("ledger check").exits(exit::REFUSED).says("Other.md");
}

#[test]
fn a_directory_named_after_a_quarter_is_no_item() {
    let repo = ledger_of(&[]);
    repo.sh("mkdir -p 'backlog/2024 Q1'; touch 'backlog/2024 Q1/0002-b.md'");

    assert_eq!(repo.wt("ledger next").ok().text(), "0003");
}
