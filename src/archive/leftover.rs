//! A leftover: a directory that a release has renamed aside, waiting to be purged or to serve as a spare.
//!
//! Nothing in it is deleted or reused on the strength of the release's scan alone. Whoever does either holds its
//! lock, looks again, and saves what the archive entry does not account for.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::Entry;
use crate::{
    base::{AbsPath, Context, Error, RelPath, Result, ShortId, optional},
    git::{
        ObjectId, Repo,
        index::{EntryExt, Index},
    },
    journal::{Bin, Operation, Step, hidden_beside},
    os::{FileKind, Lock, Stat, Time, fs, is_locked, process::Boot, remove},
    snapshot::Snapshot,
    store::{Area, Store, document},
    workdir::{
        Found, Listings, nested,
        survey::{self, Survey},
    },
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Leftover {
    pub id: ShortId,
    /// The archive entry that accounts for it, and that receives what is saved late.
    pub entry: ShortId,
    pub directory: AbsPath,
    /// When the release began to look.
    pub since: Time,
    /// Present if it is a worktree, whose index lies beside this document.
    pub checkout: Option<Checkout>,
    pub swept: Vec<Swept>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checkout {
    pub fate: Fate,
    /// Files that were not synced cannot be trusted after another boot.
    pub boot: Boot,
    /// Whether they were already from an earlier boot when they were released, and no recovery had verified them.
    pub is_unverified: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Purge,
    Spare,
    /// It waits for the next warm task, which gets it at this path with what is swept still in it.
    Slot(AbsPath),
}

/// Content that may go unless it is newer than the release: it is rebuildable, or has been copied.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Swept {
    /// Where it is in the leftover.
    pub at: RelPath,
    /// Where it was in the worktree.
    pub was: RelPath,
    pub is_saved: bool,
}

/// A leftover whose lock we hold.
pub struct Held {
    pub leftover: Leftover,
    /// Its directory in the store.
    home: PathBuf,
    _lock: Lock,
}

/// A checkout as its release saw it.
pub struct Recorded {
    pub snapshot: Snapshot,
    pub index: Index,
}

/// What a second look at a checkout has found. Everything in it is accounted for.
pub struct Examined {
    /// The paths that a fresh checkout would not have as they are.
    pub stale: Vec<RelPath>,
    pub listings: Listings,
    /// What was found and saved.
    pub saved: Vec<RelPath>,
}

impl Leftover {
    pub const DOCUMENT: &str = "leftover";
    pub const INDEX: &str = "index";
    const DELETING: &str = "deleting";

    /// One that holds nothing yet, hidden beside `neighbour`.
    pub fn beside(neighbour: &Path, id: ShortId, entry: &ShortId, since: Time) -> Self {
        let directory = hidden_beside(neighbour, &id).into();
        Self { id, entry: entry.clone(), directory, since, checkout: None, swept: Vec::new() }
    }

    /// Takes in what `was` in the worktree `root`, under a number. Returns the step that moves it.
    pub fn sweep(&mut self, root: &Path, was: &RelPath, is_saved: bool) -> Result<Step> {
        let at = RelPath::new(self.swept.len().to_string());
        let step = Step::moving(&root.join(was), &self.directory.join(&at));
        self.swept.push(Swept { at, was: was.clone(), is_saved });
        step
    }

    /// Newest first. One that cannot be read is left out, and so is neither deleted nor reused. `doctor` names it.
    pub fn all(store: &Store) -> Result<Vec<Self>> {
        let read =
            |id: ShortId| document::read(&store.directory(Area::Leftovers, id).ok()?.join(Self::DOCUMENT)).ok()?;
        let mut all: Vec<Self> = fs::parsed_names(&store.area(Area::Leftovers))?.into_iter().filter_map(read).collect();
        all.sort_by_key(|leftover| std::cmp::Reverse(leftover.since));
        Ok(all)
    }

    /// Every sound one, for whoever is about to destroy or restore what they may add to. It fails if one cannot be read.
    pub fn all_for_certain(store: &Store) -> Result<Vec<Self>> {
        let read = |id: ShortId| document::read_if_sound(&store.directory(Area::Leftovers, id)?.join(Self::DOCUMENT));
        fs::parsed_names(&store.area(Area::Leftovers))?.into_iter().filter_map(|id| read(id).transpose()).collect()
    }

    /// The spares and slots whose directories are there, which on a disk that is not mounted they are not.
    pub fn idle(store: &Store) -> Result<Vec<Self>> {
        let if_there = |it: Self| Ok(fs::exists(&it.directory)?.then_some(it));
        Self::all(store)?.into_iter().filter(Self::is_reusable).map(if_there).filter_map(Result::transpose).collect()
    }

    /// Whether a file that the release accounted for can only differ because a power cut took what was not synced.
    fn may_be_torn(&self, stat: &Stat) -> bool {
        let has_rebooted = self.checkout.as_ref().is_some_and(|checkout| checkout.boot != *Boot::current());
        let is_untouched = stat.changed.is_clearly_before(self.since) || (stat.size == 0 && stat.changed <= self.since);
        has_rebooted && is_untouched && stat.kind == FileKind::File
    }

    pub fn is_being_deleted(&self, store: &Store) -> Result<bool> {
        fs::exists(store.directory(Area::Leftovers, &self.id)?.join(Self::DELETING))
    }

    pub fn is_reusable(&self) -> bool {
        self.checkout.as_ref().is_some_and(|checkout| checkout.fate != Fate::Purge)
    }

    pub fn is_spare(&self) -> bool {
        self.is_reusable() && self.slot().is_none()
    }

    pub fn slot(&self) -> Option<&Path> {
        if let Some(Checkout { fate: Fate::Slot(path), .. }) = &self.checkout { Some(path) } else { None }
    }

    /// Writes its directory for the store in the scratch of `operation`. Returns that, and the step that moves it in.
    pub fn stage(&self, operation: &mut Operation) -> Result<(PathBuf, Step)> {
        let staged = operation.scratch()?.join(format!("{}.leftover", self.id));
        operation.stage_directory(&staged, Self::DOCUMENT, self)?;
        let step = Step::moving(&staged, &operation.session.store.directory(Area::Leftovers, &self.id)?)?;
        Ok((staged, step))
    }

    /// Whether someone is purging or reusing it now, or has just done so.
    pub fn is_held(&self, store: &Store) -> Result<bool> {
        let path = store.directory(Area::Leftovers, &self.id)?.join(Self::DOCUMENT);
        optional(File::open(&path)).and_then(|file| file.map_or(Ok(true), |file| is_locked(&file))).cannot("lock", path)
    }

    /// Takes its lock, if `wait` or if it is free. `None` also if it has gone meanwhile, or is not yet to be had.
    pub fn hold(self, store: &Store, wait: bool) -> Result<Option<Held>> {
        if Entry::is_unfinished(store, &self.entry)? {
            return Ok(None);
        }
        let home = store.directory(Area::Leftovers, &self.id)?;
        let path = home.join(Self::DOCUMENT);
        Ok(Lock::on_document(&path, wait)?.map(|lock| Held { leftover: self, home, _lock: lock }))
    }
}

impl Held {
    pub fn index_path(&self) -> PathBuf {
        self.home.join(Leftover::INDEX)
    }

    /// Notes that deletion has begun, and says whether it had before. It needs no free block on the disk.
    pub(super) fn begin_deleting(&self, store: &Store) -> Result<bool> {
        let had_begun = self.leftover.is_being_deleted(store)?;
        fs::write(self.home.join(Leftover::DELETING), "").map(|()| had_begun)
    }

    /// Drops the note of a leftover whose directory has gone.
    pub fn forget(self) -> Result<()> {
        fs::remove_file(self.home.join(Leftover::DOCUMENT))?;
        remove::tree(&self.home)
    }

    /// The same for an operation that has taken the directory.
    pub fn forget_into(self, bin: &Bin) -> Result<()> {
        bin.throw(&self.home)
    }

    /// A repository among a slot's caches is the last task's work, and must not pass to the next.
    pub fn save_cached_repositories(&self, store: &Store) -> Result<Vec<RelPath>> {
        let Leftover { entry, directory: root, swept, .. } = &self.leftover;
        let mut saved = Vec::new();
        for cache in swept.iter().filter(|cache| fs::is_reachable(root, &cache.at)) {
            for repository in nested::repositories(root, &cache.at)? {
                store.save_late(entry, &root.join(&repository), repository.as_ref())?;
                saved.push(repository);
            }
        }
        Ok(saved)
    }

    pub fn recorded(&self, repo: &Repo, store: &Store) -> Result<Recorded> {
        let Leftover { entry, directory: root, .. } = &self.leftover;
        let missing = || Error::damaged(root, format!("its archive entry {entry} is missing"));
        let snapshot = Entry::read(store, entry)?.and_then(|entry| entry.snapshot).ok_or_else(missing)?;
        // git does not sync an index. Without it, every file is compared by content.
        let read = Index::read(repo, &self.index_path()).ok().filter(|index| !index.entries().is_empty());
        Ok(Recorded { index: read.map_or_else(|| snapshot.index(repo, None), Ok)?, snapshot })
    }

    /// Moves into the archive entry whatever in the checkout is neither in git nor saved already.
    pub fn examine(&self, repo: &Repo, store: &Store, Recorded { snapshot, index }: &Recorded) -> Result<Examined> {
        let Leftover { directory: root, since, .. } = &self.leftover;
        let ignore_case = repo.config()?.flag("core.ignorecase", false)?;
        let listings = &Listings::read(&self.home, root);
        let survey = Survey::take(root, index, survey::Options { ignore_case, changed_since: None, listings })?;

        let mut audit = Audit { repo, store, leftover: &self.leftover, snapshot, saved: Vec::new() };
        let mut stale: Vec<RelPath> = snapshot.files.iter().map(|saved| saved.path.clone()).collect();
        for (position, stat) in survey.noticed {
            let (entry, path) = (&index.entries()[position], RelPath::new(index.path_at(position)));
            let mut is_fresh = false;
            if let Some(stat) = stat {
                if stat.is_directory() {
                    // A submodule's directory, which has been emptied unless it is swept.
                    audit.check_children(&path)?;
                    is_fresh = true;
                } else if snapshot.file(path.as_bytes()).is_none()
                    && stat.kind != FileKind::Special
                    && !entry.is_conflicted()
                    && ((entry.has_stat(&stat) && stat.changed.is_clearly_before(*since))
                        || ObjectId::of_file(repo.hash_kind(), &root.join(&path), &stat)? == entry.object())
                {
                    let is_plain = survey::has_default_permissions(entry, &stat) && survey::is_unshared(&stat);
                    is_fresh = is_plain && entry.has_stat(&stat);
                } else if !self.leftover.may_be_torn(&stat) {
                    audit.check(&Found { path: path.clone(), stat })?;
                }
            }
            if !is_fresh {
                stale.push(path);
            }
        }
        let dot_git = Stat::of(root.join(".git"))?.filter(Stat::is_directory);
        for extra in survey.extras.into_iter().chain(dot_git.map(|stat| Found { path: RelPath::new(".git"), stat })) {
            audit.check(&extra)?;
            stale.push(extra.path);
        }
        stale.extend(survey.odd_directories.into_iter().map(|found| found.path));
        stale.sort();
        stale.dedup();

        Ok(Examined { saved: audit.saved, stale, listings: survey.listings })
    }
}

struct Audit<'a> {
    repo: &'a Repo,
    store: &'a Store,
    leftover: &'a Leftover,
    snapshot: &'a Snapshot,
    saved: Vec<RelPath>,
}

