//! Repositories that lie inside content which is otherwise handled as a whole.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::rebuildable::is_repository;
use crate::{
    base::{Context, RelPath, Result, optional},
    git::worktrees::git_dir_named_in,
    os::{FileKind, Stat, dir::Dir, fs},
};

/// The outermost repositories at and below `path`. Only directories are read.
pub fn repositories(root: &Path, path: &RelPath) -> Result<Vec<RelPath>> {
    search(root, path).into_iter().collect()
}

/// The same, with an error in the place of each directory that cannot be listed.
pub fn search(root: &Path, path: &RelPath) -> Vec<Result<RelPath>> {
    let directory = path.below(root);
    let list = || match Stat::of(&directory)?.filter(Stat::is_directory) {
        Some(_) => optional(Dir::open(&directory).and_then(|open| open.kinds())).cannot("list", &directory),
        None => Ok(None),
    };
    let mut children = match list() {
        Ok(children) => children.unwrap_or_default(),
        Err(error) => return vec![Err(error)],
    };
    if is_repository(children.iter().map(|(name, _)| &name[..])) {
        return vec![Ok(path.clone())];
    }
    children.retain(|(_, kind)| *kind == FileKind::Directory);
    children.into_par_iter().flat_map(|(name, _)| search(root, &path.join(name))).collect()
}

/// The admin directory of `directory`, if that is a linked worktree.
pub fn admin_directory(directory: &Path) -> Result<Option<PathBuf>> {
    let Some(named) = git_dir_named_in(directory)? else { return Ok(None) };
    fs::exists(named.join("commondir"))?.then(|| fs::real_path(&named)).transpose()
}
