//! Clean a huge ignored `node_modules`: the wait against a scan, and the purge against `rm -rf`.

use std::path::Path;

use anyhow::{Result, ensure};

use super::node_modules::{PACKAGES, become_a_package, install, verify_purged};
use crate::bench::Bench;
use crate::bench::report::Row;
use crate::bench::sample::{Sample, Series, interleave, time, time_and_await};

/// "No slower than", allowing a tenth for noise.
const TARGET: f64 = 0.9;

pub fn run(Bench { repo, runs, .. }: &Bench) -> Result<Vec<Row>> {
    become_a_package(repo)?;
    let worktree = &repo.acquire("task")?;
    repo.settle(worktree)?;

    let removal = |remove: &dyn Fn(&Path) -> Result<(Sample, String)>| {
        install(worktree, PACKAGES)?;
        let (sample, _) = remove(worktree)?;
        ensure!(!worktree.join("node_modules").try_exists()?, "node_modules is still there");
        verify_purged(repo)?;
        repo.verify_checkout(worktree, "task")?;
        Ok(sample)
    };
    let clean = |dir: &Path| {
        time_and_await(&mut repo.tools.git(dir, &["wt", "clean"]), Some(&mut repo.git(&["wt", "recover"])))
    };
    let rm = |dir: &Path| time(&mut repo.tools.command("rm", dir, &["-rf", "node_modules"]));
    let [ours, rm, status] = interleave(
        *runs,
        [
            ("git wt clean", &|_| removal(&clean)),
            ("rm -rf", &|_| removal(&rm)),
            ("git status", &|_| Ok(time(&mut repo.tools.git(worktree, &["status", "--porcelain"]))?.0)),
        ],
    )?;
    Ok(vec![
        Row::time("Clean 200,000 files in `node_modules`", &ours, &status, Some(TARGET)),
        Row::time("The same, until they are purged", &to_the_end(&ours), &rm, Some(TARGET)),
    ])
}

/// The same samples, each with its background work counted in.
fn to_the_end(series: &Series) -> Series {
    let whole = |sample: &Sample| Sample { amount: sample.amount + sample.background.unwrap_or(0.0), background: None };
    Series { command: series.command, samples: series.samples.iter().map(whole).collect() }
}
