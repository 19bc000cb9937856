//! Reading many blobs from many threads, for a checkout.
//!
//! Packs and loose objects are read directly, into buffers that each thread keeps. That takes no lock and allocates nothing
//! for each blob, as libgit2 does. It still serves whatever is borrowed from another repository, or loose and big.

use std::sync::{Mutex, OnceLock, PoisonError};

use bstr::ByteSlice;
use gix_pack::Bundle;

pub use super::delta::Base;
use super::{
    Location, ObjectId, Repo,
    delta::{Buffers, Chain},
};
use crate::{base::Result, os::fs};

/// With more packs than this, looking in each is slower than libgit2's use of a multi-pack index.
const MOST_PACKS: usize = 64;

/// Blobs of this size take turns in one set of buffers, so that memory does not grow with the number of threads.
const BIG_BLOB: u64 = 3 << 20;

pub struct Packs<'a> {
    location: &'a Location,
    hash: gix_hash::Kind,
    bundles: OnceLock<Vec<Bundle>>,

    big_buffers: Mutex<Buffers>,
}

impl<'a> Packs<'a> {
    /// Nothing is opened until a blob is asked for.
    pub fn new(location: &'a Location, hash: gix_hash::Kind) -> Self {
        Self { location, hash, bundles: OnceLock::new(), big_buffers: Mutex::default() }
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

    fn chain(&self, id: ObjectId) -> Option<Chain<'_>> {
        let mut bundles = self.bundles().iter().enumerate();
        bundles.find_map(|(number, bundle)| Chain::at(number, bundle, bundle.index.lookup(id.0)?))
    }

    /// Blobs with the same base are read sooner one after another.
    pub fn base_of(&self, id: ObjectId) -> Option<Base> {
        self.chain(id).map(|chain| chain.base())
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader { packs: self, repo: None, loose: Vec::new(), buffers: Buffers::default(), inflate: Default::default() }
    }
}

/// For one thread.
pub struct Reader<'a> {
    packs: &'a Packs<'a>,
    repo: Option<Repo>,
    loose: Vec<u8>,
    buffers: Buffers,
    inflate: gix_zlib::Inflate,
}

impl Reader<'_> {
    /// `None` if the blob is not here, as in a partial clone.
    pub fn size(&mut self, id: ObjectId) -> Result<Option<u64>> {
        match self.packs.chain(id) {
            Some(chain) => chain.size(&mut self.inflate).map(Some),
            None => Ok(self.repo()?.blob_size(id).ok()),
        }
    }

    /// Calls `read` with the blob, unless it is missing or takes `limit` bytes or more to read.
    pub fn read_below<T>(&mut self, id: ObjectId, limit: u64, read: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        let Some(chain) = self.packs.chain(id) else {
            if let Some(blob) = self.read_loose(id, limit.min(BIG_BLOB)) {
                return Ok(Some(read(blob)));
            }
            let repo = self.repo()?;
            return repo.blob_size(id).is_ok_and(|size| size < limit).then(|| repo.with_blob(id, read)).transpose();
        };
        if let Some(blob) = self.buffers.resolve(&chain, &mut self.inflate, limit.min(BIG_BLOB))? {
            return Ok(Some(read(blob)));
        }
        let mut shared = self.packs.big_buffers.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(shared.resolve(&chain, &mut self.inflate, limit)?.map(read))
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
        self.loose.resize(end + 1, 0);
        let (status, _, length) = inflate(&mut self.loose)?;
        (status == gix_zlib::Status::StreamEnd && length == end).then(|| &self.loose[start..end])
    }

    fn repo(&mut self) -> Result<&Repo> {
        match &mut self.repo {
            Some(repo) => Ok(repo),
            empty => Ok(empty.insert(self.packs.location.open()?)),
        }
    }
}
