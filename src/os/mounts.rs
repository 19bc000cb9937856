//! Mount points: places where a rename stops and a deletion must.

use std::{
    ffi::OsString,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use bstr::ByteSlice;

use super::{Stat, fs};
use crate::base::Result;

pub struct Mount {
    /// The device, as `major:minor`.
    pub device: Vec<u8>,
    /// The directory of that device that is shown.
    pub source: PathBuf,
    pub point: PathBuf,
}

/// The mounts that one process sees. Where there is no `/proc`, devices alone tell mounts apart.
pub struct Mounts(pub Vec<Mount>);

impl Mounts {
    pub fn ours() -> Result<Self> {
        Ok(Self::parse(&fs::read("/proc/self/mountinfo")?.unwrap_or_default()))
    }

    pub(super) fn parse(mountinfo: &[u8]) -> Self {
        let mount = |line: &[u8]| {
            let mut fields = line.split_str(" ").skip(2);
            let device = fields.next()?.to_vec();
            Some(Mount { device, source: unescape(fields.next()?), point: unescape(fields.next()?) })
        };
        Self(mountinfo.lines().filter_map(mount).collect())
    }

    /// The mount points at or below `directory`.
    pub fn within(&self, directory: &Path) -> Vec<&Path> {
        self.0.iter().map(|mount| &*mount.point).filter(|point| point.starts_with(directory)).collect()
    }

    pub fn holding(&self, path: &Path) -> Option<&Mount> {
        self.0.iter().filter(|mount| path.starts_with(&mount.point)).max_by_key(|mount| mount.point.as_os_str().len())
    }

    /// Whether `path` can be renamed into the existing directory `destination`.
    pub fn can_rename(&self, path: &Path, destination: &Path) -> Result<bool> {
        let point = |path| self.holding(path).map(|mount| &mount.point);
        let stat = Stat::required(path)?;
        Ok(point(path) == point(destination)
            && stat.device == Stat::required(destination)?.device
            && fs::is_writable(fs::parent(path))
            // Moving a directory rewrites its `..`.
            && (!stat.is_directory() || fs::is_writable(path)))
    }
}

fn unescape(field: &[u8]) -> PathBuf {
    let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    OsString::from_vec(escapes.iter().fold(field.to_vec(), |text, (code, byte)| text.replace(code, byte))).into()
}

/// Whether the file system at `path` is one known to change a directory's times with every name in it.
pub fn keeps_directory_times(path: &Path) -> bool {
    // ext2 to ext4, XFS, btrfs, tmpfs, F2FS, ZFS and overlayfs.
    const RELIABLE: [u32; 7] = [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0xf2f5_2010, 0x2fc1_2fc1, 0x794c_7630];
    cfg!(target_os = "linux") && rustix::fs::statfs(path).is_ok_and(|it| RELIABLE.contains(&(it.f_type as u32)))
}
