//! Clean a huge ignored `node_modules`: the wait against that for one package, and the purge against `rm -rf`.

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

    let removal = |packages, remove: &dyn Fn(&Path) -> Result<(Sample, String)>| {
        install(worktree, packages)?;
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
    let [ours, little, nothing, rm] = interleave(
        *runs,
        [
            ("git wt clean", &|_| removal(PACKAGES, &clean)),
            ("git wt clean, of one package", &|_| removal(1, &clean)),
            ("git wt clean, of nothing", &|_| removal(0, &clean)),
            ("rm -rf", &|_| removal(PACKAGES, &rm)),
        ],
    )?;
    Ok(vec![
        Row::time("Clean 200,000 files in `node_modules`", &ours, &little, Some(TARGET)),
        // With nothing to remove there is no plan to journal, and nothing to sync.
        Row::time("The same", &ours, &nothing, None),
        Row::time("The same, until they are purged", &to_the_end(&ours), &rm, Some(TARGET)),
    ])
}

/// The same samples, each with its background work counted in.
fn to_the_end(series: &Series) -> Series {
    let whole = |sample: &Sample| Sample { amount: sample.amount + sample.background.unwrap_or(0.0), background: None };
    Series { command: series.command, samples: series.samples.iter().map(whole).collect() }
}
