//! Moving trunk to exactly the commit that was checked: here by compare-and-swap, or on the remote by a plain push.

use super::{
    Entry,
    entry::{Absorbed, Cause, Decision, Failure, Route},
    trunk_checkout::{self, TrunkCheckout},
};
use crate::{
    base::{Context, Error, Kind, Result, text},
    git::worktrees::Registration,
    git::{Branch, ObjectId, hooks},
    journal::{Claim, Claims, Operation, Plan, Session, Step},
    os::{child, fault},
    store::log::Receipt,
};

/// Entries that are on top of each other, each with its stretch.
pub type Batch = [(Entry, Absorbed)];

pub enum Published {
    Done,
    /// Trunk or the queue has changed meanwhile, so it must be prepared and checked again.
    Overtaken,
    Failed(Failure),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let cause = if error.kind == Kind::Busy { Cause::TrunkBusy } else { Cause::Rejected };
        Self {
            details: error.blockers.into_iter().map(|blocker| blocker.message).collect(),
            ..Self::new(cause, error.message)
        }
    }
}

pub fn publish(session: &Session, route: &Route, batch: &Batch) -> Result<Published> {
    let (Some((_, first)), Some((_, last))) = (batch.first(), batch.last()) else { return Ok(Published::Done) };
    let result = match &route.remote {
        Some(remote) if first.before != last.after => push(session, route, remote, batch, first.before, last.after),
        Some(_) => conclude(session, route, batch, last.after).map(|()| Published::Done),
        None => {
            land_here(session, route, batch, session.repo.branch_tip(&route.trunk)?.map(|_| first.before), last.after)
                .map(|()| Published::Done)
        }
    };
    match result {
        Err(error) if error.code == "overtaken" => Ok(Published::Overtaken),
        Err(error) if matches!(error.kind, Kind::Busy | Kind::Refused) => Ok(Published::Failed(error.into())),
        result => result,
    }
}

pub fn remote_tip(session: &Session, remote: &str, trunk: &Branch) -> Result<Option<ObjectId>> {
    Operation::with_remote(session, &[Claim::Queue], remote, || session.repo.fetch_branch(remote, trunk))
}

fn overtaken() -> Error {
    Error::busy("overtaken", "trunk has moved")
}

fn push(
    session: &Session,
    route: &Route,
    remote: &str,
    batch: &Batch,
    base: ObjectId,
    commit: ObjectId,
) -> Result<Published> {
    let repo = &session.repo;
    // If we die during the push, the remote says whether these arrived.
    let names = batch.iter().flat_map(|(entry, _)| entry.names());
    let receipt = Receipt::new("pushing", format!("began to push {} to '{remote}'", commit.short()), names);
    with_entries(
        session,
        batch,
        |_| Ok(()),
        |operation, ()| {
            let mut plan = Plan::new(receipt);
            for (entry, absorbed) in batch {
                plan.finishing.push(
                    Entry { attempts: [&entry.attempts[..], std::slice::from_ref(absorbed)].concat(), ..entry.clone() }
                        .save(&session.store)?,
                );
            }
            operation.apply(plan)
        },
    )?;
    fault::point("pushing");
    let pushed = Operation::with_remote(session, &[Claim::Queue], remote, || repo.push(remote, commit, &route.trunk));
    fault::point("pushed");
    match (remote_tip(session, remote, &route.trunk)?, pushed) {
        (Some(tip), _) if repo.contains(tip, commit)? => conclude(session, route, batch, tip).map(|()| Published::Done),
        (Some(tip), _) if tip != base => Ok(Published::Overtaken),
        (_, Err(error)) if error.kind == Kind::Interrupted => Err(error),
        (_, Err(error)) => {
            Ok(Published::Failed(Failure::new(Cause::PushRejected, format!("'{remote}' rejected the push: {error}"))))
        }
        (_, Ok(())) => Ok(Published::Failed(Failure::new(
            Cause::PushRejected,
            format!("'{remote}' took the push, and does not show it"),
        ))),
    }
}

/// Records what the remote has as landed, and brings the local trunk along to `tip` if nothing is in the way.
pub fn conclude(session: &Session, route: &Route, batch: &Batch, tip: ObjectId) -> Result<()> {
    let local = session.repo.branch_tip(&route.trunk)?;
    let result = match local {
        Some(local) if !session.repo.contains(tip, local)? => Err(Error::busy("diverged", "it has commits of its own")),
        _ => land_here(session, route, batch, local, tip),
    };
    match result {
        Err(error) if matches!(error.kind, Kind::Busy | Kind::Refused) => {
            let why = error.reason();
            session.reporter.warn(&format!("the local '{}' stays behind the remote: {why}", route.trunk), None);
            with_entries(session, batch, |_| Ok(()), |operation, ()| operation.apply(landed(session, route, batch)?))
        }
        result => result,
    }
}

fn land_here(session: &Session, route: &Route, batch: &Batch, before: Option<ObjectId>, after: ObjectId) -> Result<()> {
    let advance = Step::Advance { name: route.trunk.full_name(), before, after };
    let moving = Move {
        trunk: &route.trunk,
        batch,
        before,
        after,
        steps: Vec::from_iter((before != Some(after)).then_some(advance)),
    };
    moving.carry_out(session, |_| Ok(()), |_, ()| Ok((landed(session, route, batch)?, ())))
}

