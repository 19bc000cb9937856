//! Settling operations that died. It can itself be interrupted and repeated.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Effect, Plan, Session, Step, closing,
    file::{History, Journal, Unsettled},
    runner::Runner,
    step::Probe,
};
use crate::{
    base::{Blocker, Error, Hint, Kind, Result, ShortId},
    git::{self, Repo},
    os::{child, fs, remove},
    store::{Store, log::Request},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Continue,
    Abort,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// Where both are possible. By default the commit point decides.
    pub direction: Option<Direction>,
    /// Save whatever is in the way, and go on.
    pub force: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// Nothing visible has been done.
    Preparing,
    /// It can go either way.
    BeforeCommit,
    AfterCommit,
    /// Only its receipt and its scratch files are left.
    Closing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    RolledBack,
    Finished,
    /// It is alive, and was left alone.
    Running,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Settled {
    pub id: ShortId,
    pub request: Request,
    pub phase: Phase,
    pub outcome: Outcome,
    /// The steps that were, or would be, taken.
    pub actions: Vec<String>,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::RolledBack => "rolled back",
            Self::Finished => "finished",
            Self::Running => "still running",
        })
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Preparing => "while preparing",
            Self::BeforeCommit => "before its commit point",
            Self::AfterCommit => "after its commit point",
            Self::Closing => "while closing",
        })
    }
}

/// Settles every dead operation, or in a dry run says how it would. One that is stuck does not hold up the others.
pub fn all(session: &Session, options: Options) -> Result<Vec<Settled>> {
    let enclosing = child::enclosing_operations();
    let (mut settled, mut stuck) = (Vec::new(), Vec::<Error>::new());
    for unsettled in Unsettled::all(&session.store)? {
        let is_enclosing = enclosing.iter().any(|id| id == unsettled.id.as_str());
        let result = match &unsettled.history {
            Err(damage) => Err(damage.clone()),
            Ok(Some(history)) if is_enclosing || unsettled.is_alive()? => {
                describe(session, &unsettled.id, history, Options::default())
                    .map(|it| Some(Settled { outcome: Outcome::Running, actions: Vec::new(), ..it }))
            }
            Ok(Some(history)) if session.mode.dry_run => describe(session, &unsettled.id, history, options).map(Some),
            Ok(Some(_)) => settle(session, &unsettled, options),
            Ok(None) if session.mode.dry_run => Ok(None),
            Ok(None) => remove_stillborn(session, &unsettled).map(|()| None),
        };
        match result {
            Ok(one) => settled.extend(one),
            Err(error) => stuck.push(error),
        }
    }
    if stuck.is_empty() && !session.mode.dry_run {
        remove_stray_pack_files(session)?;
    }
    if stuck.len() > 1 {
        let kind = if stuck.iter().any(|error| error.kind == Kind::Fatal) { Kind::Fatal } else { stuck[0].kind };
        let error = Error::new(kind, "unfinished", format!("{} operations could not be settled", stuck.len()));
        return Err(error.blockers(stuck.into_iter().map(Blocker::from).collect()));
    }
    stuck.pop().map_or(Ok(settled), Err)
}

/// A power cut can leave the drafts of a pack, or the marker that keeps it from gc, and take the lines that name them.
fn remove_stray_pack_files(session: &Session) -> Result<()> {
    // An operation names them before it makes them, so they are listed first.
    let packs = session.repo.location.packs();
    let mut files = git::temporary_pack_files(&packs)?;
    for unsettled in Unsettled::all(&session.store)? {
        let named = unsettled.history?.map(|history| history.scratch).unwrap_or_default();
        files.retain(|file| named.iter().all(|path| path.file_name() != file.file_name()));
    }
    let remove = |file| fs::remove_file(file).map(|()| session.note_effect(Effect::Changed));
    files.into_iter().try_for_each(remove)?;
    git::unfinished_packs(&packs)?.into_iter().try_for_each(remove)
}

/// Finishes the caller's dead operations that are past their commit points, and so have one outcome.
pub fn settle_own(session: &Session) -> Result<()> {
    for unsettled in Unsettled::all(&session.store)?.iter().filter(|_| !session.mode.dry_run) {
        if let Ok(Some(history)) = &unsettled.history
            && history.begin.request.owner == *session.owner()?
            && !unsettled.is_alive()?
            && describe(session, &unsettled.id, history, Options::default())?.outcome == Outcome::Finished
        {
            settle(session, unsettled, Options::default())?;
        }
    }
    Ok(())
}

/// Returns once no operation holds `claim`, having settled any that died.
pub fn outwait(session: &Session, claim: super::Claim) -> Result<()> {
    if any_unsettled(session)? { super::Operation::holding(session, &[claim], |_| Ok(())) } else { Ok(()) }
}

/// Fails if an operation that has died holds any of `claims`.
pub fn require_settled(session: &Session, claims: &[super::Claim]) -> Result<()> {
    for unsettled in Unsettled::all(&session.store)? {
        if claims.iter().any(|claim| unsettled.has_claimed(claim))
            && !unsettled.is_alive()?
            && fs::exists(&unsettled.directory)?
        {
            let message = format!("operation {} is unfinished, and may need this", unsettled.id);
            return Err(Error::unfinished("unfinished", message).hint(Hint::wt(&["recover"])));
        }
    }
    Ok(())
}

