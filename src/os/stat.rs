//! What the file system says about a file, and two ways to recognise that file later.

use std::{
    path::Path,
    time::{SystemTime, UNIX_EPOCH},
};

use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use crate::base::{Context, Result, optional};

/// Nanoseconds since 1970, as file systems keep time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(i64);

impl Time {
    const SECOND: i64 = 1_000_000_000;

    pub fn new(seconds: i64, nanoseconds: i64) -> Self {
        Self(seconds.saturating_mul(Self::SECOND).saturating_add(nanoseconds))
    }

    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn ago(duration: std::time::Duration) -> Self {
        Self(Self::now().0.saturating_sub(duration.as_nanos().try_into().unwrap_or(i64::MAX)))
    }

    pub fn seconds(self) -> i64 {
        self.0.div_euclid(Self::SECOND)
    }

    pub fn nanoseconds(self) -> u32 {
        self.0.rem_euclid(Self::SECOND) as u32
    }

    /// Whether a write at `moment` or later would have given a file another time than this one.
    pub fn is_clearly_before(self, moment: Self) -> bool {
        let tick = if self.nanoseconds() == 0 { 2 * Self::SECOND } else { Self::SECOND / 100 };
        self.0.saturating_add(tick) < moment.0
    }

    pub fn plus(self, duration: std::time::Duration) -> Self {
        Self(self.0.saturating_add(duration.as_nanos().try_into().unwrap_or(i64::MAX)))
    }

    pub fn plus_seconds(self, seconds: i64) -> Self {
        Self::new(seconds, self.0)
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        UNIX_EPOCH + std::time::Duration::from_nanos(time.0.max(0) as u64)
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
    /// A socket, a pipe or a device: nothing that has content to save.
    Special,
}

impl FileKind {
    pub(super) fn of(file_type: FileType) -> Option<Self> {
        match file_type {
            FileType::RegularFile => Some(Self::File),
            FileType::Directory => Some(Self::Directory),
            FileType::Symlink => Some(Self::Symlink),
            FileType::Unknown => None,
            _ => Some(Self::Special),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Stat {
    pub kind: FileKind,
    pub permissions: u32,
    pub size: u64,
    /// The bytes that it takes on disk.
    pub allocated: u64,
    pub links: u64,
    pub device: u64,
    pub inode: u64,
    pub user: u32,
    pub group: u32,
    pub modified: Time,
    pub changed: Time,
}

impl Stat {
    /// Looks at `path` itself, never at what it links to. `None` if it is provably absent.
    pub fn of(path: impl AsRef<Path>) -> Result<Option<Self>> {
        let path = path.as_ref();
        Ok(optional(rustix::fs::lstat(path)).cannot("examine", path)?.map(Self::from))
    }

    pub fn required(path: impl AsRef<Path>) -> Result<Self> {
        rustix::fs::lstat(path.as_ref()).map(Self::from).map_err(std::io::Error::from).cannot("examine", path)
    }

    /// When `path` was created, or where the file system does not say, last written.
    pub fn birth(path: &Path) -> Result<Time> {
        let metadata = path.symlink_metadata();
        metadata.and_then(|it| it.created().or_else(|_| it.modified())).map(Time::from).cannot("examine", path)
    }

    pub fn of_open(file: impl std::os::fd::AsFd) -> std::io::Result<Self> {
        Ok(rustix::fs::fstat(file)?.into())
    }

    pub fn is_directory(&self) -> bool {
        self.kind == FileKind::Directory
    }

    pub fn is_executable(&self) -> bool {
        self.permissions & 0o100 != 0
    }

    pub fn stamp(&self) -> Stamp {
        Stamp { inode: self.inode, size: self.size, modified: self.modified, changed: self.changed }
    }
}

impl From<rustix::fs::Stat> for Stat {
    // The widths of these fields differ between platforms.
    #[allow(clippy::unnecessary_cast)]
    fn from(raw: rustix::fs::Stat) -> Self {
        Self {
            kind: FileKind::of(FileType::from_raw_mode(raw.st_mode)).unwrap_or(FileKind::Special),
            permissions: raw.st_mode as u32 & 0o7777,
            size: raw.st_size as u64,
            allocated: raw.st_blocks as u64 * 512,
            links: raw.st_nlink as u64,
            device: raw.st_dev as u64,
            inode: raw.st_ino as u64,
            user: raw.st_uid,
            group: raw.st_gid,
            modified: Time::new(raw.st_mtime as i64, raw.st_mtime_nsec as i64),
            changed: Time::new(raw.st_ctime as i64, raw.st_ctime_nsec as i64),
        }
    }
}

/// Recognises a file that nobody has touched since: any write, rename or change of mode gives another stamp.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub modified: Time,
    pub changed: Time,
}

/// Recognises a directory, or a file with unchanged content, across renames and reboots.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    inode: u64,
    /// Tells a recycled inode number from the original, where the file system records it.
    born: Option<Time>,
    /// The size and modification time of anything but a directory.
    content: Option<(u64, Time)>,
}

impl Identity {
    /// Whether nothing that is created from now on can have the same.
    pub fn is_certain(&self) -> bool {
        self.born.is_some_and(|born| born.is_clearly_before(Time::now()))
    }

    pub fn is_directory(&self) -> bool {
        self.content.is_none()
    }

    pub fn of(path: &Path) -> Result<Option<Self>> {
        use std::os::unix::fs::MetadataExt;
        Ok(optional(path.symlink_metadata()).cannot("examine", path)?.map(|metadata| Self {
            inode: metadata.ino(),
            born: metadata.created().ok().map(Time::from),
            content: (!metadata.is_dir()).then(|| (metadata.len(), Time::new(metadata.mtime(), metadata.mtime_nsec()))),
        }))
    }
}
