//! Merging without a checkout. git does it, since libgit2 can be clean where git conflicts.

use std::{collections::BTreeSet, path::Path};

use bstr::ByteSlice;

use super::{ObjectId, Repo, mode};
use crate::{
    base::{Error, RelPath, Result},
    os::fs,
};

/// The merged tree, or the paths that conflict.
pub type Merged = std::result::Result<ObjectId, Vec<RelPath>>;

impl Repo {
    /// With `objects`, what the merge writes goes to that directory and not into the repository.
    pub fn merge(&self, ours: ObjectId, theirs: ObjectId, objects: Option<&Path>) -> Result<Merged> {
        // git takes attributes such as `merge=union` from a worktree, so it gets one that has only those.
        let scratch = fs::temporary_directory()?;
        let (tree, base) = (self.tree_of(Some(ours))?, self.tree_of(self.merge_base(ours, theirs)?)?);
        let changed = self.changed_paths(base, self.tree_of(Some(theirs))?)?;
        let directories: BTreeSet<&[u8]> = changed.iter().flat_map(RelPath::ancestors).chain([&b""[..]]).collect();
        for file in directories.into_iter().map(|directory| RelPath::new(directory).join(".gitattributes")) {
            if let Some((mode::FILE | mode::EXECUTABLE, blob)) =
                self.tree_entry(tree, &file)?.filter(|_| file.is_plain())
            {
                fs::create_directories(scratch.path().join(file.parent()))?;
                fs::write(scratch.path().join(&file), self.blob(blob)?)?;
            }
        }
        let mut git = self
            .location
            .sibling(&self.location.common_dir, Some(scratch.path()))?
            .git()
            .env("GIT_INDEX_FILE", scratch.path().join(".git"));
        if let Some(objects) = objects {
            git = git
                .env("GIT_OBJECT_DIRECTORY", objects)
                .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", self.location.common_dir.join("objects"));
        }
        let output = git
            .args(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"])
            .args([ours, theirs].map(String::from))
            .output()?;
        let mut fields = output.stdout.split_str("\0").filter(|field| !field.is_empty());
        match (output.status.code(), fields.next().and_then(ObjectId::from_hex)) {
            (Some(0), Some(tree)) => Ok(Ok(tree)),
            (Some(1), Some(_)) => Ok(Err(fields.map(RelPath::new).collect())),
            _ => Err(Error::refused("cannot-merge", output.stderr.trim().to_str_lossy().trim_start_matches("fatal: "))),
        }
    }

    /// The commits that `git rebase` would replay of `tip` onto `onto`, oldest first.
    pub fn commits_to_replay(&self, onto: ObjectId, tip: ObjectId) -> Result<Vec<ObjectId>> {
        let list = [
            "rev-list",
            "--reverse",
            "--topo-order",
            "--no-merges",
            "--cherry-pick",
            "--right-only",
            &format!("{onto}...{tip}"),
        ];
        Ok(self.location.git().args(list).run()?.lines().filter_map(ObjectId::from_hex).collect())
    }

    pub fn message(&self, commit: ObjectId) -> Result<Vec<u8>> {
        Ok(self.raw.find_commit(commit.raw())?.message_raw_bytes().to_vec())
    }

    /// What `branch` is on `remote` now, with its objects fetched.
    pub fn fetch_branch(&self, remote: &str, branch: &super::Branch) -> Result<Option<ObjectId>> {
        let listing = self.location.git().args(["ls-remote", "--", remote, &branch.full_name()]).run()?;
        let line = listing.lines().find(|line| line.ends_with(format!("\t{}", branch.full_name()).as_bytes()));
        let Some(tip) = line.and_then(|line| ObjectId::from_hex(line.fields().next()?)) else { return Ok(None) };
        if !self.is_commit(tip)?
            || self.remote_branches(branch)?.iter().any(|it| it.remote == remote && it.commit != tip)
        {
            self.fetch(remote, &[&branch.full_name()])?;
        }
        Ok(Some(tip))
    }

    /// Never forced. A failure carries git's message.
    pub fn push(&self, remote: &str, commit: ObjectId, branch: &super::Branch) -> Result<()> {
        let push = [
            "-c",
            &format!("remote.{remote}.mirror=false"),
            "push",
            "--quiet",
            "--no-follow-tags",
            "--",
            remote,
            &format!("{commit}:{}", branch.full_name()),
        ];
        self.location.git().args(push).run().map(drop)
    }
}
