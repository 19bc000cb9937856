//! Merging our small packs, long before git would think that it must repack everything.
//!
//! Fresh packs are compressed once, when they are first merged. Merged ones are only joined as they are.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use super::{Location, pack::PREFIX};
use crate::{
    base::{Context, Result, ShortId},
    os::{Lock, Stat, durable, fs},
};

const SMALL_PACK: u64 = 8 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Generation {
    Fresh,
    Merged,
}

impl Generation {
    /// git ends the name of a pack that it writes with a dash and its checksum.
    pub(super) fn of(name: &str) -> Option<Self> {
        let own_part = name.strip_prefix(PREFIX)?.strip_suffix(".pack")?;
        Some(if own_part.contains('-') { Self::Merged } else { Self::Fresh })
    }

    /// Its small packs, if there are so many that they should be merged.
    fn crowd(self, directory: &Path) -> Result<Vec<PathBuf>> {
        let most = if self == Self::Fresh { 16 } else { 8 };
        let names: Vec<String> = fs::parsed_names(directory)?;
        let has = |name: &str, extension| names.binary_search(&name.replace(".pack", extension)).is_ok();
        let finished = |name: &&String| Self::of(name) == Some(self) && has(name, ".idx") && !has(name, ".keep");
        let mut packs: Vec<PathBuf> = names.iter().filter(finished).map(|name| directory.join(name)).collect();
        // Where there is a multi-pack index, git's own maintenance merges packs, and none may go behind its back.
        if packs.len() < most || names.iter().any(|name| name.starts_with("multi-pack-index")) {
            return Ok(Vec::new());
        }
        packs.retain(|pack| Stat::of(pack).is_ok_and(|stat| stat.is_some_and(|it| it.size < SMALL_PACK)));
        Ok(if packs.len() < most { Vec::new() } else { packs })
    }
}

/// Whether there are packs to merge, and nobody is doing it.
pub fn exist(location: &Location) -> Result<bool> {
    let directory = location.packs();
    Ok(!Generation::Fresh.crowd(&directory)?.is_empty() && take_turn(&directory)?.is_some())
}

/// Has git merge each crowd into one pack, and then removes it.
pub fn merge(location: &Location) -> Result<()> {
    let directory = location.packs();
    let Some(_turn) = take_turn(&directory)? else { return Ok(()) };
    for generation in [Generation::Fresh, Generation::Merged] {
        let packs = generation.crowd(&directory)?;
        if packs.is_empty() {
            continue;
        }
        // Given the packs by name, git would walk all of the history behind their commits.
        let (hash, mut ids) = (location.open()?.hash_kind(), Vec::new());
        for path in packs.iter().map(|pack| pack.with_extension("idx")) {
            let index = gix_pack::index::File::at(&path, hash).cannot("read", &path)?;
            ids.extend(index.iter().map(|entry| entry.oid.to_string()));
        }
        let git = location.git().args(["pack-objects", "--delta-base-offset", "--quiet", "--threads=1"]);
        // A name of its own, so that the result is never one of the packs that are removed.
        let stem = directory.join(format!("{PREFIX}{}", ShortId::random()));
        git.args((generation == Generation::Fresh).then_some("--no-reuse-object")).arg(stem).input(ids, b'\n').run()?;
        durable::sync(&directory)?;
        let files = packs.iter().flat_map(|pack| ["idx", "pack", "rev"].map(|kind| pack.with_extension(kind)));
        files.into_iter().try_for_each(fs::remove_file)?;
    }
    Ok(())
}

/// Two merges at once would each leave a copy of every object.
fn take_turn(directory: &Path) -> Result<Option<Lock>> {
    File::open(directory).and_then(Lock::take).cannot("lock", directory)
}
