//! Putting off a deletion, so that the user does not wait for it.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::{
    base::{Result, ShortId},
    os::{Stat, fs, remove},
};

/// What is thrown in is deleted with the operation's scratch.
pub struct Bin(pub(super) PathBuf);

impl Bin {
    /// Many files are deleted sooner on all cores, and the room of large ones may be needed now.
    pub fn throw_all(&self, paths: &[PathBuf]) -> Result<()> {
        const MOST_FILES: usize = 150;
        const MOST_BYTES: u64 = 3 << 20;
        let bytes = || paths.iter().filter_map(|path| Stat::of(path).ok()?).map(|stat| stat.size).sum::<u64>();
        if paths.len() > MOST_FILES || bytes() > MOST_BYTES {
            return paths.par_iter().try_for_each(|path| remove::tree(path));
        }
        paths.iter().try_for_each(|path| self.throw(path))
    }

    /// It is no error if `path` is gone already.
    pub fn throw(&self, path: &Path) -> Result<()> {
        fs::rename_new(path, &self.free_place()).or_else(|_| remove::tree(path))
    }

    /// Links to a file that is about to be replaced or removed, so that its blocks are not freed then.
    pub(super) fn keep_blocks(&self, path: &Path) {
        let _ = std::fs::hard_link(path, self.free_place());
    }

    fn free_place(&self) -> PathBuf {
        self.0.join(ShortId::random().as_str())
    }
}
