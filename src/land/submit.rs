//! `land`: hand the tasks off and queue them, in one operation, and then wait for the result.

use jiff::Timestamp;

use super::{
    Entry, Landing, Strategy, drive,
    entry::{Cause, Decision, Failure, Route, Source},
    finish, predict,
};
use crate::{
    allocation::{
        Worktree,
        lease::{self, Writer},
        lifecycle::{self, handoff},
        tombstone::Tombstone,
    },
    base::{Blocker, Error, Hint, Result, ShortId},
    git::{Committer, Trunk},
    journal::{Claim, Claims, Operation, Outcome, Plan, Preview, Session, Step},
    os::process::{Process, Status},
    settings,
    store::{Area, Record, State, log::Receipt},
};

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// With none, the current worktree.
    pub selectors: Vec<String>,
    pub strategy: Strategy,
    pub message: Option<String>,
    pub keep: bool,
    pub no_wait: bool,
    /// Move only the local trunk, although it has an upstream.
    pub local: bool,
}

pub fn land(session: &Session, request: &Request) -> Result<Outcome<Landing>> {
    if !settings::team::load(session)? {
        return Err(Error::refused(
            "untrusted",
            "trunk's .wtconfig is not trusted, so the team's check would be skipped",
        )
        .hint(Hint::wt(&["trust"])));
    }
    let route = route(session, request)?;
    drive::settle(session)?;
    let id = match earlier_landing(session, request)? {
        Some(id) => id,
        None => match enqueue(session, request, &route)? {
            Outcome::Planned(preview) => return Ok(Outcome::Planned(preview)),
            Outcome::Done(id) => id,
        },
    };
    if request.no_wait && !drive::is_driven(session)? {
        session.reporter.warn("nobody is driving the queue", Some(Hint::wt(&["queue", "run"])));
    }
    let entry = if request.no_wait { finish::current(session, &id)? } else { drive::wait_for(session, &id)? };
    entry.error().map_or(Ok(Outcome::Done(entry.report())), Err)
}

/// Queues the tasks of an entry again, as they are now, in the same way.
pub fn retry(session: &Session, selector: &str, no_wait: bool) -> Result<Outcome<Landing>> {
    let entry = Entry::select(&session.store, selector)?;
    let (selectors, local) = (entry.names().collect(), entry.route.remote.is_none());
    land(
        session,
        &Request { selectors, strategy: entry.strategy, message: entry.message, keep: entry.keep, no_wait, local },
    )
}

/// Takes a waiting entry out of the queue, and reopens its tasks.
pub fn withdraw(session: &Session, selector: &str) -> Result<Outcome<Landing>> {
    let entry = Entry::select(&session.store, selector)?;
    session.require_owner(&entry.owner, &format!("entry {}", entry.id))?;
    if entry.decision.is_some() || !entry.attempts.is_empty() {
        return Err(Error::refused("not-waiting", format!("entry {} is no longer waiting", entry.id))
            .hint(Hint::wt(&["queue", "log", entry.id.as_str()])));
    }
    if let Some(preview) =
        Preview::check(session, vec![format!("drop {} from the queue", entry.title())], || Ok(String::new()))?
    {
        return Ok(Outcome::Planned(preview));
    }
    finish::decide(session, &entry, Decision::Failed(Failure::new(Cause::Withdrawn, "it was dropped from the queue")))?;
    Ok(Outcome::Done(finish::finish(session, &entry.id)?.report()))
}

fn route(session: &Session, request: &Request) -> Result<Route> {
    let (trunk, config) = (session.repo.trunk()?.ok_or_else(Trunk::unknown)?, session.repo.config()?);
    let remote = config.string("wt.remote").filter(|_| !request.local);
    if let Some(upstream) = trunk.upstream.as_ref().filter(|_| remote.is_none() && !request.local) {
        let message = format!("'{}' follows '{}', and would diverge from it", trunk.branch, upstream.name);
        // `run --land` has no such option.
        let words: Vec<&str> =
            ["land", "--local"].into_iter().chain(request.selectors.iter().map(String::as_str)).collect();
        let local = if session.mode.command == "land" { session.again_with(&["--local"]) } else { Hint::wt(&words) };
        let ways = [
            ("to publish to the remote", Hint::new(&["git", "config", "wt.remote", &upstream.remote])),
            ("to land here alone", local),
        ];
        return Err(Error::refused("needs-remote", message).blockers(
            ways.map(|(way, hint)| Blocker::new("needs-remote", format!("choose whether {way}")).hint(hint)).into(),
        ));
    }
    let check = config.list("wt.check").iter().map(|command| String::from_utf8_lossy(command).into_owned()).collect();
    Ok(Route {
        trunk: trunk.branch,
        remote,
        check,
        time_limit: settings::check_timeout(&session.repo)?,
        team: settings::team::digest(&session.repo)?,
    })
}

