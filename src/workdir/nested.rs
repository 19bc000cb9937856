//! Repositories that lie inside content which is otherwise handled as a whole.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::rebuildable::is_repository;
use crate::{
    base::{Context, RelPath, Result, optional},
    git::worktrees::git_dir_named_in,
    os::{FileKind, dir::Dir, fs},
};

/// The outermost repositories at and below `path`. Only directories are read.
pub fn repositories(root: &Path, path: &RelPath) -> Result<Vec<RelPath>> {
    let directory = path.below(root);
    if directory.is_symlink() {
        return Ok(Vec::new());
    }
    let children = optional(Dir::open(&directory).and_then(|open| open.kinds())).cannot("list", &directory)?;
    let mut children = children.unwrap_or_default();
    if is_repository(children.iter().map(|(name, _)| &name[..])) {
        return Ok(vec![path.clone()]);
    }
    children.retain(|(_, kind)| *kind == FileKind::Directory);
    let below = children.into_par_iter().map(|(name, _)| repositories(root, &path.join(name)));
    Ok(below.collect::<Result<Vec<_>>>()?.concat())
}

/// The admin directory of `directory`, if that is a linked worktree.
pub fn admin_directory(directory: &Path) -> Result<Option<PathBuf>> {
    let Some(named) = git_dir_named_in(directory)? else { return Ok(None) };
    fs::exists(named.join("commondir"))?.then(|| fs::real_path(&named)).transpose()
}
