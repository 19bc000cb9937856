//! Late saves: content found where we were about to delete or overwrite. It joins an archive entry as plain files.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use super::{Area, Store};
use crate::{
    base::{Context, Result, ShortId},
    os::{Stat, copy, durable::Unsynced, fs, remove},
};

impl Store {
    pub fn late_directory(&self, entry: &ShortId) -> Result<PathBuf> {
        Ok(self.directory(Area::Archive, entry)?.join("late"))
    }

    /// Moves `from` durably into `entry`, as `name`. Nothing that is there already is replaced.
    pub fn save_late(&self, entry: &ShortId, from: &Path, name: &Path) -> Result<PathBuf> {
        let mut to = self.late_directory(entry)?;
        let mut parts = name.iter().filter(|part| *part != "/").peekable();
        while let Some(part) = parts.next() {
            let is_last = parts.peek().is_none();
            let mut candidate = to.join(part);
            for attempt in 1.. {
                if Stat::of(&candidate)?.is_none_or(|stat| stat.is_directory() && !is_last) {
                    break;
                }
                candidate = to.join(part).with_added_extension(format!("~{attempt}~"));
            }
            to = candidate;
        }
        let mut unsynced = Unsynced::default();
        self.create_directories(fs::parent(&to), &mut unsynced)?;
        let is_copied = match fs::rename_new(from, &to) {
            Err(error) if matches!(error.kind(), ErrorKind::CrossesDevices | ErrorKind::PermissionDenied) => {
                copy::verified_tree(from, &to).map(|()| true)?
            }
            renamed => renamed.cannot("save", from).map(|()| false)?,
        };
        unsynced.tree(&to)?;
        unsynced.sync()?;
        if is_copied {
            remove::tree(from)?;
        }
        Ok(to)
    }
}
