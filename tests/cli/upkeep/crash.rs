//! What the general sweep does not ask of a killed clean or archive delete.

use serde_json::json;

use super::archived_task;
use crate::crash::{Side, dies_at};
use crate::support::Sandbox;

/// Kills a command at each point, in a scene that `prepare` sets. `judge` recovers, and checks the side that it finds.
fn sweep<T>(command: &str, prepare: impl Fn(&Sandbox) -> T, judge: impl Fn(&Sandbox, T) -> Side) {
    let mut sides = Vec::new();
    for point in 1.. {
        eprintln!("killing `{command}` at point {point}");
        let repo = Sandbox::new();
        let scene = prepare(&repo);
        if !dies_at(repo.wt(command), point) {
            break;
        }
        sides.push(judge(&repo, scene));
        assert_eq!(repo.wt("doctor --deep").result()["findings"], json!([]));
    }

    sides.dedup();
    assert_eq!(sides, [Side::Before, Side::After], "the kills must fall on both sides of one commit point");
}

#[test]
fn a_directory_that_came_back_is_left_alone_and_what_remains_is_examined_afresh() {
    sweep(
        "clean task",
        |repo| {
            let task = repo.acquire("task");
            task.sh("mkdir node_modules; echo regenerable >node_modules/old.js");
            task
        },
        |repo, task| {
            let side = if task.has("node_modules") { Side::Before } else { Side::After };
            repo.sh("for old in $(find .. -name old.js); do echo late >${old%/*}/late.js; done");
            task.sh("mkdir -p node_modules; echo reinstalled >node_modules/new.js");

            repo.settle();

            assert_eq!(task.read("node_modules/new.js"), "reinstalled");
            assert!(repo.has_on_disk("late"));
            side
        },
    );
}

#[test]
fn a_killed_delete_leaves_a_whole_entry_or_nothing() {
    sweep(
        "archive delete --yes task",
        |repo| archived_task(repo, "task").0,
        |repo, task| {
            repo.settle();
            if repo.entries() == json!([]) {
                assert!(!repo.has_on_disk("rows") && !repo.has_on_disk("TOKEN=secret"));
                assert_eq!(repo.git("for-each-ref refs/git-wt"), "");
                return Side::After;
            }
            repo.collect_garbage();
            repo.wt("archive restore task").ok();
            assert_eq!(task.sh("cat .env scratch/db/local.sqlite; tail -1 README.md"), "TOKEN=secret\nrows\nunstaged");
            Side::Before
        },
    );
}
