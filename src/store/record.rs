//! The record of an allocation, and the marker that ties it to one worktree.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Area, Lease, Name, Owner, Scope, Store, Tag, document};
use crate::{
    base::{AbsPath, RelPath, Result},
    git::{Branch, ObjectId},
    os::threads,
    os::{
        Time, fs,
        process::{Boot, Process},
    },
};

/// One task's claim on one worktree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: Uuid,
    /// Rises with every change.
    pub version: u64,
    pub name: Name,
    pub owner: Owner,
    pub state: State,
    pub created: Timestamp,
    /// Equals the token of the worktree's [`Marker`].
    pub token: Uuid,
    /// The name of its admin directory, below `<common dir>/worktrees`.
    pub admin: String,
    /// Where the worktree was put. git knows where it is now.
    pub path: AbsPath,
    /// The branch that it was acquired on.
    pub branch: Option<Branch>,
    /// Where we created that branch, if we did. No other is ever deleted.
    pub branch_created_at: Option<ObjectId>,
    pub base: Base,
    /// Present until the checkout is known to have reached the disk.
    pub unsynced: Option<CheckedOut>,
    /// What must still succeed before the worktree is ready for work.
    pub pending: Vec<Preparation>,
    /// Held unless the task is parked.
    pub authority: Option<Tag>,
    pub scope: Scope,
    pub labels: BTreeMap<Tag, String>,
    /// The first port of its block.
    pub port: u16,
    /// Whether its path is a warm slot.
    pub warm: bool,
    /// Whether it holds a stranger's code, in which none of the user's commands runs unasked.
    pub foreign: bool,
    /// The commit at which it was handed off.
    pub frozen: Option<ObjectId>,
    pub lease: Option<Lease>,
    /// That of the latest lease, held or not.
    pub epoch: u64,
    /// Outside users, such as an editor or a container.
    pub bindings: BTreeSet<Tag>,
    /// The process that acquired it only for a check or to fill the pool, and is to release it.
    pub borrower: Option<Process>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Active,
    Parked,
    Ready,
    Quarantined,
}

/// Where a task started.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Base {
    /// As it was asked for, or trunk.
    pub name: String,
    #[schemars(with = "String")]
    pub commit: ObjectId,
}

/// A checkout that a power cut may have torn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckedOut {
    pub boot: Boot,
    /// A file changed after this is the user's.
    pub finished: Time,
    pub tree: ObjectId,
    /// The paths that were meant to differ from it, and were synced. Sorted.
    pub except: Vec<RelPath>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preparation {
    Submodules,
    PostCheckout,
    Setup,
}

/// Kept in the admin directory, so a worktree that merely reuses a name or a path inherits nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marker {
    pub allocation: Uuid,
    pub token: Uuid,
}

impl Marker {
    pub const FILE: &str = "git-wt-marker";

    pub fn path(git_dir: &Path) -> PathBuf {
        git_dir.join(Self::FILE)
    }

    pub fn read(git_dir: &Path) -> Result<Option<Self>> {
        document::read(&Self::path(git_dir))
    }
}

impl Record {
    /// An active allocation that claims nothing but its worktree and its ports.
    pub fn new(name: Name, owner: Owner, admin: String, path: &Path, base: Base, port: u16) -> Self {
        Self {
            id: Uuid::new_v4(),
            version: 1,
            name,
            owner,
            state: State::Active,
            created: Timestamp::now(),
            token: Uuid::new_v4(),
            admin,
            path: path.into(),
            branch: None,
            branch_created_at: None,
            base,
            unsynced: None,
            pending: Vec::new(),
            authority: None,
            scope: Scope::default(),
            labels: BTreeMap::new(),
            port,
            warm: false,
            foreign: false,
            frozen: None,
            lease: None,
            epoch: 0,
            bindings: BTreeSet::new(),
            borrower: None,
        }
    }

    pub fn marker(&self) -> Marker {
        Marker { allocation: self.id, token: self.token }
    }

    /// The next version of this record.
    pub fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut next = Self { version: self.version + 1, ..self.clone() };
        change(&mut next);
        next
    }
}

impl Store {
    pub fn record_path(&self, id: Uuid) -> PathBuf {
        self.area(Area::Records).join(id.to_string())
    }

    pub fn record(&self, id: Uuid) -> Result<Option<Record>> {
        document::read(&self.record_path(id))
    }

    /// Every live allocation. A damaged record is an error of that allocation alone.
    pub fn records(&self) -> Result<Vec<(Uuid, Result<Record>)>> {
        let ids = fs::parsed_names(&self.area(Area::Records))?;
        Ok(threads::map(ids, |id| Some((id, self.record(id).transpose()?))).into_iter().flatten().collect())
    }
}
