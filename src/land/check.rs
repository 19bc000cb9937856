//! Running the check on a candidate, with a time limit and a kept log.

use std::{io::Write, process::Stdio};

use super::{
    entry::{Cause, CheckReceipt, Failure, Route},
    workbench::{self, Used},
};
use crate::{
    allocation::{Worktree, environment},
    base::{Context, Result, ShortId, text},
    git::ObjectId,
    journal::Session,
    os::{child, fs},
    store::Area,
    workdir::{Depth, Scan},
};

/// The receipt of a check that passed, if there is a check.
pub type Verdict = std::result::Result<Option<CheckReceipt>, Failure>;

pub fn run(session: &Session, route: &Route, base: ObjectId, commit: ObjectId) -> Result<Verdict> {
    if route.check.is_empty() || base == commit {
        return Ok(Ok(None));
    }
    session.reporter.note(&format!("Checking {}", commit.short()));
    let log = session.store.area(Area::Landed).join(format!("{}.log", ShortId::random()));
    let file = session.store.open_for_append(&log)?;
    let used = workbench::with(session, commit, |worktree| {
        let failure = run_commands(session, route, worktree, &file)?.map(|why| Failure::new(Cause::CheckFailed, why));
        let tampering = tampering(session, worktree, commit)?.map(|why| Failure::new(Cause::Quarantined, why));
        Ok(Used { holds_work: tampering.is_some(), result: tampering.or(failure) })
    });
    let (failure, saved) = match used {
        Err(error) if error.code == "preparation-failed" => {
            (Some(Failure::new(Cause::CheckFailed, "the set-up of its worktree failed")), None)
        }
        used => used?,
    };
    let (commands, tree) = (route.check.clone(), session.repo.tree_of(Some(commit))?);
    let receipt = CheckReceipt { commands, base, commit, tree, passed: failure.is_none(), log: log.clone().into() };
    let Some(mut failure) = failure else { return Ok(Ok(Some(receipt))) };
    const SHOWN_LINES: usize = 10;
    failure.details = fs::last_lines(&log, SHOWN_LINES)?;
    failure.details.push(format!("the whole log is '{}'", log.display()));
    failure.details.extend(
        saved
            .filter(|_| failure.cause == Cause::Quarantined)
            .map(|entry| format!("what it left is archive entry {entry}")),
    );
    Ok(Err(Failure { check: Some(receipt.into()), ..failure }))
}

/// Says why it failed, if it did.
fn run_commands(
    session: &Session,
    route: &Route,
    worktree: &Worktree,
    mut log: &std::fs::File,
) -> Result<Option<String>> {
    let started = std::time::Instant::now();
    for script in &route.check {
        writeln!(log, "$ {script}").cannot("write", "the check's log")?;
        let output = || log.try_clone().cannot("write", "the check's log");
        let mut command = environment::command(&session.repo, worktree, "sh")?;
        command.args(["-c", script]).stdin(Stdio::null()).stdout(output()?).stderr(output()?);
        match child::run_for(&mut command, route.time_limit.saturating_sub(started.elapsed()))? {
            None => return Ok(Some(format!("the check ran out of time, after {} s", route.time_limit.as_secs_f32()))),
            Some(status) if !status.success() => return Ok(Some(format!("the check failed with {status}"))),
            Some(_) => {}
        }
    }
    Ok(None)
}

/// A check that changes what it checks proves nothing about the candidate.
fn tampering(session: &Session, worktree: &Worktree, commit: ObjectId) -> Result<Option<String>> {
    let scan = Scan::take(&worktree.open(&session.repo)?, Depth::Status)?;
    let status = scan.status();
    Ok(if scan.head.commit != Some(commit) {
        Some("the candidate gained other commits while it was checked".to_owned())
    } else {
        Some(status.changed())
            .filter(|it| !it.is_empty())
            .map(|paths| format!("the check changed tracked files: {}", text::some_of(paths)))
    })
}
