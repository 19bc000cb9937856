//! Sixteen workers run random operations and are killed at random, with stock git at work beside them.
//!
//! `SOAK_OPERATIONS` says how many, and `SOAK_SEED` which.

mod worker;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, RwLock};
use std::{io::Write, thread, time::Duration};

use serde_json::json;

use crate::support::{Dir, Sandbox, extent};
use worker::Worker;

const WORKERS: u64 = 16;

/// What the workers share.
#[derive(Default)]
struct Model {
    /// Lines that were written to a file, and must never be lost.
    planted: Mutex<BTreeSet<String>>,
    commits: Mutex<Vec<String>>,
    /// The files whose landing was reported.
    landed: Mutex<BTreeSet<String>>,
    /// The claims that a worker knows itself to hold.
    held: Mutex<BTreeSet<&'static str>>,
    /// git's own commands are not safe beside `gc --prune=now`, so they take turns with it. Ours do not.
    stock_git: RwLock<()>,
    operations: AtomicU64,
    kills: AtomicU64,
    has_failed: AtomicBool,
}

#[test]
#[ignore = "keeps every processor busy"]
fn nothing_is_lost_granted_twice_or_stuck() {
    let (operations, seed) = (extent("SOAK_OPERATIONS", 400), extent("SOAK_SEED", 1));
    let (sandbox, model) = (Sandbox::new(), &Model::default());
    let repo: &Dir = &sandbox;
    let goes_on = || model.operations.load(Ordering::Relaxed) < operations && !model.has_failed.load(Ordering::Relaxed);
    let mut collections = 0;
    thread::scope(|scope| {
        for number in 0..WORKERS {
            scope.spawn(move || {
                let mut worker = Worker::new(repo, model, number, seed * WORKERS + number);
                while goes_on() {
                    worker.step();
                }
            });
        }
        while goes_on() {
            thread::sleep(Duration::from_secs(1));
            let _turn = model.stock_git.write().unwrap();
            // It fails if it loses a race for a ref, or finds a worktree gone.
            collections += usize::from(repo.shell("git gc -q --prune=now").run().status == 0);
        }
    });

    repo.sh("git wt recover; git wt queue run; git wt gc; git wt recover; git gc -q --prune=now");
    assert_eq!(repo.wt("recover").result()["operations"], json!([]));
    assert_nothing_is_lost(repo, model);
    assert_ne!(repo.wt("doctor --deep").result()["verdict"], "fail");
    assert_eq!(repo.git("status --porcelain"), "");
    repo.assert_git_is_content();

    let (events, kills) = (repo.gapless_events().len(), model.kills.load(Ordering::Relaxed));
    let (planted, landed) = (model.planted.lock().unwrap().len(), model.landed.lock().unwrap().len());
    let summary =
        format!("{kills} kills, {collections} collections, {events} events, {planted} files, {landed} landed");
    writeln!(std::io::stdout(), "{operations} operations: {summary}").unwrap();
    assert!(kills > 0 && collections > 0 && planted > 0, "{summary}");
}

fn assert_nothing_is_lost(repo: &Dir, model: &Model) {
    let found = repo.sh("grep -rh '^planted-' ../repo.wt .git/git-wt/archive .git/git-wt/files || true
        git rev-list --objects --no-object-names --all --indexed-objects --filter=object:type=blob |
            git cat-file --batch | grep -a '^planted-'");
    let found: BTreeSet<String> = found.lines().map(String::from).collect();
    assert_eq!(model.planted.lock().unwrap().difference(&found).collect::<Vec<_>>(), [] as [&String; 0], "lost");

    let reachable = repo.git("rev-list --all --reflog");
    assert_eq!(model.commits.lock().unwrap().iter().find(|commit| !reachable.contains(*commit)), None, "lost");
    assert_eq!(model.landed.lock().unwrap().iter().find(|file| !repo.has(file)), None, "not on trunk");
}
