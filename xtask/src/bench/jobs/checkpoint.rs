//! Checkpoint ten edits and restore them, against the same with git's plumbing. Each tool has a worktree of its own.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::bench::command::Checked;
use crate::bench::report::Row;
use crate::bench::sample::{REPEATS, Sample, interleave, time};
use crate::bench::{Bench, Repository};

const EDITS: usize = 10;
const TARGET: f64 = 2.0;

/// Takes the worktree's index, and to restore as well a commit.
pub const RECIPE: &str = r#"export GIT_INDEX_FILE="$1.copy"
    cp -p "$1" "$GIT_INDEX_FILE"
    git add -A
    git commit-tree -p HEAD -m checkpoint "$(git write-tree)"
    [ $# = 1 ] || git read-tree -u --reset "$2""#;

/// A worktree with some files that are edited again and again.
pub struct Desk<'a> {
    repo: &'a Repository<'a>,
    pub path: PathBuf,
    files: Vec<String>,
}

impl<'a> Desk<'a> {
    pub fn new(repo: &'a Repository, path: PathBuf, edits: usize) -> Result<Self> {
        repo.edit(&path, edits)?;
        let files = repo.tools.git(&path, &["diff", "--name-only"]).checked()?.lines().map(String::from).collect();
        Ok(Self { repo, path, files })
    }

    pub fn git(&self, args: &[&str]) -> Command {
        self.repo.tools.git(&self.path, args)
    }

    /// Gives the files content that no object has yet, and returns the line that it ends in.
    pub fn edit(&self) -> Result<String> {
        let line = format!("/* {} */", fastrand::u64(..));
        for file in &self.files {
            writeln!(File::options().append(true).open(self.path.join(file))?, "{line}")?;
        }
        Ok(line)
    }

    /// Times a command that prints a commit, which must hold the edits made just before.
    pub fn time_checkpoint(&self, checkpoint: &mut Command) -> Result<Sample> {
        let line = self.edit()?;
        let (sample, id) = time(checkpoint)?;
        for file in &self.files {
            ensure!(self.git(&["show", &format!("{id}:{file}")]).checked()?.ends_with(&line), "{id} lacks {file}");
        }
        Ok(sample)
    }

    fn time_restore(&self, mut checkpoint: Command, mut restore: Command) -> Result<Sample> {
        let line = self.edit()?;
        restore.arg(checkpoint.checked()?);
        self.edit()?;
        let (sample, _) = time(&mut restore)?;
        for file in &self.files {
            ensure!(ends_with(&self.path.join(file), &line)?, "{file} was not restored");
        }
        Ok(sample)
    }
}

fn ends_with(file: &Path, line: &str) -> Result<bool> {
    Ok(fs::read(file)?.trim_ascii_end().ends_with(line.as_bytes()))
}

pub fn run(Bench { repo, runs, .. }: &Bench) -> Result<Vec<Row>> {
    repo.worktree_add("peer").checked()?;
    let (ours, peer) =
        (Desk::new(repo, repo.acquire("task")?, EDITS)?, Desk::new(repo, repo.peer_path("peer"), EDITS)?);
    [&ours, &peer].iter().try_for_each(|desk| repo.settle(&desk.path))?;
    let index = peer.git(&["rev-parse", "--path-format=absolute", "--git-path", "index"]).checked()?;
    let recipe = || repo.tools.command("sh", &peer.path, &["-ec", RECIPE, "sh", &index]);
    let checkpoint = || ours.git(&["wt", "checkpoint"]);

    // The tools take turns at each sample, since a shared machine changes its pace within seconds.
    let [saved, committed] = interleave(
        runs * REPEATS,
        [
            ("git wt checkpoint", &|_| ours.time_checkpoint(&mut checkpoint())),
            ("add -A, write-tree, commit-tree", &|_| peer.time_checkpoint(&mut recipe())),
        ],
    )?;
    let [restored, reset] = interleave(
        runs * REPEATS,
        [
            ("git wt restore", &|_| ours.time_restore(checkpoint(), ours.git(&["wt", "restore"]))),
            ("the same, then read-tree -u --reset", &|_| peer.time_restore(recipe(), recipe())),
        ],
    )?;
    Ok(vec![
        Row::time("Checkpoint 10 edits", &saved, &committed, Some(TARGET)),
        Row::time("Restore 10 edits", &restored, &reset, Some(TARGET)),
    ])
}
