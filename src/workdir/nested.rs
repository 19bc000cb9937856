//! Repositories that lie inside content which is otherwise handled as a whole.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rayon::prelude::*;

use super::rebuildable::is_repository;
use crate::{
    base::{Context, RelPath, Result, optional},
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
pub fn admin_directory(directory: &Path) -> Option<PathBuf> {
    let link = fs::read(directory.join(".git")).ok()??;
    let admin = fs::real_path(&directory.join(fs::name(link.strip_prefix(b"gitdir:")?.trim()))).ok()?;
    admin.join("commondir").exists().then_some(admin)
}
