//! After an entry is decided: its tasks are released, or go back to their owner, and its receipt is filed.

use super::{
    Entry,
    entry::{Cause, Decision, Source},
};
use crate::{
    allocation::{Worktree, release, tombstone::Tombstone},
    base::{Error, Kind, Result, ShortId, text},
    journal::{Claim, Operation, Outcome, Plan, Session, Step, recover},
    os::fs,
    store::{
        Area, State,
        log::{Receipt, Reversal},
    },
};

pub fn current(session: &Session, id: &ShortId) -> Result<Entry> {
    Entry::read(&session.store, id)?
        .ok_or_else(|| Error::damaged(&Entry::path(&session.store, Area::Queue, id), "it has vanished"))
}

/// Records a decision that moves nothing, unless the entry has one already.
pub fn decide(session: &Session, entry: &Entry, decision: Decision) -> Result<()> {
    Operation::run(
        session,
        &[entry.claim()],
        |_| current(session, &entry.id),
        |operation, entry| {
            if entry.decision.is_some() {
                return Ok(());
            }
            let entry = Entry { decision: Some(decision), ..entry };
            let mut plan = Plan::new(Receipt::new(
                "land-failed",
                entry.error().map(|it| it.message).unwrap_or_default(),
                entry.names(),
            ));
            plan.finishing.push(entry.save(&session.store)?);
            operation.apply(plan)
        },
    )
}

/// It can be repeated, and acts as the entry's owner whoever calls it.
pub fn finish(caller: &Session, id: &ShortId) -> Result<Entry> {
    let mut entry = current(caller, id)?;
    let is_finished = |session: &Session| fs::exists(Entry::path(&session.store, Area::Landed, id));
    if is_finished(caller)? {
        return current(caller, id);
    }
    caller.on_behalf_of(entry.owner.clone(), |session| {
        let (has_landed, keep) = (entry.absorbed().is_some(), entry.keep);
        for source in entry.sources.iter_mut().filter(|_| has_landed) {
            source.kept_because = if keep { Some("--keep".to_owned()) } else { release_source(session, source)? };
            let tombstone = Tombstone::find(&session.store, &source.name)?.filter(|_| source.kept_because.is_none());
            entry.released.extend(tombstone.map(|tombstone| tombstone.entry));
        }
        let claims: Vec<Claim> = entry.names().map(Claim::Name).chain([entry.claim()]).collect();
        Operation::holding(session, &claims, |operation| {
            if is_finished(session)? { Ok(()) } else { operation.apply(filing(session, &entry)?) }
        })
    })?;
    current(caller, id)
}

/// Says why it was kept, if it was.
fn release_source(session: &Session, source: &Source) -> Result<Option<String>> {
    recover::outwait(session, Claim::Name(source.name.clone()))?;
    let Some(record) = session.store.record(source.allocation)? else { return Ok(None) };
    let name = record.name.to_string();
    if record.frozen != Some(source.commit)
        || Worktree::select(session, Some(&name))?.head(&session.repo)?.commit != Some(source.commit)
    {
        return Ok(Some("it has changed since it was queued".to_owned()));
    }
    match release::release(session, &release::Request { selectors: vec![name], ..Default::default() }) {
        Ok(Outcome::Done(_) | Outcome::Planned(_)) => Ok(None),
        Err(error) if matches!(error.kind, Kind::Interrupted | Kind::Unfinished) => Err(error),
        Err(error) => Ok(Some(error.reason().to_owned())),
    }
}

fn filing(session: &Session, entry: &Entry) -> Result<Plan> {
    let store = &session.store;
    let mut plan = Plan::new(match entry.absorbed() {
        Some(absorbed) => {
            let how =
                entry.sources.iter().zip(&absorbed.how).map(|(source, how)| {
                    format!("'{}' at {} by {}", source.name, source.commit.short(), text::word(how))
                });
            let reversal = (entry.route.remote.is_none() && absorbed.before != absorbed.after)
                .then(|| Reversal::Landing(entry.id.clone()));
            Receipt { reversal, ..Receipt::new("absorbed", format!("absorbed {}", text::some_of(how)), entry.names()) }
        }
        None => Receipt::of("returned", entry.names()),
    });
    let state = if entry.failure().is_some_and(|it| it.cause == Cause::Quarantined) {
        State::Quarantined
    } else {
        State::Active
    };
    let others: Vec<Entry> =
        Entry::all(store, Area::Queue)?.into_iter().filter(|it| it.id != entry.id && it.decision.is_none()).collect();
    for source in entry
        .sources
        .iter()
        .filter(|source| !others.iter().flat_map(|it| &it.sources).any(|it| it.allocation == source.allocation))
    {
        if let Some(record) = store.record(source.allocation)?.filter(|record| record.frozen == Some(source.commit)) {
            plan.finishing.push(Step::save_record(store, &record.changed(|it| (it.state, it.frozen) = (state, None)))?);
        }
    }
    plan.finishing.push(Step::document(&Entry::path(store, Area::Landed, &entry.id), Some(entry))?);
    plan.finishing.push(Step::remove_file(&Entry::path(store, Area::Queue, &entry.id))?);
    Ok(plan)
}
