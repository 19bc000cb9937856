//! List 200 worktrees without their status.

use anyhow::{Result, ensure};

use super::lookup::time_rev_parse;
use crate::bench::input::tiny;
use crate::bench::report::Row;
use crate::bench::sample::{Sample, interleave, time_query};
use crate::bench::{Bench, Repository};

const WORKTREES: usize = 200;
const TARGET: f64 = 20.0;

pub fn run(Bench { repo, runs, .. }: &Bench) -> Result<Vec<Row>> {
    let repo = &tiny::beside(repo, "crowded")?;
    (0..WORKTREES).try_for_each(|index| repo.acquire(&format!("worker-{index}")).map(drop))?;

    let [ours, git] = interleave(
        *runs,
        [
            ("git wt list --no-status", &|_| time_list(repo, &["wt", "list", "--no-status"], "worker-", WORKTREES)),
            ("git rev-parse HEAD", &|_| time_rev_parse(repo)),
        ],
    )?;
    repo.clear()?;
    Ok(vec![Row::within(&format!("`list --no-status` of {WORKTREES} worktrees, one file each"), &ours, &git, TARGET)])
}

/// Times a listing that must show this many tasks with `name` in their names.
pub fn time_list(repo: &Repository, args: &[&str], name: &str, tasks: usize) -> Result<Sample> {
    time_query(
        || repo.git(args),
        |table| {
            let listed = table.lines().filter(|line| line.contains(name)).count();
            ensure!(listed == tasks, "{listed} tasks are listed, not {tasks}");
            Ok(())
        },
    )
}