/// Repeating a land that has released its tasks gives its result again.
fn earlier_landing(session: &Session, request: &Request) -> Result<Option<ShortId>> {
    let Some(first) = request.selectors.first() else { return Ok(None) };
    if Tombstone::find(&session.store, first)?.is_none() || Worktree::find(session, first)?.is_some() {
        return Ok(None);
    }
    let entry = Entry::select(&session.store, first).ok();
    Ok(entry
        .filter(|it| it.absorbed().is_some() && request.selectors.iter().all(|name| it.names().any(|own| own == *name)))
        .map(|it| it.id))
}

fn enqueue(session: &Session, request: &Request, route: &Route) -> Result<Outcome<ShortId>> {
    let selectors = Worktree::selectors(&request.selectors);
    let mut entry = new_entry(session, request, route)?;
    let subjects = selectors.iter().flat_map(|&selector| Worktree::subjects(session, selector));
    let subjects: Vec<Claim> = subjects.chain([entry.claim()]).collect();
    let select = |claims: &mut Claims| {
        let mut tasks = Vec::<(Worktree, Record)>::new();
        for &selector in &selectors {
            let worktree = Worktree::select(session, selector)?;
            claims.extend(worktree.claims());
            let record = worktree.require_record()?.clone();
            worktree.require_owner(session)?;
            if matches!(record.state, State::Parked | State::Quarantined) {
                lifecycle::require_active(&record)?;
            }
            if tasks.iter().all(|(_, known)| known.id != record.id) {
                tasks.push((worktree, record));
            }
        }
        Ok(tasks)
    };
    Operation::run(session, &subjects, select, |operation, tasks| {
        let mut plan = Plan::new(Receipt::of("queued", tasks.iter().map(|(worktree, _)| worktree.name.clone())));
        for (worktree, record) in &tasks {
            lease::require_unopposed(worktree, &Writer::caller())?;
            let (commit, branch) =
                (handoff::finished_commit(session, worktree, record)?, worktree.head(&session.repo)?.branch);
            let (name, path, scope) = (worktree.name.clone(), worktree.path.clone().into(), record.scope.clone());
            entry.sources.push(Source { allocation: record.id, name, path, branch, commit, scope, kept_because: None });
            plan.finishing.push(Step::save_record(
                &session.store,
                &record.changed(|it| (it.state, it.frozen) = (State::Ready, Some(commit))),
            )?);
        }
        let actions = if session.mode.dry_run || session.mode.expect.is_some() {
            predict::actions(session, &entry)?
        } else {
            Vec::new()
        };
        if let Some(preview) = operation.preview(actions, || Ok(format!("{:?}", entry.sources)))? {
            return Ok(Outcome::Planned(preview));
        }
        let identities = |it: &Entry| it.sources.iter().map(|it| (it.allocation, it.commit)).collect::<Vec<_>>();
        let waiting = Entry::all(&session.store, Area::Queue)?.into_iter().filter(|it| it.decision.is_none());
        let same = waiting.into_iter().find(|it| identities(it) == identities(&entry));
        if let Some(same) = same.as_ref().filter(|_| tasks.iter().all(|(_, record)| record.state == State::Ready)) {
            return Ok(Outcome::Done(same.id.clone()));
        }
        plan.finishing.extend(same.is_none().then(|| entry.save(&session.store)).transpose()?);
        operation.apply(plan).map(|()| Outcome::Done(same.map_or(entry.id, |same| same.id)))
    })
}

fn new_entry(session: &Session, request: &Request, route: &Route) -> Result<Entry> {
    Ok(Entry {
        id: ShortId::random(),
        queued: Timestamp::now(),
        owner: session.owner()?.clone(),
        sources: Vec::new(),
        route: route.clone(),
        strategy: request.strategy,
        message: request.message.clone(),
        committer: Committer::of_caller(&session.repo)?,
        shared: settings::shared(&session.repo)?,
        ledgers: settings::ledgers(&session.repo)?,
        keep: request.keep,
        waiter: Status::of(std::process::id()).filter(|_| !request.no_wait).map(|ourselves| Process::of(&ourselves)),
        attempts: Vec::new(),
        decision: None,
        released: Vec::new(),
    })
}
