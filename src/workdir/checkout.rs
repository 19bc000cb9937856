//! The one checkout: entries of an index become files, in parallel. What git would convert, git writes.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use bstr::ByteSlice;
use rayon::prelude::*;

use super::Conversions;
use crate::{
    base::{Context, Reporter, Result},
    git::{
        Location, ObjectId, Repo,
        blobs::{Base, Packs, Reader},
        index::{EntryExt, Index},
        run::Git,
    },
    os::{Stat, dir::Dir, fs, interrupt},
};

/// From this size on a file is streamed, and its uncommitted content stays out of git objects.
pub const LARGE_FILE: u64 = 32 << 20;

/// The most files of one directory, or of one base, that make one piece of work.
const FILES_PER_TASK: usize = 256;
/// From this size on, a file is written together with those that are deltas against it, and not with its directory.
const BIG_BASE: u64 = 128 << 10;

/// Whether only git can decide which files a checkout has, or get their content.
pub fn needs_git(repo: &Repo) -> Result<bool> {
    let config = repo.config()?;
    Ok(config.flag("core.sparsecheckout", false)? || config.is_partial_clone() || repo.has_replace_refs()?)
}

/// Has git check out `commit` in the worktree of `location`, writing what its index does not vouch for.
pub fn with_git(location: &Location, commit: ObjectId) -> Result<()> {
    let read_tree = ["read-tree", "-u", "--reset", "--no-recurse-submodules", &commit.to_string()];
    location.git().args(["-c", "core.fsmonitor=false"]).args(read_tree).run().map(drop)
}

/// Has git write `paths` from the index of `location` below `directory`, as a checkout would.
pub fn export<'a>(location: &Location, paths: impl Iterator<Item = &'a [u8]>, directory: &Path) -> Result<()> {
    let mut prefix = OsString::from("--prefix=");
    prefix.push(directory.join(""));
    checkout_index(location.git(), paths).args(["--ignore-skip-worktree-bits"]).args([prefix]).run().map(drop)
}

fn checkout_index<'a>(git: Git, paths: impl Iterator<Item = &'a [u8]>) -> Git {
    let settings = ["-c", "core.fsmonitor=false", "-c", "core.splitIndex=false"];
    git.args(settings).args(["checkout-index", "--force", "-z", "--stdin"]).input(paths, 0)
}

pub struct Checkout<'a> {
    pub location: &'a Location,
    /// Where the files go. It need not be the worktree of `location`.
    pub root: &'a Path,
    pub index_path: PathBuf,
    pub reporter: &'a dyn Reporter,
}

impl<'a> Checkout<'a> {
    /// Into `root`, with the index of `location`.
    pub fn new(location: &'a Location, root: &'a Path, reporter: &'a dyn Reporter) -> Self {
        Self { location, root, index_path: location.git_dir.join("index"), reporter }
    }

    /// Writes the entries at `positions`, whose paths must be free, and then the index.
    pub fn write(&self, index: &mut Index, positions: &[usize], conversions: &Conversions) -> Result<()> {
        let Self { location, root, ref index_path, reporter } = *self;
        let packs = &Packs::new(location, index.hash_kind());
        super::space::check(location, packs, root, index, positions)?;
        let job = Job { packs, root, index, conversions, symlinks: location.config()?.flag("core.symlinks", true)? };
        let written = job.run(positions, reporter)?;
        written.iter().for_each(|(position, stat)| index.set_stat(*position, stat.as_ref()));
        index.write(index_path)?;
        let mut for_git: Vec<usize> = written.iter().filter(|(_, stat)| stat.is_none()).map(|it| it.0).collect();
        for_git.sort_unstable();
        if !for_git.is_empty() {
            let location = location.sibling(&location.git_dir, Some(root))?;
            let git = checkout_index(
                location.git().args(conversions.line_ends.as_git_arguments()),
                for_git.iter().map(|&position| index.path_at(position)),
            );
            git.env("GIT_INDEX_FILE", index_path).arg("-u").run()?;
        }
        Ok(())
    }
}

struct Job<'a> {
    packs: &'a Packs<'a>,
    root: &'a Path,
    index: &'a Index,
    conversions: &'a Conversions,
    symlinks: bool,
}

/// Each position with the stat data of its new file, or `None` if it is left to git.
type Written = Vec<(usize, Option<Stat>)>;

