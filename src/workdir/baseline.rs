//! A moment at which a worktree's files were known to be what a checkout gives.
//!
//! A file that git calls clean can hold more than its blob, where a filter or line ends come between. Proving that
//! it does not is slow, so the proof is only repeated for what has changed since the baseline. It is a cache: when
//! it is missing or damaged, everything is proven again.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    base::{Digest, RelPath, Result},
    git::ObjectId,
    os::{Time, fs},
    store::document,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Baseline {
    pub time: Time,
    pub tree: ObjectId,
    /// The digest of the conversion rules then.
    pub rules: Option<Digest>,
    /// The paths for which it does not hold.
    pub exceptions: Vec<RelPath>,
}

impl Baseline {
    fn path(git_dir: &Path) -> PathBuf {
        git_dir.join("git-wt-baseline")
    }

    pub fn read(git_dir: &Path) -> Option<Self> {
        document::read(&Self::path(git_dir)).ok()?
    }

    pub fn write(&self, git_dir: &Path) -> Result<()> {
        fs::overwrite(&Self::path(git_dir), document::encode(self)?.as_bytes())
    }
}
