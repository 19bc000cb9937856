//! The everyday commands in a repository with a long history of real operations, against a new one.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::crowd::time_list;
use super::lookup::{acquire_guarded, time_guard};
use crate::bench::command::Checked;
use crate::bench::input::tiny;
use crate::bench::report::Row;
use crate::bench::sample::{Sample, interleave, time, typical};
use crate::bench::{Bench, Repository, background};

/// Within a tenth.
const TARGET: f64 = 1.1;

/// Takes one sample in a repository, given its standing task.
type Measure = fn(&Repository, &Path) -> Result<Sample>;

const COMMANDS: [(&str, Measure); 4] = [
    ("acquire", |repo, _| typical(|| Ok(time_task(repo)?.0))),
    ("release", |repo, _| typical(|| Ok(time_task(repo)?.1))),
    ("list", |repo, _| time_list(repo, &["wt", "list"], "guarded", 1)),
    ("guard", time_guard),
];

pub fn run(Bench { repo, runs, operations, .. }: &Bench) -> Result<Vec<Row>> {
    let (old, new) = (tiny::beside(repo, "old")?, tiny::beside(repo, "new")?);
    let standing = age(&old, *operations)?;

    let mut rows = Vec::new();
    for (command, measure) in COMMANDS {
        // One task leaves a spare, as the old repository has. Starting again keeps the samples from becoming history.
        let in_new = |_: &str| {
            new.clear()?;
            measure(&new, &age(&new, 2)?)
        };
        let [aged, fresh] =
            interleave(*runs, [("old repository", &|_| measure(&old, &standing)), ("new repository", &in_new)])?;
        rows.push(Row::within(&format!("`{command}` after {operations} operations, one file"), &aged, &fresh, TARGET));
    }
    old.clear().and(new.clear()).map(|()| rows)
}

/// Acquires and releases tasks until the log has this many operations, and returns a task that stays.
fn age(repo: &Repository, operations: usize) -> Result<PathBuf> {
    let standing = acquire_guarded(repo)?;
    for done in (0..operations).step_by(2) {
        let name = format!("finished-{done}");
        repo.acquire(&name)?;
        repo.git(&["wt", "release", &name]).checked()?;
        background::finish()?;
        if (done + 2) % 1000 == 0 {
            eprintln!("  {}/{operations} operations", done + 2);
        }
    }
    let log: Value = serde_json::from_str(&repo.git(&["wt", "log", "--json"]).checked()?)?;
    let logged = log["result"]["events"].as_array().map_or(0, Vec::len);
    ensure!(logged >= operations, "the log has {logged} operations, not {operations}");
    repo.settle(&standing)?;
    Ok(standing)
}

/// Times the acquire and the release of one task.
fn time_task(repo: &Repository) -> Result<(Sample, Sample)> {
    let (acquire, worktree) = time(&mut repo.git(&["wt", "acquire", "timed"]))?;
    repo.verify_checkout(Path::new(&worktree), "timed")?;
    let (release, _) = time(&mut repo.git(&["wt", "release", "timed"]))?;
    repo.verify_removed(Path::new(&worktree))?;
    Ok((acquire, release))
}
