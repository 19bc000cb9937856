//! Making durable the loose objects that we rely on. git syncs only its packs.

use std::path::PathBuf;

use super::{Location, ObjectId, Repo};
use crate::{
    base::{RelPath, Result},
    os::{
        Stat,
        durable::Unsynced,
        fs,
        keys::{self, Key},
    },
};

impl Location {
    /// The keys of the commits and directories that need no second sync.
    pub(super) fn cache_of_synced(&self) -> PathBuf {
        self.common_dir.join("git-wt/synced")
    }

    pub(super) fn loose_path(&self, id: ObjectId) -> PathBuf {
        let hex = id.to_string();
        self.common_dir.join("objects").join(&hex[..2]).join(&hex[2..])
    }
}

impl Repo {
    /// Notes an object that must be durable, and says whether it is loose.
    pub fn note_loose_object(&self, id: ObjectId, unsynced: &mut Unsynced) -> Result<bool> {
        let path = self.location.loose_path(id);
        let is_loose = fs::exists(&path)?;
        if is_loose {
            unsynced.file(&path);
            unsynced.name(fs::parent(&path));
        }
        Ok(is_loose)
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
        let (mut recent, mut next) = (Vec::new(), head);
        while let Some(commit) = next.filter(|&commit| Some(commit) != synced && recent.len() < MOST)
            && fs::exists(self.location.loose_path(commit))?
        {
            recent.push(commit);
            next = self.parents(commit)?.first().copied();
        }
        self.note_new_objects(&recent, unsynced)
    }

    /// Notes the loose objects that `commits` added, unless an earlier operation has synced them.
    pub fn note_new_objects(&self, commits: &[ObjectId], unsynced: &mut Unsynced) -> Result<()> {
        let cache = self.location.cache_of_synced();
        let known = if commits.is_empty() { Vec::new() } else { keys::read(&cache) };
        for &commit in commits {
            let Some(stat) = Stat::of(self.location.loose_path(commit))? else { continue };
            // A commit that has been pruned and written again is another file.
            let key = Key::of((commit, stat.inode, stat.changed));
            if known.contains(&key) {
                continue;
            }
            let tree = self.tree_of(Some(commit))?;
            let before = self.tree_of(self.parents(commit)?.first().copied()).ok();
            self.note_loose_object(commit, unsynced)?;
            self.note_loose_object(tree, unsynced)?;
            self.diff_trees(before, Some(tree), &RelPath::default(), &mut |_, _, new| {
                new.map_or(Ok(false), |(_, id)| self.note_loose_object(id, unsynced))
            })?;
            unsynced.then_remember(&cache, key);
        }
        Ok(())
    }
}
