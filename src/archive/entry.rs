//! An archive entry: the directory `archive/<id>/`.
//!
//! | Name      | Holds                                                                 |
//! |-----------|-----------------------------------------------------------------------|
//! | `entry`   | this document                                                         |
//! | `admin/`  | the worktree's admin directory, less its index                        |
//! | `moved/`  | directories and large files that were moved in whole, by number       |
//! | `digests` | their digests, once the purge has taken them                          |
//! | `unread`  | the files that those digests leave out                                |
//! | `late/`   | what the purge found newer than the release                           |

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    base::{AbsPath, Error, RelPath, Result, ShortId},
    git::{Branch, BranchSettings, ObjectId, Repo},
    journal::{self, Session, Step},
    os::{Stat, copy, fs, mounts::Mounts},
    snapshot::Snapshot,
    store::{Area, Owner, Record, Store, document},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub id: ShortId,
    pub operation: ShortId,
    pub created: Timestamp,
    /// Whose work it is: the owner of its task, or of the operation if we did not manage the worktree.
    pub owner: Owner,
    pub name: String,
    pub path: AbsPath,
    /// Where its admin directory was, if git still had one.
    pub git_dir: Option<AbsPath>,
    /// Absent for a worktree that we did not manage.
    pub record: Option<Record>,
    /// Absent if there was neither a directory nor a registration left to save.
    pub snapshot: Option<Snapshot>,
    pub moved: Vec<Moved>,
    /// The commit that [`Self::keeping_ref`] holds, if trunk did not hold everything.
    pub kept: Option<ObjectId>,
    /// The commits that more than a reflog held: `HEAD`, per-worktree refs, a command in progress, a deleted branch.
    pub anchored: Vec<ObjectId>,
    pub in_progress: Option<String>,
    pub retired: Option<RetiredBranch>,
    /// Whether only a check or a set-up ran there, so that nothing in it is anyone's work.
    pub was_borrowed: bool,
    /// The operation that brought it back.
    pub restored_by: Option<ShortId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Moved {
    pub path: RelPath,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RetiredBranch {
    pub branch: Branch,
    pub tip: ObjectId,
    pub settings: BranchSettings,
}

impl Entry {
    pub const DOCUMENT: &str = "entry";
    pub const ADMIN: &str = "admin";

    /// An entry that holds nothing yet.
    pub fn new(operation: &ShortId, owner: &Owner, name: &str, path: &Path) -> Self {
        Self {
            id: ShortId::random(),
            operation: operation.clone(),
            created: Timestamp::now(),
            owner: owner.clone(),
            name: name.to_owned(),
            path: path.into(),
            git_dir: None,
            record: None,
            snapshot: None,
            moved: Vec::new(),
            kept: None,
            anchored: Vec::new(),
            in_progress: None,
            retired: None,
            was_borrowed: false,
            restored_by: None,
        }
    }

    pub fn directory(store: &Store, id: &ShortId) -> Result<PathBuf> {
        store.directory(Area::Archive, id)
    }

    pub fn read(store: &Store, id: &ShortId) -> Result<Option<Self>> {
        document::read(&Self::directory(store, id)?.join(Self::DOCUMENT))
    }

    pub fn read_if_sound(store: &Store, id: &ShortId) -> Result<Option<Self>> {
        document::read_if_sound(&Self::directory(store, id)?.join(Self::DOCUMENT))
    }

    /// Whether the operation that makes entry `id` has yet to end. Until then its recovery relies on the entry and its
    /// leftovers, and nobody else may touch them.
    pub fn is_unfinished(store: &Store, id: &ShortId) -> Result<bool> {
        match Self::read(store, id) {
            Ok(None) => Ok(false),
            Ok(Some(entry)) => fs::exists(store.directory(Area::Operations, entry.operation)?.join(journal::FILE_NAME)),
            // A document that cannot be read does not name its operation, but that one's plan names the entry.
            Err(_) => journal::recover::is_being_put_in_place(store, &Self::directory(store, id)?),
        }
    }

    pub fn require_owner(&self, session: &Session) -> Result<()> {
        session.require_owner(&self.owner, &format!("archive entry {} of '{}'", self.id, self.name))
    }

    /// Whether it has been brought back, or is that of a clean that has saved nothing so far.
    pub fn is_empty(&self, store: &Store) -> Result<bool> {
        let has_content = self.record.is_some() || self.snapshot.is_some() || !self.moved.is_empty();
        Ok(self.restored_by.is_some() || !(has_content || fs::exists(store.late_directory(&self.id)?)?))
    }

    pub fn keeping_ref(id: &ShortId) -> String {
        format!("refs/git-wt/archive/{id}")
    }

    pub fn moved_path(directory: &Path, number: usize) -> PathBuf {
        directory.join("moved").join(number.to_string())
    }

    /// Takes in whole what is at `path` in its worktree. Returns the step that moves it to `home`, or, where no rename
    /// can, copies it to `staged` and leaves the original to the caller.
    pub fn take_whole(&mut self, path: &RelPath, staged: &Path, home: &Path, mounts: &Mounts) -> Result<Option<Step>> {
        let (source, number) = (self.path.join(path), self.moved.len());
        self.moved.push(Moved { path: path.clone() });
        if mounts.can_rename(&source, staged)? {
            return Step::moving(&source, &Self::moved_path(home, number)).map(Some);
        }
        let copy = Self::moved_path(staged, number);
        fs::create_directories(fs::parent(&copy))?;
        copy::verified_tree(&source, &copy).map(|()| None)
    }

    /// Fails if a part is missing or, with `deep`, if what was moved in is not what it was when it was sealed.
    pub fn verify(&self, repo: &Repo, store: &Store, deep: bool) -> Result<()> {
        let directory = Self::directory(store, &self.id)?;
        let admin = self.git_dir.iter().map(|_| directory.join(Self::ADMIN));
        for part in (0..self.moved.len()).map(|number| Self::moved_path(&directory, number)).chain(admin) {
            Stat::of(&part)?.ok_or_else(|| Error::damaged(&part, "it is missing"))?;
        }
        if let Some(kept) = self.kept
            && !repo.is_commit(kept)?
        {
            return Err(Error::damaged(&directory, format!("its commit {kept} is missing")));
        }
        if deep { self.verify_moved(store, |_| true) } else { Ok(()) }
    }
}
