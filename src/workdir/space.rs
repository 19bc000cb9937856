//! Refusing a checkout that cannot fit, before its first file is written.

use std::path::Path;

use rayon::prelude::*;

use crate::{
    base::{Context, Error, Result, text},
    git::{
        Location,
        blobs::{Packs, Reader},
        index::{EntryExt, Index},
    },
    os::{Stat, fs},
};

/// With this much room, and this many times the size of all packs, adding up the files is not worth its time.
const AMPLE_BYTES: u64 = 4 << 30;
const AMPLE_FACTOR: u64 = 32;

pub fn check(location: &Location, packs: &Packs, root: &Path, index: &Index, positions: &[usize]) -> Result<()> {
    let space = rustix::fs::statvfs(root).cannot("measure the room in", root)?;
    let (block, available) = (space.f_frsize.max(1), space.f_bavail.saturating_mul(space.f_frsize));
    let parent = |position: usize| Path::new(fs::name(index.path_at(position))).parent();
    // File systems that make inodes on demand report none.
    if space.f_files > 0 && space.f_favail < 2 * positions.len() as u64 {
        let directories: std::collections::HashSet<&Path> =
            positions.iter().filter_map(|&at| parent(at)).flat_map(Path::ancestors).collect();
        let needed = (positions.len() + directories.len()) as u64;
        if space.f_favail < needed {
            return Err(no_space(root, format!("{needed} inodes, and {} are free", space.f_favail)));
        }
    }
    let directory = location.common_dir.join("objects/pack");
    let packed: u64 =
        fs::names(&directory)?.iter().filter_map(|name| Stat::of(directory.join(name)).ok()?).map(|it| it.size).sum();
    if space.f_blocks == 0 || available >= AMPLE_BYTES.max(packed.saturating_mul(AMPLE_FACTOR)) {
        return Ok(());
    }
    let size = |blobs: &mut Reader, &position: &usize| {
        Ok(blobs.size(index.entries()[position].object())?.unwrap_or(0).next_multiple_of(block))
    };
    let needed: u64 = positions.par_iter().with_min_len(1024).map_init(|| packs.reader(), size).sum::<Result<_>>()?;
    if needed > available {
        return Err(no_space(root, format!("{}, and {} is free", text::size(needed), text::size(available))));
    }
    Ok(())
}

fn no_space(root: &Path, need: String) -> Error {
    Error::refused(
        "no-space",
        format!("too little room in '{}': the checkout needs {need}", fs::parent(root).display()),
    )
}
