//! The index as its differences from a tree: short to store, and quick to find.

use std::collections::BTreeMap;

use gix_index::{entry::Flags, extension::Tree};
use serde::{Deserialize, Serialize};

use super::{Entry, EntryExt, Index, STORED_FLAGS, build::subtree};
use crate::{
    base::{RelPath, Result},
    git::{ObjectId, Repo, mode},
};

/// What the index holds for a path where it differs from a tree, in content or in flags.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: RelPath,
    /// None if the path is removed, several if it is conflicted.
    pub entries: Vec<Staged>,
    /// Whether the content is the tree's, and only flags were added.
    pub only_flags: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staged {
    pub mode: u32,
    pub id: ObjectId,
    /// The stage and flags, as the bits that git gives them in memory.
    flags: u32,
}

impl Staged {
    fn of(entry: &Entry) -> Self {
        let flags = (entry.flags & (STORED_FLAGS | Flags::STAGE_MASK)).bits();
        Self { mode: entry.mode.bits(), id: entry.object(), flags }
    }

    pub(super) fn flags(&self) -> Flags {
        let mut flags = Flags::from_bits_truncate(self.flags);
        flags.set(Flags::EXTENDED, flags.intersects(Flags::SKIP_WORKTREE | Flags::INTENT_TO_ADD));
        flags
    }
}

impl Change {
    /// The change that stages `id` at `path`, with the mode that `index` has for it.
    pub fn staging(path: &RelPath, index: &Index, id: ObjectId) -> Self {
        let mode = index.staged_at(path).first().map_or(mode::FILE, |staged| staged.mode);
        Self { path: path.clone(), entries: vec![Staged { mode, id, flags: 0 }], only_flags: false }
    }

    /// The change that marks `path`, as `index` has it, as outside a sparse checkout.
    pub fn skipping_worktree(path: &RelPath, index: &Index) -> Self {
        let skipping = |staged: Staged| Staged { flags: staged.flags | Flags::SKIP_WORKTREE.bits(), ..staged };
        Self {
            path: path.clone(),
            entries: index.staged_at(path).into_iter().map(skipping).collect(),
            only_flags: true,
        }
    }

    pub fn is_conflict(&self) -> bool {
        self.entries.iter().any(|entry| entry.flags().stage_raw() != 0)
    }

    /// Whether `git diff --cached` would show it.
    pub fn is_staged(&self) -> bool {
        let is_promise = self.entries.iter().any(|entry| entry.flags().contains(Flags::INTENT_TO_ADD));
        !self.only_flags && !self.is_conflict() && !is_promise
    }
}

impl Index {
    /// All that it holds for `path`.
    pub fn staged_at(&self, path: &RelPath) -> Vec<Staged> {
        let range = self.state.entry_range(path.as_bytes().into()).unwrap_or_default();
        self.entries()[range].iter().map(Staged::of).collect()
    }

    /// How the index differs from `tree`, sorted by path.
    pub fn changes_from(&self, repo: &Repo, tree: ObjectId) -> Result<Vec<Change>> {
        let mut walk = Walk { repo, index: self, next: 0, different: Vec::new() };
        if tree != repo.empty_tree() {
            walk.compare(tree, &mut Vec::new(), self.trees.as_ref())?;
        }
        walk.skip_while(|_| true);

        let mut changes = BTreeMap::<RelPath, bool>::new();
        for entry in self.entries().iter().filter(|entry| entry.flags.intersects(STORED_FLAGS)) {
            changes.insert(RelPath::new(self.path(entry)), !entry.is_intent_to_add());
        }
        changes.extend(walk.different.into_iter().map(|path| (path, false)));
        let change = |(path, only_flags)| Change { entries: self.staged_at(&path), path, only_flags };
        Ok(changes.into_iter().map(change).collect())
    }
}

/// Steps through a tree and the index together. Both are sorted the same way.
struct Walk<'a> {
    repo: &'a Repo,
    index: &'a Index,
    next: usize,
    different: Vec<RelPath>,
}

impl Walk<'_> {
    fn compare(&mut self, tree: ObjectId, prefix: &mut Vec<u8>, known: Option<&Tree>) -> Result<()> {
        if let Some(run) = self.index.run_of(known, tree, prefix) {
            self.next += run.len();
            return Ok(());
        }
        let length = prefix.len();
        for item in &self.repo.raw.find_tree(tree.raw())? {
            let (mode, id) = (item.filemode() as u32, ObjectId::from(item.id()));
            prefix.extend_from_slice(item.name_bytes());
            if mode == mode::TREE {
                prefix.push(b'/');
            }
            self.skip_while(|path| path < &prefix[..]);
            if mode == mode::TREE {
                self.compare(id, prefix, subtree(known, item.name_bytes()))?;
            } else if self.index.entries().get(self.next).is_some_and(|entry| {
                self.index.path(entry) == *prefix
                    && !entry.is_conflicted()
                    && (entry.mode.bits(), entry.object()) == (mode, id)
            }) {
                self.next += 1;
            } else {
                self.different.push(RelPath::new(&prefix));
            }
            prefix.truncate(length);
        }
        Ok(())
    }

    /// Passes entries that the tree does not have.
    fn skip_while(&mut self, is_before: impl Fn(&[u8]) -> bool) {
        while let Some(path) = self.index.entries().get(self.next).map(|entry| self.index.path(entry))
            && is_before(path)
        {
            self.different.push(RelPath::new(path));
            self.next += 1;
        }
    }
}
