//! Writes that survive a power cut.
//!
//! A file is durable once it has been synced, and its name once its directory has. A failed sync is never
//! retried: the kernel may have dropped the data, so a later success would prove nothing.

use std::{
    collections::BTreeSet,
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use super::{FileKind, Stat, fs};
use crate::base::{Context, Result, optional};

/// Past this many paths, one sync of the whole file system is cheaper than one for each.
const MOST_SINGLE_SYNCS: usize = 2000;

/// What we may not open is synced with all of its file system.
pub fn sync(path: &Path) -> Result<()> {
    match optional(File::open(path)) {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => sync_file_system(fs::parent(path)),
        opened => opened.and_then(|file| file.iter().try_for_each(File::sync_all)).cannot("sync", path),
    }
}

/// Syncs everything on the file system that holds `path`.
pub fn sync_file_system(path: &Path) -> Result<()> {
    #[cfg(target_os = "linux")]
    return File::open(path).and_then(|file| Ok(rustix::fs::syncfs(file)?)).cannot("sync", path);
    #[cfg(not(target_os = "linux"))]
    {
        rustix::fs::sync();
        sync(path)
    }
}

/// Creates or replaces a file outside the store atomically, with its directory. A link at `path` is not followed.
pub fn put(path: &Path, bytes: &[u8], permissions: u32) -> Result<()> {
    fs::create_directories(fs::parent(path))?;
    let mut file = tempfile::NamedTempFile::new_in(fs::parent(path)).cannot("write", path)?;
    fs::set_permissions(file.path(), permissions)?;
    file.write_all(bytes).and_then(|()| file.as_file().sync_all()).cannot("write", path)?;
    file.persist(path).map(drop).cannot("write", path)
}

/// Replaces a file atomically and with its permissions, through the file `temporary`. The caller syncs the directory.
pub fn replace(path: &Path, temporary: &Path, bytes: &[u8]) -> Result<()> {
    fs::remove_file(temporary)?;
    let permissions = optional(path.metadata()).cannot("examine", path)?.map(|metadata| metadata.permissions());
    let write = File::create_new(temporary).and_then(|mut file| {
        permissions.into_iter().try_for_each(|it| file.set_permissions(it))?;
        file.write_all(bytes).and_then(|()| file.sync_all())
    });
    write.and_then(|()| std::fs::rename(temporary, path)).cannot("write", path)
}

/// Files and directories that have changed, to be synced together.
#[derive(Default)]
pub struct Unsynced(BTreeSet<PathBuf>);

impl Unsynced {
    /// Notes that the name `path` has appeared or gone.
    pub fn name(&mut self, path: &Path) {
        self.0.insert(fs::parent(path).to_owned());
    }

    /// Notes a new file or directory, with its name.
    pub fn file(&mut self, path: &Path) {
        self.name(path);
        self.0.insert(path.to_owned());
    }

    /// Notes `path` and everything below it.
    pub fn tree(&mut self, path: &Path) -> Result<()> {
        match Stat::of(path)?.map(|stat| stat.kind) {
            Some(FileKind::File) => self.file(path),
            Some(FileKind::Directory) if !fs::is_readable(path) => self.file(path),
            Some(FileKind::Directory) => {
                self.file(path);
                fs::names(path)?.iter().try_for_each(|name| self.tree(&path.join(name)))?;
            }
            _ => self.name(path),
        }
        Ok(())
    }

    /// Creates a directory and those above it. Notes and returns each that is new.
    pub fn create_directories<'a>(&mut self, path: &'a Path) -> Result<Vec<&'a Path>> {
        if fs::exists(path)? {
            return Ok(Vec::new());
        }
        let mut created = self.create_directories(fs::parent(path))?;
        fs::create_directories(path)?;
        self.name(path);
        created.push(path);
        Ok(created)
    }

    pub fn sync(&mut self) -> Result<()> {
        let paths = std::mem::take(&mut self.0);
        if paths.len() <= MOST_SINGLE_SYNCS {
            return paths.par_iter().try_for_each(|path| sync(path));
        }
        let mut devices = BTreeSet::new();
        for path in &paths {
            if Stat::of(path)?.is_some_and(|stat| devices.insert(stat.device)) {
                sync_file_system(path)?;
            }
        }
        Ok(())
    }
}
