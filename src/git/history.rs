//! Questions about commits and their ancestry.

use super::{ObjectId, Repo, refs::found};
use crate::base::Result;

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
}
