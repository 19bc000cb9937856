//! The scratch directories of operations that have ended, which the purge deletes.
//!
//! Freeing a block that has reached the disk can take as long as a sync, so no command waits for that. Nothing here is
//! needed any more: it is journals, earlier versions of documents, and files that are saved or in git.

use std::path::Path;

use super::{Area, Store};
use crate::{
    base::Result,
    os::{
        fs, remove,
        usage::{self, Room},
    },
};

/// A purge is due with this many directories, or with one that exceeds either limit.
const BATCH: usize = 32;
const MOST_BYTES: u64 = 4 << 20;
const MOST_FILES: usize = 200;
/// With less than this free, nothing waits for a batch.
const AMPLE_ROOM: u64 = 1 << 30;

impl Store {
    /// Moves `directory` here, and says whether it could. In a shared repository the next purge may be that of a user
    /// who cannot delete it.
    pub fn add_spent(&self, directory: &Path) -> Result<bool> {
        let spent = self.area(Area::Spent).join(directory.file_name().unwrap_or_default());
        Ok(self.location.config()?.shared_permissions().is_none() && fs::rename_new(directory, &spent).is_ok())
    }

    /// Whether a purge is due, now that the directory `name` has been added.
    pub fn has_much_spent(&self, name: &str) -> Result<bool> {
        let area = self.area(Area::Spent);
        // At multiples, so that what cannot be deleted does not start a purge with each command.
        Ok(fs::names(&area)?.len().is_multiple_of(BATCH)
            || usage::exceeds(&area.join(name), MOST_BYTES, MOST_FILES)
            || Room::at(&area)?.bytes < AMPLE_ROOM)
    }

    /// Deletes all that it can, and fails if anything stays.
    pub fn delete_spent(&self) -> Result<()> {
        let area = self.area(Area::Spent);
        fs::names(&area)?.iter().map(|name| remove::tree(&area.join(name))).fold(Ok(()), Result::and)
    }
}
