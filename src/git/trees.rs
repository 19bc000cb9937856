//! Looking into trees, and comparing them.

use std::{cmp::Ordering, collections::BTreeMap};

use super::{ObjectId, Repo, mode};
use crate::base::{RelPath, Result};

impl Repo {
    /// The mode and object at `path` in `tree`.
    pub fn tree_entry(&self, tree: ObjectId, path: &RelPath) -> Result<Option<(u32, ObjectId)>> {
        if tree == self.empty_tree() {
            return Ok(None);
        }
        let entry = super::refs::found(self.raw.find_tree(tree.raw())?.get_path(path.as_ref()))?;
        Ok(entry.map(|entry| (entry.filemode() as u32, entry.id().into())))
    }

    /// The files that differ between two trees, sorted.
    pub fn changed_paths(&self, old: ObjectId, new: ObjectId) -> Result<Vec<RelPath>> {
        let mut paths = Vec::new();
        self.diff_trees(Some(old), Some(new), &RelPath::default(), &mut |path, old, new| {
            let is_file = |entry: Option<(u32, ObjectId)>| entry.is_some_and(|(mode, _)| mode != mode::TREE);
            if is_file(old) || is_file(new) {
                paths.push(path.clone());
            }
            Ok(true)
        })?;
        paths.sort();
        Ok(paths)
    }

    /// Calls `visit` with each entry that differs, trees included, and enters a tree if it returns true.
    pub fn diff_trees(
        &self,
        old: Option<ObjectId>,
        new: Option<ObjectId>,
        prefix: &RelPath,
        visit: &mut impl FnMut(&RelPath, Option<(u32, ObjectId)>, Option<(u32, ObjectId)>) -> Result<bool>,
    ) -> Result<()> {
        let read = |tree: Option<ObjectId>| {
            tree.filter(|&tree| tree != self.empty_tree()).map(|tree| self.raw.find_tree(tree.raw())).transpose()
        };
        let (old, new) = (read(old)?, read(new)?);
        let value = |entry: git2::TreeEntry| (entry.filemode() as u32, ObjectId::from(entry.id()));
        let mut sides = BTreeMap::<Vec<u8>, [Option<(u32, ObjectId)>; 2]>::new();
        let (mut olds, mut news) = (old.iter().flatten().peekable(), new.iter().flatten().peekable());
        loop {
            // Both are sorted, and mostly the same.
            let order = match (olds.peek(), news.peek()) {
                (None, None) => break,
                (Some(old), Some(new)) => old.cmp(new),
                (old, _) => {
                    if old.is_some() {
                        Ordering::Less
                    } else {
                        Ordering::Greater
                    }
                }
            };
            let pair = [olds.next_if(|_| order.is_le()), news.next_if(|_| order.is_ge())];
            if !matches!(&pair, [Some(old), Some(new)] if (old.id(), old.filemode()) == (new.id(), new.filemode())) {
                for (side, entry) in pair.into_iter().enumerate().filter_map(|(side, entry)| Some((side, entry?))) {
                    let both = sides.entry(entry.name_bytes().to_vec()).or_default();
                    both[side] = Some(value(entry));
                }
            }
        }
        for (name, [old, new]) in sides.into_iter().filter(|(_, [old, new])| old != new) {
            let path = prefix.join(name);
            let subtree = |entry: Option<(u32, ObjectId)>| entry.filter(|it| it.0 == mode::TREE).map(|it| it.1);
            if visit(&path, old, new)? && subtree(old).or(subtree(new)).is_some() {
                self.diff_trees(subtree(old), subtree(new), &path, visit)?;
            }
        }
        Ok(())
    }
}
