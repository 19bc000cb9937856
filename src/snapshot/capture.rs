//! From a scan to a snapshot. It touches nothing in the worktree.

use std::path::Path;

use super::{Bytes, Content, Saved, Snapshot};
use crate::{
    base::{Context, Error, RelPath, Result},
    git::{ObjectWriter, Repo},
    os::{FileKind, Stat, durable::Unsynced, fs, interrupt},
    store::Store,
    workdir::{Conversion, Difference, Found, Scan, checkout::LARGE_FILE},
};

/// What is saved is durable once `unsynced` has been synced.
pub struct Capture<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    /// A directory in the store for unfinished copies.
    pub scratch: &'a Path,
    pub unsynced: &'a mut Unsynced,
}

/// Where a file's bytes belong.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Objects,
    FileStore,
    Index,
}

impl Capture<'_> {
    /// Saves what an exact `scan` found, and the `ignored` files and directories named. One unreadable file fails it.
    pub fn snapshot(&mut self, scan: &Scan, ignored: &[Found]) -> Result<Snapshot> {
        let mut conversion = scan.conversions.lookup();
        let mut home = |path: &RelPath| match conversion(path.as_bytes()) {
            Conversion::Filter => Home::FileStore,
            _ => Home::Objects,
        };
        let mut wanted: Vec<(&RelPath, Option<&Stat>, Home, bool)> = Vec::new();
        for tracked in &scan.tracked {
            let home = if tracked.difference == Difference::Permissions { Home::Index } else { home(&tracked.path) };
            wanted.push((&tracked.path, tracked.stat.as_ref(), home, false));
        }
        for found in scan.untracked.files.iter().chain(&scan.untracked.directories).chain(&scan.odd_directories) {
            wanted.push((&found.path, Some(&found.stat), home(&found.path), false));
        }
        wanted.extend(ignored.iter().map(|found| (&found.path, Some(&found.stat), Home::FileStore, true)));
        // A directory in the place of a deleted file is one path, twice.
        wanted.sort_by_key(|&(path, stat, ..)| (path, stat.is_none()));
        wanted.dedup_by_key(|&mut (path, ..)| path);

        let mut files = Vec::with_capacity(wanted.len());
        for (path, stat, home, is_ignored) in wanted {
            interrupt::check()?;
            let content = stat.map_or(Ok(Content::Absent), |stat| self.content(&scan.root.join(path), stat, home))?;
            files.push(Saved { path: path.clone(), content, stamp: stat.map(Stat::stamp), is_ignored });
        }
        for staged in scan.staged.iter().filter(|change| !change.only_flags).flat_map(|change| &change.entries) {
            self.repo.note_loose_object(staged.id, self.unsynced)?;
        }
        let (head, staged) = (scan.head.clone(), scan.staged.clone());
        Ok(Snapshot { taken: scan.started, head, tree: scan.tree, staged, files, rules: scan.conversions.digest })
    }

    fn content(&mut self, path: &Path, stat: &Stat, home: Home) -> Result<Content> {
        let permissions = stat.permissions;
        let bytes = match stat.kind {
            FileKind::Special => return Ok(Content::Absent),
            FileKind::Directory => return Ok(Content::Directory { permissions }),
            FileKind::Symlink => return Ok(Content::Symlink { target: path.read_link().cannot("read", path)?.into() }),
            FileKind::File if home == Home::Index => Bytes::CheckedOut,
            FileKind::File if home == Home::FileStore || stat.size >= LARGE_FILE => {
                Bytes::Stored(self.store.save_file(path, self.scratch, self.unsynced)?)
            }
            FileKind::File => {
                let vanished =
                    || Error::busy("changed", format!("'{}' vanished while it was being saved", path.display()));
                let bytes = fs::read_no_follow(path)?.ok_or_else(vanished)?;
                Bytes::Blob(ObjectWriter { repo: self.repo, unsynced: self.unsynced }.blob(&bytes)?)
            }
        };
        Ok(Content::File { permissions, bytes })
    }
}
