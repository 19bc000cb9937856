//! From a scan to a snapshot. It touches nothing in the worktree.

use std::{collections::HashSet, path::Path};

use super::{Bytes, Content, Saved, Snapshot};
use crate::{
    base::{Context, Error, RelPath, Result},
    git::ObjectWriter,
    os::{FileKind, Stat, Time, attributes, copy, durable::Unsynced, fs, interrupt},
    store::Store,
    workdir::{Conversion, Difference, Found, Scan, checkout::LARGE_FILE},
};

/// What is saved is durable once `objects` has been finished and `unsynced` synced.
pub struct Capture<'a, 'repo> {
    pub objects: &'a mut ObjectWriter<'repo>,
    /// The store, and a directory in it for unfinished copies. Without one, files are only hashed.
    pub store: Option<(&'a Store, &'a Path)>,
    pub unsynced: &'a mut Unsynced,
    /// An earlier snapshot that is still kept. What has not been touched since is neither read nor stored again.
    pub previous: Option<&'a Snapshot>,
}

/// Where a file's bytes belong.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Objects,
    FileStore,
    Index,
}

struct Wanted<'a> {
    path: &'a RelPath,
    stat: Option<&'a Stat>,
    home: Home,
    is_ignored: bool,
}

impl<'a> Wanted<'a> {
    fn private(found: &'a Found) -> Self {
        Self { path: &found.path, stat: Some(&found.stat), home: Home::FileStore, is_ignored: true }
    }
}

impl Capture<'_, '_> {
    /// Saves what an exact `scan` found, and the `ignored` files and directories named. One unreadable file fails it.
    ///
    /// What was `once_ignored` stays out of git's objects until it is staged, although its rule may be gone.
    pub fn snapshot(&mut self, scan: &Scan, ignored: &[Found], once_ignored: &[RelPath]) -> Result<Snapshot> {
        let mut conversion = scan.conversions.lookup();
        let mut home = |path: &RelPath| match conversion(path.as_bytes()) {
            Conversion::Filter => Home::FileStore,
            _ => Home::Objects,
        };
        let mut wanted = Vec::new();
        for tracked in &scan.tracked {
            let home = if tracked.difference == Difference::Permissions { Home::Index } else { home(&tracked.path) };
            wanted.push(Wanted { path: &tracked.path, stat: tracked.stat.as_ref(), home, is_ignored: false });
        }
        let once_ignored: HashSet<&[u8]> = once_ignored.iter().map(RelPath::as_bytes).collect();
        let (private, public): (Vec<&Found>, Vec<&Found>) =
            scan.untracked.files.iter().partition(|Found { path, .. }| {
                path.ancestors().chain([b"", path.as_bytes()]).any(|it| once_ignored.contains(it))
            });
        for Found { path, stat } in public.into_iter().chain(&scan.untracked.directories).chain(&scan.odd_directories) {
            wanted.push(Wanted { path, stat: Some(stat), home: home(path), is_ignored: false });
        }
        wanted.extend(ignored.iter().chain(private).map(Wanted::private));
        let files = self.save(&scan.root, wanted, self.previous.map(|it| (&it.files[..], it.taken)))?;
        for staged in scan.staged.iter().filter(|change| !change.only_flags).flat_map(|change| &change.entries) {
            self.objects.repo.note_loose_object(staged.id, self.unsynced)?;
        }
        let (head, staged) = (scan.head.clone(), scan.staged.clone());
        Ok(Snapshot {
            taken: scan.started,
            head,
            tree: scan.tree,
            staged,
            files,
            rules: scan.conversions.digest,
            line_ends: scan.conversions.line_ends,
        })
    }

    /// Saves into the file store what lies below `root`, which is no worktree. `before` is from the previous snapshot.
    pub fn private_files(&mut self, root: &Path, found: &[Found], before: &[Saved]) -> Result<Vec<Saved>> {
        self.save(root, found.iter().map(Wanted::private).collect(), self.previous.map(|it| (before, it.taken)))
    }

    fn save(&mut self, root: &Path, mut wanted: Vec<Wanted>, before: Option<(&[Saved], Time)>) -> Result<Vec<Saved>> {
        // A directory in the place of a deleted file is one path, twice.
        wanted.sort_by_key(|it| (it.path, it.stat.is_none()));
        wanted.dedup_by_key(|it| it.path);
        let mut files = Vec::with_capacity(wanted.len());
        for Wanted { path, stat, home, is_ignored } in wanted {
            interrupt::check()?;
            let home = if home == Home::Objects && stat.is_some_and(|it| it.size >= LARGE_FILE) {
                Home::FileStore
            } else {
                home
            };
            let earlier = before.zip(stat).and_then(|((files, taken), stat)| {
                Saved::find(files, path.as_bytes()).filter(|it| it.is_untouched(stat, taken))
            });
            let content = match (stat, earlier.map(|earlier| &earlier.content)) {
                (None, _) => Content::Absent,
                (_, Some(known @ Content::File { bytes, .. })) if self.is_at_home(*bytes, home) => known.clone(),
                (Some(stat), _) => self.content(&root.join(path), stat, home)?,
            };
            let attributes = match (earlier, content.kind()) {
                (Some(earlier), _) => earlier.attributes.clone(),
                (None, Some(FileKind::File | FileKind::Directory)) => attributes::read(&root.join(path))?,
                (None, _) => Vec::new(),
            };
            files.push(Saved { path: path.clone(), content, stamp: stat.map(Stat::stamp), is_ignored, attributes });
        }
        Ok(files)
    }

    fn is_at_home(&self, bytes: Bytes, home: Home) -> bool {
        match bytes {
            Bytes::Blob(_) => home == Home::Objects,
            Bytes::Stored(digest) => {
                home == Home::FileStore
                    && self.store.is_none_or(|(store, _)| fs::is_file(store.file_path(digest)).unwrap_or(false))
            }
            Bytes::CheckedOut => false,
        }
    }

    fn content(&mut self, path: &Path, stat: &Stat, home: Home) -> Result<Content> {
        let permissions = stat.permissions;
        let bytes = match (stat.kind, home) {
            (FileKind::Special, _) => return Ok(Content::Absent),
            (FileKind::Directory, _) => return Ok(Content::Directory { permissions }),
            (FileKind::Symlink, _) => {
                return Ok(Content::Symlink { target: path.read_link().cannot("read", path)?.into() });
            }
            (FileKind::File, Home::Index) => Bytes::CheckedOut,
            (FileKind::File, Home::FileStore) => Bytes::Stored(match self.store {
                Some((store, scratch)) => store.save_file(path, scratch, self.unsynced)?,
                None => copy::digest(path)?,
            }),
            (FileKind::File, Home::Objects) => {
                let vanished =
                    || Error::busy("changed", format!("'{}' vanished while it was being saved", path.display()));
                Bytes::Blob(self.objects.blob(&fs::read_no_follow(path)?.ok_or_else(vanished)?)?)
            }
        };
        Ok(Content::File { permissions, bytes })
    }
}
