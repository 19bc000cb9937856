//! Taking a local land off trunk again, and bringing its tasks back.

use super::{Entry, finish, publish::Move};
use crate::{
    allocation::revive::{self, Revivals, Revived},
    archive,
    base::{Error, Hint, Result, ShortId},
    journal::{Claims, Operation, Outcome, Plan, Preview, Session, Step},
    store::{Area, log::Receipt},
};

/// Later lands go too, so all that is on trunk since must be lands of the caller's.
pub fn undo(session: &Session, id: &ShortId, options: &revive::Options) -> Result<Outcome<Vec<Revived>>> {
    let (repo, entry) = (&session.repo, finish::current(session, id)?);
    let (trunk, landed) = (&entry.route.trunk, Entry::all(&session.store, Area::Landed)?);
    let refuse = |why: &str| Error::refused("cannot-undo", format!("cannot undo the land of {}: {why}", entry.title()));
    let (absorbed, tip) = entry.absorbed().zip(repo.branch_tip(trunk)?).ok_or_else(|| refuse("it is not on trunk"))?;
    let revert = Hint::new(&["git", "log", &format!("{}..{trunk}", absorbed.before.short())]);
    let (mut taken_off, mut reached) = (Vec::<&Entry>::new(), tip);
    while taken_off.last().is_none_or(|last| last.id != *id) {
        let ends_here = |it: &&Entry| {
            it.absorbed().is_some_and(|it| it.after == reached && it.before != reached) && it.route.trunk == *trunk
        };
        let last = landed.iter().rfind(ends_here).filter(|it| it.owner == entry.owner && it.route.remote.is_none());
        let last = last.ok_or_else(|| refuse("trunk has moved on, and not only by your lands").hint(revert.clone()))?;
        reached = last.absorbed().map_or(reached, |absorbed| absorbed.before);
        taken_off.push(last);
    }
    for upstream in repo.remote_branches(trunk)? {
        if repo.contains(upstream.commit, absorbed.after)? {
            return Err(refuse(&format!("'{}' has it already", upstream.name)));
        }
    }
    let mut entries = Vec::new();
    for id in taken_off.iter().flat_map(|it| &it.released) {
        entries.extend(archive::Entry::read(&session.store, id)?.filter(|it| it.restored_by.is_none()).map(|it| it.id));
    }
    Revivals::decide(session, &entries, options, &mut Claims::default())?;
    let actions = [format!("move '{trunk}' back to {}", reached.short())]
        .into_iter()
        .chain(taken_off.iter().map(|it| format!("bring back {}", it.title())));
    if let Some(preview) = Preview::check(session, actions.collect(), || Ok(tip.to_string()))? {
        return Ok(Outcome::Planned(preview));
    }

    let options = &revive::Options { reopen: true, ..options.clone() };
    let steps = vec![
        Step::Keep { name: format!("refs/git-wt/unlanded/{id}"), commit: tip },
        Step::Ref { name: trunk.full_name(), before: Some(tip), after: Some(reached) },
    ];

    let plan = |operation: &mut Operation, revivals: Revivals| {
        let summary = format!("moved '{trunk}' back from {} to {}", tip.short(), reached.short());
        let mut plan = Plan::new(Receipt::new("unlanded", summary, taken_off.iter().flat_map(|it| it.names())));
        revivals.prepare(operation, &mut plan).map(|revived| (plan, revived))
    };
    let moving = Move { trunk, batch: &[], before: Some(tip), after: reached, steps };
    moving.carry_out(session, |claims| Revivals::decide(session, &entries, options, claims), plan).map(Outcome::Done)
}

/// Whether the land is still on the local trunk.
pub fn is_possible(session: &Session, id: &ShortId) -> Result<bool> {
    let Some(entry) = Entry::read(&session.store, id)? else { return Ok(false) };
    let ends = entry.absorbed().zip(session.repo.branch_tip(&entry.route.trunk)?);
    let Some((absorbed, tip)) = ends else { return Ok(false) };
    Ok(session.repo.is_commit(absorbed.after)? && session.repo.contains(tip, absorbed.after)?)
}
