//! Making an index from a tree.

use bstr::ByteSlice;
use gix_index::{
    entry::{Flags, Mode},
    extension::Tree,
    validate::path::component,
};

use super::{Change, Entry, EntryExt, Index};
use crate::{
    base::{Error, RelPath, Result},
    git::{ObjectId, Repo, mode},
};

/// Deeper trees are refused, as they are by git, before they exhaust the stack.
const MOST_DEPTH: usize = 512;

impl Index {
    /// The index of `tree`. Entries that `previous` has too keep their stat data, and its trees save reading.
    pub fn of_tree(repo: &Repo, tree: ObjectId, previous: Option<&Index>) -> Result<Self> {
        // libgit2 knows the empty tree of SHA-1 alone.
        if tree == repo.empty_tree() {
            return Ok(Self::empty(repo));
        }
        let mut builder = Builder { repo, index: Self::empty(repo), previous, flags: Flags::empty() };
        let known = previous.and_then(|previous| previous.trees.as_ref());
        let trees = builder.add_tree(tree, &mut Vec::new(), known)?;
        Ok(Self { trees: Some(trees), ..builder.index })
    }

    /// This index with `changes` applied.
    pub fn with_changes(mut self, changes: &[Change]) -> Self {
        if changes.is_empty() {
            return self;
        }
        let mut known = Vec::new();
        self.state.remove_entries(|_, path, entry| {
            let is_changed = changes.binary_search_by(|change| change.path.as_bytes().cmp(path)).is_ok();
            if is_changed {
                known.push((path.to_vec(), entry.id, entry.mode, entry.stat));
            }
            is_changed
        });
        for change in changes {
            let old = known.binary_search_by(|it| it.0[..].cmp(change.path.as_bytes())).ok().map(|at| &known[at]);
            for staged in &change.entries {
                let mode = Mode::from_bits_retain(staged.mode);
                let stat = old.filter(|old| (old.1, old.2) == (staged.id.0, mode)).map(|old| old.3).unwrap_or_default();
                let path = change.path.as_bytes().as_bstr();
                self.state.dangerously_push_entry(stat, staged.id.0, staged.flags(), mode, path);
            }
            self.trees.iter_mut().for_each(|root| forget_trees_above(root, change.path.as_bytes()));
        }
        self.state.sort_entries();
        self
    }

    /// An index of only some of its paths.
    pub fn only(&self, wanted: impl Fn(&[u8]) -> bool) -> Self {
        let mut state = gix_index::State::new(self.hash_kind());
        for entry in self.entries().iter().filter(|entry| wanted(self.path(entry))) {
            state.dangerously_push_entry(
                Default::default(),
                entry.id,
                entry.flags,
                entry.mode,
                self.path(entry).as_bstr(),
            );
        }
        Self { state, trees: None, is_plain: false, ..*self }
    }

    /// Drops the entries that lie above or below one at any of the sorted `paths`: nothing is both a file and a directory.
    pub fn without_collisions(self, paths: &[RelPath]) -> Self {
        let mut losers = std::collections::BTreeSet::new();
        for path in paths.iter().filter(|path| self.position(path.as_bytes()).is_some()) {
            losers.extend(path.ancestors().map(RelPath::new).filter(|above| !self.staged_at(above).is_empty()));
            losers.extend(self.range_of_directory(path.as_bytes()).map(|at| RelPath::new(self.path_at(at))));
        }
        losers.retain(|loser| paths.binary_search(loser).is_err() && self.position(loser.as_bytes()).is_some());
        self.with_changes(
            &losers.into_iter().map(|path| Change { path, entries: Vec::new(), only_flags: false }).collect::<Vec<_>>(),
        )
    }

    /// A sparse index with each directory entry replaced by the files below it.
    pub(super) fn expanded(self, repo: &Repo) -> Result<Self> {
        let flags = Flags::SKIP_WORKTREE | Flags::EXTENDED;
        let mut builder = Builder { repo, index: Self::empty(repo), previous: None, flags };
        for entry in self.entries() {
            if entry.mode.bits() == mode::TREE {
                builder.add_tree(entry.object(), &mut self.path(entry).to_vec(), None)?;
            } else {
                let path = self.path(entry).as_bstr();
                builder.index.state.dangerously_push_entry(entry.stat, entry.id, entry.flags, entry.mode, path);
            }
        }
        Ok(Self { written: self.written, ..builder.index })
    }

