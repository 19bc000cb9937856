//! Blobs in a pack, as one whole object and the deltas that lead from it.
//!
//! Similar files share that object. gix inflates it again for each of them, which can be half the work of a checkout.

use gix_pack::{
    Bundle,
    data::{Entry, decode::header::ResolvedBase, entry::Header},
};
use gix_zlib::Inflate;

use crate::base::{Context, Error, Result};

/// git makes no longer chain. One that seems longer is a damaged pack's circle.
const LONGEST_CHAIN: usize = 10_000;

pub struct Chain<'a> {
    /// Which pack it is, for telling them apart.
    number: usize,
    bundle: &'a Bundle,
    base: Entry,
    /// The last to be applied comes first.
    deltas: Vec<Entry>,
}

/// The whole object that a chain starts from. They sort by size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Base {
    pub size: u64,
    pack: usize,
    offset: u64,
}

impl<'a> Chain<'a> {
    /// `None` if it does not end in a blob of this pack.
    pub fn at(number: usize, bundle: &'a Bundle, position: u32) -> Option<Self> {
        let Bundle { pack, index } = bundle;
        let (mut offset, mut deltas) = (index.pack_offset_at_index(position), Vec::new());
        while deltas.len() < LONGEST_CHAIN {
            let entry = pack.entry(offset).ok()?;
            offset = match entry.header {
                Header::OfsDelta { base_distance } => entry.checked_base_pack_offset(base_distance)?,
                Header::RefDelta { base_id } => index.pack_offset_at_index(index.lookup(base_id)?),
                Header::Blob => return Some(Self { number, bundle, base: entry, deltas }),
                _ => return None,
            };
            deltas.push(entry);
        }
        None
    }

    pub fn base(&self) -> Base {
        Base { size: self.base.decompressed_size, pack: self.number, offset: self.base.data_offset }
    }

    /// Of the blob.
    pub fn size(&self, inflate: &mut Inflate) -> Result<u64> {
        let Bundle { pack, .. } = self.bundle;
        let last = self.deltas.first().unwrap_or(&self.base);
        let header = pack.decode_header(last.clone(), inflate, &|_| Ok(Some(ResolvedBase::InPack(self.base.clone()))));
        Ok(header.cannot("read", pack.path())?.object_size)
    }

    /// Inflates `entry` into the start of `buffer`, which never shrinks, so that it need not be cleared again.
    fn inflate<'b>(&self, entry: &Entry, inflate: &mut Inflate, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        let (pack, size) = (&self.bundle.pack, entry.decompressed_size as usize);
        if buffer.len() < size {
            *buffer = vec![0; size];
        }
        pack.decompress_entry(entry, inflate, &mut buffer[..size]).cannot("read", pack.path())?;
        Ok(&buffer[..size])
    }
}

/// The room in which chains are resolved. It keeps the last base.
#[derive(Default)]
pub struct Buffers {
    held: Option<Base>,
    base: Vec<u8>,
    delta: Vec<u8>,
    source: Vec<u8>,
    result: Vec<u8>,
}

impl Buffers {
    /// The blob, unless it or anything on the way to it has `limit` bytes or more.
    pub fn resolve(&mut self, chain: &Chain, inflate: &mut Inflate, limit: u64) -> Result<Option<&[u8]>> {
        if chain.deltas.iter().chain([&chain.base]).any(|entry| entry.decompressed_size >= limit) {
            return Ok(None);
        }
        if self.held != Some(chain.base()) {
            self.held = None;
            chain.inflate(&chain.base, inflate, &mut self.base)?;
            self.held = Some(chain.base());
        }
        let base = &self.base[..chain.base().size as usize];
        let damaged = || Error::damaged(chain.bundle.pack.path(), "a delta does not fit its base");
        for (step, entry) in chain.deltas.iter().rev().enumerate() {
            let mut delta = chain.inflate(entry, inflate, &mut self.delta)?;
            let (from, to) = take_size(&mut delta).zip(take_size(&mut delta)).ok_or_else(damaged)?;
            if to >= limit {
                return Ok(None);
            }
            if step > 0 {
                std::mem::swap(&mut self.source, &mut self.result);
            }
            let source = if step == 0 { base } else { &self.source };
            apply(source, delta, to as usize, &mut self.result)
                .filter(|()| from == source.len() as u64)
                .ok_or_else(damaged)?;
        }
        Ok(Some(if chain.deltas.is_empty() { base } else { &self.result }))
    }
}

/// Seven bits of each byte, lowest first, for as long as the eighth is set.
fn take_size(delta: &mut &[u8]) -> Option<u64> {
    let length = delta.iter().take(9).position(|byte| byte & 0x80 == 0)? + 1;
    Some(delta.split_off(..length)?.iter().rev().fold(0, |size, byte| size << 7 | u64::from(byte & 0x7f)))
}

/// Follows the instructions of gitformat-pack(5), which must give exactly `size` bytes.
fn apply(source: &[u8], mut instructions: &[u8], size: usize, result: &mut Vec<u8>) -> Option<()> {
    result.clear();
    result.reserve_exact(size);
    while let Some(&code) = instructions.split_off_first() {
        let bytes = if code & 0x80 == 0 {
            instructions.split_off(..usize::from(code)).filter(|_| code != 0)?
        } else {
            // Four bytes of offset and three of length, of which the code says which are present.
            let (mut fields, mut present) = (0_u64, code & 0x7f);
            while present != 0 {
                fields |= u64::from(*instructions.split_off_first()?) << (8 * present.trailing_zeros());
                present &= present - 1;
            }
            let (offset, length) = (fields as u32 as usize, (fields >> 32) as usize);
            source.get(offset..)?.get(..if length == 0 { 1 << 16 } else { length })?
        };
        (result.len() + bytes.len() <= size).then(|| result.extend_from_slice(bytes))?;
    }
    (result.len() == size).then_some(())
}
