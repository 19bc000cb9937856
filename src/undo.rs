//! `undo`: finds an operation in the log, and has the module that knows it reverse it.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    allocation::{
        Worktree,
        revive::{self, Revived},
    },
    archive::Entry,
    base::{Error, Result, ShortId},
    journal::{self, Outcome, Session},
    store::log::{Event, Reversal},
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Undone {
    pub operation: ShortId,
    /// The operation that was reversed.
    pub undone: ShortId,
    pub restored: Vec<Revived>,
}

/// Reverses the operation whose id starts with `wanted`, or else the latest that can be undone.
pub fn undo(session: &Session, wanted: Option<&str>, options: &revive::Options) -> Result<Outcome<Undone>> {
    // What an interrupted operation did is not in the log yet, and it may be the very one that is meant.
    journal::recover::settle_own(session)?;
    let event = wanted.map_or_else(|| latest(session), |wanted| named(session, wanted))?;
    session.require_owner(&event.request.owner, &format!("operation {}", event.operation))?;
    match &event.receipt.reversal {
        Some(Reversal::RestoreEntries(entries)) => Ok(revive::revive(session, entries, options)?
            .map(|(operation, restored)| Undone { operation, undone: event.operation, restored })),
        None => Err(nothing(format!("operation {} ({}) cannot be undone", event.operation, event.receipt.summary))),
    }
}

fn named(session: &Session, wanted: &str) -> Result<Event> {
    const SHORTEST: usize = 4;
    let prefix = wanted.to_ascii_lowercase();
    let is_meant = |event: &Event| prefix.len() >= SHORTEST && event.operation.as_str().starts_with(&prefix);
    session.store.events()?.flatten().find(is_meant).ok_or_else(|| nothing(format!("there is no operation '{wanted}'")))
}

/// Inside a linked worktree, that worktree's latest. Elsewhere the caller's, and never another owner's.
fn latest(session: &Session) -> Result<Event> {
    let here = Worktree::current(session).ok().filter(|worktree| !worktree.is_main());
    let owner = session.owner()?;
    for event in session.store.events()? {
        let event = event?;
        let is_relevant = match &here {
            Some(worktree) => event.receipt.worktrees.contains(&worktree.name),
            None => event.request.owner == *owner,
        };
        let is_possible = |reversal: &Reversal| match reversal {
            // A worktree that one stands in has not been released: that was an earlier one of its name.
            Reversal::RestoreEntries(_) if here.is_some() => Ok(false),
            Reversal::RestoreEntries(entries) => entries.iter().try_fold(true, |all, id| {
                Ok::<_, Error>(all && Entry::read(&session.store, id)?.is_some_and(|entry| entry.restored_by.is_none()))
            }),
        };
        if is_relevant && event.receipt.reversal.as_ref().map_or(Ok(false), is_possible)? {
            return Ok(event);
        }
    }
    Err(nothing(match here {
        Some(worktree) => format!(
            "nothing in '{}' can be undone; to undo a release, name its operation or run this in the main worktree",
            worktree.name
        ),
        None => format!("{owner} has done nothing that can be undone"),
    }))
}

fn nothing(message: String) -> Error {
    Error::refused("nothing-to-undo", message)
}
