//! The hot loop of the scanner: one parallel pass that holds the disk against an index, by stat data alone.

use std::{ops::Range, path::Path, sync::Mutex};

use bstr::ByteSlice;

use super::Found;
use crate::{
    base::{Context, Error, RelPath, Result},
    git::index::{Entry, EntryExt, Index},
    os::{
        FileKind, Stat, Time,
        dir::{Dir, default_permissions},
        fs,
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
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub ignore_case: bool,
    /// Also notice the files that changed at this time or later.
    pub changed_since: Option<Time>,
}

impl Survey {
    pub fn take(root: &Path, index: &Index, options: Options) -> Result<Self> {
        let walk = Walk { root, index, options, found: Mutex::new(Ok(Self::default())) };
        let directory = Dir::open(root).cannot("open", root)?;
        rayon::scope(|scope| walk.visit(scope, Ok(directory), b"", 0..index.entries().len()));
        let mut survey = walk.found.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner())?;
        survey.noticed.sort_by_key(|&(position, _)| position);
        survey.extras.sort_by(|a, b| a.path.cmp(&b.path));
        survey.odd_directories.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(survey)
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
    options: Options,
    found: Mutex<Result<Survey>>,
}

impl<'a> Walk<'a> {
    fn visit(
        &'a self,
        scope: &rayon::Scope<'a>,
        directory: std::io::Result<Dir>,
        prefix: &'a [u8],
        range: Range<usize>,
    ) {
        let result = directory.and_then(|directory| self.read(scope, directory, prefix, range));
        if result
            .as_ref()
            .is_ok_and(|it| it.noticed.is_empty() && it.extras.is_empty() && it.odd_directories.is_empty())
        {
            return;
        }
        let mut found = self.found.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        match (&mut *found, result.cannot("read", self.root.join(fs::name(prefix)))) {
            (Ok(all), Ok(part)) => {
                all.noticed.extend(part.noticed);
                all.extras.extend(part.extras);
                all.odd_directories.extend(part.odd_directories);
            }
            (Ok(_), Err(error)) => *found = Err::<_, Error>(error),
            (Err(_), _) => {}
        }
    }

    /// Looks at one directory, whose entries are `range` and start with `prefix`.
    fn read(
        &'a self,
        scope: &rayon::Scope<'a>,
        directory: Dir,
        prefix: &'a [u8],
        range: Range<usize>,
    ) -> std::io::Result<Survey> {
        let directory = std::sync::Arc::new(directory);
        let here = || RelPath::new(prefix.strip_suffix(b"/").unwrap_or(prefix));
        let mut survey = Survey::default();
        let mut tracked: Vec<&[u8]> =
            if prefix.is_empty() && directory.stat(b".git")?.is_some() { vec![b".git"] } else { Vec::new() };
        let mut position = range.start;
        while position < range.end {
            let entry = &self.index.entries()[position];
            let path = self.index.path(entry);
            let name = &path[prefix.len()..];
            if let Some(slash) = name.find_byte(b'/') {
                let (name, below) = (&name[..slash], &path[..=prefix.len() + slash]);
                let range = position..self.index.end_of_directory(position, below);
                position = range.end;
                match directory.stat(name)?.filter(Stat::is_directory) {
                    Some(stat) => {
                        tracked.push(name);
                        if stat.permissions & 0o1777 != default_permissions(true) {
                            survey.odd_directories.push(Found { path: here().join(name), stat });
                        }
                        let parent = directory.clone();
                        scope.spawn(move |scope| self.visit(scope, parent.open_child(name), below, range));
                    }
                    None => survey.noticed.extend(range.map(|position| (position, None))),
                }
                continue;
            }
            // The stages of a conflict share one file.
            if position == range.start || !entry.is_conflicted() || self.index.path_at(position - 1) != path {
                let stat = directory.stat(name)?;
                let file = stat.filter(|stat| entry.is_gitlink() || !stat.is_directory());
                tracked.extend(file.map(|_| name));
                if !file.is_some_and(|stat| self.is_plain(entry, &stat)) {
                    survey.noticed.push((position, file));
                }
            }
            position += 1;
        }
        for name in self.other_names(&directory, tracked)? {
            survey.extras.extend(directory.stat(&name)?.map(|stat| Found { path: here().join(name), stat }));
        }
        Ok(survey)
    }

    fn is_plain(&self, entry: &Entry, stat: &Stat) -> bool {
        is_unchanged(self.index, entry, stat)
            && has_default_permissions(entry, stat)
            && is_unshared(stat)
            && !(entry.is_gitlink() || entry.is_conflicted() || entry.is_intent_to_add() || entry.skips_worktree())
            && self.options.changed_since.is_none_or(|since| stat.changed < since)
    }

    /// The names in `directory` beside the `tracked` ones, which are known to be there.
    fn other_names(&self, directory: &Dir, mut tracked: Vec<&[u8]>) -> std::io::Result<Vec<Vec<u8>>> {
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
