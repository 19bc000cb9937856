//! The peak heap of an acquire with nothing to reuse.

use std::path::Path;

use anyhow::Result;

use crate::bench::Bench;
use crate::bench::memory::peak_heap;
use crate::bench::report::Row;
use crate::bench::sample::interleave;

pub fn run(Bench { repo, input, runs, .. }: &Bench) -> Result<Vec<Row>> {
    let ours = |name: &str| {
        let (sample, path) = peak_heap(&mut repo.git(&["-c", "wt.spares=0", "wt", "acquire", name]))?;
        repo.verify_checkout(Path::new(&path), name)?;
        repo.clear()?;
        Ok(sample)
    };
    let git = |name: &str| {
        let (sample, _) = peak_heap(&mut repo.worktree_add(name))?;
        repo.verify_checkout(&repo.peer_path(name), name)?;
        repo.clear()?;
        Ok(sample)
    };
    let [ours, git] = interleave(*runs, [("git wt acquire", &ours), ("git worktree add", &git)])?;
    Ok(vec![Row::memory("Peak heap of acquire", &ours, &git, input.pick(Some(150.0), None))])
}
