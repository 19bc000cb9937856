//! The index, read and written with gix: it knows split and sparse indexes, and is far quicker than libgit2.

mod build;
mod diff;

use std::{io::Write, path::Path};

use bstr::ByteSlice;
pub use diff::Change;
pub use gix_index::Entry;
use gix_index::{
    State,
    entry::{self, Flags},
    extension,
};

use super::{ObjectId, Repo, mode};
use crate::{
    base::{Context, Error, Result},
    os::{Stat, Time, fs, threads},
};

/// The flags that git stores, beside the stage.
const STORED_FLAGS: Flags = Flags::ASSUME_VALID.union(Flags::SKIP_WORKTREE).union(Flags::INTENT_TO_ADD);

pub struct Index {
    state: State,
    /// Which runs of entries are known to equal which trees.
    trees: Option<extension::Tree>,
    /// When its file was written. An entry that is no older than this may hide an edit.
    pub written: Time,
    /// Whether its file stands alone and holds nothing but entries and trees.
    pub is_plain: bool,
    /// Whether git will want to collapse it into a sparse index.
    may_be_sparse: bool,
}

impl Index {
    pub fn empty(repo: &Repo) -> Self {
        let may_be_sparse = repo.config().and_then(|config| config.flag("index.sparse", false)).unwrap_or(false);
        Self {
            state: State::new(repo.hash_kind()),
            trees: None,
            written: Time::default(),
            is_plain: false,
            may_be_sparse,
        }
    }

    /// Reads the index at `path`. A missing file is an empty index, and a sparse one is expanded.
    pub fn read(repo: &Repo, path: &Path) -> Result<Self> {
        Self::completed(repo, Self::decode(repo.hash_kind(), path)?)
    }

    /// The same on the pool.
    pub fn read_while<R>(repo: &Repo, path: &Path, meanwhile: impl FnOnce() -> R) -> Result<(Self, R)> {
        let hash = repo.hash_kind();
        let (decoded, result) = threads::beside(|| Self::decode(hash, path), meanwhile);
        Ok((Self::completed(repo, decoded?)?, result))
    }

    fn completed(repo: &Repo, decoded: Option<Self>) -> Result<Self> {
        let empty = Self::empty(repo);
        let Some(decoded) = decoded else { return Ok(empty) };
        let index = Self { may_be_sparse: empty.may_be_sparse, ..decoded };
        if index.state.is_sparse() { index.expanded(repo) } else { Ok(index) }
    }

    fn decode(hash: gix_hash::Kind, path: &Path) -> Result<Option<Self>> {
        let Some(stat) = Stat::of(path)? else { return Ok(None) };
        let options = gix_index::decode::Options { thread_limit: Some(1), ..Default::default() };
        let file = gix_index::File::at(path, hash, true, options).map_err(|error| Error::damaged(path, error))?;
        let mut state = State::from(file);
        let is_split =
            fs::names(fs::parent(path))?.iter().any(|name| name.as_encoded_bytes().starts_with(b"sharedindex."));
        let has_caches = state.untracked().is_some() || state.fs_monitor().is_some() || state.resolve_undo().is_some();
        let is_plain = !is_split && !has_caches && !state.is_sparse();
        Ok(Some(Self { trees: state.remove_tree(), state, written: stat.modified, is_plain, may_be_sparse: false }))
    }

    /// Writes the index through git's lock protocol. Caches that could hide an edit are never written.
    pub fn write(&self, path: &Path) -> Result<()> {
        let options = gix_index::write::Options { extensions: gix_index::write::Extensions::None, skip_hash: true };
        let mut bytes = Vec::with_capacity(self.state.path_backing().len() + self.entries().len() * 84);
        self.state.write_to(&mut bytes, options).cannot("write", path)?;
        self.trees.iter().try_for_each(|trees| trees.write_to(&mut bytes)).cannot("write", path)?;
        // git garbles an index with intent-to-add entries when it collapses it, so it is told that this one is.
        if self.may_be_sparse && self.entries().iter().any(EntryExt::is_intent_to_add) {
            bytes.extend(b"sdir\0\0\0\0");
        }
        let mut hasher = gix_hash::hasher(self.state.object_hash());
        hasher.update(&bytes);
        bytes.extend(hasher.try_finalize().cannot("write", path)?.as_slice());
        let at_once = gix_lock::acquire::Fail::Immediately;
        let mut lock = gix_lock::File::acquire(path, at_once, None, Default::default(), None).cannot("lock", path)?;
        lock.write_all(&bytes).cannot("write", path)?;
        lock.commit().map(drop).map_err(|failure| failure.error).cannot("write", path)
    }

    /// Writes the index elsewhere with the time of the original, so that it vouches for no more than that did.
    pub fn write_copy(&self, path: &Path) -> Result<()> {
        self.write(path)?;
        std::fs::File::open(path).and_then(|file| file.set_modified(self.written.into())).cannot("write", path)
    }

