//! Changes to an allocation that leave its files alone.

pub mod adopt;
pub mod handoff;
pub mod set;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Worktree, inspect::Summary, lease, reserve::Others};
use crate::{
    base::{Error, Hint, Result},
    journal::{Claims, Operation, Outcome, Plan, Session, Step},
    store::{Record, State, Tag, log::Receipt},
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Amended {
    #[serde(flatten)]
    pub worktree: Summary,
    /// What was done, if anything had to be.
    pub summary: Option<String>,
}

/// The next version of a record, with the event that it makes.
pub struct Amendment {
    record: Record,
    event: &'static str,
    summary: String,
    steps: Vec<Step>,
}

impl Amendment {
    /// `None` if `change` changes nothing, so that repeating a command is harmless.
    pub fn of(record: &Record, event: &'static str, summary: String, change: impl FnOnce(&mut Record)) -> Option<Self> {
        let next = record.changed(change);
        (next != record.changed(|_| ())).then_some(Self { record: next, event, summary, steps: Vec::new() })
    }

    /// Adds a step that follows the change of the record.
    pub fn then(mut self, step: Option<Step>) -> Self {
        self.steps.extend(step);
        self
    }

    pub fn apply(self, operation: &mut Operation, was: &Worktree) -> Result<Worktree> {
        let mut names = vec![was.name.clone(), self.record.name.to_string()];
        names.dedup();
        let mut plan = Plan::new(Receipt::new(self.event, self.summary, names));
        // The record comes first and alone, so that git's lock never says more than the record does.
        plan.reversible.push(Step::save_record(&operation.session.store, &self.record)?);
        plan.finishing = self.steps;
        operation.apply(plan)?;
        Ok(Worktree { name: self.record.name.to_string(), record: Some(self.record), ..was.clone() })
    }
}

/// One operation on one allocation of the caller's.
pub fn amend(
    session: &Session,
    selector: Option<&str>,
    change: impl FnOnce(&Worktree, &Record) -> Result<Option<Amendment>>,
) -> Result<Outcome<Amended>> {
    reserve_and_amend(session, selector, |_, _| Ok(()), |worktree, record, ()| change(worktree, record))
}

/// `reserve` runs under the store's lock, and `change` after it.
fn reserve_and_amend<T>(
    session: &Session,
    selector: Option<&str>,
    mut reserve: impl FnMut(&Record, &mut Claims) -> Result<T>,
    change: impl FnOnce(&Worktree, &Record, T) -> Result<Option<Amendment>>,
) -> Result<Outcome<Amended>> {
    let decide = |claims: &mut Claims| {
        let worktree = Worktree::select(session, selector)?;
        claims.extend(worktree.claims());
        let record = worktree.require_record()?.clone();
        worktree.require_owner(session)?;
        Ok((reserve(&record, claims)?, worktree, record))
    };
    Operation::run(
        session,
        &Worktree::subjects(session, selector),
        decide,
        |operation, (reserved, worktree, record)| {
            let amendment = change(&worktree, &record, reserved)?;
            let actions = amendment.iter().map(|amendment| format!("record: {}", amendment.summary)).collect();
            if let Some(preview) = operation.preview(actions, || Ok(record.version.to_string()))? {
                return Ok(Outcome::Planned(preview));
            }
            let summary = amendment.as_ref().map(|amendment| amendment.summary.clone());
            let worktree = amendment.map_or(Ok(worktree.clone()), |amendment| amendment.apply(operation, &worktree))?;
            Ok(Outcome::Done(Amended { worktree: Summary::brief(&session.repo, &worktree), summary }))
        },
    )
}

pub fn park(session: &Session, selector: Option<&str>) -> Result<Outcome<Amended>> {
    amend(session, selector, |worktree, record| {
        lease::require_unopposed(worktree, &lease::Writer::caller())?;
        Ok(Amendment::of(record, "parked", format!("parked '{}'", record.name), |it| {
            (it.state, it.frozen) = (State::Parked, None)
        }))
    })
}

pub fn resume(session: &Session, selector: Option<&str>) -> Result<Outcome<Amended>> {
    let reserve = |record: &Record, claims: &mut Claims| {
        Others::than(record.name.as_str(), &Worktree::all(session)?).authority(record.authority.as_ref(), claims)
    };
    reserve_and_amend(session, selector, reserve, |worktree, record, ()| {
        worktree.require_present().map(|_| resumption(record))
    })
}

pub(super) fn resumption(record: &Record) -> Option<Amendment> {
    Amendment::of(record, "resumed", format!("resumed '{}'", record.name), |it| {
        (it.state, it.frozen) = (State::Active, None)
    })
}

pub fn bind(session: &Session, selector: Option<&str>, tag: &Tag) -> Result<Outcome<Amended>> {
    amend(session, selector, |worktree, record| {
        worktree.require_present()?;
        Ok(Amendment::of(record, "bound", format!("bound '{}' to '{tag}'", record.name), |it| {
            it.bindings.extend([tag.clone()])
        }))
    })
}

pub fn unbind(session: &Session, selector: Option<&str>, tag: &Tag) -> Result<Outcome<Amended>> {
    amend(session, selector, |_, record| {
        Ok(Amendment::of(record, "unbound", format!("unbound '{}' from '{tag}'", record.name), |it| {
            it.bindings.retain(|bound| bound != tag)
        }))
    })
}

/// Why nobody may write in a task that is not active.
pub fn require_active(record: &Record) -> Result<()> {
    let (code, state) = match record.state {
        State::Active => return Ok(()),
        State::Parked => ("parked", "parked"),
        State::Ready => ("frozen", "handed off, and frozen"),
        State::Quarantined => ("quarantined", "quarantined"),
    };
    Err(Error::refused(code, format!("'{}' is {state}", record.name)).hint(Hint::wt(&["resume", record.name.as_str()])))
}
