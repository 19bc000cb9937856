//! `undo`: finds an operation in the log, and has the module that knows it reverse it.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    allocation::{
        Worktree, checkpoints, extract,
        revive::{self, Revived},
    },
    archive::{Entry, purge},
    base::{Error, Hint, Result, ShortId},
    checkpoint::{
        Selector, Timeline,
        restore::{self, Restored},
    },
    journal::{self, Outcome, Session},
    land,
    ledger::repair,
    store::log::{Event, Reversal},
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Undone {
    /// Null if everything was as it had been already, or it took more than one.
    pub operation: Option<ShortId>,
    /// The operation that was reversed.
    pub undone: ShortId,
    /// What that operation had done.
    pub summary: String,
    /// The worktrees that came back.
    pub restored: Vec<Revived>,
    /// What reversing a restore changed.
    pub files: Option<Restored>,
}

/// Reverses the operation whose id starts with `wanted`, or else the latest that can be undone.
pub fn undo(session: &Session, wanted: Option<&str>, options: &revive::Options) -> Result<Outcome<Undone>> {
    // What an interrupted operation did is not in the log yet, and it may be the very one that is meant.
    journal::recover::settle_own(session)?;
    let event = wanted.map_or_else(|| latest(session), |wanted| named(session, wanted))?;
    session.require_owner(&event.request.owner, &format!("operation {}", event.operation))?;
    let undone = Undone {
        operation: None,
        undone: event.operation.clone(),
        summary: event.receipt.summary.clone(),
        restored: Vec::new(),
        files: None,
    };
    session.undoing(&event.operation);
    Ok(match &event.receipt.reversal {
        None => {
            return Err(nothing(format!("operation {} ({}) cannot be undone", event.operation, event.receipt.summary)));
        }
        Some(Reversal::Worktrees(entries)) => revive::revive(session, entries, options)?
            .map(|(operation, restored)| Undone { operation: Some(operation), restored, ..undone }),
        Some(Reversal::Landing(entry)) => {
            land::undo::undo(session, entry, options)?.map(|restored| Undone { restored, ..undone })
        }
        Some(Reversal::Repair { id, .. }) => repair::undo(session, id)?.map(|()| undone),
        Some(Reversal::Files(entries)) => match &with_files(session, entries)?[..] {
            [] => return Err(nothing(format!("operation {} cannot be undone: it has nothing saved", event.operation))),
            entries => extract::extract(session, entries, &[], options.path.as_deref())?
                .map(|(operation, restored)| Undone { operation: Some(operation), restored, ..undone }),
        },
        Some(Reversal::Checkpoint { timeline, safety }) => {
            let gone = || nothing(format!("the worktree of operation {} is not here any more", event.operation));
            let worktree = checkpoints::worktree_of(session, timeline)?.ok_or_else(gone)?;
            let request = restore::Request { paths: Vec::new(), external: true, only_touched: true };
            let restored =
                checkpoints::restore(session, Some(&worktree.selector()), &Selector::Id(safety.to_string()), &request)?;
            restored.map(|files| Undone { operation: files.operation.clone(), files: Some(files), ..undone })
        }
    })
}

fn named(session: &Session, wanted: &str) -> Result<Event> {
    let unknown = || nothing(format!("there is no operation '{wanted}'"));
    let all_ids = || {
        let ids = session.store.events()?.map(|event| Ok(event?.operation)).collect::<Result<Vec<_>>>();
        ids.map_err(|why| Error {
            message: format!("'{wanted}' could mean several, so give the whole id: {why}"),
            ..why
        })
    };
    let id = ShortId::complete(wanted, all_ids)?.ok_or_else(unknown)?;
    for event in session.store.sound_events()? {
        let event = event?;
        if event.request.undoes.as_ref() == Some(&id) && has_undone(&event) {
            return Err(nothing(format!("operation {wanted} was undone already, by operation {}", event.operation)));
        } else if event.operation == id {
            return Ok(event);
        }
    }
    Err(unknown())
}