    /// Whether the file at `path` is an index whose checksum holds.
    pub fn is_whole(repo: &Repo, path: &Path) -> bool {
        gix_index::File::at(path, repo.hash_kind(), false, Default::default()).is_ok()
    }

    pub fn hash_kind(&self) -> gix_hash::Kind {
        self.state.object_hash()
    }

    pub fn entries(&self) -> &[Entry] {
        self.state.entries()
    }

    pub fn path(&self, entry: &Entry) -> &[u8] {
        entry.path(&self.state)
    }

    pub fn path_at(&self, position: usize) -> &[u8] {
        self.path(&self.entries()[position])
    }

    /// The position of the unconflicted entry for `path`.
    pub fn position(&self, path: &[u8]) -> Option<usize> {
        self.state.entry_index_by_path_and_stage(path.as_bstr(), entry::Stage::Unconflicted)
    }

    /// Whether any entry lies below `path`.
    pub fn has_directory(&self, path: &[u8]) -> bool {
        !self.range_of_directory(path).is_empty()
    }

    pub fn range_of_directory(&self, path: &[u8]) -> std::ops::Range<usize> {
        let prefix = [path, b"/"].concat();
        let first = self.entries().partition_point(|entry| self.path(entry) < &prefix[..]);
        first..self.end_of_directory(first..self.entries().len(), &prefix)
    }

    /// The position of the first entry of `range` that is not below `directory`, which ends in a slash.
    pub fn end_of_directory(&self, range: std::ops::Range<usize>, directory: &[u8]) -> usize {
        range.start + self.entries()[range].partition_point(|entry| self.path(entry).starts_with(directory))
    }

    /// Records how a file looked when it matched its entry; `None` makes git and us compare its content.
    pub fn set_stat(&mut self, position: usize, stat: Option<&Stat>) {
        self.state.entries_mut()[position].stat = stat.map(stored_stat).unwrap_or_default();
    }

    pub fn has_flags(&self) -> bool {
        self.entries().iter().any(|entry| entry.flags.intersects(STORED_FLAGS | Flags::STAGE_MASK))
    }

    /// Whether the index is known, without reading any tree, to hold exactly `tree`.
    pub fn is_exactly(&self, tree: ObjectId) -> bool {
        let count = u32::try_from(self.entries().len()).ok();
        self.trees.as_ref().is_some_and(|root| root.num_entries == count && root.id == tree.0) && !self.has_flags()
    }
}

/// The index keeps the low 32 bits of each number.
fn stored_stat(stat: &Stat) -> entry::Stat {
    let time = |time: Time| entry::stat::Time { secs: time.seconds() as u32, nsecs: time.nanoseconds() };
    entry::Stat {
        mtime: time(stat.modified),
        ctime: time(stat.changed),
        dev: stat.device as u32,
        ino: stat.inode as u32,
        uid: stat.user,
        gid: stat.group,
        size: stat.size as u32,
    }
}

/// What we ask of an entry.
pub trait EntryExt {
    fn object(&self) -> ObjectId;
    fn is_gitlink(&self) -> bool;
    fn is_symlink(&self) -> bool;
    fn is_executable(&self) -> bool;
    fn is_conflicted(&self) -> bool;
    fn is_intent_to_add(&self) -> bool;
    fn skips_worktree(&self) -> bool;
    /// Whether the file looks as it did when it last matched. No setting makes this test weaker.
    fn has_stat(&self, stat: &Stat) -> bool;
    /// Whether the file had another size when it last matched.
    fn has_other_size(&self, stat: &Stat) -> bool;
    fn knows_stat(&self) -> bool;
}

impl EntryExt for Entry {
    fn object(&self) -> ObjectId {
        self.id.into()
    }

    fn is_gitlink(&self) -> bool {
        self.mode.bits() == mode::GITLINK
    }

    fn is_symlink(&self) -> bool {
        self.mode.bits() == mode::SYMLINK
    }

    fn is_executable(&self) -> bool {
        self.mode.bits() == mode::EXECUTABLE
    }

    fn is_conflicted(&self) -> bool {
        self.stage_raw() != 0
    }

    fn is_intent_to_add(&self) -> bool {
        self.flags.contains(Flags::INTENT_TO_ADD)
    }

    fn skips_worktree(&self) -> bool {
        self.flags.contains(Flags::SKIP_WORKTREE)
    }

    fn has_stat(&self, stat: &Stat) -> bool {
        let (stored, now) = (&self.stat, stored_stat(stat));
        // git marks an entry that it could not trust by setting its size to zero.
        (stored.mtime, stored.ctime, stored.ino, stored.size) == (now.mtime, now.ctime, now.ino, now.size)
            && (stored.size != 0 || stat.size != 0 || self.id.is_empty_blob())
    }

    fn has_other_size(&self, stat: &Stat) -> bool {
        self.stat.size != 0 && self.stat.size != stat.size as u32
    }

    fn knows_stat(&self) -> bool {
        self.stat.ctime.secs != 0
    }
}
