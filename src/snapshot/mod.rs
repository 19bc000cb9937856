//! The one snapshot: a worktree's whole state, as its differences from a checkout of one tree.
//!
//! Its size and cost follow the work, not the repository. What git would track goes into git objects, byte for
//! byte. Ignored, filtered and very large files go into the file store, where no push can publish them.

mod capture;
mod commit;
mod materialize;

use std::path::Path;

pub use capture::Capture;
use serde::{Deserialize, Serialize};

use crate::{
    base::{AbsPath, Context, Digest, Error, RelPath, Result},
    git::{
        Head, ObjectId, Repo,
        index::{Change, Index},
    },
    os::{FileKind, Stamp, Stat, Time, attributes::Attribute, copy, fs},
    store::Store,
    workdir::LineEnds,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub taken: Time,
    pub head: Head,
    pub tree: ObjectId,
    /// How the index differs from `tree`, sorted by path.
    pub staged: Vec<Change>,
    /// How the disk differs from a checkout of the index, sorted by path.
    pub files: Vec<Saved>,
    /// The digest of the conversion rules under which all other files were what a checkout gives.
    pub rules: Option<Digest>,
    pub line_ends: LineEnds,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Saved {
    pub path: RelPath,
    pub content: Content,
    /// How the file looked when it was read.
    pub stamp: Option<Stamp>,
    pub is_ignored: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<Attribute>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Content {
    Absent,
    Directory { permissions: u32 },
    Symlink { target: AbsPath },
    File { permissions: u32, bytes: Bytes },
}

/// Where a file's bytes are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bytes {
    Blob(ObjectId),
    Stored(Digest),
    /// What a checkout of its index entry gives.
    CheckedOut,
}

impl Snapshot {
    pub fn file(&self, path: &[u8]) -> Option<&Saved> {
        Saved::find(&self.files, path)
    }

    /// The index as it was. Entries that `previous` has too keep its stat data.
    pub fn index(&self, repo: &Repo, previous: Option<&Index>) -> Result<Index> {
        Ok(Index::of_tree(repo, self.tree, previous)?.with_changes(&self.staged))
    }

    pub fn stored_files(&self) -> impl Iterator<Item = Digest> {
        self.files.iter().filter_map(Saved::stored)
    }

    /// Fails if any of its content is missing or, with `deep`, is not what was saved.
    pub fn verify(&self, repo: &Repo, store: &Store, deep: bool) -> Result<()> {
        self.files.iter().try_for_each(|saved| saved.verify(repo, store, deep))
    }

    /// Whether what is at `path` now is what `saved` holds, and the saved copy is still there.
    pub fn holds(&self, repo: &Repo, store: &Store, saved: &Saved, path: &Path, stat: &Stat) -> Result<bool> {
        let is_untouched = saved.is_untouched(stat, self.taken);
        let is_kept = match saved.content {
            Content::File { bytes: Bytes::Blob(id), .. } => repo.blob_size(id).is_ok(),
            Content::File { bytes: Bytes::Stored(digest), .. } => fs::is_file(store.file_path(digest))?,
            _ => true,
        };
        let is_file = matches!((&saved.content, stat.kind), (Content::File { .. }, FileKind::File));
        Ok(is_kept && (is_file && is_untouched || saved.content.is_at(path, stat, repo.hash_kind())?))
    }
}

impl Content {
    /// Whether `path` has it, whatever its permissions. What only a checkout would give is not known.
    pub fn is_at(&self, path: &Path, stat: &Stat, hash: gix_hash::Kind) -> Result<bool> {
        Ok(match (self, stat.kind) {
            (Self::Directory { .. }, FileKind::Directory) => true,
            (Self::Symlink { target }, FileKind::Symlink) => {
                path.read_link().cannot("read", path)?.as_os_str() == target.as_os_str()
            }
            (&Self::File { bytes: Bytes::Blob(id), .. }, FileKind::File) => ObjectId::of_file(hash, path, stat)? == id,
            (&Self::File { bytes: Bytes::Stored(digest), .. }, FileKind::File) => copy::digest(path)? == digest,
            _ => false,
        })
    }
}

impl Saved {
    pub fn stored(&self) -> Option<Digest> {
        if let Content::File { bytes: Bytes::Stored(digest), .. } = self.content { Some(digest) } else { None }
    }

    pub fn verify(&self, repo: &Repo, store: &Store, deep: bool) -> Result<()> {
        let checked = match self.content {
            Content::File { bytes: Bytes::Stored(digest), .. } if deep => store.verify_file(digest),
            Content::File { bytes: Bytes::Stored(digest), .. } => Stat::required(store.file_path(digest)).map(drop),
            // zlib's checksum finds a flipped byte.
            Content::File { bytes: Bytes::Blob(id), .. } if deep => repo.with_blob(id, |_| ()),
            Content::File { bytes: Bytes::Blob(id), .. } => repo.blob_size(id).map(drop),
            _ => Ok(()),
        };
        checked.map_err(|why| {
            Error::fatal("damaged-state", format!("the saved copy of '{}' is damaged: {why}", self.path))
        })
    }

    /// In a list that is sorted by path.
    pub fn find<'a>(files: &'a [Self], path: &[u8]) -> Option<&'a Self> {
        files.binary_search_by(|saved| saved.path.as_bytes().cmp(path)).ok().map(|at| &files[at])
    }

    /// Whether the stat data proves that the file is as it was when it was saved, at `taken`.
    pub fn is_untouched(&self, stat: &Stat, taken: Time) -> bool {
        self.stamp == Some(stat.stamp()) && stat.changed.is_clearly_before(taken)
    }
}
