//! `release`: take worktrees back, having saved all that cannot be rebuilt.
//!
//! The plan only renames: precious directories and the admin directory into the archive entry, and the worktree
//! aside. Deleting is left to the purge, which looks again first.

pub mod assess;
mod clear;
mod commits;
mod save;

use std::path::PathBuf;

use assess::Assessment;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Worktree, lease::Writer, tombstone::Tombstone};
use crate::{
    archive::Leftover,
    base::{Error, Result, ShortId, text},
    git::Branch,
    journal::{Claim, Claims, Operation, Outcome, Plan, Session},
    settings,
    store::log::{Receipt, Reversal},
};

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// With none, the current worktree.
    pub selectors: Vec<String>,
    pub force: bool,
    pub keep_branch: bool,
    /// Put them away: save unfinished work as `force` does, but pass over no process, and keep no spare.
    pub archive: bool,
    /// End the processes that are in the way.
    pub kill: bool,
    pub writer: Writer,
    /// We only borrowed it, for a check or to fill the pool, so there is nothing to undo.
    pub borrowed: bool,
}

impl Request {
    /// For a worktree that we only borrowed, whatever is in it or still runs there.
    pub fn giving_back(name: String) -> Self {
        Self { selectors: vec![name], force: true, kill: true, borrowed: true, ..Self::default() }
    }
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Releases {
    pub operation: Option<ShortId>,
    pub released: Vec<Released>,
    pub already_released: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Released {
    pub name: String,
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    pub entry: ShortId,
    pub branch: Option<Branch>,
    pub branch_deleted: bool,
    pub saved: Saved,
    /// The ignored paths that can be rebuilt, and were not saved.
    pub discarded: Vec<String>,
    /// The caches that stay in its warm slot.
    pub cached: Vec<String>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Saved {
    /// The number of paths with staged, unstaged or untracked work.
    pub uncommitted: usize,
    pub ignored: Vec<String>,
    /// Those of the ignored paths that are large enough to think about.
    pub large: Vec<String>,
    /// The number of commits that neither trunk nor its branch holds.
    pub commits: usize,
    pub in_progress: Option<&'static str>,
}

/// A worktree to release, and the selector that found it.
struct Target {
    selector: Option<String>,
    worktree: Worktree,
}

pub fn release(session: &Session, request: &Request) -> Result<Outcome<Releases>> {
    let selectors = Worktree::selectors(&request.selectors);
    let subjects: Vec<Claim> = selectors.iter().flat_map(|&selector| Worktree::subjects(session, selector)).collect();
    Operation::run(
        session,
        &subjects,
        |claims| select(session, &selectors, claims),
        |operation, (targets, already_released)| {
            if targets.is_empty() {
                // A caller who repeats a release expects what held before it.
                session.check_version();
            }
            let assessments = clear::first_look(session, request, &targets)?;
            let actions = assessments.iter().flat_map(|it| it.actions(session, request)).collect();
            if let Some(preview) =
                operation.preview(actions, || Ok(assessments.iter().map(Assessment::observed).collect()))?
            {
                return Ok(Outcome::Planned(preview));
            }
            let assessments = clear::clear(session, request, &targets, assessments)?;
            let released = carry_out(operation, request, &targets, &assessments)?;
            let operation = operation.has_applied().then(|| operation.id.clone());
            Ok(Outcome::Done(Releases { operation, released, already_released }))
        },
    )
}

fn select(session: &Session, selectors: &[Option<&str>], claims: &mut Claims) -> Result<(Vec<Target>, Vec<String>)> {
    let (mut targets, mut already_released) = (Vec::<Target>::new(), Vec::new());
    for &selector in selectors {
        let worktree = match selector
            .map(|selector| Ok::<_, Error>((selector, Worktree::find(session, selector)?)))
            .transpose()?
        {
            None => Worktree::current(session)?,
            Some((_, Some(worktree))) => worktree,
            Some((selector, None)) => {
                Tombstone::find(&session.store, selector)?.ok_or_else(|| Worktree::unknown(session, selector))?;
                already_released.push(selector.to_owned());
                continue;
            }
        };
        claims.extend(worktree.claims().chain(selector.map(|it| Claim::Name(it.to_owned()))));
        if !worktree.is_main() && worktree.registration.is_some() {
            claims.take(Claim::path(&worktree.path));
        }
        claims.extend(worktree.record.iter().flat_map(|it| &it.branch).map(Claim::branch));
        if !targets.iter().any(|it| it.worktree.path == worktree.path && it.worktree.name == worktree.name) {
            targets.push(Target { selector: selector.map(str::to_owned), worktree });
        }
    }
    Ok((targets, already_released))
}

fn carry_out(
    operation: &mut Operation,
    request: &Request,
    targets: &[Target],
    assessments: &[Assessment],
) -> Result<Vec<Released>> {
    if targets.is_empty() {
        return Ok(Vec::new());
    }
    let session = operation.session;
    let mut plan = Plan::new(Receipt::of(
        if request.archive { "archived" } else { "released" },
        targets.iter().map(|target| target.worktree.name.clone()),
    ));
    let spares = Leftover::all(&session.store)?.iter().filter(|leftover| leftover.is_spare()).count();
    let room = settings::spares(&session.repo)?.saturating_sub(spares);
    let mut saving = save::Saving { operation, request, plan: &mut plan, room_for_spares: room };
    let mut released = Vec::new();
    for (target, assessment) in targets.iter().zip(assessments) {
        released.push(saving.add(assessment, target.selector.as_deref())?);
    }

    let restorable =
        released.iter().zip(assessments).filter(|(_, it)| it.found.is_some()).map(|(it, _)| it.entry.clone());
    plan.receipt.reversal =
        Some(restorable.collect::<Vec<_>>()).filter(|it| !it.is_empty() && !request.borrowed).map(Reversal::Worktrees);
    if request.archive {
        clear::require_still_unused(assessments)?;
    }
    operation.apply(plan)?;

    let repo = session.common()?;
    for one in &mut released {
        one.branch_deleted =
            one.branch_deleted && one.branch.as_ref().map(|it| repo.branch_tip(it)).transpose()? == Some(None);
    }
    Ok(released)
}
