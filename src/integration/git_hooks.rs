//! What we do when git runs a hook.

use std::{collections::HashSet, path::PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    allocation::{Worktree, guard},
    base::{Error, RelPath, Result},
    git::{ObjectId, Repo, index::Index},
    journal::Session,
    ledger::Ledger,
    os::fs,
    settings,
};

#[derive(Debug, Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Hook {
    PreCommit,
    PostMerge,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Findings {
    /// The tasks whose commits this merge has brought in.
    pub merged: Vec<String>,
    pub duplicates: Vec<Duplicate>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Duplicate {
    pub ledger: String,
    pub number: u64,
    pub paths: Vec<String>,
}

/// Refuses a commit that `guard` would refuse as an edit, or that gives a ledger a new problem.
pub fn pre_commit(session: &Session) -> Result<()> {
    let (repo, worktree) = (&session.repo, Worktree::current(session)?);
    let ledgers = settings::ledgers(repo)?;
    // `git commit -a` and `git commit <path>` prepare an index of their own.
    let index = std::env::var_os("GIT_INDEX_FILE").map_or(repo.location.git_dir.join("index"), PathBuf::from);
    let (index, head) = (fs::real_path(&index)?, repo.head()?.commit);
    let has_scope = worktree.record.as_ref().is_some_and(|record| !record.scope.paths.is_empty());
    let (mut staged, mut own) = (Vec::new(), Vec::new());
    if has_scope || !ledgers.is_empty() {
        let index = Index::read(repo, &index)?;
        staged = differences(repo, &index, head)?;
        own.clone_from(&staged);
        // What a merge takes over unchanged is not this task's writing.
        if let Some(theirs) = repo.resolve_commit("MERGE_HEAD")? {
            let altered: HashSet<RelPath> = differences(repo, &index, Some(theirs))?.into_iter().collect();
            own.retain(|path| altered.contains(path));
        }
    }
    let is_borrowed = worktree.record.as_ref().is_some_and(|record| record.borrower.is_some());
    let mut blockers = if is_borrowed { Vec::new() } else { guard::objections(session, &worktree, &own)? };
    for dir in ledgers.iter().filter(|dir| staged.iter().any(|path| dir.contains(path))) {
        let tree = repo.location.git().env("GIT_INDEX_FILE", &index).arg("write-tree").run()?;
        let before = Ledger::in_tree(repo, repo.tree_of(head)?, dir)?;
        blockers.extend(Ledger::in_tree(repo, ObjectId::of_output(&tree)?, dir)?.new_problems(&before, dir));
    }
    if blockers.is_empty() {
        Ok(())
    } else {
        Err(Error::refused("commit-refused", "git wt refuses this commit").blockers(blockers))
    }
}

fn differences(repo: &Repo, index: &Index, commit: Option<ObjectId>) -> Result<Vec<RelPath>> {
    let changes = index.changes_from(repo, repo.tree_of(commit)?)?;
    Ok(changes.into_iter().filter(|change| change.is_staged()).map(|change| change.path).collect())
}

pub fn post_merge(session: &Session) -> Result<Findings> {
    let repo = &session.repo;
    let (Some(before), Some(after)) = (repo.resolve_commit("ORIG_HEAD")?, repo.head()?.commit) else {
        return Ok(Findings::default());
    };
    let mut findings = Findings::default();
    for worktree in Worktree::all(session)?.into_iter().filter(|it| it.git_dir() != Some(&repo.location.git_dir)) {
        let (Some(record), Some(tip)) = (&worktree.record, worktree.head(repo)?.commit) else { continue };
        if tip != record.base.commit && repo.is_merged(tip, after)? && !repo.is_merged(tip, before)? {
            findings.merged.push(worktree.name);
        }
    }
    for dir in settings::ledgers(repo)? {
        for (number, items) in Ledger::at(repo, after, &dir)?.duplicates() {
            let paths = items.iter().map(|item| dir.join(item.path.as_bytes()).to_string()).collect();
            findings.duplicates.push(Duplicate { ledger: dir.to_string(), number, paths });
        }
    }
    Ok(findings)
}
