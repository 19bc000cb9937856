//! Writing objects as one pack, which three syncs make durable however many they are.

use std::{
    collections::BTreeMap,
    io::{self, BufWriter, Seek, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use gix_pack::data::{Version, entry::Header, header};
use gix_zlib::{Compression, stream::deflate};
use tempfile::NamedTempFile;

use super::{Location, ObjectId};
use crate::{
    base::{Context, Digest, Result, ShortId},
    os::{Stat, durable::Unsynced, fs},
};

const PREFIX: &str = "wt-";
/// Once there are this many small packs of ours they become one, long before git would think it must repack all.
const MOST_SMALL_PACKS: usize = 16;
const SMALL_PACK: u64 = 8 << 20;

pub struct PackWriter {
    /// The path of the pack, without an extension.
    stem: PathBuf,
    /// The directory that holds it until it is finished.
    drafts: PathBuf,
    hash: gix_hash::Kind,
    permissions: u32,
    file: Option<BufWriter<NamedTempFile>>,
    length: u64,
    /// The offset and the checksum of each object.
    objects: BTreeMap<ObjectId, (u64, u32)>,
}

impl PackWriter {
    pub fn new(directory: &Path, hash: gix_hash::Kind, permissions: u32) -> Self {
        // git's gc only ever deletes a pack whose name ends in as many digits as an id has.
        let digits = Digest::of(ShortId::random().as_str()).to_string();
        let stem = directory.join(format!("{PREFIX}{}", &digits[..hash.len_in_hex()]));
        Self {
            stem,
            drafts: directory.to_owned(),
            hash,
            permissions,
            file: None,
            length: header::SIZE as u64,
            objects: BTreeMap::new(),
        }
    }

    pub fn draft_in(&mut self, directory: &Path) {
        self.drafts = directory.to_owned();
    }

    /// Keeps gc away from the pack until a ref holds its objects. The caller then removes it.
    pub fn keep_marker(&self) -> PathBuf {
        self.stem.with_extension("keep")
    }

    pub fn add(&mut self, kind: Header, bytes: &[u8]) -> Result<ObjectId> {
        let name = kind.as_kind().map(|kind| kind.to_string()).unwrap_or_default();
        let mut hasher = gix_hash::hasher(self.hash);
        hasher.update(format!("{name} {}\0", bytes.len()).as_bytes());
        hasher.update(bytes);
        let id = ObjectId(hasher.try_finalize().cannot("hash an object for", &self.stem)?);
        if !self.objects.contains_key(&id) {
            self.append(id, kind, bytes).cannot("write", &self.stem)?;
        }
        Ok(id)
    }

    fn append(&mut self, id: ObjectId, kind: Header, bytes: &[u8]) -> io::Result<()> {
        // Setting up to compress costs more than a small object takes on disk.
        const WORTH_COMPRESSING: usize = 4096;
        // The start of a pack is compressed when it is merged, in the background.
        const STORED_AS_IT_IS: u64 = 512 << 10;
        let is_stored = bytes.len() < WORTH_COMPRESSING || self.length + (bytes.len() as u64) < STORED_AS_IT_IS;
        let mut entry = Vec::with_capacity(bytes.len() / 2 + 64);
        kind.write_to(bytes.len() as u64, &mut entry)?;
        let mut compressed =
            deflate::Write::new(entry, if is_stored { Compression::NONE } else { Compression::BEST_SPEED });
        compressed.write_all(bytes).and_then(|()| compressed.flush())?;
        let entry = compressed.into_inner();
        let mut file = match self.file.take() {
            Some(file) => file,
            None => {
                let mut file = BufWriter::with_capacity(1 << 17, self.temporary()?);
                file.write_all(&[0; header::SIZE]).map(|()| file)?
            }
        };
        file.write_all(&entry)?;
        self.file = Some(file);
        self.objects.insert(id, (self.length, crc32fast::hash(&entry)));
        self.length += entry.len() as u64;
        Ok(())
    }

    /// Makes the objects visible. They are durable once `unsynced` has been synced.
    pub fn finish(mut self, unsynced: &mut Unsynced) -> Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        let (pack, index) = self.complete(file).cannot("write", &self.stem)?;
        // A torn pack would break git, so neither file gets its name before it is whole on disk.
        let (synced_pack, synced_index) = rayon::join(|| pack.as_file().sync_all(), || index.as_file().sync_all());
        synced_pack.and(synced_index).cannot("sync", &self.stem)?;
        fs::write(self.keep_marker(), "")?;
        for (file, extension) in [(pack, "pack"), (index, "idx")] {
            fs::set_permissions(file.path(), self.permissions)?;
            file.persist(self.stem.with_extension(extension)).cannot("write", &self.stem)?;
        }
        unsynced.name(&self.stem);
        Ok(())
    }

    fn complete(&self, file: BufWriter<NamedTempFile>) -> io::Result<(NamedTempFile, NamedTempFile)> {
        let mut pack = file.into_inner().map_err(io::IntoInnerError::into_error)?;
        pack.as_file().write_all_at(&header::encode(Version::V2, self.objects.len() as u32), 0)?;
        pack.rewind()?;
        let checksum = self.checksum(&mut pack)?;
        pack.write_all(checksum.as_slice())?;

        // Version 2 of the pack index: counts by first byte, ids, checksums, offsets, and the offsets past 2 GB.
        let mut bytes = b"\xfftOc\0\0\0\x02".to_vec();
        let ids: Vec<&[u8]> = self.objects.keys().map(|id| id.0.as_slice()).collect();
        bytes.extend((0..=u8::MAX).flat_map(|first| (ids.partition_point(|id| id[0] <= first) as u32).to_be_bytes()));
        bytes.extend(ids.concat());
        bytes.extend(self.objects.values().flat_map(|(_, crc)| crc.to_be_bytes()));
        let mut far = Vec::new();
        for &(offset, _) in self.objects.values() {
            let near = i32::try_from(offset).map(i32::cast_unsigned).unwrap_or_else(|_| {
                far.push(offset);
                1 << 31 | (far.len() as u32 - 1)
            });
            bytes.extend(near.to_be_bytes());
        }
        bytes.extend(far.iter().flat_map(|offset| offset.to_be_bytes()));
        bytes.extend(checksum.as_slice());
        bytes.extend(self.checksum(&mut &bytes[..])?.as_slice());
        let mut index = self.temporary()?;
        index.write_all(&bytes).map(|()| (pack, index))
    }

    fn checksum(&self, reader: &mut impl io::Read) -> io::Result<gix_hash::ObjectId> {
        let mut sink = gix_hash::io::Write::new(io::sink(), self.hash);
        io::copy(reader, &mut sink)?;
        sink.hash.try_finalize().map_err(|error| io::Error::other(error.to_string()))
    }

    /// git removes files with this prefix once they are stale.
    fn temporary(&self) -> io::Result<NamedTempFile> {
        std::fs::create_dir_all(fs::parent(&self.stem))?;
        NamedTempFile::with_prefix_in("tmp_pack_", &self.drafts)
    }
}

/// Our small packs, if there are so many that they should be merged.
pub fn crowding(location: &Location) -> Result<Vec<PathBuf>> {
    let directory = location.common_dir.join("objects/pack");
    let names = fs::names(&directory)?;
    let mut packs: Vec<PathBuf> = names
        .iter()
        .filter(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
        .map(|name| directory.join(name))
        .collect();
    packs.retain(|path| path.extension().is_some_and(|extension| extension == "pack"));
    // Where there is a multi-pack index, git's own maintenance merges packs, and none may go behind its back.
    if packs.len() >= MOST_SMALL_PACKS
        && !names.iter().any(|name| name.as_encoded_bytes().starts_with(b"multi-pack-index"))
    {
        let is_small = |pack: &PathBuf| Stat::of(pack).is_ok_and(|stat| stat.is_some_and(|it| it.size < SMALL_PACK));
        packs.retain(|pack| {
            let has = |extension| {
                names.binary_search(&pack.with_extension(extension).file_name().unwrap_or_default().into()).is_ok()
            };
            is_small(pack) && has("idx") && !has("keep")
        });
        return Ok(if packs.len() >= MOST_SMALL_PACKS { packs } else { Vec::new() });
    }
    Ok(Vec::new())
}

/// Has git merge `packs` into one, and then removes them.
pub fn merge(location: &Location, packs: &[PathBuf]) -> Result<()> {
    let Some(directory) = packs.first().map(|pack| fs::parent(pack)) else { return Ok(()) };
    // Given the packs by name, git would walk all of the history behind their commits.
    let (hash, mut ids) = (location.open()?.hash_kind(), Vec::new());
    for index in packs.iter().map(|pack| pack.with_extension("idx")) {
        ids.extend(
            gix_pack::index::File::at(&index, hash).cannot("read", &index)?.iter().map(|entry| entry.oid.to_string()),
        );
    }
    let pack_objects = ["pack-objects", "--no-reuse-object", "--delta-base-offset", "--quiet", "--threads=1"];
    // A name of its own, so that two merges at once cannot remove each other's result.
    let stem = directory.join(format!("{PREFIX}{}", ShortId::random()));
    location.git().args(pack_objects).args([stem]).input(ids, b'\n').run()?;
    crate::os::durable::sync(directory)?;
    packs
        .iter()
        .flat_map(|pack| ["idx", "pack", "rev"].map(|extension| pack.with_extension(extension)))
        .try_for_each(fs::remove_file)
}
