//! Refusing a checkout that cannot fit, before its first file is written.

use std::path::Path;

use rayon::prelude::*;

use crate::{
    base::{Error, Result, text},
    git::{
        Location,
        blobs::{Packs, Reader},
        index::{EntryExt, Index},
    },
    os::{Stat, fs, usage::Room},
};

/// With this much room, and this many times the size of all packs, adding up the files is not worth its time.
const AMPLE_BYTES: u64 = 4 << 30;
const AMPLE_FACTOR: u64 = 32;

pub fn check(location: &Location, packs: &Packs, root: &Path, index: &Index, positions: &[usize]) -> Result<()> {
    let room = Room::at(root)?;
    let parent = |position: usize| Path::new(fs::name(index.path_at(position))).parent();
    if room.inodes < 2 * positions.len() as u64 {
        let directories: std::collections::HashSet<&Path> =
            positions.iter().filter_map(|&at| parent(at)).flat_map(Path::ancestors).collect();
        let needed = (positions.len() + directories.len()) as u64;
        if room.inodes < needed {
            return Err(no_space(root, format!("{needed} inodes, and {} are free", room.inodes)));
        }
    }
    let directory = location.packs();
    let packed: u64 =
        fs::names(&directory)?.iter().filter_map(|name| Stat::of(directory.join(name)).ok()?).map(|it| it.size).sum();
    if room.bytes >= AMPLE_BYTES.max(packed.saturating_mul(AMPLE_FACTOR)) {
        return Ok(());
    }
    let size = |blobs: &mut Reader, &position: &usize| {
        Ok(blobs.size(index.entries()[position].object())?.unwrap_or(0).next_multiple_of(room.block_size))
    };
    let needed: u64 = positions.par_iter().with_min_len(1024).map_init(|| packs.reader(), size).sum::<Result<_>>()?;
    if needed > room.bytes {
        return Err(no_space(root, format!("{}, and {} is free", text::size(needed), text::size(room.bytes))));
    }
    Ok(())
}

fn no_space(root: &Path, need: String) -> Error {
    Error::refused(
        "no-space",
        format!("too little room in '{}': the checkout needs {need}", fs::parent(root).display()),
    )
}
