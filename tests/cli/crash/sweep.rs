//! Every operation, cut short at every point.

use super::operations::*;
use super::trial::{Side, Trial, dies_at, point_just};
use crate::support::exit;

fn a_kill_at_any_point_is_recovered(operation: &'static Operation) {
    let mut sides = Vec::new();
    for trial in (1..).map_while(|point| Trial::crashed_at(operation, point)) {
        let side = trial.side();
        trial.repo.wt("recover").ok();
        trial.check(side);
        sides.push(side);
    }

    sides.dedup();
    assert_eq!(sides, [Side::Before, Side::After], "the kills must fall on both sides of one commit point");
}

/// Recovery has the most to roll back just before the commit point, and the most to finish just after it. Any other
/// crash leaves it a part of the same steps, so these two stand for all.
fn recovery_can_be_killed_at_any_point(operation: &'static Operation) {
    let last_before = point_just(Side::Before, operation);
    for (crash, side) in [(last_before, Side::Before), (last_before + 1, Side::After)] {
        for point in 1.. {
            let trial = Trial::crashed_at(operation, crash).unwrap();
            eprintln!("killing its recovery at point {point}");
            if !dies_at(trial.repo.wt("recover"), point) {
                assert!(point > 1, "recovery has no fault point");
                break;
            }
            trial.repo.wt("recover").ok();
            trial.check(side);
        }
    }
}

fn ctrl_c_at_any_point_rolls_back_or_finishes(operation: &'static Operation) {
    // Once it has committed, an operation can only finish: two points on that side are enough.
    let mut finished = 0;
    for point in 1.. {
        eprintln!("interrupting `{}` at point {point}", operation.command);
        let trial = Trial::new(operation);
        let output = trial.command().interrupted_at(point).run();
        assert_eq!(trial.repo.wt("recover").result()["operations"], serde_json::json!([]));
        if output.status == 0 {
            assert!(point > 1, "Ctrl-C never rolled back");
            trial.check(Side::After);
            finished += 1;
        } else {
            output.exited(exit::INTERRUPTED);
            trial.check(Side::Before);
        }
        if finished == 2 {
            break;
        }
    }
}

fn continue_goes_forward_from_before_the_commit_point(operation: &'static Operation) {
    let trial = Trial::crashed_just(Side::Before, operation);

    trial.repo.wt("recover --continue").ok();

    trial.check(Side::After);
}

macro_rules! for_each {
    ($operations:tt) => {
        cases!(a_kill_at_any_point_is_recovered $operations);
        cases!(recovery_can_be_killed_at_any_point $operations);
        cases!(ctrl_c_at_any_point_rolls_back_or_finishes $operations);
        cases!(continue_goes_forward_from_before_the_commit_point $operations);
    };
}

for_each!({
    acquire(&ACQUIRE);
    acquire_from_a_spare(&ACQUIRE_FROM_SPARE);
    release(&RELEASE);
    forced_release(&FORCED_RELEASE);
    undo(&UNDO);
});

/// These are made of the same steps as the operations above, so one sweep is enough.
mod in_a_fleet {
    use super::*;

    cases!(a_kill_at_any_point_is_recovered {
        acquire_from_a_slot(&ACQUIRE_FROM_SLOT);
        warm_release(&WARM_RELEASE);
        adopt(&ADOPT);
        set(&SET);
        park(&PARK);
        resume(&RESUME);
        handoff(&HANDOFF);
        bind(&BIND);
        take_lease(&TAKE_LEASE);
        drop_lease(&DROP_LEASE);
        trust(&TRUST);
        fill_pool(&FILL_POOL);
    });
}

mod in_upkeep {
    use super::*;

    cases!(a_kill_at_any_point_is_recovered {
        archive(&ARCHIVE);
        restore_entry(&RESTORE_ENTRY);
        gc(&GC);
        clean(&CLEAN);
        undo_clean(&UNDO_CLEAN);
        extract(&EXTRACT);
        install_hooks(&INSTALL_HOOKS);
        uninstall_hooks(&UNINSTALL_HOOKS);
    });
}

fn the_same_command_works_after_a_kill_at_any_point(operation: &'static Operation) {
    for trial in (1..).map_while(|point| Trial::crashed_at(operation, point)) {
        trial.command().ok();
        trial.repo.settle();
        trial.check(Side::After);
    }
}

cases!(the_same_command_works_after_a_kill_at_any_point {
    acquire(&ACQUIRE);
    release(&RELEASE);
});
