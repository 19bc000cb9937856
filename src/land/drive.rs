//! Driving the queue: prepare a batch, check it, bisect it if it fails, and publish what passed.

use std::time::{Duration, Instant};

use super::{
    Entry, candidate, check,
    entry::{Absorbed, Cause, Decision, Failure, Route},
    finish,
    publish::{self, Published},
    trunk_checkout::{self, TrunkCheckout},
};
use crate::{
    allocation::pool,
    base::{Context, Error, Hint, Kind, Result, ShortId, optional, text},
    git::{ObjectId, Repo, Trunk},
    journal::{Claim, Session, recover},
    os::{Lock, fs, interrupt, is_locked, process::Liveness},
    settings::team,
    store::Area,
};

/// The publication lease: whoever holds this file's lock is the one driver.
pub const LEASE: &str = "driver";

pub fn is_driven(session: &Session) -> Result<bool> {
    let path = session.store.area(Area::Queue).join(LEASE);
    optional(fs::open_no_follow(&path))
        .and_then(|file| file.map_or(Ok(false), |file| is_locked(&file)))
        .cannot("lock", path)
}

/// Drives whenever nobody else does, until the entry `id` is finished.
pub fn wait_for(session: &Session, id: &ShortId) -> Result<Entry> {
    drive_until(session, || Ok(finish::current(session, id)?.decision.is_some())).map_err(|error| {
        match error.kind {
            Kind::Interrupted => Error { message: format!("interrupted; entry {id} stays queued"), ..error }
                .hint(Hint::wt(&["queue", "drop", id.as_str()])),
            _ => error,
        }
    })?;
    finish::finish(session, id)
}

/// Drives until the queue is empty, or with `follow` for ever. Returns the entries that it saw.
pub fn run(session: &Session, follow: bool) -> Result<Vec<Entry>> {
    let mut seen = Vec::<ShortId>::new();
    drive_until(session, || {
        let waiting = Entry::all(&session.store, Area::Queue)?;
        seen.extend(
            waiting.iter().map(|entry| entry.id.clone()).filter(|id| !follow && !seen.contains(id)).collect::<Vec<_>>(),
        );
        Ok(!follow && waiting.iter().all(|entry| entry.decision.is_some() && has_waiter(entry)))
    })?;
    seen.iter().map(|id| finish::current(session, id)).collect()
}

fn drive_until(session: &Session, mut is_done: impl FnMut() -> Result<bool>) -> Result<()> {
    let mut idle_since = Instant::now();
    while !is_done()? {
        interrupt::check()?;
        let has_work =
            Entry::all(&session.store, Area::Queue)?.iter().any(|entry| entry.decision.is_none() || !has_waiter(entry));
        match if has_work { take_lease(session)? } else { None } {
            Some(_lease) => {
                tidy(session)?;
                if !is_done()? {
                    // `git gc --prune=now` takes a candidate that no ref holds yet. It can be built again.
                    let again = |result: Result<()>, _| {
                        result.or_else(|it| if it.code == "git" { round(session) } else { Err(it) })
                    };
                    (0..2).fold(round(session), again)?;
                    finish_unattended(session)?;
                }
                idle_since = Instant::now();
            }
            None => std::thread::sleep(
                (idle_since.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(100)),
            ),
        }
    }
    Ok(())
}

/// After a crash: finishes what trunk or the remote shows to have been published. The rest goes on waiting.
pub fn settle(session: &Session) -> Result<()> {
    if session.mode.dry_run || Entry::all(&session.store, Area::Queue)?.is_empty() {
        return Ok(());
    }
    take_lease(session)?.map_or(Ok(()), |_lease| tidy(session))
}

fn take_lease(session: &Session) -> Result<Option<Lock>> {
    let path = session.store.area(Area::Queue).join(LEASE);
    Lock::take(session.store.open_for_append(&path)?).cannot("lock", path)
}

/// Clears up after a driver that died.
fn tidy(session: &Session) -> Result<()> {
    recover::outwait(session, Claim::Queue)?;
    pool::finish_abandoned(session)?;
    for entry in
        Entry::all(&session.store, Area::Queue)?.iter().filter(|it| it.decision.is_none() && !it.attempts.is_empty())
    {
        let Some(remote) = &entry.route.remote else { continue };
        let Some(tip) = publish::remote_tip(session, remote, &entry.route.trunk)? else { continue };
        for attempt in &entry.attempts {
            if session.repo.is_commit(attempt.after)? && session.repo.contains(tip, attempt.after)? {
                publish::conclude(session, &entry.route, &[(entry.clone(), attempt.clone())], tip)?;
                break;
            }
        }
    }
    finish_unattended(session)
}

/// A waiter finishes its own entry, since only for it are the processes in its worktree the caller.
fn has_waiter(entry: &Entry) -> bool {
    entry.waiter.as_ref().is_some_and(|waiter| waiter.liveness() == Liveness::Alive)
}

fn finish_unattended(session: &Session) -> Result<()> {
    let decided =
        Entry::all(&session.store, Area::Queue)?.into_iter().filter(|it| it.decision.is_some() && !has_waiter(it));
    decided.into_iter().try_for_each(|entry| finish::finish(session, &entry.id).map(drop))
}

