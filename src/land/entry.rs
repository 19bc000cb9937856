//! An entry of the queue. It holds all that decides how it lands, so the driver's settings never do.

use std::{collections::HashMap, path::PathBuf, time::Duration};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    base::{AbsPath, Blocker, Digest, Error, Hint, Kind, RelPath, Result, ShortId, text},
    git::{Branch, Committer, ObjectId},
    journal::{Claim, Step},
    os::{fs, process::Process},
    store::{Area, Owner, Scope, Store, document},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub id: ShortId,
    pub queued: Timestamp,
    pub owner: Owner,
    pub sources: Vec<Source>,
    pub route: Route,
    pub strategy: Strategy,
    pub message: Option<String>,
    pub committer: Committer,
    pub shared: Vec<RelPath>,
    pub ledgers: Vec<RelPath>,
    pub keep: bool,
    /// The process that is waiting, and that releases the sources if it lives to.
    pub waiter: Option<Process>,
    /// What a push was tried for. The remote says whether it arrived.
    pub attempts: Vec<Absorbed>,
    pub decision: Option<Decision>,
    /// The archive entries of the sources that were released.
    pub released: Vec<ShortId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    pub allocation: Uuid,
    pub name: String,
    pub path: AbsPath,
    pub branch: Option<Branch>,
    pub commit: ObjectId,
    pub scope: Scope,
    /// Why it was not released, once the entry is finished.
    pub kept_because: Option<String>,
}

/// Entries with the same route can be checked and published as one batch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    pub trunk: Branch,
    pub remote: Option<String>,
    pub check: Vec<String>,
    pub time_limit: Duration,
    /// The approved `.wtconfig` that these follow from.
    pub team: Option<Digest>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// Or a fast-forward, where that is possible.
    #[default]
    Merge,
    Squash,
    Rebase,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum How {
    FastForward,
    Merge,
    Squash,
    Rebase,
    /// Trunk had it already.
    Contained,
}

/// An entry as a stretch of trunk.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Absorbed {
    pub before: ObjectId,
    pub after: ObjectId,
    /// For each source.
    pub how: Vec<How>,
    pub check: Option<CheckReceipt>,
}

/// Binds a result to exactly what was checked.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CheckReceipt {
    pub commands: Vec<String>,
    #[schemars(with = "String")]
    pub base: ObjectId,
    #[schemars(with = "String")]
    pub commit: ObjectId,
    #[schemars(with = "String")]
    pub tree: ObjectId,
    pub passed: bool,
    #[schemars(with = "String")]
    pub log: AbsPath,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Landed(Absorbed),
    Failed(Failure),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    pub details: Vec<String>,
    pub check: Option<Box<CheckReceipt>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Conflict,
    CheckFailed,
    Quarantined,
    OutOfScope,
    UnlistedSubmodule,
    DuplicateNumber,
    PushRejected,
    UnpushedCommits,
    TrunkBusy,
    Withdrawn,
    /// Trunk has gained a `.wtconfig` that the entry does not follow.
    Untrusted,
    /// git could not build it, or a hook refused.
    Rejected,
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), details: Vec::new(), check: None }
    }
}

/// An entry as commands report it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Landing {
    pub entry: ShortId,
    /// `waiting`, `landed` or `failed`.
    pub state: &'static str,
    pub owner: Owner,
    #[schemars(with = "String")]
    pub queued: Timestamp,
    pub trunk: Branch,
    pub before: Option<String>,
    pub commit: Option<String>,
    /// Null if no check ran.
    pub check: Option<CheckReceipt>,
    pub failure: Option<String>,
    pub sources: Vec<SourceReport>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SourceReport {
    pub name: String,
    pub commit: String,
    pub how: Option<How>,
    pub released: bool,
    pub kept_because: Option<String>,
}

impl Entry {
    pub fn path(store: &Store, area: Area, id: &ShortId) -> PathBuf {
        store.area(area).join(id.as_str())
    }

    /// Wherever it is. It may move while we look, but only one way.
    pub fn read(store: &Store, id: &ShortId) -> Result<Option<Self>> {
        [Area::Queue, Area::Landed]
            .into_iter()
            .find_map(|area| document::read(&Self::path(store, area, id)).transpose())
            .transpose()
    }

    /// Oldest first. A damaged one holds up no other.
    pub fn all(store: &Store, area: Area) -> Result<Vec<Self>> {
        let ids = fs::parsed_names(&store.area(area))?.into_iter();
        let sound = ids.filter_map(|id| document::read_if_sound(&Self::path(store, area, &id)).transpose());
        let mut all = sound.collect::<Result<Vec<Self>>>()?;
        all.sort_by_key(|entry| entry.queued);
        Ok(all)
    }

