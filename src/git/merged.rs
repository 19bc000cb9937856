//! Whether trunk has a branch's work: by ancestry, or through a squash or a rebase.
//!
//! The proof for the last two is one commit on trunk onto which the branch's changes, from whichever of its
//! commits they are counted, apply without effect. Where it is out of reach, the answer is no.

use std::collections::HashMap;

use super::{ObjectId, Repo, mode};
use crate::base::{RelPath, Result};

/// How far back on trunk a squash is looked for.
const MOST_TRUNK_COMMITS: usize = 2000;
/// How many of the branch's latest commits are checked for taking back a change that trunk kept.
const MOST_BRANCH_COMMITS: usize = 20;

type Entry = Option<(u32, ObjectId)>;

/// One file as a stretch of the branch changed it.
struct Change {
    path: RelPath,
    before: Entry,
    after: Entry,
    /// Whether each version of the file seen on trunk includes the change.
    verdicts: HashMap<Entry, bool>,
}

impl Repo {
    pub fn is_merged(&self, tip: ObjectId, trunk: ObjectId) -> Result<bool> {
        match self.merge_base(tip, trunk)? {
            None => Ok(false),
            Some(base) if base == tip => Ok(true),
            Some(base) if base == trunk => Ok(false),
            // A partial or shallow clone may lack the objects for the proof.
            Some(base) => {
                self.was_replayed(base, tip, trunk).or_else(|error| if error.is_io() { Err(error) } else { Ok(false) })
            }
        }
    }

    fn was_replayed(&self, base: ObjectId, tip: ObjectId, trunk: ObjectId) -> Result<bool> {
        let mut changes = self.changes(base, tip)?;
        if changes.is_empty() {
            return Ok(false);
        }
        let mut walk = self.graph()?.revwalk()?;
        walk.push(trunk.raw())?;
        walk.simplify_first_parent()?;
        walk.hide(base.raw())?;
        // Most often the tip still has it, or else the squash came soon after the fork.
        let mut commits = walk.take(MOST_TRUNK_COMMITS).collect::<Result<Vec<_>, _>>()?;
        commits.get_mut(1..).unwrap_or_default().reverse();
        for commit in commits {
            let tree = self.tree_of(Some(commit.into()))?;
            if self.includes(tree, &mut changes)? && self.includes_latest_commits(tree, base, tip)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn includes_latest_commits(&self, tree: ObjectId, base: ObjectId, tip: ObjectId) -> Result<bool> {
        let mut since = tip;
        for _ in 0..MOST_BRANCH_COMMITS {
            let [parent] = self.parents(since)?[..] else { break };
            if parent == base {
                break;
            }
            let mut changes = self.changes(parent, tip)?;
            if (since == tip && changes.is_empty()) || !self.includes(tree, &mut changes)? {
                return Ok(false);
            }
            since = parent;
        }
        Ok(true)
    }

    fn changes(&self, from: ObjectId, to: ObjectId) -> Result<Vec<Change>> {
        let (from, to) = (self.tree_of(Some(from))?, self.tree_of(Some(to))?);
        let change = |path| {
            Ok(Change { before: self.file(from, &path)?, after: self.file(to, &path)?, path, verdicts: HashMap::new() })
        };
        self.changed_paths(from, to)?.into_iter().map(change).collect()
    }

    fn file(&self, tree: ObjectId, path: &RelPath) -> Result<Entry> {
        Ok(self.tree_entry(tree, path)?.filter(|&(mode, _)| mode != mode::TREE))
    }

    fn includes(&self, tree: ObjectId, changes: &mut [Change]) -> Result<bool> {
        for change in changes {
            let theirs = self.file(tree, &change.path)?;
            if !change.verdicts.contains_key(&theirs) {
                change.verdicts.insert(theirs, self.merges_to_itself(theirs, change.before, change.after)?);
            }
            if !change.verdicts[&theirs] {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn merges_to_itself(&self, theirs: Entry, before: Entry, after: Entry) -> Result<bool> {
        let (Some(before), Some(after), Some(theirs)) = (before, after, theirs) else { return Ok(theirs == after) };
        if theirs == after || theirs == before || theirs.0 != after.0 || theirs.0 == mode::GITLINK {
            return Ok(theirs == after);
        }
        let [before, after, theirs] = [before, after, theirs].map(|(_, id)| self.raw.find_blob(id.raw()));
        let blobs = [before?, after?, theirs?];
        let [before, after, theirs] = blobs.each_ref().map(|blob| {
            let mut input = git2::MergeFileInput::new();
            input.content(blob.content());
            input
        });
        let merged = git2::merge_file(&before, &after, &theirs, None)?;
        Ok(merged.is_automergeable() && merged.content() == blobs[2].content())
    }
}
