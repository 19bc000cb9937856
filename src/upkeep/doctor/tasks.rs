//! Live state: lock files, records against worktrees, and operations.

use super::{Finding, Remedy};
use crate::{
    allocation::{Worktree, inspect},
    base::{Hint, Result, text},
    journal::{Session, recover},
    os::{Stat, Time, fs, process::Liveness, users},
    settings,
    store::{Marker, Record, State, log::Request},
};

/// git's lock files name no owner, so one that looks stale is reported and never removed.
pub fn lock_files(session: &Session) -> Result<Vec<Finding>> {
    const STALE_SECONDS: i64 = 60;
    let mut locks = vec![session.repo.location.common_dir.join("config.lock")];
    locks.extend(session.repo.shared_ref_locks());
    for worktree in session.repo.worktrees()? {
        locks.extend(["index.lock", "HEAD.lock"].map(|name| worktree.git_dir.join(name)));
        locks.extend(
            session
                .repo
                .head_at(&worktree.git_dir)
                .ok()
                .and_then(|head| head.branch)
                .map(|it| session.repo.own_lock(&it.full_name())),
        );
    }
    let mut findings = Vec::new();
    for lock in locks {
        if let Some(stat) = Stat::of(&lock)?
            && !users::is_open(&lock)?
        {
            let shown = lock.to_string_lossy();
            let doubt = if stat.modified.plus_seconds(STALE_SECONDS) < Time::now() {
                "it looks stale"
            } else {
                "it is recent, and may be in use"
            };
            findings.push(Finding::degraded(
                "lock-file",
                format!("no process has '{shown}' open: {doubt}"),
                Hint::new(&["rm", &shown]),
            ));
        }
    }
    Ok(findings)
}

pub fn records(session: &Session) -> Result<Vec<Finding>> {
    let (worktrees, mut findings) = (Worktree::all(session)?, Vec::new());
    for worktree in &worktrees {
        let name = &worktree.name;
        match (&worktree.damage, &worktree.record, worktree.require_present()) {
            (Some((_, damage)), ..) => findings.push(Finding::fail(
                damage.code,
                damage.message.clone(),
                Hint::wt(&["release", "--force", &worktree.selector()]),
            )),
            (_, Some(_), Err(error)) if worktree.registration.is_none() => {
                findings.push(
                    Finding::degraded(error.code, error.message, Hint::wt(&["release", name]))
                        .remedy(Remedy::CloseRecord(name.clone())),
                );
            }
            (_, _, Err(error)) => findings.push(Finding::degraded(
                error.code,
                error.message,
                Hint::wt(&["release", "--force", &worktree.selector()]),
            )),
            (_, None, Ok(registration)) if fs::exists(Marker::path(&registration.git_dir))? => {
                findings.push(Finding::degraded(
                    "orphan-marker",
                    format!("'{name}' has a marker, but no record"),
                    Hint::wt(&["adopt", &worktree.selector()]),
                ));
            }
            (_, Some(record), Ok(_)) => findings.extend(task(session, worktree, record)?),
            (_, None, Ok(_)) => {}
        }
    }
    let live: Vec<&Record> =
        worktrees.iter().filter(|it| it.registration.is_some()).filter_map(|it| it.record.as_ref()).collect();
    let shared = settings::shared(&session.repo)?;
    for (one, other) in live.iter().enumerate().flat_map(|(at, one)| live[..at].iter().map(move |other| (one, other))) {
        let both_hold = [one, other].iter().all(|it| it.state != State::Parked)
            && one.authority.is_some()
            && one.authority == other.authority;
        let overlap =
            (one.scope.exclusive || other.scope.exclusive) && !one.scope.overlap(&other.scope, &shared).is_empty();
        let clashes = [
            (one.name == other.name, "name"),
            (both_hold, "authority"),
            (one.port == other.port, "ports"),
            (overlap, "exclusive scope"),
        ];
        for (_, what) in clashes.into_iter().filter(|(is_clash, _)| *is_clash) {
            let message = format!("'{}' and '{}' claim the same {what}", one.name, other.name);
            findings.push(Finding::fail("duplicate-claim", message, Hint::wt(&["release", &one.path.to_string()])));
        }
    }
    Ok(findings)
}

fn task(session: &Session, worktree: &Worktree, record: &Record) -> Result<Vec<Finding>> {
    let name = record.name.as_str();
    let has_drifted = record.frozen.is_some() && inspect::show(session, worktree)?.summary.drift;
    let has_dead_writer = record.lease.as_ref().is_some_and(|lease| lease.holder.liveness() == Liveness::Dead);
    let problems = [
        (has_drifted, "drift", "has changed since it was handed off", Hint::wt(&["handoff", name])),
        (has_dead_writer, "dead-writer", "is leased to a process that has died", Hint::wt(&["lease", "drop", name])),
        (!record.pending.is_empty(), "preparation-pending", "has not been set up", Hint::wt(&["acquire", name])),
    ];
    Ok(problems
        .into_iter()
        .filter(|it| it.0)
        .map(|(_, code, why, hint)| Finding::degraded(code, format!("'{name}' {why}"), hint))
        .collect())
}

pub fn operations(session: &Session) -> Result<Vec<Finding>> {
    let finding = |(directory, request): (std::path::PathBuf, Result<Request>)| match request {
        Ok(request) => {
            let message =
                format!("`git wt {}` was interrupted, and can be recovered", text::shell_words(&request.arguments));
            Finding::degraded("unfinished", message, Hint::wt(&["recover"])).remedy(Remedy::Recover)
        }
        Err(error) => Finding::fail(
            error.code,
            format!("an operation cannot be recovered by this version: {error}"),
            Hint::new(&["ls", "-R", &directory.to_string_lossy()]),
        ),
    };
    Ok(recover::interrupted(session)?.into_iter().map(finding).collect())
}
