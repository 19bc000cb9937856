//! Land one commit, with no check, on a trunk that is checked out.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::bench::command::Checked;
use crate::bench::report::Row;
use crate::bench::sample::{Sample, interleave, time};

const EDITS: usize = 10;

pub fn run(Bench { repo, input, runs, .. }: &Bench) -> Result<Vec<Row>> {
    let measure = |worktree: &Path, mut land: Command, stays: bool| -> Result<Sample> {
        repo.commit_edits(worktree, EDITS)?;
        let commit = repo.tools.git(worktree, &["rev-parse", "HEAD"]).checked()?;
        repo.settle(worktree)?;
        repo.settle(&repo.path)?;
        let (sample, _) = time(&mut land)?;
        ensure!(repo.git(&["rev-parse", "main"]).checked()? == commit, "trunk is not at the task's commit");
        repo.verify_checkout(&repo.path, "main")?;
        ensure!(worktree.try_exists()? == stays, "{} was wrongly kept or removed", worktree.display());
        repo.clear()?;
        Ok(sample)
    };
    let ours = |name: &str, options: &[&str]| {
        let worktree = repo.acquire(name)?;
        let mut land = repo.tools.git(&worktree, &["wt", "land"]);
        land.args(options);
        measure(&worktree, land, options.contains(&"--keep"))
    };
    let peer = |name: &str| {
        repo.worktree_add(name).checked()?;
        let worktree = repo.peer_path(name);
        measure(&worktree, repo.tools.worktrunk(&worktree, &["merge", "--no-remove", "--no-squash"]), true)
    };
    let [kept, released, worktrunk] = interleave(
        *runs,
        [
            ("git wt land --keep", &|name| ours(name, &["--keep"])),
            ("git wt land", &|name| ours(name, &[])),
            ("wt merge --no-remove --no-squash", &peer),
        ],
    )?;
    Ok(vec![
        Row::time("Land one commit, no check", &kept, &worktrunk, Some(input.pick(3.0, 2.0))),
        Row::time("The same, and release the task", &released, &worktrunk, None),
    ])
}