/// Decides at least one entry, unless trunk moves meanwhile.
fn round(session: &Session) -> Result<()> {
    let waiting: Vec<Entry> =
        Entry::all(&session.store, Area::Queue)?.into_iter().filter(|it| it.decision.is_none()).collect();
    let Some(first) = waiting.first() else { return Ok(()) };
    let route = &first.route.clone();
    let fail = |entry: &Entry, failure: Failure| finish::decide(session, entry, Decision::Failed(failure));
    let base = match base(session, route)? {
        Ok(base) => base,
        Err(failure) => return fail(first, failure),
    };
    if has_new_rules(&session.repo, route, base)? {
        return fail(
            first,
            Failure::new(Cause::Untrusted, "trunk's .wtconfig has changed, and may ask for another check"),
        );
    }
    let batch = prepare(session, route, base, waiting)?;

    // The first `passed` entries are published. With the first `failed.0`, the check fails.
    let (mut passed, mut failed, mut probe) = (0, None, batch.len());
    while probe > passed {
        let published = batch[passed].1.before;
        match check::run(session, route, published, batch[probe - 1].1.after)? {
            Err(failure) => failed = Some((probe, failure)),
            Ok(receipt) => {
                let checked: Vec<_> = batch[passed..probe]
                    .iter()
                    .map(|(entry, it)| (entry.clone(), Absorbed { check: receipt.clone(), ..it.clone() }))
                    .collect();
                match publish::publish(session, route, &checked)? {
                    Published::Done => passed = probe,
                    Published::Overtaken => return Ok(()),
                    // The others may do better without it.
                    Published::Failed(failure) => return fail(&checked[0].0, failure),
                }
            }
        }
        probe = failed.as_ref().map_or(passed, |(failed, _)| (passed + failed) / 2);
    }
    failed.map_or(Ok(()), |(culprit, failure)| fail(&batch[culprit - 1].0, failure))
}

/// Whether `base` has another `.wtconfig` than the route was made for. Behind its upstream, trunk follows that one's.
fn has_new_rules(repo: &Repo, route: &Route, base: ObjectId) -> Result<bool> {
    let is_new = |commit| team::is_new_in(repo, commit, route.team);
    if !is_new(base) {
        return Ok(false);
    }
    let mut upstreams = repo.remote_branches(&route.trunk)?.into_iter().map(|upstream| upstream.commit);
    upstreams.try_fold(true, |all, tip| Ok(all && (is_new(tip) || !repo.contains(tip, base)?)))
}

/// The commit to build on: the remote's trunk if there is a remote, since that is the arbiter.
fn base(session: &Session, route: &Route) -> Result<std::result::Result<ObjectId, Failure>> {
    let (repo, trunk) = (&session.repo, &route.trunk);
    let local = repo.branch_tip(trunk)?;
    let Some(remote) = &route.remote else {
        let start = || repo.remote_branches(trunk).ok()?.pop().map(|upstream| upstream.commit);
        return Ok(local.or_else(start).ok_or_else(|| Trunk::unknown().into()));
    };
    let tip = match publish::remote_tip(session, remote, trunk) {
        Ok(Some(tip)) => tip,
        Ok(None) => {
            return Ok(Err(Failure::new(Cause::UnpushedCommits, format!("'{remote}' has no branch '{trunk}' yet"))));
        }
        Err(error) if error.kind == Kind::Interrupted => return Err(error),
        Err(error) => return Ok(Err(Failure::new(Cause::PushRejected, format!("cannot reach '{remote}': {error}")))),
    };
    Ok(match repo.commits_between(&[tip], local.as_slice())?.len() {
        0 => Ok(tip),
        count => Err(Failure::new(
            Cause::UnpushedCommits,
            format!("'{trunk}' has {} that '{remote}' has not", text::count(count, "commit")),
        )),
    })
}

/// Stacks on `base` the entries of `route` that go together. One that fails on `base` itself is decided at once.
fn prepare(session: &Session, route: &Route, base: ObjectId, waiting: Vec<Entry>) -> Result<Vec<(Entry, Absorbed)>> {
    // Finding out now that trunk's worktree is in the way saves a check, and blames the right entry.
    let is_worth_it = route.remote.is_none() && (waiting.len() > 1 || !route.check.is_empty());
    let checkout = trunk_checkout::holder(session, &route.trunk)?
        .filter(|_| is_worth_it)
        .map(|it| TrunkCheckout::examine(session, &it));
    let (mut batch, mut deferred) = (Vec::<(Entry, Absorbed)>::new(), Vec::<Entry>::new());
    for entry in waiting {
        if entry.route != *route || deferred.iter().any(|earlier| earlier.overlaps(&entry)) {
            deferred.push(entry);
            continue;
        }
        let tip = batch.last().map_or(base, |(_, absorbed)| absorbed.after);
        let built = match is_withdrawn(session, &entry) {
            Ok(false) => candidate::build(session, &entry, tip)?,
            Ok(true) => Err(Failure::new(Cause::Withdrawn, "it was reopened, or queued again at another commit")),
            Err(error) if error.is_io() => return Err(error),
            Err(damage) => Err(Failure::new(Cause::Withdrawn, format!("it may have been reopened: {damage}"))),
        };
        let fits = |absorbed: Absorbed| match &checkout {
            Some(Ok(checkout)) if checkout.head() == Some(base) => {
                checkout.update_to(absorbed.after).map(|_| absorbed).map_err(Failure::from)
            }
            Some(Err(error)) => Err(error.clone().into()),
            _ => Ok(absorbed),
        };
        match built.and_then(fits) {
            Ok(absorbed) => batch.push((entry, absorbed)),
            Err(failure) if tip == base => finish::decide(session, &entry, Decision::Failed(failure))?,
            // What it fails on may itself not land.
            Err(_) => deferred.push(entry),
        }
    }
    Ok(batch)
}

fn is_withdrawn(session: &Session, entry: &Entry) -> Result<bool> {
    entry.sources.iter().try_fold(false, |any, source| {
        let is_reopened = session.store.record(source.allocation)?.is_some_and(|it| it.frozen != Some(source.commit));
        Ok(any || is_reopened || !session.repo.is_commit(source.commit)?)
    })
}
