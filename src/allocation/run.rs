//! `run`: commands in worktrees, each under its lease for as long as it runs.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read, Seek},
    os::unix::process::ExitStatusExt,
    process::{Child, Stdio},
};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Standing, Worktree, environment,
    lease::{self, Writer},
    lifecycle,
    release::{self, Releases},
};
use crate::{
    base::{Context, Error, Hint, Kind, Result},
    journal::{Outcome, Session},
    os::signals::Relay,
    store::State,
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Ran {
    pub name: String,
    /// As a shell gives it: 128 more than the signal that ended it, or 127 if there is no such program.
    pub status: u8,
}

/// Where a command's streams go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Streams {
    Inherited,
    /// Its output goes to our standard error.
    Aside,
    /// It has no input, and its output is handed over whole when it ends.
    Captured,
}

struct Running {
    worktree: Worktree,
    /// Whether we took its lease. Inside another `run`, it is held already.
    is_leased: bool,
    child: io::Result<Child>,
    output: Option<File>,
}

pub fn one(session: &Session, worktree: &Worktree, command: &[OsString], streams: Streams) -> Result<Ran> {
    let is_leased = take_lease(session, worktree)?;
    let mut relay = Relay::start()?;
    let mut running = Running::start(session, worktree, is_leased, command, streams)?;
    let status = loop {
        match running.poll(session, command)? {
            Some(status) => break status,
            None => relay.wait(running.pid().as_slice()),
        }
    };
    drop(relay);
    running.finish(session, status)
}

/// Runs `command` in each of `worktrees`, `jobs` at a time.
pub fn all(
    session: &Session,
    worktrees: Vec<Worktree>,
    command: &[OsString],
    jobs: usize,
    mut done: impl FnMut(&Ran, &mut dyn Read),
) -> Result<Vec<Ran>> {
    let mut waiting = worktrees.into_iter();
    let (mut relay, mut running, mut results) = (Relay::start()?, Vec::<Running>::new(), Vec::new());
    loop {
        while running.len() < jobs
            && !relay.was_asked_to_stop
            && let Some(worktree) = waiting.next()
        {
            match take_lease(session, &worktree) {
                Ok(is_leased) => {
                    running.push(Running::start(session, &worktree, is_leased, command, Streams::Captured)?)
                }
                Err(error) => {
                    session.reporter.warn(&error.message, error.hint);
                    results.push(Ran { name: worktree.name, status: error.kind.exit_status() });
                }
            }
        }
        let mut ended = None;
        for (at, one) in running.iter_mut().enumerate() {
            ended = ended.or(one.poll(session, command)?.map(|status| (at, status)));
        }
        match ended {
            Some((at, status)) => {
                let mut one = running.remove(at);
                let output = one.output.take();
                let ran = one.finish(session, status)?;
                if let Some(mut output) = output {
                    output.rewind().cannot("read the output of", &ran.name)?;
                    done(&ran, &mut output);
                }
                results.push(ran);
            }
            None if running.is_empty() && relay.was_asked_to_stop => return Err(Error::interrupted()),
            None if running.is_empty() => return Ok(results),
            None => relay.wait(&running.iter().filter_map(Running::pid).collect::<Vec<_>>()),
        }
    }
}

/// The worktrees that are there, and are not parked or handed off.
pub fn runnable(session: &Session) -> Result<Vec<Worktree>> {
    let mut worktrees = Worktree::all(session)?;
    worktrees.retain(|worktree| match worktree.standing() {
        Ok(Standing::Main | Standing::Unmanaged | Standing::Allocated(State::Active)) => true,
        _ => {
            session.reporter.note(&format!("Skipping '{}', which is not active", worktree.name));
            false
        }
    });
    Ok(worktrees)
}

/// Releases the worktree, or parks it if it holds unfinished work.
pub fn release_or_park(session: &Session, worktree: &Worktree) -> Result<Option<Releases>> {
    match release::release(session, &release::Request { selectors: vec![worktree.selector()], ..Default::default() }) {
        Ok(Outcome::Done(releases)) => Ok(Some(releases)),
        Err(error) if matches!(error.kind, Kind::Refused | Kind::Busy) => {
            error.blockers.iter().for_each(|blocker| session.reporter.warn(&blocker.message, None));
            worktree.record.iter().try_for_each(|_| lifecycle::park(session, Some(&worktree.name)).map(drop))?;
            session.reporter.note(&format!(
                "Kept '{}'{}",
                worktree.name,
                if worktree.record.is_some() { ", parked" } else { "" }
            ));
            Ok(None)
        }
        other => other.map(|_| None),
    }
}

/// Says whether a lease had to be taken.
fn take_lease(session: &Session, worktree: &Worktree) -> Result<bool> {
    worktree.require_present()?;
    let Some(record) = &worktree.record else { return Ok(false) };
    if !record.pending.is_empty() {
        let message = format!("the set-up of '{}' has not succeeded yet", record.name);
        return Err(Error::unfinished("preparation-failed", message).hint(Hint::wt(&["acquire", &worktree.name])));
    }
    if record.lease.as_ref().is_some_and(|lease| Writer::caller().holds(record, lease)) {
        return worktree.require_owner(session).map(|()| false);
    }
    lease::take(session, Some(&worktree.name), &Writer::ourselves(), None).map(|_| true)
}

impl Running {
    fn start(
        session: &Session,
        worktree: &Worktree,
        is_leased: bool,
        words: &[OsString],
        streams: Streams,
    ) -> Result<Self> {
        let worktree = worktree.reloaded(session)?;
        let mut command = environment::command(&session.repo, &worktree, &words[0])?;
        command.args(&words[1..]).envs(worktree.record.as_ref().map(Writer::token));
        let output =
            (streams == Streams::Captured).then(tempfile::tempfile).transpose().cannot("create", "a temporary file")?;
        if let Some(file) = &output {
            let handle = || file.try_clone().cannot("create", "a temporary file");
            command.stdin(Stdio::null()).stdout(handle()?).stderr(handle()?);
        } else if streams == Streams::Aside {
            command.stdout(io::stderr());
        }
        Ok(Self { child: command.spawn(), worktree, is_leased, output })
    }

    fn pid(&self) -> Option<u32> {
        self.child.as_ref().ok().map(Child::id)
    }

    /// Its exit status, once it has ended.
    fn poll(&mut self, session: &Session, words: &[OsString]) -> Result<Option<u8>> {
        match &mut self.child {
            Ok(child) => {
                let status = child.try_wait().cannot("wait for", &words[0])?;
                Ok(status.map(|status| status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
            }
            Err(error) => {
                session.reporter.warn(&format!("cannot run '{}': {error}", words[0].display()), None);
                Ok(Some(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }))
            }
        }
    }

    fn finish(self, session: &Session, status: u8) -> Result<Ran> {
        // The command may have renamed its task, released it, or dropped the lease.
        let worktree = self.worktree.reloaded(session)?;
        let writer = Writer::ourselves();
        let is_held =
            worktree.record.as_ref().is_some_and(|it| it.lease.as_ref().is_some_and(|lease| writer.holds(it, lease)));
        if self.is_leased && is_held {
            let dropped = lease::give_up(session, Some(&worktree.name), &writer, false);
            // It lapses anyway when this process ends.
            dropped.err().iter().for_each(|error| session.reporter.warn(&error.message, None));
        }
        Ok(Ran { name: worktree.name, status })
    }
}
