//! From a snapshot back to files, in a directory that nobody else sees yet.

use std::{fs::File, io::Write, path::Path};

use super::{Bytes, Content, Saved, Snapshot};
use crate::{
    base::{Context, Error, Reporter, Result},
    git::{
        ObjectId, Repo,
        index::{EntryExt, Index},
    },
    os::{FileKind, Stat, fs, interrupt},
    store::Store,
    workdir::{Conversions, checkout},
};

impl Snapshot {
    /// Fills the empty worktree `root` of `repo`, and writes its index.
    pub fn materialize(&self, repo: &Repo, root: &Path, store: &Store, reporter: &dyn Reporter) -> Result<()> {
        let mut index = self.index(repo, None)?;
        for saved in &self.files {
            interrupt::check()?;
            saved.write(repo, store, root)?;
        }
        // Saved attribute files are in place by now, so the rest is converted as it was then.
        let conversions = Conversions::load(repo, root, &index, self.files.iter().map(|saved| &saved.path))?;
        let positions: Vec<usize> = (0..index.entries().len()).filter(|&at| self.is_checked_out(&index, at)).collect();
        checkout::write(&repo.location, root, &mut index, &positions, &conversions, reporter)
    }

    /// Gives files and directories their saved permissions. It comes last, since it may make them read-only.
    pub fn apply_permissions(&self, root: &Path) -> Result<()> {
        for saved in self.files.iter().rev() {
            let (Content::Directory { permissions } | Content::File { permissions, .. }) = saved.content else {
                continue;
            };
            let path = root.join(&saved.path);
            if Stat::of(&path)?.is_some_and(|stat| Some(stat.kind) == saved.content.kind()) {
                fs::set_permissions(&path, permissions)?;
            }
        }
        Ok(())
    }

    /// Whether the file for the entry at `position` is what a checkout gives.
    fn is_checked_out(&self, index: &Index, position: usize) -> bool {
        let entry = &index.entries()[position];
        match self.file(index.path(entry)) {
            Some(saved) => matches!(saved.content, Content::File { bytes: Bytes::CheckedOut, .. }),
            None => !entry.skips_worktree() && !entry.is_conflicted(),
        }
    }
}

impl Content {
    fn kind(&self) -> Option<FileKind> {
        match self {
            Self::Absent => None,
            Self::Directory { .. } => Some(FileKind::Directory),
            Self::Symlink { .. } => Some(FileKind::Symlink),
            Self::File { .. } => Some(FileKind::File),
        }
    }
}

impl Saved {
    /// Creates it below `root`, verified against its digest.
    fn write(&self, repo: &Repo, store: &Store, root: &Path) -> Result<()> {
        let path = root.join(&self.path);
        if matches!(self.content, Content::Absent | Content::File { bytes: Bytes::CheckedOut, .. }) {
            return Ok(());
        }
        fs::create_directories(fs::parent(&path))?;
        match self.content {
            Content::Symlink { ref target } => std::os::unix::fs::symlink(target, &path).cannot("create", &path)?,
            Content::File { bytes: Bytes::Stored(digest), .. } => {
                store.copy_file_out(digest, &path)?;
                File::open(&path)
                    .and_then(|file| file.set_modified(std::time::SystemTime::now()))
                    .cannot("write", &path)?;
            }
            Content::File { bytes: Bytes::Blob(id), .. } => {
                repo.with_blob(id, |bytes| File::create_new(&path)?.write_all(bytes))?.cannot("write", &path)?;
                if ObjectId::of_file(repo.hash_kind(), &path, &Stat::required(&path)?)? != id {
                    return Err(Error::damaged(self.path.as_ref(), format!("its saved blob {id} has other content")));
                }
            }
            _ => fs::create_directories(&path)?,
        }
        Ok(())
    }
}
