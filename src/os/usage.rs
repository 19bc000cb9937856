//! How much of the disk something takes, and how much is free.

use std::{collections::HashMap, path::Path};

use rayon::prelude::*;

use super::{Stat, dir::Dir, fs};
use crate::base::{Context, Result};

/// The blocks of some paths. What cannot be read counts as nothing, so it is a lower bound.
#[derive(Default)]
pub struct Usage {
    unshared: u64,
    /// For each file with several links: its size, its links, and how many of them have been met.
    linked: HashMap<(u64, u64), (u64, u64, u64)>,
}

impl Usage {
    pub fn of(path: &Path) -> Self {
        Stat::of(path).ok().flatten().map_or_else(Self::default, |stat| Self::walk(path, &stat))
    }

    fn walk(path: &Path, stat: &Stat) -> Self {
        if stat.links > 1 && !stat.is_directory() {
            return Self { unshared: 0, linked: [((stat.device, stat.inode), (stat.allocated, stat.links, 1))].into() };
        }
        let children = if stat.is_directory() {
            Dir::open(path).and_then(|it| it.entries()).unwrap_or_default()
        } else {
            Vec::new()
        };
        let inside = children
            .par_iter()
            .filter(|(_, child)| child.device == stat.device)
            .map(|(name, child)| Self::walk(&path.join(fs::name(name)), child));
        inside.reduce(Self::default, Self::and).and(Self { unshared: stat.allocated, ..Self::default() })
    }

    pub fn and(mut self, mut other: Self) -> Self {
        if self.linked.len() < other.linked.len() {
            std::mem::swap(&mut self, &mut other);
        }
        self.unshared += other.unshared;
        for (file, (size, links, met)) in other.linked {
            self.linked.entry(file).or_insert((size, links, 0)).2 += met;
        }
        self
    }

    /// Each file once.
    pub fn total(&self) -> u64 {
        self.unshared + self.linked.values().map(|(size, ..)| size).sum::<u64>()
    }

    /// What deleting it all would free: nothing for a file that has a link elsewhere.
    pub fn freeable(&self) -> u64 {
        self.unshared + self.linked.values().filter(|(_, links, met)| met >= links).map(|(size, ..)| size).sum::<u64>()
    }
}

/// Whether `path` has so many bytes or so many files, found out in a bounded time.
pub fn exceeds(path: &Path, most_bytes: u64, most_files: usize) -> bool {
    let (mut bytes, mut files, mut unvisited) = (0, 0, vec![path.to_owned()]);
    while let Some(path) = unvisited.pop().filter(|_| bytes < most_bytes && files < most_files) {
        let Ok(Some(stat)) = Stat::of(&path) else { continue };
        let names = if stat.is_directory() { fs::names(&path).unwrap_or_default() } else { Vec::new() };
        (bytes, files) = (bytes + stat.size, files + names.len());
        unvisited.extend(names.iter().map(|name| path.join(name)));
    }
    bytes >= most_bytes || files >= most_files
}

/// What is free on a file system. A limit that it does not have, or does not report, is the greatest number.
pub struct Room {
    pub bytes: u64,
    pub inodes: u64,
    pub block_size: u64,
    pub is_read_only: bool,
}

impl Room {
    pub fn at(path: &Path) -> Result<Self> {
        let raw = rustix::fs::statvfs(path).cannot("measure the room in", path)?;
        Ok(Self {
            bytes: if raw.f_blocks == 0 { u64::MAX } else { raw.f_bavail.saturating_mul(raw.f_frsize) },
            inodes: if raw.f_files == 0 { u64::MAX } else { raw.f_favail },
            block_size: raw.f_frsize.max(1),
            is_read_only: raw.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY),
        })
    }
}
