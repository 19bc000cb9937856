//! The hot loop of the scanner: one parallel pass that holds the disk against an index, by stat data alone.

use std::{
    io,
    ops::Range,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use bstr::ByteSlice;

use super::{Found, Listings};
use crate::{
    base::{Context, RelPath, Result},
    git::index::{Entry, EntryExt, Index},
    os::{
        FileKind, Stat, Time,
        dir::{Dir, default_permissions},
        fs,
        keys::Key,
    },
};

/// Everything that is not plainly as a checkout of the index left it.
#[derive(Default)]
pub struct Survey {
    /// Entries that need a closer look, by position, with what is at their path.
    pub noticed: Vec<(usize, Option<Stat>)>,
    /// What lies in tracked directories beside the entries. Directories among them have not been entered.
    pub extras: Vec<Found>,
    /// Tracked directories with other permissions than a checkout gives.
    pub odd_directories: Vec<Found>,
    /// What the next survey need not list.
    pub listings: Listings,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub ignore_case: bool,
    /// Also notice the files that changed at this time or later.
    pub changed_since: Option<Time>,
    pub listings: &'a Listings,
}

impl Survey {
    pub fn take(root: &Path, index: &Index, options: Options) -> Result<Self> {
        let walk = Walk { root, index, options, started: Time::now(), found: Mutex::new(Ok(Default::default())) };
        let directory = Dir::open(root).cannot("open", root)?;
        let top = Directory { prefix: b"", entries: 0..index.entries().len(), stat: None };
        rayon::scope(|scope| walk.visit(scope, Ok(directory), top));
        let (mut survey, keys) = walk.found.into_inner().unwrap_or_else(PoisonError::into_inner)?;
        survey.noticed.sort_by_key(|&(position, _)| position);
        survey.extras.sort_by(|a, b| a.path.cmp(&b.path));
        survey.odd_directories.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Self { listings: Listings::new(keys), ..survey })
    }
}

/// Whether the stat data proves that the file has not changed since it matched `entry`.
pub fn is_unchanged(index: &Index, entry: &Entry, stat: &Stat) -> bool {
    // A file written in the same tick as the index could have been written again within that tick.
    entry.has_stat(stat) && stat.modified < index.written
}

pub fn has_default_permissions(entry: &Entry, stat: &Stat) -> bool {
    stat.kind == FileKind::Symlink || stat.permissions == default_permissions(entry.is_executable())
}

/// Whether the file is ours alone, as one that we had just created would be.
pub fn is_unshared(stat: &Stat) -> bool {
    stat.links == 1 && stat.user == fs::current_user()
}

struct Walk<'a> {
    root: &'a Path,
    index: &'a Index,
    options: Options<'a>,
    started: Time,
    /// The survey so far, and the keys of its listings.
    found: Mutex<Result<(Survey, Vec<Key>)>>,
}

/// A tracked directory.
struct Directory<'a> {
    /// Its path with a slash, or nothing for the root.
    prefix: &'a [u8],
    entries: Range<usize>,
    stat: Option<Stat>,
}

impl<'a> Walk<'a> {
    fn visit(&'a self, scope: &rayon::Scope<'a>, opened: io::Result<Dir>, directory: Directory<'a>) {
        let result = opened.and_then(|opened| self.read(scope, Arc::new(opened), &directory));
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        match (&mut *found, result) {
            (Ok((all, keys)), Ok((part, key))) => {
                all.noticed.extend(part.noticed);
                all.extras.extend(part.extras);
                all.odd_directories.extend(part.odd_directories);
                keys.extend(key);
            }
            (Ok(_), Err(error)) => *found = Err(error).cannot("read", self.root.join(fs::name(directory.prefix))),
            (Err(_), _) => {}
        }
    }

