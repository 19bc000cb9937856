//! Acquire from a spare: one that is at trunk, and one that trunk has left behind.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::bench::command::Checked;
use crate::bench::report::Row;
use crate::bench::sample::{interleave, time};

pub fn run(Bench { repo, input, runs, .. }: &Bench) -> Result<Vec<Row>> {
    let ours = |name: &str, commits_ahead: usize| {
        let previous_name = format!("before-{name}");
        let previous = repo.acquire(&previous_name)?;
        repo.settle(&previous)?;
        let witness = identity(&previous)?;
        repo.git(&["wt", "release", &previous_name]).checked()?;
        // From three files to fifteen, so that each commit changes others.
        (1..=commits_ahead).try_for_each(|commit| repo.commit_edits(&repo.path, 3 * commit))?;
        repo.settle(&repo.path)?;

        let (sample, path) = time(&mut repo.git(&["wt", "acquire", name]))?;
        let path = Path::new(&path);
        repo.verify_checkout(path, name)?;
        ensure!(identity(path)? == witness, "the spare was not reused");
        // The next sample takes this checkout over, and need not write one.
        repo.git(&["wt", "release", name]).checked()?;
        Ok(sample)
    };
    let git = |name: &str| {
        let (sample, _) = time(&mut repo.worktree_add(name))?;
        repo.verify_checkout(&repo.peer_path(name), name)?;
        repo.git(&["worktree", "remove", name]).checked()?;
        Ok(sample)
    };
    let [at_trunk, behind, git] = interleave(
        *runs,
        [
            ("git wt acquire, spare at trunk", &|name| ours(name, 0)),
            ("git wt acquire, spare behind", &|name| ours(name, 5)),
            ("git worktree add", &git),
        ],
    )?;
    let target = Some(input.pick(30.0, 6.0));
    Ok(vec![
        Row::time("Acquire from a spare at trunk", &at_trunk, &git, target),
        Row::time("Acquire from a spare 5 commits behind", &behind, &git, target),
    ])
}

/// Identifies a file that no commit here changes. An inode number alone could be a recycled one.
fn identity(worktree: &Path) -> Result<(u64, SystemTime)> {
    let metadata = worktree.join(".gitignore").metadata()?;
    Ok((metadata.ino(), metadata.modified()?))
}
