//! Checkpoints: snapshots that the user asked for, and going back to one.
//!
//! Each worktree has a timeline, the directory `checkpoints/<timeline>/`. Its admin directory names it, so the timeline
//! goes with the worktree into the archive and back, and outlives a `git worktree remove`.

pub mod diff;
pub mod history;
pub mod once_ignored;
pub mod restore;
pub mod take;
mod timeline;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use timeline::{Selector, Timeline};

use crate::{
    base::{AbsPath, Digest, RelPath, Result, ShortId},
    git::{ObjectId, Repo},
    journal::recover::Outcome,
    snapshot::{Saved, Snapshot},
    store::Store,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The first digits of `commit`, so that git takes it too.
    pub id: ShortId,
    pub commit: ObjectId,
    pub timeline: ShortId,
    /// Its place in the timeline.
    pub seq: u64,
    pub created: Timestamp,
    pub class: Class,
    /// One for each time that this state was asked for with something to say.
    pub marks: Vec<Mark>,
    pub snapshot: Snapshot,
    /// The ignored paths that it holds whole.
    pub with: Vec<RelPath>,
    pub external: Vec<External>,
    /// What was there and is not held: nested repositories, changed submodules, and the first ignored paths of each kind.
    pub omitted: Vec<RelPath>,
    /// For a safety checkpoint, the paths that its restore was about to change, ignored or not.
    pub touched: Vec<RelPath>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    #[default]
    Manual,
    /// Only the newest are kept.
    Auto,
    /// Taken by a restore, of what it was about to change.
    Safety,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Mark {
    pub message: Option<String>,
    pub conversation: Option<String>,
    pub turn: Option<u64>,
}

/// A file or directory outside the worktree.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct External {
    pub path: AbsPath,
    /// It and all that is in it, by paths from its parent.
    pub files: Vec<Saved>,
}

/// A restore, as the timeline remembers it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Restoration {
    pub operation: ShortId,
    pub seq: u64,
    pub time: Timestamp,
    pub checkpoint: ShortId,
    pub safety: ShortId,
    pub outcome: Outcome,
}

impl Checkpoint {
    fn files(&self) -> impl Iterator<Item = &Saved> {
        self.snapshot.files.iter().chain(self.external.iter().flat_map(|external| &external.files))
    }

    pub fn stored_files(&self) -> impl Iterator<Item = Digest> {
        self.files().filter_map(Saved::stored)
    }

    pub fn verify(&self, repo: &Repo, store: &Store, deep: bool) -> Result<()> {
        repo.tree_of(Some(self.commit))?;
        self.files().try_for_each(|saved| saved.verify(repo, store, deep))
    }

    pub fn keeping_ref(id: &ShortId) -> String {
        format!("refs/git-wt/checkpoints/{id}")
    }
}
