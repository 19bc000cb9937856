//! The digests of what was moved into an entry. The purge takes them, so that a release need not read it.

use std::{collections::BTreeSet, path::Path};

use super::Entry;
use crate::{
    base::{Context, Digest, Error, RelPath, Result, ShortId},
    journal::{Claim, recover},
    os::{FileKind, Lock, Stat, copy, durable, fs, users},
    store::{Store, document},
};

const DIGESTS: &str = "digests";
const UNREAD: &str = "unread";

impl Entry {
    /// Makes what was moved in durable, and records its digests, unless someone may still be writing to it.
    pub(super) fn seal(store: &Store, id: &ShortId, wait: bool) -> Result<()> {
        // An undo or a deletion may take the parts away meanwhile, and then they need no digests.
        let is_taken = || -> Result<bool> {
            Ok(recover::is_claimed(store, &Claim::Entry(id.to_string()))?
                || Self::read(store, id)?.is_none_or(|entry| entry.restored_by.is_some()))
        };
        Self::record_digests(store, id, wait).or_else(|error| if is_taken()? { Ok(()) } else { Err(error) })
    }

    fn record_digests(store: &Store, id: &ShortId, wait: bool) -> Result<()> {
        let directory = Self::directory(store, id)?;
        let (path, moved) = (directory.join(DIGESTS), directory.join("moved"));
        if !fs::exists(&moved)? || fs::exists(&path)? || Self::is_unfinished(store, id)? {
            return Ok(());
        }
        let Some(_lock) = Lock::on_document(&directory.join(Self::DOCUMENT), wait)? else { return Ok(()) };
        let Some(entry) = Self::read(store, id)?.filter(|entry| entry.restored_by.is_none()) else { return Ok(()) };
        if fs::exists(&path)? || !users::of(&moved)?.is_empty() {
            return Ok(());
        }
        let mut unsynced = durable::Unsynced::default();
        unsynced.tree(&directory)?;
        unsynced.sync()?;
        let mut reading = Reading { root: &moved, left_out: None, unread: BTreeSet::new() };
        let digests = (0..entry.moved.len()).map(|number| reading.part(number)).collect::<Result<Vec<_>>>()?;
        store.replace_document(&directory.join(UNREAD), &reading.unread)?;
        store.replace_document(&path, &digests)
    }

    /// Fails if a `wanted` part that was moved in is not what it was when it was sealed.
    pub fn verify_moved(&self, store: &Store, wanted: impl Fn(&RelPath) -> bool) -> Result<()> {
        let directory = Self::directory(store, &self.id)?;
        let sealed = document::read::<Vec<Digest>>(&directory.join(DIGESTS))?.unwrap_or_default();
        let (root, left_out) = (&directory.join("moved"), document::read(&directory.join(UNREAD))?);
        let mut reading = Reading { root, left_out, unread: BTreeSet::new() };
        for (number, (moved, then)) in self.moved.iter().zip(sealed).enumerate().filter(|(_, it)| wanted(&it.0.path)) {
            reading.unread.clear();
            // What this user may not read, and another could, proves nothing.
            if reading.part(number)? != then && !reading.has_missed_more() {
                let why = format!("it is not what was saved of '{}'", moved.path);
                return Err(Error::damaged(&Self::moved_path(&directory, number), why));
            }
        }
        Ok(())
    }
}

struct Reading<'a> {
    root: &'a Path,
    /// What the seal left out. Links come and go, so a later look could not tell.
    left_out: Option<BTreeSet<RelPath>>,
    unread: BTreeSet<RelPath>,
}

impl Reading<'_> {
    fn part(&mut self, number: usize) -> Result<Digest> {
        self.digest(RelPath::new(number.to_string()))
    }

    fn has_missed_more(&self) -> bool {
        self.left_out.as_ref().is_some_and(|left_out| !self.unread.is_subset(left_out))
    }

    fn digest(&mut self, inner: RelPath) -> Result<Digest> {
        let path = &self.root.join(&inner);
        let stat = Stat::required(path)?;
        // Another link can change a file, rightly.
        let is_shared = stat.kind == FileKind::File && stat.links > 1;
        let is_left_out = self.left_out.as_ref().map_or(is_shared, |left_out| left_out.contains(&inner));
        let parts = match stat.kind {
            // What was moved unread may be unreadable. It can still be moved back.
            FileKind::File | FileKind::Directory if is_left_out || !fs::is_readable(path) => {
                self.unread.insert(inner);
                Vec::new()
            }
            FileKind::File => return copy::digest(path),
            FileKind::Special => Vec::new(),
            FileKind::Symlink => vec![path.read_link().cannot("read", path)?.into_os_string().into_encoded_bytes()],
            FileKind::Directory => {
                let child = |name: std::ffi::OsString| {
                    let name = name.as_encoded_bytes();
                    Ok([self.digest(inner.join(name))?.to_string().as_bytes(), name].concat())
                };
                fs::names(path)?.into_iter().map(child).collect::<Result<_>>()?
            }
        };
        Ok(Digest::of_parts(parts))
    }
}