/// Inside a linked worktree, that worktree's latest. Elsewhere the caller's, and never another owner's.
fn latest(session: &Session) -> Result<Event> {
    let is_linked = session.repo.current_worktree()?.is_some_and(|registration| !registration.is_main);
    let here = is_linked.then(|| Worktree::current(session)).transpose()?;
    let own_timeline = Timeline::of(&session.store, &session.repo.location.git_dir)?.map(|timeline| timeline.id);
    let (owner, mut undone, mut passed_clean) = (session.owner()?, HashSet::new(), None);
    for event in session.store.events()? {
        let event = event?;
        undone.extend(event.request.undoes.clone().filter(|_| has_undone(&event)));
        let Some(reversal) = event.receipt.reversal.as_ref().filter(|_| !undone.contains(&event.operation)) else {
            continue;
        };
        let is_relevant = match (reversal, &here) {
            (_, None) => event.request.owner == *owner,
            (Reversal::Checkpoint { timeline, .. }, Some(_)) => Some(timeline) == own_timeline.as_ref(),
            (Reversal::Files(_) | Reversal::Landing(_), Some(here)) => event.receipt.worktrees.contains(&here.name),
            (Reversal::Repair { git_dir, .. }, Some(_)) => *git_dir == session.repo.location.git_dir.to_string_lossy(),
            // A worktree that one stands in has not been released: that was an earlier one of its name.
            (Reversal::Worktrees(_), Some(_)) => false,
        };
        if is_relevant && is_possible(session, reversal)? {
            let Some(clean) = passed_clean else { return Ok(event) };
            let message = format!(
                "operation {clean} cannot be undone: it has nothing saved; before it, you {}",
                event.receipt.summary
            );
            return Err(nothing(message).hint(Hint::wt(&["undo", event.operation.as_str()])));
        }
        // Whoever regrets a clean does not mean what came before it.
        if is_relevant && matches!(reversal, Reversal::Files(_)) {
            passed_clean.get_or_insert(event.operation);
        }
    }
    Err(nothing(match here {
        Some(here) => format!(
            "nothing in '{}' can be undone; to undo a release, name its operation or run this in the main worktree",
            here.name
        ),
        None => format!("{owner} has done nothing that can be undone"),
    }))
}

/// An undo that was cut short is logged too, for its safety checkpoint or its rollback.
fn has_undone(event: &Event) -> bool {
    !["checkpointed", "restore-rolled-back"].contains(&event.receipt.event.as_str())
}

fn is_possible(session: &Session, reversal: &Reversal) -> Result<bool> {
    match reversal {
        Reversal::Repair { id, .. } => repair::is_undoable(&session.store, id),
        Reversal::Landing(entry) => land::undo::is_possible(session, entry),
        Reversal::Files(entries) => Ok(!with_files(session, entries)?.is_empty()),
        Reversal::Worktrees(entries) => entries.iter().try_fold(true, |all, id| {
            Ok(all && Entry::read(&session.store, id)?.is_some_and(|entry| entry.restored_by.is_none()))
        }),
        Reversal::Checkpoint { timeline, safety } => {
            Ok(Timeline::named(&session.store, timeline.clone())?.checkpoint(safety)?.is_some()
                && checkpoints::worktree_of(session, timeline)?.is_some())
        }
    }
}

/// Those of a clean's `entries` that hold something, once the purge has looked through what it is to delete.
fn with_files(session: &Session, entries: &[ShortId]) -> Result<Vec<ShortId>> {
    let (store, mut holding) = (&session.store, Vec::new());
    for id in entries {
        let Some(entry) = Entry::read(store, id)?.filter(|entry| entry.restored_by.is_none()) else { continue };
        if entry.moved.is_empty() && !session.mode.dry_run {
            purge::settle(&session.repo, store, id)?;
        }
        if !entry.is_empty(store)? {
            holding.push(id.clone());
        }
    }
    Ok(holding)
}

fn nothing(message: String) -> Error {
    Error::refused("nothing-to-undo", message)
}
