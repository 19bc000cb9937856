//! A cache that saves listing directories, which is a quarter of the cost of a scan.
//!
//! It remembers that a directory, at one change time, held so many names. If the directory has not changed, and that
//! many tracked names are found in it, there is no other. So it holds whatever happens to the index or the ignore
//! rules, and a damaged cache only misses.

use std::path::Path;

use bstr::ByteSlice;
use rayon::prelude::*;

use crate::{
    base::Result,
    git::index::Index,
    os::{
        Stat, Time, fs,
        keys::{self, Key},
        mounts,
    },
};

#[derive(Default)]
pub struct Listings(Vec<Key>);

impl Listings {
    pub const FILE: &str = "git-wt-listings";

    pub(super) fn key(directory: &Stat, names: usize) -> Key {
        Key::of((directory.inode, directory.changed, directory.modified, names))
    }

    pub(super) fn new(mut keys: Vec<Key>) -> Self {
        keys.sort_unstable();
        Self(keys)
    }

    /// For a checkout of `index` that we have just created, and that nobody else has seen.
    pub fn of_fresh_checkout(root: &Path, index: &Index) -> Self {
        let mut counts = std::collections::HashMap::<&[u8], usize>::new();
        let same_directory = |a: &_, b: &_| parent(index.path(a)) == parent(index.path(b));
        for run in index.entries().chunk_by(same_directory) {
            let (mut directory, mut names) = (parent(index.path(&run[0])), run.len());
            // A directory met for the first time is one more name in its parent.
            while counts.insert(directory, counts.get(directory).unwrap_or(&0) + names).is_none()
                && !directory.is_empty()
            {
                (directory, names) = (parent(directory), 1);
            }
        }
        let now = Time::now();
        let key = |(directory, names): (&[u8], usize)| {
            let stat = Stat::of(root.join(fs::name(directory))).ok()??;
            stat.changed.is_clearly_before(now).then(|| Self::key(&stat, names))
        };
        Self::new(counts.into_par_iter().filter_map(key).collect())
    }

    pub(super) fn contains(&self, key: Key) -> bool {
        self.0.binary_search(&key).is_ok()
    }

    /// The cache in the directory `holder` for the worktree `root`.
    pub fn read(holder: &Path, root: &Path) -> Self {
        if mounts::keeps_directory_times(root) { Self(keys::read(&holder.join(Self::FILE))) } else { Self::default() }
    }

    pub fn write(&self, holder: &Path) -> Result<()> {
        // Below this size, listing is cheaper than one more file.
        const FEWEST_DIRECTORIES: usize = 40;
        let path = holder.join(Self::FILE);
        if self.0.len() < FEWEST_DIRECTORIES || keys::read(&path) == self.0 {
            Ok(())
        } else {
            keys::write(&path, &self.0)
        }
    }
}

fn parent(path: &[u8]) -> &[u8] {
    &path[..path.rfind_byte(b'/').unwrap_or(0)]
}
