//! What is remembered of a released worktree, under each name that it was released by.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    base::{Digest, ShortId},
    git::{Branch, ObjectId},
    os::fs,
    store::{Area, Store, document},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tombstone {
    pub operation: ShortId,
    /// A branch that we created and the release left. It is still ours while it stays at `tip`.
    pub branch: Option<LeftBranch>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LeftBranch {
    pub name: Branch,
    pub created_at: ObjectId,
    pub tip: ObjectId,
}

impl Tombstone {
    pub fn path(store: &Store, key: &str) -> PathBuf {
        store.area(Area::Released).join(Digest::of(key).to_string())
    }

    pub fn find(store: &Store, selector: &str) -> Option<Self> {
        let as_path = fs::real_path(Path::new(selector)).ok().map(|path| path.to_string_lossy().into_owned());
        [selector].into_iter().chain(as_path.as_deref()).find_map(|key| document::read(&Self::path(store, key)).ok()?)
    }
}