    /// The latest with a task of that name, or else, unless a task has that name, the one whose id starts so.
    pub fn select(store: &Store, selector: &str) -> Result<Self> {
        let mut entries = HashMap::new();
        for area in [Area::Queue, Area::Landed] {
            for entry in Self::all(store, area)?.into_iter().rev() {
                if entry.names().any(|name| name == selector) {
                    return Ok(entry);
                }
                entries.insert(entry.id.clone(), entry);
            }
        }
        let is_task = store.records()?.iter().flat_map(|(_, record)| record).any(|it| it.name.as_str() == selector);
        let id = if is_task { None } else { ShortId::complete(selector, || Ok(entries.keys().cloned()))? };
        id.and_then(|id| entries.remove(&id)).ok_or_else(|| {
            Error::refused("no-such-entry", format!("'{selector}' has never been queued"))
                .hint(Hint::wt(&["queue", "list", "--all"]))
        })
    }

    pub fn claim(&self) -> Claim {
        Claim::Entry(self.id.to_string())
    }

    pub fn save(&self, store: &Store) -> Result<Step> {
        Step::document(&Self::path(store, Area::Queue, &self.id), Some(self))
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.sources.iter().map(|source| source.name.clone())
    }

    pub fn title(&self) -> String {
        text::some_of(self.names().map(|name| format!("'{name}'")))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.sources
            .iter()
            .any(|one| other.sources.iter().any(|other| !one.scope.overlap(&other.scope, &self.shared).is_empty()))
    }

    pub fn absorbed(&self) -> Option<&Absorbed> {
        if let Some(Decision::Landed(absorbed)) = &self.decision { Some(absorbed) } else { None }
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let Some(Decision::Failed(failure)) = &self.decision { Some(failure) } else { None }
    }

    pub fn report(&self) -> Landing {
        let (absorbed, failure) = (self.absorbed(), self.failure());
        let source = |(at, it): (usize, &Source)| SourceReport {
            name: it.name.clone(),
            commit: it.commit.to_string(),
            how: absorbed.and_then(|absorbed| absorbed.how.get(at).copied()),
            released: absorbed.is_some() && it.kept_because.is_none(),
            kept_because: it.kept_because.clone(),
        };
        Landing {
            entry: self.id.clone(),
            state: absorbed.map(|_| "landed").or(failure.map(|_| "failed")).unwrap_or("waiting"),
            owner: self.owner.clone(),
            queued: self.queued,
            trunk: self.route.trunk.clone(),
            before: absorbed.map(|it| it.before.to_string()),
            commit: absorbed.map(|it| it.after.to_string()),
            check: absorbed.and_then(|it| it.check.clone()).or(failure.and_then(|it| it.check.as_deref().cloned())),
            failure: failure.map(|it| it.message.clone()),
            sources: self.sources.iter().enumerate().map(source).collect(),
        }
    }

    /// Its failure as its caller gets it, with the next command.
    pub fn error(&self) -> Option<Error> {
        let Failure { cause, message, details, .. } = self.failure()?;
        let (id, Route { trunk, remote, .. }) = (self.id.as_str(), &self.route);
        let (retry, log) = (Hint::wt(&["queue", "retry", id]), Hint::wt(&["queue", "log", id]));
        let (path, upstream) = (
            self.sources.last()?.path.to_string(),
            remote.as_ref().map_or(trunk.to_string(), |remote| format!("{remote}/{trunk}")),
        );
        let (code, hint) = match cause {
            Cause::Conflict => (
                "conflict",
                Hint::new(&[
                    "git",
                    "-C",
                    &path,
                    if self.strategy == Strategy::Rebase { "rebase" } else { "merge" },
                    &upstream,
                ]),
            ),
            Cause::CheckFailed => ("check-failed", log),
            Cause::Quarantined => ("quarantined", log),
            Cause::OutOfScope => ("out-of-scope", Hint::wt(&["show", &path])),
            Cause::UnlistedSubmodule => ("unlisted-submodule", Hint::new(&["git", "-C", &path, "submodule", "status"])),
            Cause::DuplicateNumber => ("duplicate-number", Hint::wt_in(path.as_ref(), &["ledger", "next"])),
            Cause::UnpushedCommits => {
                ("unpushed-commits", Hint::new(&["git", "push", remote.as_deref().unwrap_or("origin"), trunk.as_str()]))
            }
            Cause::PushRejected => ("push-rejected", retry),
            Cause::TrunkBusy => ("trunk-busy", retry),
            Cause::Withdrawn => ("withdrawn", retry),
            Cause::Untrusted => ("untrusted", Hint::wt(&["trust"])),
            Cause::Rejected => ("rejected", retry),
        };
        let kind = if *cause == Cause::TrunkBusy { Kind::Busy } else { Kind::Refused };
        let blockers = details.iter().map(|detail| Blocker::new(code, detail)).collect();
        Some(Error::new(kind, code, format!("cannot land {}: {message}", self.title())).blockers(blockers).hint(hint))
    }
}
