//! Reading many blobs from many threads, for a checkout.
//!
//! Packs and loose objects are read directly, into one buffer for each thread. That takes no lock and allocates nothing
//! for each blob, as libgit2 does. It still serves whatever is borrowed from another repository, or loose and big.

use std::sync::{Mutex, OnceLock, PoisonError};

use bstr::ByteSlice;
use gix_pack::{
    Bundle,
    cache::{Never, lru::MemoryCappedHashmap},
    data::{decode::header::ResolvedBase, entry::Header},
};

use super::{Location, ObjectId, Repo};
use crate::{
    base::{Context, Result},
    os::fs,
};

/// With more packs than this, looking in each is slower than libgit2's use of a multi-pack index.
const MOST_PACKS: usize = 64;
const DELTA_CACHE_BYTES: usize = 4 << 20;
/// Blobs of this size take turns in one buffer, so that memory does not grow with the number of threads.
const BIG_BLOB: u64 = 3 << 20;

pub struct Packs<'a> {
    location: &'a Location,
    hash: gix_hash::Kind,
    bundles: OnceLock<Vec<Bundle>>,

    big_buffer: Mutex<Vec<u8>>,
}

impl<'a> Packs<'a> {
    /// Nothing is opened until a blob is asked for.
    pub fn new(location: &'a Location, hash: gix_hash::Kind) -> Self {
        Self { location, hash, bundles: OnceLock::new(), big_buffer: Mutex::default() }
    }

    /// Largest first. What cannot be opened here, such as a pack that gc is just replacing, is left to libgit2.
    fn bundles(&self) -> &[Bundle] {
        self.bundles.get_or_init(|| {
            let directory = self.location.packs();
            let files = fs::names(&directory).unwrap_or_default().into_iter().map(|name| directory.join(name));
            let indexes = files.filter(|path| path.extension().is_some_and(|extension| extension == "idx"));
            let mut bundles: Vec<Bundle> =
                indexes.take(MOST_PACKS).filter_map(|it| Bundle::at(it, self.hash).ok()).collect();
            bundles.sort_by_key(|bundle| std::cmp::Reverse(bundle.index.num_objects()));
            bundles
        })
    }

    pub fn reader(&self) -> Reader<'_> {
        let cache = MemoryCappedHashmap::new(DELTA_CACHE_BYTES);
        Reader { packs: self, repo: None, buffer: Vec::new(), inflate: Default::default(), cache }
    }
}

/// For one thread.
pub struct Reader<'a> {
    packs: &'a Packs<'a>,
    repo: Option<Repo>,
    buffer: Vec<u8>,
    inflate: gix_zlib::Inflate,
    cache: MemoryCappedHashmap,
}

impl<'a> Reader<'a> {
    /// `None` if the blob is not here, as in a partial clone.
    pub fn size(&mut self, id: ObjectId) -> Result<Option<u64>> {
        match self.find(id) {
            Some(found) => self.packed_size(found).map(Some),
            None => Ok(self.repo()?.blob_size(id).ok()),
        }
    }

    /// Calls `read` with the blob, unless it is missing or has `limit` bytes or more.
    pub fn read_below<T>(&mut self, id: ObjectId, limit: u64, read: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        let Some((bundle, position)) = self.find(id) else {
            if let Some(blob) = self.read_loose(id, limit.min(BIG_BLOB)) {
                return Ok(Some(read(blob)));
            }
            let repo = self.repo()?;
            return repo.blob_size(id).is_ok_and(|size| size < limit).then(|| repo.with_blob(id, read)).transpose();
        };
        let size = self.packed_size((bundle, position))?;
        if size >= limit {
            return Ok(None);
        }
        let mut shared = (size.max(base_size(bundle, position)) >= BIG_BLOB)
            .then(|| self.packs.big_buffer.lock().unwrap_or_else(PoisonError::into_inner));
        let object = match &mut shared {
            Some(buffer) => bundle.get_object_by_index(position, buffer, &mut self.inflate, &mut Never),
            None => bundle.get_object_by_index(position, &mut self.buffer, &mut self.inflate, &mut self.cache),
        };
        Ok(Some(read(object.cannot("read", bundle.pack.path())?.0.data)))
    }

    /// gix-odb would not do: it stops at the declared size, and so never sees the checksum of a torn object.
    fn read_loose(&mut self, id: ObjectId, limit: u64) -> Option<&[u8]> {
        let deflated = fs::read_at_most(&self.packs.location.loose_path(id), limit).ok()?;
        let mut inflate = |into: &mut [u8]| {
            self.inflate.reset();
            self.inflate.once(&deflated, into).ok()
        };
        let mut header = [0; 32];
        inflate(&mut header)?;
        let start = header.find_byte(0)? + 1;
        let size: u64 = header[..start - 1].strip_prefix(b"blob ")?.to_str().ok()?.parse().ok()?;
        let end = start + (size < limit).then_some(size as usize)?;
        self.buffer.resize(end + 1, 0);
        let (status, _, length) = inflate(&mut self.buffer)?;
        (status == gix_zlib::Status::StreamEnd && length == end).then(|| &self.buffer[start..end])
    }

    fn find(&self, id: ObjectId) -> Option<(&'a Bundle, u32)> {
        self.packs.bundles().iter().find_map(|bundle| Some((bundle, bundle.index.lookup(id.0)?)))
    }

    fn packed_size(&mut self, (Bundle { pack, index }, position): (&Bundle, u32)) -> Result<u64> {
        let entry = |position| pack.entry(index.pack_offset_at_index(position));
        let base = |id: &gix_hash::oid| index.lookup(id).map(|at| entry(at).map(ResolvedBase::InPack)).transpose();
        let header = entry(position).and_then(|entry| pack.decode_header(entry, &mut self.inflate, &base));
        Ok(header.cannot("read", pack.path())?.object_size)
    }

    fn repo(&mut self) -> Result<&Repo> {
        match &mut self.repo {
            Some(repo) => Ok(repo),
            empty => Ok(empty.insert(self.packs.location.open()?)),
        }
    }
}

/// The size of the object at the end of a chain of deltas. A small blob can be a delta against a big one.
fn base_size(Bundle { pack, index }: &Bundle, position: u32) -> u64 {
    let base = |entry: &gix_pack::data::Entry| match entry.header {
        Header::OfsDelta { base_distance } => pack.entry(entry.pack_offset().checked_sub(base_distance.max(1))?).ok(),
        _ => None,
    };
    std::iter::successors(pack.entry(index.pack_offset_at_index(position)).ok(), base)
        .last()
        .map_or(0, |it| it.decompressed_size)
}
