//! Locks that die with their holder. A lock file is never unlinked while it can be wanted again.

use std::{fs::File, io};

use fs4::{FileExt, TryLockError};

pub struct Lock(File);

impl Lock {
    pub fn wait(file: File) -> io::Result<Self> {
        FileExt::lock(&file).map(|()| Self(file))
    }

    /// `None` if someone else holds it.
    pub fn take(file: File) -> io::Result<Option<Self>> {
        Ok(granted(FileExt::try_lock(&file))?.then_some(Self(file)))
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
