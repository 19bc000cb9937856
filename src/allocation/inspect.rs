//! Worktrees as `list` and `show` report them. It writes nothing.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Standing, Worktree, lease::Writer, release::assess::Assessment};
use crate::{
    base::{Blocker, Error, Hint, Result, text},
    git::{Branch, Head, Location, Repo, Trunk, worktrees::Presence},
    journal::Session,
    os::{fs, process::Liveness, usage::Usage},
    settings,
    store::{Base, Lease, Owner, Tag},
    workdir::{Depth, Found, Scan, Status, rebuildable::Classes},
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Summary {
    pub name: String,
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    pub branch: Option<Branch>,
    pub head: Option<String>,
    pub state: Standing,
    pub owner: Option<Owner>,
    pub managed: bool,
    /// Whether the command was run in it.
    pub current: bool,
    pub version: Option<u64>,
    pub base: Option<Base>,
    #[schemars(with = "Option<String>")]
    pub created: Option<Timestamp>,
    pub authority: Option<Tag>,
    pub scope: Vec<String>,
    pub exclusive: bool,
    pub labels: BTreeMap<Tag, String>,
    pub bindings: Vec<Tag>,
    /// The first port of its block.
    pub port: Option<u16>,
    pub warm: bool,
    pub lease: Option<LeaseSummary>,
    /// The commit at which it was handed off.
    pub frozen: Option<String>,
    /// Whether there has been a commit or, if status was asked for, an edit since then.
    pub drift: bool,
    /// This and the fields below are null where status was not asked for, or cannot be had.
    pub changes: Option<Changes>,
    pub in_progress: Option<&'static str>,
    /// Commits that trunk lacks.
    pub ahead: Option<usize>,
    pub behind: Option<usize>,
    /// Whether it has commits of its own, and trunk has them all.
    pub merged: Option<bool>,
    /// Only if it was asked for.
    pub size: Option<Size>,
    /// Why something about it is unknown.
    pub problem: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct LeaseSummary {
    pub pid: u32,
    pub host: String,
    pub epoch: u64,
    pub liveness: Liveness,
    pub expired: bool,
    #[schemars(with = "Option<String>")]
    pub expires: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct Changes {
    pub staged: usize,
    pub modified: usize,
    pub untracked: usize,
    pub conflicted: usize,
}

/// Bytes on disk, each file counted once.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct Size {
    pub total: u64,
    pub rebuildable: u64,
    /// The other ignored content.
    pub precious: u64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Details {
    #[serde(flatten)]
    pub summary: Summary,
    pub files: Status,
    /// What would block its release.
    pub blockers: Vec<Blocker>,
    pub next: Option<Hint>,
}

pub fn list(session: &Session, with_status: bool, with_size: bool) -> Result<Vec<Summary>> {
    let worktrees = Worktree::all(session)?;
    let mut summaries: Vec<(Summary, Head)> = worktrees.iter().map(|it| Summary::of(&session.repo, it)).collect();
    if with_status {
        let (caller, trunk) = (&session.repo.location, session.repo.trunk()?);
        summaries.par_iter_mut().zip(&worktrees).for_each(|((summary, head), worktree)| {
            if let Err(error) = summary.add_status(caller, worktree, head, trunk.as_ref()) {
                summary.problem.get_or_insert(error.message);
            }
        });
    }
    for ((summary, _), worktree) in summaries.iter_mut().zip(&worktrees).filter(|_| with_size) {
        summary.size = Size::of(session, worktree).ok();
    }
    Ok(summaries.into_iter().map(|(summary, _)| summary).collect())
}

/// Whether it has commits of its own, and trunk has them all.
pub fn is_merged(session: &Session, worktree: &Worktree) -> Result<bool> {
    let (mut summary, head) = Summary::of(&session.repo, worktree);
    summary.compare_with_trunk(&session.repo, worktree, &head, session.repo.trunk()?.as_ref())?;
    Ok(summary.merged == Some(true))
}

pub fn show(session: &Session, worktree: &Worktree) -> Result<Details> {
    let (mut summary, head) = Summary::of(&session.repo, worktree);
    let assessment = Assessment::of(session, worktree, &Writer::caller())?;
    let blockers: Vec<Blocker> = assessment.blockers(false).cloned().collect();
    summary.compare_with_trunk(&session.repo, worktree, &head, session.repo.trunk()?.as_ref())?;
    let found = assessment.found.filter(|found| found.is_present);
    summary.in_progress = found.as_ref().and_then(|found| found.in_progress);
    found.iter().for_each(|found| summary.set_status(&found.status));
    let next = match blockers.first() {
        None => Some(Hint::wt(&["release", &worktree.selector()])),
        Some(blocker) if blocker.code == "other-owner" => {
            Some(Hint::wt(&["release", "--any-owner", &worktree.selector()]))
        }
        Some(blocker) => blocker.hint.clone(),
    };
    let blockers =
        blockers.into_iter().map(|it| if it.code == "other-owner" { Blocker { hint: next.clone(), ..it } } else { it });
    Ok(Details {
        summary,
        files: found.map(|found| found.status).unwrap_or_default(),
        blockers: blockers.collect(),
        next,
    })
}

impl Summary {
    /// Without status.
    pub fn brief(repo: &Repo, worktree: &Worktree) -> Self {
        Self::of(repo, worktree).0
    }

    fn set_status(&mut self, status: &Status) {
        self.changes = Some(Changes::of(status));
        self.drift |= self.frozen.is_some() && !status.is_clean();
    }

    fn of(repo: &Repo, worktree: &Worktree) -> (Self, Head) {
        let (record, head, state) = (worktree.record.as_ref(), worktree.head(repo), worktree.standing());
        let damage = worktree.damage.as_ref().map(|(_, error)| error);
        let problem = damage.or(head.as_ref().err()).or(state.as_ref().err()).map(Error::to_string);
        let (head, frozen) = (head.unwrap_or_default(), record.and_then(|record| record.frozen));
        let summary = Self {
            name: worktree.name.clone(),
            path: worktree.path.clone(),
            branch: head.branch.clone(),
            head: head.commit.map(String::from),
            state: state.unwrap_or(Standing::Missing),
            owner: record.map(|record| record.owner.clone()),
            managed: record.is_some() || damage.is_some(),
            current: repo.location.work_dir.is_some() && worktree.git_dir() == Some(&repo.location.git_dir),
            version: record.map(|record| record.version),
            base: record.map(|record| record.base.clone()),
            created: record.map(|record| record.created),
            authority: record.and_then(|record| record.authority.clone()),
            scope: record.iter().flat_map(|record| &record.scope.paths).map(ToString::to_string).collect(),
            exclusive: record.is_some_and(|record| record.scope.exclusive),
            labels: record.map(|record| record.labels.clone()).unwrap_or_default(),
            bindings: record.iter().flat_map(|record| &record.bindings).cloned().collect(),
            port: record.map(|record| record.port),
            warm: record.is_some_and(|record| record.warm),
            lease: record.and_then(|record| record.lease.as_ref()).map(LeaseSummary::of),
            frozen: frozen.map(String::from),
            drift: frozen.is_some() && frozen != head.commit,
            changes: None,
            in_progress: None,
            ahead: None,
            behind: None,
            merged: None,
            size: None,
            problem,
        };
        (summary, head)
    }

    fn add_status(&mut self, caller: &Location, worktree: &Worktree, head: &Head, trunk: Option<&Trunk>) -> Result<()> {
        let Some(git_dir) = worktree.git_dir() else { return Ok(()) };
        let repo = caller.sibling(git_dir, Some(&worktree.path))?.open()?;
        self.compare_with_trunk(&repo, worktree, head, trunk)?;
        // Seen from elsewhere, the main worktree of a separate git dir has no known place.
        if worktree.presence()? == Presence::Present && worktree.path != git_dir {
            self.in_progress = repo.command_in_progress()?;
            self.set_status(&Scan::take(&repo, Depth::Status)?.status());
        }
        Ok(())
    }

    fn compare_with_trunk(
        &mut self,
        repo: &Repo,
        worktree: &Worktree,
        head: &Head,
        trunk: Option<&Trunk>,
    ) -> Result<()> {
        let Some((trunk, commit)) = trunk.zip(head.commit) else { return Ok(()) };
        let (ahead, behind) = repo.ahead_behind(commit, trunk.start(repo)?.1)?;
        let has_own_work = match &worktree.record {
            Some(record) => commit != record.branch_created_at.unwrap_or(record.base.commit) || ahead > 0,
            None => head.branch.as_ref().is_some_and(|branch| *branch != trunk.branch) && (ahead, behind) != (0, 0),
        };
        let has_only_caught_up = || match &head.branch {
            Some(branch) => repo.has_only_followed(&branch.full_name()),
            None => worktree
                .git_dir()
                .map_or(Ok(false), |git_dir| repo.location.sibling(git_dir, None)?.open()?.has_only_followed("HEAD")),
        };
        self.merged =
            Some(has_own_work && if ahead == 0 { !has_only_caught_up()? } else { trunk.has_merged(repo, commit)? });
        (self.ahead, self.behind) = (Some(ahead), Some(behind));
        Ok(())
    }
}

impl Size {
    fn of(session: &Session, worktree: &Worktree) -> Result<Self> {
        let (repo, root) = (worktree.open(&session.repo)?, &worktree.path);
        let ignored = Scan::take(&repo, Depth::Status)?.untracked.ignored;
        let classes = Classes::of(&repo.location, root, &ignored, &settings::disposable(&session.repo)?, &[])?;
        let sum = |paths: Vec<&Found>| {
            paths.iter().map(|it| Usage::of(&root.join(&it.path))).fold(Usage::default(), Usage::and).total()
        };
        let total = fs::names(root)?
            .iter()
            .filter(|name| *name != ".git")
            .map(|name| Usage::of(&root.join(name)))
            .fold(Usage::default(), Usage::and)
            .total();
        Ok(Self {
            total,
            rebuildable: sum(classes.rebuildable.iter().map(|it| &it.0).collect()),
            precious: sum(classes.precious.iter().collect()),
        })
    }
}

impl LeaseSummary {
    fn of(lease: &Lease) -> Self {
        let Lease { holder, epoch, term, .. } = lease;
        let (expired, expires) = (lease.is_expired(), term.as_ref().map(|term| term.ends_at));
        Self {
            pid: holder.pid,
            host: holder.host.clone(),
            epoch: *epoch,
            liveness: holder.liveness(),
            expired,
            expires,
        }
    }
}

impl Changes {
    fn of(status: &Status) -> Self {
        let Status { staged, modified, conflicted, untracked, .. } = status;
        Self {
            staged: staged.len(),
            modified: modified.len(),
            untracked: untracked.len(),
            conflicted: conflicted.len(),
        }
    }
}
