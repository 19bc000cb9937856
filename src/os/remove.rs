//! Deleting a tree in parallel. It follows no link, enters no mount, and changes the mode of no file.

use std::path::Path;

use rayon::prelude::*;

use super::{Stat, dir::Dir, fs};
use crate::base::{Context, Error, Result, optional};

/// Decides about each thing before it goes.
pub trait Guard: Sync {
    /// Returns true if it has taken `path` away. `parent` is absent for the top of the tree, and `children` is
    /// empty for anything but a directory.
    fn rescue(&self, path: &Path, stat: &Stat, parent: Option<&Stat>, children: &[(Vec<u8>, Stat)]) -> Result<bool>;
}

struct Nothing;

impl Guard for Nothing {
    fn rescue(&self, _: &Path, _: &Stat, _: Option<&Stat>, _: &[(Vec<u8>, Stat)]) -> Result<bool> {
        Ok(false)
    }
}

/// Deletes `path`, whatever it is. It is no error if it is gone already.
pub fn tree(path: &Path) -> Result<()> {
    guarded_tree(path, &Nothing)
}

pub fn guarded_tree(path: &Path, guard: &impl Guard) -> Result<()> {
    let (Some(stat), Some(name)) = (Stat::of(path)?, path.file_name()) else { return Ok(()) };
    let holder = Dir::open(fs::parent(path)).cannot("open", fs::parent(path))?;
    remove(&holder, name.as_encoded_bytes(), path, &stat, None, guard)
}

fn remove(
    holder: &Dir,
    name: &[u8],
    path: &Path,
    stat: &Stat,
    parent: Option<&Stat>,
    guard: &impl Guard,
) -> Result<()> {
    if !stat.is_directory() {
        return if guard.rescue(path, stat, parent, &[])? {
            Ok(())
        } else {
            holder.unlink(name).cannot("remove", path)
        };
    }
    if parent.is_some_and(|parent| parent.device != stat.device) {
        return Err(Error::refused("mount-point", format!("'{}' is a mount point", path.display())));
    }
    // Package managers leave directories that even their owner may not change.
    if stat.permissions & 0o700 != 0o700 && stat.user == fs::current_user() {
        fs::set_permissions(path, stat.permissions | 0o700)?;
    }
    // Someone else may be deleting it too.
    let Some(directory) = optional(holder.open_child(name)).cannot("open", path)? else { return Ok(()) };
    let mut children = optional(directory.entries()).cannot("list", path)?.unwrap_or_default();
    if guard.rescue(path, stat, parent, &children)? {
        return Ok(());
    }
    // Unlinking in the order of the inode table touches the fewest blocks. One directory takes one unlink at a time.
    children.sort_by_key(|(_, child)| (child.is_directory(), child.inode));
    let (files, directories) = children.split_at(children.partition_point(|(_, child)| !child.is_directory()));
    let remove_child = |(name, child): &(Vec<u8>, Stat)| {
        remove(&directory, name, &path.join(fs::name(name)), child, Some(stat), guard)
    };
    files.iter().try_for_each(remove_child)?;
    directories.par_iter().try_for_each(remove_child)?;
    holder.remove_empty_directory(name).cannot("remove", path)
}