impl Job<'_> {
    fn run(&self, positions: &[usize], reporter: &dyn Reporter) -> Result<Written> {
        let (big, small) = self.sort_out(positions);
        let same_directory = |a: &usize, b: &usize| self.split(*a).0 == self.split(*b).0;
        let by_directory = small.chunk_by(same_directory).flat_map(|run| run.chunks(FILES_PER_TASK));
        let tasks: Vec<&[usize]> = big.iter().flat_map(|it| it.chunks(FILES_PER_TASK)).chain(by_directory).collect();
        // Each thread keeps to a stretch of the tree, so that threads seldom wait for the same directory.
        let workers = rayon::current_num_threads().min(positions.len().div_ceil(4));
        let stretches: Vec<_> =
            tasks.chunks(tasks.len().div_ceil(workers.max(1)).max(1)).map(|it| Mutex::new(it.iter())).collect();
        let done = AtomicUsize::new(0);
        let work = |own: usize| -> Result<Written> {
            let next = || {
                (0..stretches.len()).find_map(|offset| {
                    let mut stretch =
                        stretches[(own + offset) % stretches.len()].lock().unwrap_or_else(PoisonError::into_inner);
                    if offset == 0 { stretch.next() } else { stretch.next_back() }
                })
            };
            let (mut blobs, mut lookup, mut written) = (self.packs.reader(), self.conversions.lookup(), Written::new());
            let mut open = OpenPath { root: Dir::open(self.root).cannot("open", self.root)?, below: Vec::new() };
            while let Some(task) = next() {
                interrupt::check()?;
                for &position in *task {
                    let parent = self.split(position).0;
                    let directory = open
                        .enter(parent)
                        .or_else(|why| Err(why).cannot("create", self.root.join(fs::name(parent))))?;
                    let is_verbatim = lookup(self.index.path_at(position)).is_verbatim();
                    written.push((position, self.write_entry(&mut blobs, directory, position, is_verbatim)?));
                }
                let done = done.fetch_add(task.len(), Ordering::Relaxed) + task.len();
                reporter.progress("Checking out", done as u64, positions.len() as u64);
            }
            Ok(written)
        };
        Ok((0..stretches.len()).into_par_iter().map(work).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The entries that share each big base, largest first, and the rest.
    ///
    /// Such a base is then inflated once. The first thread starts on them, so that none waits for the big buffers at the end.
    fn sort_out(&self, positions: &[usize]) -> (Vec<Vec<usize>>, Vec<usize>) {
        let base = |&at: &usize| self.packs.base_of(self.index.entries()[at].object()).filter(|it| it.size >= BIG_BASE);
        let bases: Vec<Option<Base>> = positions.par_iter().with_min_len(256).map(base).collect();
        let (mut big, mut small) = (BTreeMap::<Base, Vec<usize>>::new(), Vec::new());
        for (base, &position) in bases.into_iter().zip(positions) {
            base.map_or(&mut small, |base| big.entry(base).or_default()).push(position);
        }
        (big.into_values().rev().collect(), small)
    }

    /// The directory and the name of an entry.
    fn split(&self, position: usize) -> (&[u8], &[u8]) {
        let path = self.index.path_at(position);
        path.rsplit_once_str("/").unwrap_or((b"", path))
    }

    fn write_entry(
        &self,
        blobs: &mut Reader,
        directory: &Dir,
        position: usize,
        is_verbatim: bool,
    ) -> Result<Option<Stat>> {
        let (entry, name) = (&self.index.entries()[position], self.split(position).1);
        let is_ours = if entry.is_symlink() { self.symlinks } else { is_verbatim };
        let created = if entry.is_gitlink() {
            directory.ensure_child(name).and_then(|child| child.own_stat().map(Some))
        } else if is_ours {
            let create = |content: &[u8]| {
                if entry.is_symlink() {
                    return directory.create_symlink(name, content).and_then(|()| directory.stat(name));
                }
                let mut file = directory.create_file(name, entry.is_executable())?;
                file.write_all(content)?;
                Stat::of_open(&file).map(Some)
            };
            blobs.read_below(entry.object(), LARGE_FILE, create)?.unwrap_or(Ok(None))
        } else {
            Ok(None)
        };
        match created {
            // Two names that this file system takes for one.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(None),
            other => other.cannot("write", self.root.join(fs::name(self.index.path(entry)))),
        }
    }
}

/// The directories from the root to the current one, kept open. None is entered through a symlink.
struct OpenPath<'a> {
    root: Dir,
    below: Vec<(&'a [u8], Dir)>,
}

impl<'a> OpenPath<'a> {
    fn enter(&mut self, path: &'a [u8]) -> std::io::Result<&Dir> {
        let names = || path.split_str("/").filter(|name| !name.is_empty());
        let shared = self.below.iter().zip(names()).take_while(|((open, _), name)| open == name).count();
        self.below.truncate(shared);
        for name in names().skip(shared) {
            let child = self.current().ensure_child(name)?;
            self.below.push((name, child));
        }
        Ok(self.current())
    }

    fn current(&self) -> &Dir {
        self.below.last().map_or(&self.root, |(_, directory)| directory)
    }
}
