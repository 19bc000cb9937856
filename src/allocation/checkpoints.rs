//! Checkpoints and restores as operations on a worktree, managed or not.

use super::{
    Worktree,
    lease::{self, Writer},
};
use crate::{
    archive::{Entry, catalog},
    base::{Error, Result, ShortId},
    checkpoint::{
        Checkpoint, Selector, Timeline,
        restore::{self, Restored},
        take::{self, Taken},
    },
    git::Repo,
    journal::{Claims, Operation, Outcome, Session, recover},
    store::document,
};

/// How often to start again when a file changes at just the wrong moment.
const ATTEMPTS: usize = 3;

fn operate<T>(
    session: &Session,
    selector: Option<&str>,
    act: impl Fn(&mut Operation, &Worktree, &Repo) -> Result<T>,
) -> Result<T> {
    let select = |claims: &mut Claims| {
        let worktree = Worktree::select(session, selector)?;
        claims.extend(worktree.claims());
        Ok(worktree)
    };
    let attempt = || {
        Operation::run(session, &Worktree::subjects(session, selector), select, |operation, worktree| {
            if worktree.git_dir() == Some(&session.repo.location.git_dir)
                && session.repo.location.work_dir.as_ref() == Some(&worktree.path)
            {
                act(operation, &worktree, &session.repo)
            } else {
                act(operation, &worktree, &worktree.open(&session.repo)?)
            }
        })
    };
    let is_final =
        |result: &Result<T>| !result.as_ref().is_err_and(|error| error.code == "changed") || session.has_committed();
    (1..ATTEMPTS).map(|_| attempt()).find(is_final).unwrap_or_else(attempt)
}

pub fn take(session: &Session, selector: Option<&str>, request: &take::Request) -> Result<Outcome<Taken>> {
    operate(session, selector, |operation, worktree, repo| {
        worktree.require_version(session)?;
        take::take(operation, repo, &worktree.name, request)
    })
}

pub fn restore(
    session: &Session,
    selector: Option<&str>,
    which: &Selector,
    request: &restore::Request,
) -> Result<Outcome<Restored>> {
    operate(session, selector, |operation, worktree, repo| {
        worktree.require_owner(session)?;
        lease::require_unopposed(worktree, &Writer::caller())?;
        let checkpoint = Timeline::select(&session.store, &repo.location.git_dir, which)?;
        restore::restore(operation, repo, &worktree.name, &checkpoint, request)
    })
}

pub fn drop(session: &Session, selector: Option<&str>, which: &[Selector]) -> Result<Outcome<Vec<ShortId>>> {
    // Recovery may need any of them, and which way it goes is the user's to decide.
    recover::require_settled(session, &Worktree::select(session, selector)?.claims().collect::<Vec<_>>())?;
    session.make_room()?;
    operate(session, selector, |operation, worktree, repo| {
        worktree.require_owner(session)?;
        let own = Timeline::of(&session.store, &repo.location.git_dir)?.map(|timeline| timeline.id);
        let select = |one| {
            let checkpoint: Checkpoint = Timeline::select(&session.store, &repo.location.git_dir, one)?;
            let elsewhere = format!("checkpoint {} is not one of '{}'", checkpoint.id, worktree.name);
            if Some(&checkpoint.timeline) == own.as_ref() {
                return Ok(checkpoint);
            } else if which.len() > 1 || worktree_of(session, &checkpoint.timeline)?.is_some() {
                return Err(Error::refused("no-such-checkpoint", elsewhere));
            }
            // Those of a worktree that has been released, or removed with git, can be dropped from any other.
            for id in catalog::ids(&session.store)? {
                if archived_timeline(session, &id)?.is_some_and(|it| it.id == checkpoint.timeline) {
                    Entry::read(&session.store, &id)?.iter().try_for_each(|entry| entry.require_owner(session))?;
                }
            }
            Ok(checkpoint)
        };
        take::drop(operation, &worktree.name, &which.iter().map(select).collect::<Result<Vec<_>>>()?)
    })
}

/// The timeline of the worktree in the archive entry `id`.
pub fn archived_timeline(session: &Session, id: &ShortId) -> Result<Option<Timeline>> {
    Timeline::of(&session.store, &Entry::directory(&session.store, id)?.join(Entry::ADMIN))
}

/// The worktree that has `timeline` now.
pub fn worktree_of(session: &Session, timeline: &ShortId) -> Result<Option<Worktree>> {
    for worktree in Worktree::all(session)? {
        let link = worktree.git_dir().map(|git_dir| document::read_if_sound::<ShortId>(&Timeline::link(git_dir)));
        if link.transpose()?.flatten().as_ref() == Some(timeline) {
            return Ok(Some(worktree));
        }
    }
    Ok(None)
}
