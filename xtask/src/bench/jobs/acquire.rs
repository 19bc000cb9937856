//! Acquire with nothing to reuse: every file is written.

use std::path::Path;

use anyhow::Result;

use crate::bench::Bench;
use crate::bench::report::Row;
use crate::bench::sample::{interleave, time};

pub fn run(Bench { repo, input, runs, .. }: &Bench) -> Result<Vec<Row>> {
    let ours = |name: &str| {
        let (sample, path) = time(&mut repo.git(&["-c", "wt.spares=0", "wt", "acquire", name]))?;
        repo.verify_checkout(Path::new(&path), name)?;
        repo.clear()?;
        Ok(sample)
    };
    let peer = |mut command, name: &str| {
        let (sample, _) = time(&mut command)?;
        repo.verify_checkout(&repo.peer_path(name), name)?;
        repo.clear()?;
        Ok(sample)
    };
    let [ours, peers @ ..] = interleave(
        *runs,
        [
            ("git wt acquire", &ours),
            ("git worktree add", &|name| peer(repo.worktree_add(name), name)),
            ("wt switch --create", &|name| peer(repo.worktrunk(&["switch", "--create", "--no-cd", name]), name)),
        ],
    )?;
    Ok(Row::against_fastest("Acquire, nothing to reuse", &ours, &peers, input.pick(2.5, 2.0)))
}
