//! The pool: spares, and the warm slots whose caches outlive each task.
//!
//! Caches hold absolute paths, so a slot always comes back at the same path. While it is idle it lies aside like a spare.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Worktree, acquire, release};
use crate::{
    archive::{Leftover, purge},
    base::{Error, Hint, Result, ShortId, text},
    journal::{Claim, Claims, Effect, Outcome, Preview, Session},
    os::{durable::Unsynced, fs, process::Liveness, users},
    settings,
    store::{Area, Name},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Spare,
    Slot,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Member {
    pub kind: Kind,
    /// For a slot, where it is while a task has it.
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    /// The task that has it now.
    pub task: Option<String>,
    #[schemars(with = "Option<String>")]
    pub idle_since: Option<jiff::Timestamp>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Pool {
    pub pool: Vec<Member>,
}

pub fn list(session: &Session) -> Result<Pool> {
    let idle = Leftover::idle(&session.store)?.into_iter().map(|it| Member {
        kind: if it.slot().is_some() { Kind::Slot } else { Kind::Spare },
        path: it.slot().unwrap_or(&it.directory).to_path_buf(),
        task: None,
        idle_since: std::time::SystemTime::from(it.since).try_into().ok(),
    });
    let busy = Worktree::all(session)?.into_iter().filter(|it| it.record.as_ref().is_some_and(|record| record.warm));
    let mut pool: Vec<Member> = idle
        .chain(busy.map(|it| Member { kind: Kind::Slot, path: it.path, task: Some(it.name), idle_since: None }))
        .collect();
    pool.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(Pool { pool })
}

/// Brings the number of idle spares or slots up to `wanted`, by acquiring tasks and releasing them.
pub fn fill(session: &Session, wanted: usize, warm: bool) -> Result<Outcome<Pool>> {
    const MOST: usize = 1000;
    let (kind, noun) = if warm { (Kind::Slot, "slot") } else { (Kind::Spare, "spare") };
    if wanted > MOST {
        return Err(Error::usage(format!("a pool has at most {MOST} members")));
    }
    if !warm && wanted > settings::spares(&session.repo)? {
        let hint = Hint::new(&["git", "config", "wt.spares", &wanted.to_string()]);
        return Err(
            Error::refused("too-many-spares", format!("wt.spares allows fewer than {wanted} spares")).hint(hint)
        );
    }
    finish_abandoned(session)?;
    let missing =
        wanted.saturating_sub(list(session)?.pool.iter().filter(|it| it.kind == kind && it.task.is_none()).count());
    if let Some(preview) =
        Preview::check(session, vec![format!("prepare {}", text::count(missing, noun))], || Ok(String::new()))?
    {
        return Ok(Outcome::Planned(preview));
    }
    for _ in 0..missing {
        let name = Name::parse(&format!("pool-{}", ShortId::random()))?;
        let request = acquire::Request {
            name: Some(name.clone()),
            detach: true,
            warm: Some(warm),
            for_pool: true,
            borrowed: true,
            ..Default::default()
        };
        let acquired = acquire::acquire(session, &request);
        Worktree::find(session, name.as_str())?.iter().try_for_each(|borrower| give_back(session, borrower))?;
        acquired.map_err(|error| Error { hint: None, ..error })?;
    }
    list(session).map(Outcome::Done)
}

fn give_back(session: &Session, borrower: &Worktree) -> Result<()> {
    release::release(session, &release::Request::giving_back(borrower.name.clone())).map(drop)
}

/// Releases the worktrees that a fill or a check had borrowed when it died.
pub fn finish_abandoned(session: &Session) -> Result<()> {
    for worktree in Worktree::all(session)?.iter().filter(|_| !session.mode.dry_run) {
        if let Some(record) = &worktree.record
            && record.borrower.as_ref().is_some_and(|borrower| borrower.liveness() == Liveness::Dead)
        {
            session.on_behalf_of(record.owner.clone(), |session| give_back(session, worktree))?;
        }
    }
    Ok(())
}

/// Deletes every idle spare and slot, after the usual second look.
pub fn drain(session: &Session) -> Result<Outcome<Pool>> {
    let idle =
        || Ok::<_, Error>(list(session)?.pool.into_iter().filter(|member| member.task.is_none()).collect::<Vec<_>>());
    finish_abandoned(session)?;
    let before = idle()?;
    let actions = before.iter().map(|member| format!("delete '{}'", member.path.display())).collect();
    if let Some(preview) = Preview::check(session, actions, || Ok(String::new()))? {
        return Ok(Outcome::Planned(preview));
    }
    let mut unsynced = Unsynced::default();
    for Leftover { id, directory, .. } in Leftover::idle(&session.store)? {
        unsynced.name(&directory);
        unsynced.name(&session.store.directory(Area::Leftovers, id)?);
    }
    let problems =
        purge::all(&session.repo, &session.store, purge::Keep { slots: false, ..purge::Keep::pool(0) }, true)?;
    let (failures, obstacles): (Vec<_>, Vec<_>) = problems.into_iter().partition(Error::is_io);
    for obstacle in obstacles {
        session.reporter.warn(&format!("left for a later purge: {obstacle}"), None);
    }
    if idle()?.len() != before.len() {
        session.note_effect(Effect::Changed);
    }
    if !failures.is_empty() {
        return Err(
            Error::fatal("io", "cannot drain the pool").blockers(failures.into_iter().map(Into::into).collect())
        );
    }
    unsynced.sync()?;
    list(session).map(Outcome::Done)
}

/// The idle slots, latest first, with whether each is free of processes. It is too slow for the store's lock.
pub(super) fn idle_slots(session: &Session) -> Result<Vec<(PathBuf, bool)>> {
    let idle = Leftover::idle(&session.store)?;
    let slots = idle.iter().filter_map(|it| Some((it.slot()?, &it.directory)));
    slots.map(|(slot, aside)| Ok((slot.to_owned(), users::of(aside)?.is_empty()))).collect()
}

/// The path of an idle slot that can be had, or else of a new one.
pub(super) fn choose_slot(root: &Path, idle: &[(PathBuf, bool)], worktrees: &[Worktree], claims: &Claims) -> PathBuf {
    let is_free = |path: &PathBuf| {
        let is_registered = worktrees.iter().any(|it| it.registration.is_some() && it.path == *path);
        !is_registered && claims.is_free(&Claim::path(path)) && !fs::exists(path).unwrap_or(false)
    };
    let reusable =
        idle.iter().filter(|(path, is_unused)| *is_unused && fs::parent(path) == root).map(|(path, _)| path.clone());
    let new = (1..)
        .map(|number: u64| root.join(format!("warm-{number}")))
        .filter(|path| idle.iter().all(|(slot, _)| slot != path));
    reusable.chain(new).find(is_free).unwrap_or_default()
}
