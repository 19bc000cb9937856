//! `ledger next`: a number that nobody else has, or will be given.

use super::{COLLIDED, commit_items, ledger_of, put_items};
use crate::support::{Command, Dir};

#[track_caller]
fn next(worktree: &Dir) -> String {
    worktree.wt("ledger next").ok().text()
}

#[test]
fn it_starts_at_one_and_reserves_what_it_prints_for_every_worktree() {
    let repo = ledger_of(&[]);
    repo.sh("mkdir backlog");
    let task = repo.acquire("task");
    let before = repo.fingerprint();

    assert_eq!([next(&repo), next(&task)], ["1", "2"]);
    repo.wt("release task").ok();

    let envelope = repo.wt("ledger next").json(0);
    assert_eq!(envelope["result"]["number"], 3);
    assert_eq!(envelope["state"], "changed");
    before.assert_same(&repo.fingerprint());
}

#[test]
fn it_passes_the_numbers_of_every_worktree_and_local_branch() {
    let repo = ledger_of(&[("a", 1)]);

    put_items(&repo.acquire("managed"), &[("untracked", 10)]);
    assert_eq!(next(&repo), "11");

    let unmanaged = repo.add_unmanaged("unmanaged");
    commit_items(&unmanaged, &[("deep/committed", 20)]);
    repo.git("worktree remove ../unmanaged");
    assert_eq!(next(&repo), "21");

    let detached = repo.add_unmanaged("detached");
    detached.git("checkout --detach");
    put_items(&detached, &[("a", 30)]);
    assert_eq!(next(&repo), "31");
}

#[test]
fn concurrent_calls_give_distinct_numbers() {
    let repo = ledger_of(&[("a", 1)]);
    let places = [repo.join("."), repo.acquire("task")];

    let outputs = Command::race(places.iter().cycle().take(32).map(|place| place.wt("ledger next")));

    let mut numbers: Vec<u64> = outputs.iter().map(|output| output.exited(0).text().parse().unwrap()).collect();
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter(2..34));
}

#[test]
fn reservations_belong_to_a_ledger_however_it_is_spelled() {
    let repo = ledger_of(&[("a", 1)]);
    repo.sh("cp -r backlog bugs");
    let next_in = |place: &str, dir: &str| repo.join(place).wt("ledger next --dir").arg(dir).ok().text();

    assert_eq!(next(&repo), "2");
    assert_eq!(next_in("src", "../backlog/"), "3");
    assert_eq!(next_in("backlog", "."), "4");
    assert_eq!(next_in(".", repo.join("backlog").text()), "5");
    assert_eq!(next_in(".", "bugs"), "2");
}

#[test]
fn a_dry_run_reserves_nothing_and_duplicates_are_no_obstacle() {
    let repo = ledger_of(COLLIDED);

    repo.assert_writes_nothing(|| repo.wt("ledger next -n").ok());

    assert_eq!(next(&repo), "3");
}

#[test]
fn an_attachment_on_a_branch_has_no_number() {
    let repo = ledger_of(&[("m", 1)]);
    for day in 1..=8 {
        repo.sh(&format!(
            "git switch -qc day-{day} main; touch backlog/2027010{day}-screenshot.png; git add .; git commit -qm shot"
        ));
    }

    assert_eq!(repo.wt("ledger next").ok().text(), "2");
}
