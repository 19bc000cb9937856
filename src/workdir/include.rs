//! `.worktreeinclude`: the ignored files of the main worktree that every new worktree gets a copy of.

use std::{path::Path, sync::Arc};

use bstr::ByteSlice;
use gix_glob::pattern::Mode;
use rayon::prelude::*;

use super::ignore::{Patterns, Rules, case_of, read_file};
use crate::{
    base::{Context, RelPath, Result},
    git::{Location, Repo, index::Index},
    os::{FileKind, Stat, copy, dir::Dir, fs, interrupt},
};

/// The files in the worktree of `main` that its `.worktreeinclude` names and that git ignores.
pub fn find(main: &Repo, root: &Path) -> Result<Vec<RelPath>> {
    let Some(text) = fs::read(root.join(".worktreeinclude"))? else { return Ok(Vec::new()) };
    let wanted = Patterns::parse(&text, case_of(&main.location)?)?;
    let mut paths = Search { root, wanted }.below(
        &RelPath::default(),
        &Rules::at_root(&main.location, root, &|file| read_file(root, file))?,
        false,
    )?;
    let index = Index::read(main, &main.location.git_dir.join("index"))?;
    paths.retain(|path| index.position(path.as_bytes()).is_none());
    paths.sort();
    Ok(paths)
}

/// The `paths` that the worktree at `root` ignores too, and those that are free there but could be committed by mistake.
pub fn split_by_ignored(
    location: &Location,
    from: &Path,
    root: &Path,
    mut paths: Vec<RelPath>,
) -> Result<(Vec<RelPath>, Vec<RelPath>)> {
    paths.retain(|path| fs::is_reachable(root, path) && !fs::exists(root.join(path)).unwrap_or(false));
    // An ignore file that is among the copies counts already.
    let read = |file: &RelPath| read_file(if paths.contains(file) { from } else { root }, file);
    let rules = Rules::for_parents_of(location, root, &read, paths.iter())?;
    Ok(paths.into_iter().partition(|path| rules[&path.parent()].ignores(path, false)))
}

/// Copies `paths`, and returns those copied. It overwrites nothing, and writes through no link.
pub fn copy<'a>(from: &Path, to: &Path, paths: &'a [RelPath]) -> Result<Vec<&'a RelPath>> {
    let copy_one = |path: &'a RelPath| -> Result<Option<&'a RelPath>> {
        interrupt::check()?;
        if !fs::is_reachable(to, path) {
            return Ok(None);
        }
        let (source, target) = (from.join(path), to.join(path));
        let (Some(stat), None) = (Stat::of(&source)?, Stat::of(&target)?) else {
            return Ok(None);
        };
        fs::create_directories(fs::parent(&target))?;
        if stat.kind == FileKind::Symlink {
            copy::symlink(&source, &target)?;
        } else {
            copy::file(&source, &target)?;
            copy::access(&source, &stat, &target)?;
        }
        Ok(Some(path))
    };
    paths.par_iter().map(copy_one).filter_map(Result::transpose).collect()
}

struct Search<'a> {
    root: &'a Path,
    wanted: Patterns,
}

impl Search<'_> {
    fn below(&self, directory: &RelPath, rules: &Arc<Rules>, all_wanted: bool) -> Result<Vec<RelPath>> {
        let path = self.root.join(directory);
        let children = match Dir::open(&path).and_then(|open| open.kinds()) {
            // Containers leave directories that only root can list. What is asked for by name must be readable.
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied && !all_wanted => Vec::new(),
            listed => listed.cannot("list", &path)?,
        };
        if !directory.is_root() && children.iter().any(|(name, _)| name == b".git") {
            return Ok(Vec::new());
        }
        let visit = |(name, kind): (Vec<u8>, FileKind)| -> Result<Vec<RelPath>> {
            let (child, is_directory) = (directory.join(&name), kind == FileKind::Directory);
            let is_wanted = all_wanted || self.wanted.verdict(child.as_bytes(), is_directory) == Some(true);
            match kind {
                _ if name == b".git" => Ok(Vec::new()),
                FileKind::Directory if is_wanted || self.could_match_below(&child) => {
                    self.below(&child, &rules.enter(&|file| read_file(self.root, file), &child)?, is_wanted)
                }
                FileKind::File | FileKind::Symlink if is_wanted && rules.ignores(&child, false) => Ok(vec![child]),
                _ => Ok(Vec::new()),
            }
        };
        Ok(children.into_par_iter().map(visit).collect::<Result<Vec<_>>>()?.concat())
    }

    /// False only if every pattern is anchored somewhere else.
    fn could_match_below(&self, directory: &RelPath) -> bool {
        let prefix = [directory.as_bytes(), b"/"].concat().to_ascii_lowercase();
        self.wanted.iter().filter(|pattern| !pattern.is_negative()).any(|pattern| {
            let literal = pattern.text[..pattern.first_wildcard_pos.unwrap_or(pattern.text.len())].to_ascii_lowercase();
            let is_anchored = pattern.mode.contains(Mode::ABSOLUTE) || !pattern.mode.contains(Mode::NO_SUB_DIR);
            let goes_on = pattern.text[literal.len()..].contains_str("/");
            !is_anchored || literal.starts_with(&prefix) || (goes_on && prefix.starts_with(&literal))
        })
    }
}