/// The directory and the request of each operation that has died, for a command that only reads.
pub fn interrupted(session: &Session) -> Result<Vec<(PathBuf, Result<Request>)>> {
    let mut requests = Vec::new();
    for unsettled in Unsettled::all(&session.store)? {
        if !unsettled.is_alive()? && fs::exists(&unsettled.directory)? {
            requests.extend(
                unsettled.history.transpose().map(|history| (unsettled.directory, history.map(|it| it.begin.request))),
            );
        }
    }
    Ok(requests)
}

/// Whether any operation, dead or alive, has begun and not ended.
pub fn any_unsettled(session: &Session) -> Result<bool> {
    Ok(Unsettled::all(&session.store)?.iter().any(|unsettled| !matches!(unsettled.history, Ok(None))))
}

/// Whether an operation that has not ended, dead or alive, holds `claim`.
pub fn is_claimed(store: &Store, claim: &super::Claim) -> Result<bool> {
    Ok(Unsettled::all(store)?.iter().any(|unsettled| unsettled.has_claimed(claim)))
}

/// Whether a plan that is not through yet moves something to `path`.
pub fn is_being_put_in_place(store: &Store, path: &Path) -> Result<bool> {
    let all = Unsettled::all(store)?;
    let plans = all.iter().flat_map(|it| it.history.iter().flatten()).flat_map(|history| &history.plan);
    Ok(plans.flat_map(Plan::steps).any(|step| matches!(step, Step::Move { to, .. } if **to == *path)))
}

/// Removes the directory of an operation that died before its first line.
fn remove_stillborn(session: &Session, unsettled: &Unsettled) -> Result<()> {
    // Journals are begun under this lock, so one that is still empty now will stay so.
    let _lock = session.store.lock()?;
    let path = unsettled.directory.join(super::file::FILE_NAME);
    if History::read(&path)?.is_none() && !unsettled.is_alive()? {
        fs::remove_file(path)?;
        if fs::names(&unsettled.directory)?.is_empty() {
            remove::tree(&unsettled.directory)?;
        }
    }
    Ok(())
}

/// Settles one dead operation. `None` if someone else got there first.
pub(super) fn settle(session: &Session, unsettled: &Unsettled, options: Options) -> Result<Option<Settled>> {
    let Some(journal) = Journal::take_over(unsettled)? else { return Ok(None) };
    let history = journal.history(History::clone);
    let settled = describe(session, &journal.id, &history, options)?;
    let _sponsorship = journal.sponsor();
    let carry_out = || {
        super::stale_locks::remove(&session.repo, &journal, &history)?;
        if let Some(plan) = history.plan.as_ref().filter(|_| settled.phase != Phase::Closing) {
            let mut runner = Runner::new(session, &journal, options.force)?;
            if settled.outcome == Outcome::RolledBack {
                runner.roll_back(plan)?;
            } else {
                if settled.phase == Phase::BeforeCommit {
                    runner.advance(plan, true)?;
                } else if !history.committed {
                    runner.catch_up(plan)?;
                }
                runner.finish_plan(plan)?;
            }
        }
        closing::close(session, &journal)
    };
    let result = carry_out();
    session.note_effect(if result.is_ok() { Effect::Changed } else { Effect::Unknown });
    result.map(|()| Some(settled)).map_err(|error| {
        let message = format!("operation {} ({}) is unfinished: {error}", journal.id, history.begin.request.command);
        let error = if error.kind == Kind::Busy { error.hint(Hint::wt(&["recover", "--abort"])) } else { error };
        Error { kind: if error.kind == Kind::Fatal { Kind::Fatal } else { Kind::Unfinished }, message, ..error }
    })
}

fn describe(session: &Session, id: &ShortId, history: &History, options: Options) -> Result<Settled> {
    // The journal of a logged operation can come back after a power cut, when its targets have long moved on.
    let is_logged = session.store.has_logged(id, history.begin.after_seq)?;
    let phase = match &history.plan {
        _ if is_logged => Phase::Closing,
        None if history.receipt.is_some() => Phase::Closing,
        None => Phase::Preparing,
        Some(plan) if Runner::is_committed(&session.repo, plan, history)? => Phase::AfterCommit,
        Some(_) => Phase::BeforeCommit,
    };
    let outcome = match (phase, options.direction) {
        (Phase::AfterCommit | Phase::Closing, Some(Direction::Abort)) => {
            let message = format!("operation {id} is past its commit point: it can be finished, and then undone");
            return Err(Error::refused("past-commit-point", message).hint(Hint::wt(&["recover"])));
        }
        (Phase::AfterCommit | Phase::Closing, _) | (Phase::BeforeCommit, Some(Direction::Continue)) => {
            Outcome::Finished
        }
        (Phase::Preparing | Phase::BeforeCommit, _) => Outcome::RolledBack,
    };
    let plan = history.plan.as_ref().filter(|_| phase != Phase::Closing);
    let actions = plan.map_or(Vec::new(), |plan| actions(&session.repo, plan, history, outcome));
    Ok(Settled { id: id.clone(), request: history.begin.request.clone(), phase, outcome, actions })
}

fn actions(repo: &Repo, plan: &Plan, history: &History, outcome: Outcome) -> Vec<String> {
    let steps: Vec<_> = match outcome {
        Outcome::RolledBack => {
            plan.reversible.iter().take(history.reached).rev().filter_map(|it| it.inverse()).collect()
        }
        _ if Runner::is_committed(repo, plan, history).unwrap_or(false) => plan.finishing.clone(),
        _ => plan.steps().cloned().collect(),
    };
    let is_left = |step: &&Step| !matches!(step.probe(repo), Ok(Probe::After | Probe::Replaced(_)));
    steps.iter().filter(is_left).map(ToString::to_string).collect()
}
