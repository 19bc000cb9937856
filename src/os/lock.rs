//! Locks that die with their holder. A lock file is never unlinked while it can be wanted again.

use std::{fs::File, io, path::Path};

use fs4::{FileExt, TryLockError};

use crate::{
    base::{Context, Result, optional},
    os::fs,
};

pub struct Lock(File);

impl Lock {
    pub fn wait(file: File) -> io::Result<Self> {
        FileExt::lock(&file).map(|()| Self(file))
    }

    /// `None` if someone else holds it.
    pub fn take(file: File) -> io::Result<Option<Self>> {
        Ok(granted(FileExt::try_lock(&file))?.then_some(Self(file)))
    }

    /// Locks a document, if `wait` or if it is free. `None` also if it has gone.
    pub fn on_document(path: &Path, wait: bool) -> Result<Option<Self>> {
        let Some(file) = optional(File::options().write(true).open(path)).cannot("open", path)? else {
            return Ok(None);
        };
        let lock = if wait { Self::wait(file).map(Some) } else { Self::take(file) }.cannot("lock", path)?;
        Ok(if fs::exists(path)? { lock } else { None })
    }

    pub fn file(&self) -> &File {
        &self.0
    }
}

/// Whether someone holds a [`Lock`] on `file`. It needs no right to write.
pub fn is_locked(file: &File) -> io::Result<bool> {
    let is_free = granted(FileExt::try_lock_shared(file))?;
    FileExt::unlock(file).map(|()| !is_free)
}

fn granted(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