impl Audit<'_> {
    fn check(&mut self, found: &Found) -> Result<()> {
        let swept = &self.leftover.swept;
        if found.stat.kind == FileKind::Special || swept.iter().any(|swept| swept.at == found.path) {
            return Ok(());
        }
        let path = self.leftover.directory.join(&found.path);
        let is_known = match self.snapshot.file(found.path.as_bytes()) {
            Some(_) if self.leftover.may_be_torn(&found.stat) => true,
            Some(saved) => self.snapshot.holds(self.repo, self.store, saved, &path, &found.stat)?,
            None => false,
        };
        match found.stat.is_directory() {
            true if is_known => self.check_children(&found.path),
            false if is_known => Ok(()),
            _ => self.save(&path, &found.path),
        }
    }

    fn check_children(&mut self, directory: &RelPath) -> Result<()> {
        if self.leftover.swept.iter().any(|swept| swept.at == *directory) {
            return Ok(());
        }
        for name in fs::names(&self.leftover.directory.join(directory))? {
            let path = directory.join(name.as_encoded_bytes());
            if let Some(stat) = Stat::of(self.leftover.directory.join(&path))? {
                self.check(&Found { path, stat })?;
            }
        }
        Ok(())
    }

    fn save(&mut self, path: &Path, name: &RelPath) -> Result<()> {
        self.store.save_late(&self.leftover.entry, path, name.as_ref())?;
        self.saved.push(name.clone());
        Ok(())
    }
}
