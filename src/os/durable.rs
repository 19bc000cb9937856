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

use tempfile::TempPath;

use super::{
    FileKind, Stat, fs,
    keys::{self, Key},
    threads,
};
use crate::base::{Context, Result, optional};

/// Past this many paths, one sync of the whole file system is cheaper than one for each.
const MOST_SINGLE_SYNCS: usize = 2000;
const MOST_REMEMBERED: usize = 500;

/// What we may not open is synced with all of its file system.
pub fn sync(path: &Path) -> Result<()> {
    match optional(File::open(path)) {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => sync_file_system(fs::parent(path)),
        opened => opened.and_then(|file| file.iter().try_for_each(File::sync_all)).cannot("sync", path),
    }
}

/// Has the disk start on the content of `file`, so that a later sync has less to wait for. It promises nothing.
#[allow(unsafe_code)]
pub fn begin_writing(file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and no memory is passed. Without a flag to wait, it consumes no error.
    unsafe {
        libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(file), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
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

/// Replaces a file atomically and with its permissions, through the file `temporary`, which `adjust` may give others.
/// The caller syncs the directory.
pub fn replace(path: &Path, temporary: &Path, bytes: &[u8], adjust: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    fs::remove_file(temporary)?;
    let permissions = optional(path.metadata()).cannot("examine", path)?.map(|metadata| metadata.permissions());
    let mut file = File::create_new(temporary).cannot("write", path)?;
    permissions.into_iter().try_for_each(|it| file.set_permissions(it)).cannot("write", path)?;
    adjust(temporary)?;
    file.write_all(bytes)
        .and_then(|()| file.sync_all())
        .and_then(|()| std::fs::rename(temporary, path))
        .cannot("write", path)
}

/// Files and directories that have changed, to be synced together.
#[derive(Default)]
pub struct Unsynced {
    files: BTreeSet<PathBuf>,
    /// The directories in which only names have changed.
    holders: BTreeSet<PathBuf>,
    /// Files that get their names, in this order, once they are whole on disk.
    unnamed: Vec<(TempPath, PathBuf)>,
    /// A cache of what needs no second sync, and what to add to it afterwards.
    proven: Option<(PathBuf, Vec<Key>)>,
}

impl Unsynced {
    /// Notes that the name `path` has appeared or gone.
    pub fn name(&mut self, path: &Path) {
        self.holders.insert(fs::parent(path).to_owned());
    }

    /// Notes a new file or directory, with its name.
    pub fn file(&mut self, path: &Path) {
        self.name(path);
        self.files.insert(path.to_owned());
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

    /// Notes a file that is to appear at `path`, but not before it is durable.
    pub fn then_name(&mut self, draft: TempPath, path: PathBuf) {
        self.files.insert(draft.to_path_buf());
        self.unnamed.push((draft, path));
    }

    /// Once all that has been noted so far is durable, the file `cache` is to have `key`.
    pub fn then_remember(&mut self, cache: &Path, key: Key) {
        self.proven.get_or_insert_with(|| (cache.to_owned(), Vec::new())).1.push(key);
    }

    pub fn sync(&mut self) -> Result<()> {
        let Self { files, holders, unnamed, proven } = std::mem::take(self);
        let paths: Vec<&PathBuf> = files.iter().chain(holders.difference(&files)).collect();
        if paths.len() <= MOST_SINGLE_SYNCS {
            // Without this, each sync would wait for its own file before the next file is begun.
            files.iter().skip(1).filter_map(|path| fs::open_no_follow(path).ok()).for_each(|file| begin_writing(&file));
            threads::wait_for_each(&paths, |path| sync(path))?;
        } else {
            let mut devices = BTreeSet::new();
            for path in paths {
                if Stat::of(path)?.is_some_and(|stat| devices.insert(stat.device)) {
                    sync_file_system(path)?;
                }
            }
        }
        if !unnamed.is_empty() {
            for (draft, path) in unnamed {
                draft.persist(&path).cannot("write", &path)?;
                self.name(&path);
            }
            self.sync()?;
        }
        if let Some((cache, mut latest)) = proven {
            latest.extend(keys::read(&cache));
            let _ = keys::write(&cache, &latest[..latest.len().min(MOST_REMEMBERED)]);
        }
        Ok(())
    }
}
