//! The questions that prompts and hooks ask all the time, against the cheapest thing that git does.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::bench::command::Checked;
use crate::bench::report::Row;
use crate::bench::sample::{Sample, interleave, time_query};
use crate::bench::{Bench, Repository};

const TARGET: f64 = 5.0;

pub fn run(Bench { repo, runs, .. }: &Bench) -> Result<Vec<Row>> {
    let worktree = acquire_guarded(repo)?;
    let is_the_worktree = |printed: &str| {
        ensure!(Path::new(printed) == worktree, "{printed} is not the worktree");
        Ok(())
    };
    let names_it = |printed: &str| {
        ensure!(printed.starts_with("guarded\t"), "{printed} does not complete the name");
        Ok(())
    };
    let [path, guard, completion, git] = interleave(
        *runs,
        [
            ("git wt path", &|_| time_query(|| repo.git(&["wt", "path", "guarded"]), is_the_worktree)),
            ("git wt guard", &|_| time_guard(repo, &worktree)),
            ("git wt complete", &|_| {
                time_query(|| repo.git(&["wt", "complete", "--", "git-wt", "release", "gu"]), names_it)
            }),
            ("git rev-parse HEAD", &|_| time_rev_parse(repo)),
        ],
    )?;
    Ok(vec![
        Row::within("`path`", &path, &git, TARGET),
        Row::within("`guard`", &guard, &git, TARGET),
        Row::within("Completing a name", &completion, &git, TARGET),
    ])
}

/// A task that gives `guard` the most to check: it has a scope, and this process holds its lease.
pub fn acquire_guarded(repo: &Repository) -> Result<PathBuf> {
    let worktree = repo.git(&["wt", "acquire", "guarded", "--scope", "allowed"]).checked()?.into();
    repo.git(&["wt", "lease", "take", "guarded"]).checked()?;
    Ok(worktree)
}

pub fn time_guard(repo: &Repository, worktree: &Path) -> Result<Sample> {
    let guard = |path| repo.tools.git(worktree, &["wt", "guard", path]);
    ensure!(guard("forbidden/file.c").output()?.status.code() == Some(1), "guard allows a path out of scope");
    time_query(|| guard("allowed/file.c"), |_| Ok(()))
}

pub fn time_rev_parse(repo: &Repository) -> Result<Sample> {
    time_query(|| repo.git(&["rev-parse", "HEAD"]), |_| Ok(()))
}
