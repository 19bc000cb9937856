//! Release a clean worktree: into the pool of spares, as by default, and for good, as the peers do.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::bench::command::Checked;
use crate::bench::report::Row;
use crate::bench::sample::{Sample, interleave, time, time_and_await};
use crate::bench::{Bench, Repository};

pub fn run(Bench { repo, input, runs, .. }: &Bench) -> Result<Vec<Row>> {
    let ours = |settings: &[&str], name: &str| {
        let sample = time_release(repo, &repo.acquire(name)?, repo.git(settings).args(["wt", "release", name]))?;
        repo.clear()?;
        Ok(sample)
    };
    let peer = |mut command, name: &str| {
        repo.worktree_add(name).checked()?;
        repo.settle(&repo.peer_path(name))?;
        let (sample, _) = time(&mut command)?;
        repo.verify_removed(&repo.peer_path(name))?;
        Ok(sample)
    };
    let [kept, deleted, peers @ ..] = interleave(
        *runs,
        [
            ("git wt release", &|name| ours(&[], name)),
            ("git -c wt.spares=0 wt release", &|name| ours(&["-c", "wt.spares=0"], name)),
            ("wt remove", &|name| peer(repo.worktrunk(&["remove", name]), name)),
            ("git worktree remove", &|name| peer(repo.git(&["worktree", "remove", name]), name)),
        ],
    )?;
    let [worktrunk, git] = &peers;
    let target = Some(input.pick(4.0, 3.0));
    let rows = |job, ours| [Row::time(job, ours, worktrunk, target), Row::time(job, ours, git, None)];
    Ok(rows("Release, kept as a spare", &kept).into_iter().chain(rows("Release, deleted", &deleted)).collect())
}

/// Times `release` of `worktree`. Its background time lasts until `git wt recover` has waited for the purge.
pub fn time_release(repo: &Repository, worktree: &Path, release: &mut Command) -> Result<Sample> {
    repo.settle(worktree)?;
    let (sample, _) = time_and_await(release, Some(&mut repo.git(&["wt", "recover"])))?;
    repo.verify_removed(worktree)?;
    Ok(sample)
}
