//! From a snapshot back to files, in a directory that nobody else sees yet.

use std::{fs::File, io::Write, path::Path};

use super::{Bytes, Content, Saved, Snapshot};
use crate::{
    base::{Context, Error, RelPath, Result},
    git::{
        ObjectId, Repo,
        index::{EntryExt, Index},
    },
    os::{FileKind, Stat, attributes, fs, interrupt},
    store::Store,
    workdir::{Conversions, checkout::Checkout},
};

impl Snapshot {
    /// Writes the paths that are `wanted`, and must be free, below the root of `checkout`. `index` is the snapshot's.
    pub fn materialize(
        &self,
        repo: &Repo,
        store: &Store,
        checkout: &Checkout,
        index: &mut Index,
        wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<()> {
        // Saved attribute files are always written, and first, so that the rest is converted as it was then.
        for saved in self.files.iter().filter(|it| wanted(it.path.as_bytes()) || it.path.name() == b".gitattributes") {
            interrupt::check()?;
            saved.write(repo, store, &checkout.root.join(&saved.path))?;
        }
        let is_written = |&at: &usize| wanted(index.path_at(at)) && self.is_checked_out(index, at);
        let positions: Vec<usize> = (0..index.entries().len()).filter(is_written).collect();
        let conversions = Conversions::load_with(
            self.line_ends,
            repo,
            checkout.root,
            index,
            self.files.iter().map(|saved| &saved.path),
        )?;
        checkout.write(index, &positions, &conversions)
    }

    /// Whether the file for the entry at `position` is what a checkout gives.
    pub fn is_checked_out(&self, index: &Index, position: usize) -> bool {
        let entry = &index.entries()[position];
        match self.file(index.path(entry)) {
            Some(saved) => matches!(saved.content, Content::File { bytes: Bytes::CheckedOut, .. }),
            None => !entry.skips_worktree() && !entry.is_conflicted(),
        }
    }

    /// Gives files and directories their saved permissions and attributes. It comes last, since it may make them read-only.
    pub fn apply_permissions(&self, root: &Path) -> Result<()> {
        for saved in self.files.iter().rev().filter(|saved| fs::is_reachable(root, &saved.path)) {
            let (Content::Directory { permissions } | Content::File { permissions, .. }) = saved.content else {
                continue;
            };
            let path = root.join(&saved.path);
            if Stat::of(&path)?.is_some_and(|stat| Some(stat.kind) == saved.content.kind()) {
                attributes::write(&path, &saved.attributes, permissions)?;
            }
        }
        Ok(())
    }

    /// The paths at which it differs from a checkout of its tree, sorted.
    pub fn differing_paths(&self) -> Vec<&RelPath> {
        let mut paths: Vec<_> =
            self.staged.iter().map(|it| &it.path).chain(self.files.iter().map(|it| &it.path)).collect();
        paths.sort();
        paths.dedup();
        paths
    }
}

impl Content {
    pub fn kind(&self) -> Option<FileKind> {
        match self {
            Self::Absent => None,
            Self::Directory { .. } => Some(FileKind::Directory),
            Self::Symlink { .. } => Some(FileKind::Symlink),
            Self::File { .. } => Some(FileKind::File),
        }
    }
}

impl Saved {
    /// Creates it at `path`, verified against its digest. It gets the current time, so that builds notice.
    pub fn write(&self, repo: &Repo, store: &Store, path: &Path) -> Result<()> {
        if matches!(self.content, Content::Absent | Content::File { bytes: Bytes::CheckedOut, .. }) {
            return Ok(());
        }
        fs::create_directories(fs::parent(path))?;

        match self.content {
            Content::Symlink { ref target } => std::os::unix::fs::symlink(target, path).cannot("create", path),
            Content::File { bytes: Bytes::Stored(digest), .. } => {
                store.copy_file_out(digest, path)?;
                File::open(path).and_then(|file| file.set_modified(std::time::SystemTime::now())).cannot("write", path)
            }
            Content::File { bytes: Bytes::Blob(id), .. } => {
                repo.with_blob(id, |bytes| File::create_new(path)?.write_all(bytes))?.cannot("write", path)?;
                if ObjectId::of_file(repo.hash_kind(), path, &Stat::required(path)?)? != id {
                    return Err(Error::damaged(self.path.as_ref(), format!("its saved blob {id} has other content")));
                }
                Ok(())
            }
            _ => fs::create_directories(path),
        }
    }
}
