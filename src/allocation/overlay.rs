//! Laying an archive entry's plain files over a directory that is being built out of sight.

use std::path::Path;

use crate::{
    archive::Moved,
    base::{Context, RelPath, Reporter, Result, text},
    os::{FileKind, Stat, copy, fs, remove},
    workdir::{Found, rebuildable::patched},
};

/// What was written after a release wins, as it would have without one. But whoever wrote where something had been
/// moved away found that place empty, so there both stay.
pub struct Overlay<'a> {
    pub root: &'a Path,
    pub moved: &'a [Moved],
    pub reporter: &'a dyn Reporter,
}

impl Overlay<'_> {
    /// Copies `newer` to `path`.
    pub fn lay(&self, newer: &Path, path: &RelPath) -> Result<()> {
        let target = path.below(self.root);
        let Some(old) = Stat::of(&target)? else { return copy::verified_tree(newer, &target) };
        if old.is_directory() && Stat::required(newer)?.is_directory() {
            return fs::names(newer)?.iter().try_for_each(|name| {
                // A repository that someone made in the released directory cannot have the place of our link.
                let is_barred = name == ".git" && !fs::is_directory(target.join(name))?;
                let (newer, path) = (newer.join(name), path.join(name.as_encoded_bytes()));
                self.lay(&newer, &if is_barred { self.beside(&newer, &path)? } else { path })
            });
        }
        let was_moved = self.moved.iter().any(|moved| moved.path.contains(path) || path.contains(&moved.path));
        if !was_moved {
            return remove::tree(&target).and_then(|()| copy::verified_tree(newer, &target));
        }
        if is_same(newer, &target)? {
            return Ok(());
        }
        let beside = self.beside(newer, path)?;
        self.reporter
            .warn(&format!("'{path}' was created again after it had been saved; that one is '{beside}'"), None);
        self.lay(newer, &beside)
    }

    /// Patches come back without their packages, so the user is about to install over them.
    pub fn warn_of_patches(&self, late: &Path) -> Result<()> {
        let saved = Found::all_at(late, &RelPath::default())?;
        let marked = saved.iter().filter_map(|it| it.path.as_bytes().strip_suffix(patched::MARK.as_bytes()));
        let laid: Vec<_> =
            marked.map(RelPath::new).filter(|it| fs::is_file(it.below(self.root)).unwrap_or(true)).collect();
        if !laid.is_empty() {
            let patches = text::some_of(laid.iter().map(|path| format!("'{path}'")));
            self.reporter.warn(&format!("installing packages again overwrites what was patched: {patches}"), None);
        }
        Ok(())
    }

    /// A name after `path` that nothing has, and that nothing will have once the neighbours of `newer` are laid.
    fn beside(&self, newer: &Path, path: &RelPath) -> Result<RelPath> {
        let mut beside = path.clone();
        loop {
            beside = RelPath::new([beside.as_bytes(), b".late"].concat());
            let is_taken = fs::exists(beside.below(self.root))?
                || fs::exists(newer.with_file_name(fs::name(beside.name())))?
                || self.moved.iter().any(|moved| beside.contains(&moved.path));
            if !is_taken {
                return Ok(beside);
            }
        }
    }
}

/// Whether two files or symlinks have the same content. Any two directories count as the same.
pub fn is_same(one: &Path, other: &Path) -> Result<bool> {
    Ok(match (Stat::required(one)?.kind, Stat::required(other)?.kind) {
        (FileKind::Symlink, FileKind::Symlink) => {
            one.read_link().cannot("read", one)? == other.read_link().cannot("read", other)?
        }
        (FileKind::File, FileKind::File) => copy::digest(one)? == copy::digest(other)?,
        kinds => kinds == (FileKind::Directory, FileKind::Directory),
    })
}
