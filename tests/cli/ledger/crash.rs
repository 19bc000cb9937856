//! A repair, killed at every point.

use serde_json::json;

use super::commit::assert_committed;
use super::{COLLIDED, REPAIRED, assert_items, holds, item, ledger_of, text_of};
use crate::crash::{Side, dies_at};
use crate::support::{Dir, Sandbox, exit};

fn main_worktree(repo: &Sandbox) -> Dir {
    repo.join(".")
}

fn linked_worktree(repo: &Sandbox) -> Dir {
    repo.add_unmanaged("task")
}

fn a_kill_at_any_point_is_recovered(place: fn(&Sandbox) -> Dir, command: &str) {
    let mut sides = Vec::new();
    for point in 1.. {
        eprintln!("killing `{command}` at point {point}");
        let repo = ledger_of(COLLIDED);
        let worktree = place(&repo);
        let parent = worktree.sh("echo staged >>README.md; git add README.md; git rev-parse HEAD");
        if !dies_at(worktree.wt(command), point) {
            break;
        }
        let had_begun = holds(&worktree, &REPAIRED[2]) || holds(&worktree, &REPAIRED[3]);

        repo.wt("recover").ok();

        let side = if had_begun || holds(&worktree, &REPAIRED[2]) { Side::After } else { Side::Before };
        assert_items(&worktree, if side == Side::After { REPAIRED } else { COLLIDED });
        let mut status = "M  README.md".to_owned();
        if side == Side::After && command.contains("--commit") {
            assert_committed(&worktree, &parent);
        } else {
            assert_eq!(worktree.head(), parent);
            status += if side == Side::After { "\n M backlog/c.md\n M backlog/d.md" } else { "" };
        }
        assert_eq!(worktree.git("status --porcelain --ignored"), status);
        assert_eq!(repo.wt("recover").result()["operations"], json!([]));
        repo.assert_git_is_content();
        sides.push(side);
    }

    sides.dedup();
    assert!(matches!(sides[..], [Side::After] | [Side::Before, Side::After]), "{sides:?}");
}

cases!(a_kill_at_any_point_is_recovered {
    files(main_worktree, "ledger repair");
    commit(main_worktree, "ledger repair --commit");
    files_in_a_linked_worktree(linked_worktree, "ledger repair");
    commit_in_a_linked_worktree(linked_worktree, "ledger repair --commit");
});

/// A repair that was killed between its two files.
fn half_repaired() -> Sandbox {
    let killed_at = |point| Some(ledger_of(COLLIDED)).filter(|repo| dies_at(repo.wt("ledger repair"), point));
    let is_half = |repo: &Sandbox| holds(repo, &REPAIRED[2]) && holds(repo, &COLLIDED[3]);
    (1..).map_while(killed_at).find(is_half).expect("a fault point between the files")
}

#[test]
fn recovery_only_goes_forward_and_stops_at_a_file_that_is_neither_old_nor_new() {
    let repo = half_repaired();
    repo.wt("recover --abort").exits(exit::REFUSED);
    repo.sh("echo mine >>backlog/d.md");

    repo.wt("recover").exits(exit::UNFINISHED).says("d.md");
    assert_eq!(text_of(&repo, "d.md"), item("d", 2) + "mine\n");

    repo.git("checkout backlog/d.md");
    assert!(dies_at(repo.wt("recover"), 1));
    repo.wt("recover").ok();
    assert_items(&repo, REPAIRED);
}
