//! An open directory. Working relative to it is fast, and no symlink on the way can redirect the work.

use std::{fs::File, io, os::fd::OwnedFd, path::Path, sync::LazyLock};

use rustix::fs::{self, AtFlags, Mode, OFlags};

use super::{FileKind, Stat};
use crate::base::optional;

const OPEN_DIRECTORY: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

pub struct Dir(OwnedFd);

impl Dir {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(fs::open(path, OPEN_DIRECTORY, Mode::empty())?))
    }

    pub fn open_child(&self, name: &[u8]) -> io::Result<Self> {
        Ok(Self(fs::openat(&self.0, name, OPEN_DIRECTORY | OFlags::NOFOLLOW, Mode::empty())?))
    }

    /// Opens the directory `name`, creating it if it is not there.
    pub fn ensure_child(&self, name: &[u8]) -> io::Result<Self> {
        match fs::mkdirat(&self.0, name, Mode::from_raw_mode(0o777)) {
            Ok(()) | Err(rustix::io::Errno::EXIST) => self.open_child(name),
            Err(error) => Err(error.into()),
        }
    }

    pub fn own_stat(&self) -> io::Result<Stat> {
        Stat::of_open(&self.0)
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Option<Stat>> {
        Ok(optional(fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW))?.map(Stat::from))
    }

    /// Calls `visit` with each name in the directory, and its kind where the listing says. A `Dir` can be listed once.
    #[cfg(target_os = "linux")]
    pub fn for_each_name(&self, mut visit: impl FnMut(&[u8], Option<FileKind>)) -> io::Result<()> {
        let mut buffer = [std::mem::MaybeUninit::uninit(); 32 * 1024];
        let mut entries = fs::RawDir::new(&self.0, &mut buffer);
        while let Some(entry) = entries.next() {
            let entry = entry?;
            match entry.file_name().to_bytes() {
                b"." | b".." => {}
                name => visit(name, FileKind::of(entry.file_type())),
            }
        }
        Ok(())
    }

    #[cfg(not(target_os = "linux"))]
    pub fn for_each_name(&self, mut visit: impl FnMut(&[u8], Option<FileKind>)) -> io::Result<()> {
        for entry in fs::Dir::read_from(&self.0)? {
            let entry = entry?;
            match entry.file_name().to_bytes() {
                b"." | b".." => {}
                name => visit(name, FileKind::of(entry.file_type())),
            }
        }
        Ok(())
    }

    /// Everything in the directory, but for what vanishes while it is being listed.
    pub fn entries(&self) -> io::Result<Vec<(Vec<u8>, Stat)>> {
        let mut names = Vec::new();
        self.for_each_name(|name, _| names.push(name.to_vec()))?;
        names.into_iter().filter_map(|name| self.stat(&name).map(|stat| Some((name, stat?))).transpose()).collect()
    }

    /// Like [`Self::entries`], but cheaper.
    pub fn kinds(&self) -> io::Result<Vec<(Vec<u8>, FileKind)>> {
        let mut listed = Vec::new();
        self.for_each_name(|name, kind| listed.push((name.to_vec(), kind)))?;
        let known = |(name, kind): (Vec<u8>, Option<FileKind>)| match kind {
            Some(kind) => Ok(Some((name, kind))),
            None => self.stat(&name).map(|stat| Some((name, stat?.kind))),
        };
        listed.into_iter().filter_map(|entry| known(entry).transpose()).collect()
    }

    /// Creates a file that must not exist yet, with the permissions that git would give it.
    pub fn create_file(&self, name: &[u8], executable: bool) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(fs::openat(&self.0, name, flags, Mode::from_raw_mode(if executable { 0o777 } else { 0o666 }))?.into())
    }

    pub fn create_symlink(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(target, &self.0, name)?)
    }

    pub fn unlink(&self, name: &[u8]) -> io::Result<()> {
        optional(fs::unlinkat(&self.0, name, AtFlags::empty())).map(drop)
    }

    pub fn remove_empty_directory(&self, name: &[u8]) -> io::Result<()> {
        optional(fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR)).map(drop)
    }
}

/// The permissions that a new file or directory gets under this process's umask.
pub fn default_permissions(executable: bool) -> u32 {
    (if executable { 0o777 } else { 0o666 }) & !*UMASK
}

static UMASK: LazyLock<u32> = LazyLock::new(|| {
    let mask = rustix::process::umask(Mode::from_raw_mode(0o077));
    rustix::process::umask(mask);
    #[allow(clippy::useless_conversion)] // The width differs between platforms.
    mask.as_raw_mode().into()
});

/// Reads the umask, which can only be done by changing it, while there is still one thread.
pub fn learn_umask() {
    LazyLock::force(&UMASK);
}