    /// Looks at one directory, and starts on those below it.
    fn read(
        &'a self,
        scope: &rayon::Scope<'a>,
        open: Arc<Dir>,
        directory: &Directory<'a>,
    ) -> io::Result<(Survey, Option<Key>)> {
        let Directory { prefix, entries, .. } = directory;
        let here = || RelPath::new(prefix.strip_suffix(b"/").unwrap_or(prefix));
        let (mut survey, mut tracked) = (Survey::default(), Vec::<&[u8]>::with_capacity(entries.len().min(256)));
        if prefix.is_empty() && open.stat(b".git")?.is_some() {
            tracked.push(b".git");
        }
        let mut position = entries.start;
        while position < entries.end {
            let entry = &self.index.entries()[position];
            let path = self.index.path(entry);
            let name = &path[prefix.len()..];
            if let Some(slash) = name.find_byte(b'/') {
                let (name, prefix) = (&name[..slash], &path[..=prefix.len() + slash]);
                let entries = position..self.index.end_of_directory(position..entries.end, prefix);
                position = entries.end;
                let Some(stat) = open.stat(name)?.filter(Stat::is_directory) else {
                    survey.noticed.extend(entries.map(|position| (position, None)));
                    continue;
                };
                tracked.push(name);
                if stat.permissions & 0o1777 != default_permissions(true) {
                    survey.odd_directories.push(Found { path: here().join(name), stat });
                }
                let (parent, child) = (open.clone(), Directory { prefix, entries, stat: Some(stat) });
                scope.spawn(move |scope| self.visit(scope, parent.open_child(name), child));
                continue;
            }
            // The stages of a conflict share one file.
            if position == entries.start || !entry.is_conflicted() || self.index.path_at(position - 1) != path {
                let file = open.stat(name)?.filter(|stat| entry.is_gitlink() || !stat.is_directory());
                tracked.extend(file.map(|_| name));
                if !file.is_some_and(|stat| self.is_plain(entry, &stat)) {
                    survey.noticed.push((position, file));
                }
            }
            position += 1;
        }
        let settled =
            directory.stat.filter(|stat| stat.changed.is_clearly_before(self.started) && !self.options.ignore_case);
        let key = settled.map(|stat| Listings::key(&stat, tracked.len()));
        if key.is_some_and(|key| self.options.listings.contains(key)) {
            return Ok((survey, key));
        }
        let others = self.other_names(&open, tracked)?;
        for name in &others {
            survey.extras.extend(open.stat(name)?.map(|stat| Found { path: here().join(name), stat }));
        }
        Ok((survey, key.filter(|_| others.is_empty())))
    }

    fn is_plain(&self, entry: &Entry, stat: &Stat) -> bool {
        is_unchanged(self.index, entry, stat)
            && has_default_permissions(entry, stat)
            && is_unshared(stat)
            && !(entry.is_gitlink() || entry.is_conflicted() || entry.is_intent_to_add() || entry.skips_worktree())
            && self.options.changed_since.is_none_or(|since| stat.changed < since)
    }

    /// The names in `directory` beside the `tracked` ones, which are known to be there.
    fn other_names(&self, directory: &Dir, mut tracked: Vec<&[u8]>) -> io::Result<Vec<Vec<u8>>> {
        let mut listing = Vec::with_capacity(2048);
        let mut count = 0;
        directory.for_each_name(|name, _| {
            listing.extend_from_slice(name);
            listing.push(0);
            count += 1;
        })?;
        // Where case is ignored, two tracked names can be one file.
        if count == tracked.len() && !self.options.ignore_case {
            return Ok(Vec::new());
        }
        tracked.sort_unstable();
        let is_alias = |name: &[u8]| {
            let inode = |name| directory.stat(name).ok().flatten().map(|stat| stat.inode);
            tracked.iter().any(|other| other.to_lowercase() == name.to_lowercase() && inode(other) == inode(name))
        };
        let is_tracked =
            |name: &[u8]| tracked.binary_search(&name).is_ok() || (self.options.ignore_case && is_alias(name));
        Ok(listing.split_str("\0").filter(|name| !name.is_empty() && !is_tracked(name)).map(<[u8]>::to_vec).collect())
    }
}
