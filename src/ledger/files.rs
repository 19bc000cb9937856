//! A ledger's files, from a directory or from a tree. Dot-directories are skipped.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Ledger;
use crate::{
    base::{Context, Error, RelPath, Result},
    git::{ObjectId, Repo, mode},
    os::{FileKind, Stat, dir::Dir, fs},
};

/// No item is anywhere near as large.
const LARGEST_ITEM: u64 = 64 << 20;

pub struct File {
    /// From the ledger's directory.
    pub path: RelPath,
    pub is_symlink: bool,
    /// Only Markdown is read.
    pub bytes: Vec<u8>,
}

/// A ledger's directory in one worktree.
#[derive(Debug, Clone)]
pub struct Site {
    pub root: PathBuf,
    pub dir: RelPath,
}

impl Site {
    pub fn path_of(&self, item: &RelPath) -> PathBuf {
        self.dir.below(&self.root).join(item)
    }

    pub fn read(&self) -> Result<Ledger> {
        let directory = self.dir.below(&self.root);
        if !fs::is_reachable(&self.root, &self.dir) || !Stat::of(&directory)?.is_some_and(|stat| stat.is_directory()) {
            return Err(Error::refused("no-ledger", format!("the ledger '{}' is not a directory", self.dir)));
        }
        Ok(Ledger::of(on_disk(&directory, &RelPath::default())?))
    }
}

fn is_markdown(path: &RelPath) -> bool {
    Path::extension(path.as_ref())
        .is_some_and(|it| it.eq_ignore_ascii_case("md") || it.eq_ignore_ascii_case("markdown"))
}

fn on_disk(top: &Path, directory: &RelPath) -> Result<Vec<File>> {
    let listing = Dir::open(&top.join(directory)).and_then(|open| open.kinds()).cannot("list", top.join(directory))?;
    let read = |(name, kind): (Vec<u8>, FileKind)| {
        let path = directory.join(&name);
        let bytes = match kind {
            FileKind::Directory if name.starts_with(b".") => return Ok(Vec::new()),
            FileKind::Directory => return on_disk(top, &path),
            FileKind::File if is_markdown(&path) => fs::read_at_most(&top.join(&path), LARGEST_ITEM)?,
            _ => Vec::new(),
        };
        Ok(vec![File { path, is_symlink: kind == FileKind::Symlink, bytes }])
    };
    Ok(listing.into_par_iter().map(read).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// The tree of the ledger `dir` in `commit`.
pub fn subtree(repo: &Repo, commit: ObjectId, dir: &RelPath) -> Result<Option<ObjectId>> {
    below(repo, repo.tree_of(Some(commit))?, dir)
}

fn below(repo: &Repo, tree: ObjectId, dir: &RelPath) -> Result<Option<ObjectId>> {
    Ok(if dir.is_root() {
        Some(tree)
    } else {
        repo.tree_entry(tree, dir)?.filter(|it| it.0 == mode::TREE).map(|it| it.1)
    })
}

/// The files of the tree `new` that the tree `known` does not have as they are.
pub fn in_tree(repo: &Repo, known: Option<ObjectId>, new: Option<ObjectId>) -> Result<Vec<File>> {
    let mut files = Vec::new();
    repo.diff_trees(known, new, &RelPath::default(), &mut |path, _, entry| {
        if let Some((mode, id)) = entry.filter(|it| ![mode::TREE, mode::GITLINK].contains(&it.0)) {
            let bytes = if is_markdown(path) && mode != mode::SYMLINK { repo.blob(id)? } else { Vec::new() };
            files.push(File { path: path.clone(), is_symlink: mode == mode::SYMLINK, bytes });
        }
        Ok(entry.is_some() && !path.name().starts_with(b"."))
    })?;
    Ok(files)
}

impl Ledger {
    /// As `commit` has it. It is empty if the directory is not there.
    pub fn at(repo: &Repo, commit: ObjectId, dir: &RelPath) -> Result<Self> {
        Self::in_tree(repo, repo.tree_of(Some(commit))?, dir)
    }

    pub fn in_tree(repo: &Repo, root: ObjectId, dir: &RelPath) -> Result<Self> {
        in_tree(repo, None, below(repo, root, dir)?).map(Self::of)
    }
}