fn landed(session: &Session, route: &Route, batch: &Batch) -> Result<Plan> {
    let stretch =
        |(entry, it): &(Entry, Absorbed)| format!("{} as {}..{}", entry.title(), it.before.short(), it.after.short());
    let summary = format!("landed on '{}': {}", route.trunk, text::some_of(batch.iter().map(stretch)));
    let mut plan = Plan::new(Receipt::new("landed", summary, batch.iter().flat_map(|(entry, _)| entry.names())));
    for (entry, absorbed) in batch {
        plan.finishing
            .push(Entry { decision: Some(Decision::Landed(absorbed.clone())), ..entry.clone() }.save(&session.store)?);
    }
    Ok(plan)
}

/// A move of the local trunk, with the files of whichever worktree has it checked out.
pub struct Move<'a> {
    pub trunk: &'a Branch,
    pub batch: &'a Batch,
    pub before: Option<ObjectId>,
    pub after: ObjectId,
    /// What moves the ref.
    pub steps: Vec<Step>,
}

impl Move<'_> {
    /// It is one operation with what `decide` claims and `plan` adds, whose steps come last.
    pub fn carry_out<T, R>(
        &self,
        session: &Session,
        decide: impl Fn(&mut Claims) -> Result<T>,
        plan: impl Fn(&mut Operation, T) -> Result<(Plan, R)>,
    ) -> Result<R> {
        let (repo, Self { trunk, batch, before, after, .. }) = (&session.repo, self);
        let claim = |claims: &mut Claims| {
            let holder = trunk_checkout::holder(session, trunk)?.filter(|_| *before != Some(*after));
            claims.extend(holder.iter().map(|it| Claim::admin(&it.git_dir)).chain([Claim::branch(trunk)]));
            Ok((holder, decide(claims)?))
        };
        let attempt = || {
            with_entries(session, batch, claim, |operation, (holder, decided)| {
                let (mut plan, result) = plan(operation, decided)?;
                self.add_steps(operation, holder.as_ref(), &mut plan)?;
                operation.apply(plan)?;
                // As after any merge there. Its failure changes nothing, in git too.
                let hook = holder
                    .map(|it| hooks::command(&repo.location, &it.path, "post-merge", &["0".to_owned()]))
                    .transpose()?;
                hook.flatten().iter_mut().try_for_each(|hook| child::run_aside(hook).map(drop).cannot("run", "git"))?;
                Ok(result)
            })
        };
        // An editor's `git status` takes the lock and rewrites the index for a moment.
        for pause in [10, 50, 200, 500].map(std::time::Duration::from_millis) {
            match attempt() {
                Err(error) if error.code == "changed" => std::thread::sleep(pause),
                result => return result,
            }
        }
        attempt()
    }

    fn add_steps(&self, operation: &mut Operation, holder: Option<&Registration>, plan: &mut Plan) -> Result<()> {
        let (session, &Self { trunk, batch, before, after, .. }) = (operation.session, self);
        let checkout = holder.map(|it| TrunkCheckout::examine(session, it)).transpose()?;
        if session.repo.branch_tip(trunk)? != before
            || checkout.as_ref().is_some_and(|it| it.head() != before)
            || !session.repo.is_commit(after)?
        {
            return Err(overtaken());
        }
        let last = std::mem::take(&mut plan.reversible);
        checkout.iter().try_for_each(|checkout| checkout.add_steps(operation, checkout.update_to(after)?, plan))?;
        secure(operation, trunk, batch, before, after)?;
        plan.reversible.extend(self.steps.iter().cloned().chain(last));
        Ok(())
    }
}

/// Makes the commits that trunk is to gain durable. No ref holds those that we made, so they go into a pack that a gc
/// leaves alone.
fn secure(
    operation: &mut Operation,
    trunk: &Branch,
    batch: &Batch,
    before: Option<ObjectId>,
    after: ObjectId,
) -> Result<()> {
    let repo = &operation.session.repo;
    repo.note_new_objects(&repo.commits_between(before.as_slice(), &[after])?, &mut operation.unsynced)?;
    let mut held: Vec<ObjectId> = batch.iter().flat_map(|(entry, _)| &entry.sources).map(|it| it.commit).collect();
    held.extend(repo.remote_branches(trunk)?.iter().map(|upstream| upstream.commit).chain(before));
    let ours = repo.commits_between(&held, &[after])?;
    if ours.is_empty() {
        return Ok(());
    }
    let mut objects = operation.objects(repo)?;
    ours.into_iter().try_for_each(|commit| objects.copy_commit(commit, &held))?;
    objects.finish_with(&mut operation.unsynced)
}

/// An operation that holds the entries of `batch`, which must all still be waiting.
fn with_entries<T, R>(
    session: &Session,
    batch: &Batch,
    decide: impl FnMut(&mut Claims) -> Result<T>,
    act: impl FnOnce(&mut Operation, T) -> Result<R>,
) -> Result<R> {
    let claims: Vec<Claim> = batch.iter().map(|(entry, _)| entry.claim()).chain([Claim::Queue]).collect();
    Operation::run(session, &claims, decide, |operation, decided| {
        for (entry, _) in batch {
            Entry::read(&session.store, &entry.id)?.filter(|now| now.decision.is_none()).ok_or_else(overtaken)?;
        }
        act(operation, decided)
    })
}
