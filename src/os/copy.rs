//! Copies that share blocks where the file system can, and never follow a link.

use std::{fs::File, path::Path};

use super::{FileKind, Stat, attributes, fs};
use crate::base::{Context, Digest, Error, Result};

/// Copies a regular file, with its permissions, to a path that must not exist.
pub fn file(from: &Path, to: &Path) -> Result<()> {
    reflink_copy::reflink_or_copy(from, to).map(drop).cannot("copy", from)
}

pub fn digest(path: &Path) -> Result<Digest> {
    fs::open_no_follow(path).and_then(Digest::of_reader).cannot("read", path)
}

/// Copies a file, a symlink or a whole directory with permissions, attributes and times, and compares each copy with
/// its original. The caller syncs the result.
pub fn verified_tree(from: &Path, to: &Path) -> Result<()> {
    let stat = Stat::required(from)?;
    match stat.kind {
        FileKind::Special => return Ok(()),
        FileKind::Symlink => return symlink(from, to),
        FileKind::File => {
            file(from, to)?;
            if digest(from)? != digest(to)? {
                return Err(Error::busy("changed", format!("'{}' changed while it was being copied", from.display())));
            }
        }
        FileKind::Directory => {
            std::fs::create_dir(to).cannot("create", to)?;
            fs::names(from)?.iter().try_for_each(|name| verified_tree(&from.join(name), &to.join(name)))?;
        }
    }
    let modified = from.metadata().and_then(|metadata| metadata.modified());
    modified.and_then(|time| File::open(to)?.set_modified(time)).cannot("set the time of", to)?;
    access(from, &stat, to)
}

/// Gives a copy the extended attributes and the permissions of its original.
pub fn access(from: &Path, stat: &Stat, to: &Path) -> Result<()> {
    attributes::write(to, &attributes::read(from)?, stat.permissions)
}

pub fn symlink(from: &Path, to: &Path) -> Result<()> {
    from.read_link().and_then(|target| std::os::unix::fs::symlink(target, to)).cannot("copy", from)
}
