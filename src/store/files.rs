//! The file store: content that must not go into git objects, addressed by SHA-256.

use std::path::{Path, PathBuf};

use super::{Area, Store};
use crate::{
    base::{Context, Digest, Error, Result, ShortId},
    os::{copy, durable, durable::Unsynced, fs},
};

impl Store {
    pub fn file_path(&self, digest: Digest) -> PathBuf {
        let hex = digest.to_string();
        self.area(Area::Files).join(&hex[..2]).join(&hex[2..])
    }

    /// Saves a copy of the regular file at `path`, made in `scratch`, and compares it with the original.
    pub fn save_file(&self, path: &Path, scratch: &Path, unsynced: &mut Unsynced) -> Result<Digest> {
        let digest = copy::digest(path)?;
        let stored = self.file_path(digest);
        if self.verify_file(digest).is_err() {
            let temporary = scratch.join(ShortId::random().as_str());
            copy::file(path, &temporary)?;
            fs::set_permissions(&temporary, 0o400)?;
            if copy::digest(&temporary)? != digest {
                return Err(Error::busy("changed", format!("'{}' changed while it was being saved", path.display())));
            }
            self.share(&temporary)?;
            durable::sync(&temporary)?;
            self.create_directory(fs::parent(&stored))?;
            std::fs::rename(&temporary, &stored).cannot("save", path)?;
        }
        unsynced.name(&stored);
        unsynced.name(fs::parent(&stored));
        Ok(digest)
    }

    pub fn verify_file(&self, digest: Digest) -> Result<()> {
        let stored = self.file_path(digest);
        if copy::digest(&stored)? != digest {
            return Err(Error::damaged(&stored, "its content does not match its digest"));
        }
        Ok(())
    }

    /// Copies saved content, once verified, to a path that must not exist.
    pub fn copy_file_out(&self, digest: Digest, to: &Path) -> Result<()> {
        self.verify_file(digest)?;
        copy::file(&self.file_path(digest), to)
    }
}
