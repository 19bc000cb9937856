//! List nine worktrees with their status: the main one and eight of ours. Every tool lists the same nine.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::Bench;
use crate::bench::report::Row;
use crate::bench::sample::{interleave, time};

const LINKED: usize = 8;
/// This many are a commit ahead of trunk, and as many others have an uncommitted edit.
const BUSY: usize = 3;
const STATUS_LOOP: &str = r#"for worktree; do git -C "$worktree" status --porcelain || exit; done"#;

pub fn run(Bench { repo, runs, .. }: &Bench) -> Result<Vec<Row>> {
    let mut worktrees = (0..LINKED).map(|index| repo.acquire(&format!("task-{index}"))).collect::<Result<Vec<_>>>()?;
    worktrees[..BUSY].iter().try_for_each(|worktree| repo.commit_edits(worktree, 3))?;
    worktrees[BUSY..2 * BUSY].iter().try_for_each(|worktree| repo.edit(worktree, 1))?;
    worktrees.push(repo.path.clone());
    worktrees.iter().try_for_each(|worktree| repo.settle(worktree))?;

    let ours = |_: &str| {
        let (sample, json) = time(&mut repo.git(&["wt", "list", "--json"]))?;
        let listing: Value = serde_json::from_str(&json)?;
        let entries = verify_listed(&listing["result"]["worktrees"], &worktrees)?;
        verify_edited(entries.iter().filter(|entry| entry["changes"]["modified"] == 1).count())?;
        Ok(sample)
    };
    let worktrunk = |_: &str| {
        let (sample, json) = time(&mut repo.worktrunk(&["list", "--format=json"]))?;
        let listing = serde_json::from_str(&json)?;
        let entries = verify_listed(&listing, &worktrees)?;
        verify_edited(entries.iter().filter(|entry| entry["working_tree"]["modified"] == true).count())?;
        Ok(sample)
    };
    let git = |_: &str| {
        let (sample, changes) =
            time(repo.tools.command("sh", &repo.path, &["-c", STATUS_LOOP, "sh"]).args(&worktrees))?;
        verify_edited(changes.lines().count())?;
        Ok(sample)
    };
    // worktrunk caches what it learns about commits, so a first listing is not a typical one.
    let _warm_up = (ours("")?, worktrunk("")?, git("")?);
    let [ours, peers @ ..] = interleave(
        *runs,
        [("git wt list --json", &ours), ("wt list --format=json", &worktrunk), ("git status, in a loop", &git)],
    )?;
    Ok(Row::against_fastest("List 9 worktrees with status", &ours, &peers, 2.0))
}

fn verify_listed<'a>(listing: &'a Value, worktrees: &[PathBuf]) -> Result<&'a [Value]> {
    let entries = listing.as_array().context("the output has no list of worktrees")?;
    for worktree in worktrees {
        let is_listed = entries.iter().any(|entry| entry["path"].as_str() == worktree.to_str());
        ensure!(is_listed, "{} is not listed", worktree.display());
    }
    Ok(entries)
}

fn verify_edited(found: usize) -> Result<()> {
    ensure!(found == BUSY, "{found} worktrees are shown as edited, not {BUSY}");
    Ok(())
}
