//! What is remembered of a released worktree, under each name that it was released by.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    base::{Digest, Result, ShortId},
    git::{Branch, ObjectId},
    os::fs,
    store::{Area, Store, document},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tombstone {
    /// The archive entry of the release.
    pub entry: ShortId,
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

    /// Each readable one, with its path.
    pub fn all(store: &Store) -> Result<Vec<(PathBuf, Self)>> {
        let paths =
            fs::names(&store.area(Area::Released))?.into_iter().map(|name| store.area(Area::Released).join(name));
        Ok(paths
            .filter_map(|path| Some((document::read(&path).ok()??, path)))
            .map(|(tombstone, path)| (path, tombstone))
            .collect())
    }

    pub fn find(store: &Store, selector: &str) -> Result<Option<Self>> {
        let as_path = fs::real_path(Path::new(selector)).ok().map(|path| path.to_string_lossy().into_owned());
        let mut keys = [selector].into_iter().chain(as_path.as_deref());
        keys.find_map(|key| document::read_if_sound(&Self::path(store, key)).transpose()).transpose()
    }
}
