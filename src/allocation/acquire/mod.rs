//! `acquire`: a ready worktree for a name. It is built out of sight, and appears whole or not at all.

mod decide;
mod made_up;
mod start;

use std::path::{Path, PathBuf};

use decide::{Creation, Decision};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{Worktree, fill, prepare, torn};
use crate::{
    base::{Result, ShortId, text},
    git::{Branch, admin},
    journal::{Claim, Operation, Outcome, Plan, Session, Step},
    os::{Stat, fs, process::Boot},
    store::{Base, CheckedOut, Marker, Name, Owner, Record, State, document, log::Receipt},
    workdir::{Baseline, Listings, include},
};

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub name: Option<Name>,
    pub base: Option<String>,
    pub branch: Option<Branch>,
    pub detach: bool,
    pub path: Option<PathBuf>,
    pub fetch: Option<bool>,
    /// Refuse to resume.
    pub only_new: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum How {
    Created,
    Resumed,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Acquired {
    pub name: Name,
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    pub branch: Option<Branch>,
    pub head: Option<String>,
    pub owner: Owner,
    pub state: State,
    pub outcome: How,
    pub base: Base,
    pub from_spare: bool,
    /// Absent if nothing had to be done.
    pub operation: Option<ShortId>,
}

pub fn acquire(session: &Session, request: &Request) -> Result<Outcome<Acquired>> {
    let name = match (&request.name, &request.branch) {
        (Some(name), _) => name.clone(),
        (None, Some(branch)) => Name::parse(branch.as_str())?,
        (None, None) => made_up::name()?,
    };
    let request = &Request {
        only_new: request.only_new || (request.name.is_none() && request.branch.is_none()),
        ..request.clone()
    };
    start::fetch_if_asked(session, request)?;
    let base = start::base(session, request);
    Operation::run(
        session,
        &[Claim::Name(name.to_string())],
        |claims| decide::decide(session, request, &name, &base, claims),
        |operation, decision| match decision {
            Decision::Resume(worktree, record) => resume(operation, &worktree, *record),
            Decision::Create(creation) => create(operation, &name, *creation),
        },
    )
}

fn resume(operation: &mut Operation, worktree: &Worktree, record: Record) -> Result<Outcome<Acquired>> {
    let action = format!("resume '{}' at '{}'", record.name, worktree.path.display());
    if let Some(preview) = operation.preview(vec![action], || Ok(record.version.to_string()))? {
        return Ok(Outcome::Planned(preview));
    }
    torn::mend(operation, worktree)?;
    prepare::run_pending(operation, worktree, receipt(&record.name, "prepared"))?;
    describe(operation, worktree, record, How::Resumed).map(Outcome::Done)
}

fn create(operation: &mut Operation, name: &Name, creation: Creation) -> Result<Outcome<Acquired>> {
    let session = operation.session;
    let Creation { placement, start, replaces } = &creation;
    if let Some(preview) = operation.preview(creation.actions(), || Ok(start.base.commit.to_string()))? {
        return Ok(Outcome::Planned(preview));
    }

    let (work_dir, git_dir) = (operation.scratch_beside(&placement.path)?, operation.scratch()?.join("admin"));
    let staged =
        admin::stage(&session.repo, &session.repo.location.git_dir, &git_dir, &work_dir, &start.head())?.open()?;
    let filled = fill::fill(session, &staged, &work_dir, start.base.commit)?;
    copy_included(operation, &work_dir)?;

    let marker = Marker { allocation: Uuid::new_v4(), token: Uuid::new_v4() };
    document::write_new(&Marker::path(&git_dir), &marker)?;
    // The file system's clock, which can lag behind ours, is the one that stamps later edits.
    let (finished, tree) = (Stat::required(Marker::path(&git_dir))?.modified, staged.tree_of(Some(start.base.commit))?);
    let record = Record {
        id: marker.allocation,
        version: 1,
        name: name.clone(),
        owner: session.owner()?.clone(),
        state: State::Active,
        created: Timestamp::now(),
        token: marker.token,
        admin: placement.admin.clone(),
        path: placement.path.clone().into(),
        branch: start.branch.clone(),
        branch_created_at: start.created_at,
        base: start.base.clone(),
        unsynced: Some(CheckedOut { boot: Boot::current().clone(), finished, tree }),
        pending: prepare::needed(&session.repo, &work_dir)?,
    };
    for name in fs::names(&git_dir)?.iter().filter(|name| *name != "index" && *name != Listings::FILE) {
        operation.unsynced.tree(&git_dir.join(name))?;
    }
    admin::start_reflog(&staged, start.base.commit)?;
    if filled.rules.is_some() {
        Baseline { time: finished, tree, rules: filled.rules, exceptions: Vec::new() }.write(&git_dir)?;
    }

    let mut plan = Plan::new(receipt(name, "acquired"));
    start.add_steps(&mut plan);
    placement.publish(&session.repo.location, &work_dir, &git_dir, &mut plan, &mut operation.unsynced)?;
    session.store.share_tree(&git_dir)?;
    if let Some(removed) = replaces {
        plan.finishing.push(Step::remove_file(&session.store.record_path(*removed))?);
    }
    plan.finishing.push(Step::save_record(&session.store, &record)?);
    operation.apply(plan)?;

    let worktree = Worktree::of_record(&session.repo, record.clone())?;
    prepare::run_pending(operation, &worktree, receipt(name, "acquired"))?;
    let acquired = describe(operation, &worktree, record, How::Created)?;
    Ok(Outcome::Done(Acquired { from_spare: filled.from_spare, ..acquired }))
}

fn copy_included(operation: &mut Operation, work_dir: &Path) -> Result<()> {
    let repo = &operation.session.repo;
    let Some(main) = repo.main_worktree()?.filter(|main| main.path.join(".worktreeinclude").exists()) else {
        return Ok(());
    };
    let paths = include::find(&repo.location.sibling(&main.git_dir, Some(&main.path))?.open()?, &main.path)?;
    for path in include::copy(&main.path, work_dir, &paths)? {
        operation.unsynced.tree(&work_dir.join(path))?;
    }
    Ok(())
}

fn receipt(name: &Name, verb: &str) -> Receipt {
    Receipt { summary: format!("{verb} '{name}'"), worktrees: vec![name.to_string()], reversal: None }
}

fn describe(operation: &Operation, worktree: &Worktree, record: Record, outcome: How) -> Result<Acquired> {
    let head = worktree.head(&operation.session.repo)?;
    Ok(Acquired {
        name: record.name,
        path: worktree.path.clone(),
        branch: head.branch,
        head: head.commit.map(String::from),
        owner: record.owner,
        state: record.state,
        outcome,
        base: record.base,
        from_spare: false,
        operation: operation.has_applied().then(|| operation.id.clone()),
    })
}
