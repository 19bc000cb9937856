//! Questions about commits and their ancestry.

use super::{ObjectId, Repo, refs::found};
use crate::{
    base::{RelPath, Result},
    os::durable::Unsynced,
};

impl Repo {
    pub fn merge_base(&self, one: ObjectId, other: ObjectId) -> Result<Option<ObjectId>> {
        if one == other {
            return Ok(Some(one));
        }
        Ok(found(self.graph()?.merge_base(one.raw(), other.raw()))?.map(ObjectId::from))
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: ObjectId, commit: ObjectId) -> Result<bool> {
        Ok(self.merge_base(tip, commit)? == Some(commit))
    }

    /// libgit2's own count is wrong among commits of the same second.
    pub fn ahead_behind(&self, commit: ObjectId, other: ObjectId) -> Result<(usize, usize)> {
        Ok((self.commits_between(&[other], &[commit])?.len(), self.commits_between(&[commit], &[other])?.len()))
    }

    /// The commits that `tips` reach and `known` do not, newest first.
    pub fn commits_between(&self, known: &[ObjectId], tips: &[ObjectId]) -> Result<Vec<ObjectId>> {
        if tips.iter().all(|tip| known.contains(tip)) {
            return Ok(Vec::new());
        }
        let mut walk = self.graph()?.revwalk()?;
        tips.iter().try_for_each(|tip| walk.push(tip.raw()))?;
        for &id in known {
            if self.is_commit(id)? {
                walk.hide(id.raw())?;
            }
        }
        walk.map(|id| Ok(id?.into())).collect()
    }

    pub fn parents(&self, commit: ObjectId) -> Result<Vec<ObjectId>> {
        Ok(self.graph()?.find_commit(commit.raw())?.parent_ids().map(ObjectId::from).collect())
    }

    pub fn time_and_subject(&self, commit: ObjectId) -> Result<(jiff::Timestamp, String)> {
        let commit = self.graph()?.find_commit(commit.raw())?;
        let subject = String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned();
        Ok((jiff::Timestamp::from_second(commit.time().seconds()).unwrap_or_default(), subject))
    }

    /// Like [`Self::note_new_objects`], for the commits up to `head` that are still loose and came after `synced`.
    pub fn note_recent_commits(
        &self,
        head: Option<ObjectId>,
        synced: Option<ObjectId>,
        unsynced: &mut Unsynced,
    ) -> Result<()> {
        // Older ones have long been written back.
        const MOST: usize = 20;
        let mut next = head;
        for _ in 0..MOST {
            let Some(commit) = next.filter(|&commit| Some(commit) != synced) else { break };
            if !self.note_loose_object(commit, unsynced)? {
                break;
            }
            self.note_new_objects(&[commit], unsynced)?;
            next = self.parents(commit)?.first().copied();
        }
        Ok(())
    }

    /// Notes the loose objects that `commits` added, which git did not sync.
    pub fn note_new_objects(&self, commits: &[ObjectId], unsynced: &mut Unsynced) -> Result<()> {
        for &commit in commits {
            if !self.note_loose_object(commit, unsynced)? {
                continue;
            }
            let tree = self.tree_of(Some(commit))?;
            let before = self.tree_of(self.parents(commit)?.first().copied()).ok();
            self.note_loose_object(tree, unsynced)?;
            self.diff_trees(before, Some(tree), &RelPath::default(), &mut |_, _, new| {
                new.map_or(Ok(false), |(_, id)| self.note_loose_object(id, unsynced))
            })?;
        }
        Ok(())
    }
}