    /// The entries below `prefix`, if `known` proves them to be exactly `tree`.
    pub(super) fn run_of(&self, known: Option<&Tree>, tree: ObjectId, prefix: &[u8]) -> Option<&[Entry]> {
        let count = known.filter(|known| known.id == tree.0)?.num_entries? as usize;
        let start = self.entries().partition_point(|entry| self.path(entry) < prefix);
        (self.end_of_directory(start..self.entries().len(), prefix) == start + count)
            .then(|| &self.entries()[start..start + count])
    }
}

pub(super) fn subtree<'a>(known: Option<&'a Tree>, name: &[u8]) -> Option<&'a Tree> {
    known?.children.iter().find(|child| child.name[..] == *name)
}

fn forget_trees_above(tree: &mut Tree, path: &[u8]) {
    tree.num_entries = None;
    match path.split_once_str("/") {
        Some((name, rest)) => {
            tree.children.iter_mut().filter(|it| it.name[..] == *name).for_each(|it| forget_trees_above(it, rest));
        }
        None => tree.children.retain(|child| child.name[..] != *path),
    }
}

struct Builder<'a> {
    repo: &'a Repo,
    index: Index,
    previous: Option<&'a Index>,
    flags: Flags,
}

impl Builder<'_> {
    /// Adds the files of `id` below `prefix`, which is empty or ends in a slash.
    fn add_tree(&mut self, id: ObjectId, prefix: &mut Vec<u8>, known: Option<&Tree>) -> Result<Tree> {
        if let (Some(previous), Some(known)) = (self.previous, known)
            && let Some(run) = previous.run_of(Some(known), id, prefix)
        {
            for entry in run {
                let path = previous.path(entry).as_bstr();
                self.index.state.dangerously_push_entry(entry.stat, entry.id, self.flags, entry.mode, path);
            }
            return Ok(known.clone());
        }
        let (first, length) = (self.index.entries().len(), prefix.len());
        let mut children = Vec::new();
        for entry in &self.repo.raw.find_tree(id.raw())? {
            let (name, mode) = (entry.name_bytes(), entry.filemode() as u32);
            prefix.extend_from_slice(name);
            check_name(name, mode, prefix)?;
            if mode == mode::TREE {
                prefix.push(b'/');
                let child = self.add_tree(entry.id().into(), prefix, subtree(known, name))?;
                children.push(Tree { name: name.into(), ..child });
            } else {
                self.add_file(prefix, Mode::from_bits_retain(mode), entry.id().into());
            }
            prefix.truncate(length);
        }
        children.sort_by(|a, b| (a.name.len(), &a.name).cmp(&(b.name.len(), &b.name)));
        let count = (self.index.entries().len() - first) as u32;
        Ok(Tree { name: Default::default(), id: id.0, num_entries: Some(count), children })
    }

    fn add_file(&mut self, path: &[u8], mode: Mode, id: ObjectId) {
        let old = self.previous.and_then(|previous| Some(&previous.entries()[previous.position(path)?]));
        let stat = old.filter(|old| old.id == id.0 && old.mode == mode).map(|old| old.stat).unwrap_or_default();
        self.index.state.dangerously_push_entry(stat, id.0, self.flags, mode, path.as_bstr());
    }
}

/// Refuses what git refuses to check out, such as `..` and the spellings of `.git`.
fn check_name(name: &[u8], mode: u32, path: &[u8]) -> Result<()> {
    let options =
        component::Options { protect_windows: false, protect_hfs: cfg!(target_os = "macos"), protect_ntfs: true };
    let as_symlink = (mode == mode::SYMLINK).then_some(component::Mode::Symlink);
    let too_deep = mode == mode::TREE && path.find_iter("/").count() > MOST_DEPTH;
    if too_deep || component(name.as_bstr(), as_symlink, options).is_err() {
        return Err(Error::fatal("invalid-path", format!("invalid path '{}'", path.as_bstr())));
    }
    Ok(())
}
