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

use super::{ObjectId, crowded_packs::Generation};
use crate::{
    base::{Context, Digest, Result, ShortId},
    os::{
        Stat,
        durable::{self, Unsynced},
        fs,
    },
};

pub(super) const PREFIX: &str = "wt-";
/// Under git's own names for unfinished files, `git gc --prune=now` would delete these.
const PACK_DRAFT: &str = "pack-draft";
const INDEX_DRAFT: &str = "idx-draft";
/// Keeps gc away from the finished pack.
const KEEP: &str = "keep";

pub struct PackWriter {
    /// The path of the pack, without an extension.
    stem: PathBuf,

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
        let name = format!("{}{}", own_prefix(directory), Digest::of(ShortId::random().as_str()));
        let stem = directory.join(&name[..PREFIX.len() + hash.len_in_hex()]);
        Self { stem, hash, permissions, file: None, length: header::SIZE as u64, objects: BTreeMap::new() }
    }

    /// The files that it may make beside the pack, for the caller to remove once a ref holds the objects.
    pub fn temporary_files(&self) -> [PathBuf; 3] {
        [PACK_DRAFT, INDEX_DRAFT, KEEP].map(|extension| self.stem.with_extension(extension))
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
        let mut entry = Vec::with_capacity(bytes.len() / if is_stored { 1 } else { 2 } + 64);
        kind.write_to(bytes.len() as u64, &mut entry)?;
        if is_stored {
            store(bytes, &mut entry);
        } else {
            let mut compressed = deflate::Write::new(&mut entry, Compression::BEST_SPEED);
            compressed.write_all(bytes).and_then(|()| compressed.flush())?;
        }
        let mut file = match self.file.take() {
            Some(file) => file,
            None => {
                let mut file = BufWriter::with_capacity(1 << 15, self.draft(PACK_DRAFT)?);
                file.write_all(&[0; header::SIZE]).map(|()| file)?
            }
        };
        file.write_all(&entry)?;
        self.file = Some(file);
        self.objects.insert(id, (self.length, zlib_rs::crc32::crc32(0, &entry)));
        self.length += entry.len() as u64;
        Ok(())
    }

    /// The objects are visible and durable once `unsynced` has been synced.
    pub fn finish(mut self, unsynced: &mut Unsynced) -> Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        fs::write(self.stem.with_extension(KEEP), "")?;
        let (pack, index) = self.complete(file).cannot("write", &self.stem)?;
        for (file, extension) in [(pack, "pack"), (index, "idx")] {
            fs::set_permissions(file.path(), self.permissions)?;
            // A torn pack would break git.
            unsynced.then_name(file.into_temp_path(), self.stem.with_extension(extension));
        }
        Ok(())
    }

    fn complete(&self, file: BufWriter<NamedTempFile>) -> io::Result<(NamedTempFile, NamedTempFile)> {
        let mut pack = file.into_inner().map_err(io::IntoInnerError::into_error)?;
        pack.as_file().write_all_at(&header::encode(Version::V2, self.objects.len() as u32), 0)?;
        pack.rewind()?;
        let checksum = self.checksum(&mut pack)?;
        pack.write_all(checksum.as_slice())?;
        durable::begin_writing(pack.as_file());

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
        let mut index = self.draft(INDEX_DRAFT)?;
        index.write_all(&bytes).map(|()| (pack, index))
    }

    fn checksum(&self, reader: &mut impl io::Read) -> io::Result<gix_hash::ObjectId> {
        let mut sink = gix_hash::io::Write::new(io::sink(), self.hash);
        io::copy(reader, &mut sink)?;
        sink.hash.try_finalize().map_err(|error| io::Error::other(error.to_string()))
    }

    fn draft(&self, extension: &str) -> io::Result<NamedTempFile> {
        let (directory, path) = (fs::parent(&self.stem), self.stem.with_extension(extension));
        std::fs::create_dir_all(directory)?;
        tempfile::Builder::new().prefix(path.file_name().unwrap_or_default()).rand_bytes(0).tempfile_in(directory)
    }
}

/// Several repositories can share one directory of packs through symlinks, each by a path of its own.
fn own_prefix(directory: &Path) -> String {
    format!("{PREFIX}{:.8}", Digest::of(directory.as_os_str().as_encoded_bytes()).to_string())
}

/// The packs whose writers ended after they had named the pack and before they had named the index.
pub fn unfinished_packs(directory: &Path) -> Result<Vec<PathBuf>> {
    let (names, prefix, mut packs) = (fs::parsed_names::<String>(directory)?, own_prefix(directory), Vec::new());
    let is_fresh = |name: &&String| name.starts_with(&prefix) && Generation::of(name) == Some(Generation::Fresh);
    for pack in names.iter().filter(is_fresh).map(|name| directory.join(name)) {
        // In this order, since a writer names the index before its marker goes.
        if !fs::exists(pack.with_extension(KEEP))? && !fs::exists(pack.with_extension("idx"))? {
            packs.push(pack);
        }
    }
    Ok(packs)
}

/// The temporary files of all [`PackWriter`]s in `directory`. A marker that is newer than its pack's index is the user's.
pub fn temporary_pack_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let (names, prefix, mut files) = (fs::parsed_names::<String>(directory)?, own_prefix(directory), Vec::new());
    let is_temporary = |name: &&String| {
        name.starts_with(&prefix) && [PACK_DRAFT, INDEX_DRAFT, KEEP].iter().any(|extension| name.ends_with(extension))
    };
    for path in names.iter().filter(is_temporary).map(|name| directory.join(name)) {
        let both = Stat::of(&path)?.zip(Stat::of(path.with_extension("idx"))?);
        files.extend(both.is_none_or(|(file, index)| file.modified <= index.modified).then_some(path));
    }
    Ok(files)
}

/// Appends `bytes` as a zlib stream of stored blocks. Setting up a compressor to do that takes longer than the copying.
fn store(bytes: &[u8], stream: &mut Vec<u8>) {
    stream.extend([0x78, 0x01]);
    let blocks = bytes.chunks(u16::MAX.into()).map(|block| (false, block)).chain([(true, &[][..])]);
    for (is_last, block) in blocks {
        let length = block.len() as u16;
        stream.push(is_last.into());
        stream.extend([length, !length].iter().flat_map(|half| half.to_le_bytes()));
        stream.extend_from_slice(block);
    }
    stream.extend(zlib_rs::adler32::adler32(1, bytes).to_be_bytes());
}
