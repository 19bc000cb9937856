//! From what is wanted at some paths to the changes that it takes, whatever stands in their way.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::{
    base::{Error, RelPath, Result},
    checkpoint::External,
    git::{Repo, index::EntryExt},
    os::{Identity, Stamp, Stat, dir::default_permissions, durable::Unsynced, fs},
    snapshot::Content,
    workdir::{Found, Scan},
};

/// The permissions with which a directory's owner can change it.
pub const OPEN: u32 = 0o700;

/// What is to be at a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// Nothing. A directory only goes if all that is in it does.
    Absent,
    Directory {
        permissions: u32,
    },
    /// A file or a symlink that differs from what is there.
    File {
        permissions: Option<u32>,
    },
}

impl Wanted {
    pub fn of(content: &Content) -> Self {
        match *content {
            Content::Absent => Self::Absent,
            Content::Directory { permissions } => Self::Directory { permissions },
            Content::Symlink { .. } => Self::File { permissions: None },
            Content::File { permissions, .. } => Self::File { permissions: Some(permissions) },
        }
    }
}

pub struct Change {
    pub path: RelPath,
    pub wanted: Wanted,
    pub stat: Option<Stat>,
    pub now: Option<Stamp>,
    /// Taken before the safety checkpoint reads the file, so that any later edit stops the swap.
    pub identity: Option<Identity>,
}

impl Change {
    pub fn was_file(&self) -> bool {
        self.stat.is_some_and(|stat| !stat.is_directory())
    }

    pub fn will_be_file(&self) -> bool {
        matches!(self.wanted, Wanted::File { .. })
    }
}

/// The changes below one directory, sorted by path.
pub struct Site {
    pub root: PathBuf,
    pub changes: Vec<Change>,
}

/// What is at `path`, which counts as nothing if the way to it leads through a symlink.
pub fn look(root: &Path, path: &RelPath) -> Result<Option<Stat>> {
    if fs::is_reachable(root, path) { Stat::of(root.join(path)) } else { Ok(None) }
}

impl Site {
    pub fn new(root: &Path, mut wanted: BTreeMap<RelPath, Wanted>) -> Result<Self> {
        for (path, want) in wanted.clone().into_iter().filter(|(_, want)| *want != Wanted::Absent) {
            for above in path.ancestors().map(RelPath::new) {
                if !matches!(wanted.get(&above), Some(Wanted::Directory { .. })) {
                    let permissions = look(root, &above)?
                        .filter(Stat::is_directory)
                        .map_or(default_permissions(true), |it| it.permissions);
                    wanted.insert(above, Wanted::Directory { permissions });
                }
            }
            if matches!(want, Wanted::File { .. }) && look(root, &path)?.is_some_and(|stat| stat.is_directory()) {
                for inner in Found::all_at(root, &path)?.into_iter().skip(1) {
                    if inner.path.name() == b".git" {
                        let message =
                            format!("the repository or worktree '{}' is in the way of '{path}'", inner.path.parent());
                        return Err(Error::refused("nested-worktree", message));
                    }
                    wanted.insert(inner.path, Wanted::Absent);
                }
            }
        }
        // Children come first, so that it is known whether a directory will be empty.
        let mut changes = BTreeMap::<RelPath, Change>::new();
        for (path, wanted) in wanted.into_iter().rev() {
            let identity = Identity::of(&root.join(&path)).ok().flatten();
            let stat = look(root, &path)?;
            let is_needed = match (stat, wanted) {
                (None, Wanted::Absent) => false,
                (Some(stat), Wanted::Directory { permissions }) => {
                    !stat.is_directory() || (stat.permissions ^ permissions) & 0o1777 != 0
                }
                (Some(stat), Wanted::Absent) if stat.is_directory() => {
                    let goes = |name: &std::ffi::OsString| {
                        changes.get(&path.join(name.as_encoded_bytes())).is_some_and(|it| it.wanted == Wanted::Absent)
                    };
                    fs::names(&root.join(&path))?.iter().all(goes)
                }
                _ => true,
            };
            if is_needed {
                let now = stat.filter(|stat| !stat.is_directory()).map(|stat| stat.stamp());
                changes.insert(
                    path.clone(),
                    Change { path, wanted, stat, now, identity: identity.filter(|_| now.is_some()) },
                );
            }
        }
        // A read-only directory must be opened for as long as what is in it changes.
        for parent in changes.keys().map(RelPath::parent).filter(|parent| !parent.is_root()).collect::<Vec<_>>() {
            if let Some(stat) = look(root, &parent)?.filter(|it| it.is_directory() && it.permissions & OPEN != OPEN) {
                let wanted = Wanted::Directory { permissions: stat.permissions };
                changes.entry(parent.clone()).or_insert(Change {
                    path: parent,
                    wanted,
                    stat: Some(stat),
                    now: None,
                    identity: None,
                });
            }
        }
        Ok(Self { root: root.to_owned(), changes: changes.into_values().collect() })
    }

    pub fn external(external: &External, hash: gix_hash::Kind) -> Result<Self> {
        let root = fs::parent(&external.path);
        if fs::real_path(root)? != root {
            return Err(Error::refused(
                "invalid-path",
                format!("the way to '{}' leads through a symlink now", external.path),
            ));
        }
        let top = RelPath::new(external.path.file_name().unwrap_or_default().as_encoded_bytes());
        let mut wanted: BTreeMap<_, _> =
            Found::all_at(root, &top)?.into_iter().map(|found| (found.path, Wanted::Absent)).collect();
        for saved in &external.files {
            wanted.insert(saved.path.clone(), Wanted::of(&saved.content));
            if has_content(root, &saved.path, &saved.content, hash)? {
                wanted.remove(&saved.path);
            }
        }
        Self::new(root, wanted)
    }

    /// What is about to go that a snapshot of `scan` would not hold. It fails if the scan is out of date.
    pub fn unaccounted(&self, repo: &Repo, scan: &Scan, unsynced: &mut Unsynced) -> Result<Vec<Found>> {
        let tracked = scan.tracked.iter().map(|it| (&it.path, it.stat));
        let scanned: BTreeMap<_, _> =
            tracked.chain(scan.untracked.files.iter().map(|it| (&it.path, Some(it.stat)))).collect();
        let mut unaccounted = Vec::new();
        for Change { path, stat, now, .. } in &self.changes {
            let Some(stat) = *stat else { continue };
            let entry = scan.index.position(path.as_bytes()).map(|at| &scan.index.entries()[at]);
            if let Some(entry) = entry {
                repo.note_loose_object(entry.object(), unsynced)?;
            }
            match scanned.get(path).filter(|_| now.is_some()) {
                Some(seen) if seen.map(|seen| seen.stamp()) == *now => {}
                Some(_) => return Err(Error::busy("changed", format!("'{path}' is being changed"))),
                None if entry.is_some() && now.is_some() && stat.changed.is_clearly_before(scan.started) => {}
                None => unaccounted.push(Found { path: path.clone(), stat }),
            }
        }
        Ok(unaccounted)
    }
}

/// Whether the file or symlink at `path` is `content` already.
pub fn has_content(root: &Path, path: &RelPath, content: &Content, hash: gix_hash::Kind) -> Result<bool> {
    match (look(root, path)?.filter(|stat| !stat.is_directory()), content) {
        (Some(stat), &Content::File { permissions, .. }) if permissions != stat.permissions => Ok(false),
        (Some(stat), _) => content.is_at(&root.join(path), &stat, hash),
        (None, _) => Ok(false),
    }
}
