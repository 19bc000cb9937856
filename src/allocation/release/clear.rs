//! Clearing the way for a release: blockers first, then the teardown, and processes last.

use super::{
    Request, Target,
    assess::{self, Assessment},
};
use crate::{
    allocation::{environment, lease},
    base::{Blocker, Context, Error, Hint, Kind, Result, text},
    journal::Session,
    os::{
        child,
        process::{Process, Status},
        signals, users,
    },
};

/// Looks at every target, and fails with every blocker of them all. Processes that may yet go do not count.
pub fn first_look<'a>(session: &Session, request: &Request, targets: &'a [Target]) -> Result<Vec<Assessment<'a>>> {
    let assessments = assess(session, request, targets)?;
    let may_go = |it: &Assessment, blocker: &Blocker| {
        (request.kill && assess::PROCESSES.contains(&blocker.code))
            || (blocker.code == assess::IN_USE && has_teardown(session, it))
    };
    if assessments.iter().any(|it| it.blockers_of(request).any(|blocker| !may_go(it, blocker))) {
        refuse_if_blocked(session, request, &assessments)?;
    }
    Ok(assessments)
}

/// Runs the teardown and ends processes, and if it did either looks again.
pub fn clear<'a>(
    session: &Session,
    request: &Request,
    targets: &'a [Target],
    mut assessments: Vec<Assessment<'a>>,
) -> Result<Vec<Assessment<'a>>> {
    let has_acted = assessments.iter().any(|it| has_teardown(session, it));
    if has_acted {
        assessments.iter().filter(|it| has_teardown(session, it)).try_for_each(|it| tear_down(session, request, it))?;
        assessments = assess(session, request, targets)?;
    }
    let doomed = assessments.iter().filter(|_| request.kill).map(in_the_way).collect::<Result<Vec<_>>>()?.concat();
    if !doomed.is_empty() {
        session
            .reporter
            .warn(&format!("ending {}", doomed.iter().map(Process::to_string).collect::<Vec<_>>().join(", ")), None);
        signals::terminate(&doomed);
        assessments = assess(session, request, targets)?;
    }
    if has_acted || request.kill {
        refuse_if_blocked(session, request, &assessments)?;
    }
    Ok(assessments)
}

/// Saving can take long, and an archive passes over no process that has come meanwhile.
pub fn require_still_unused(assessments: &[Assessment]) -> Result<()> {
    for Assessment { worktree, .. } in assessments {
        if let Some(user) = users::at_work_in(&worktree.path)?.first() {
            return Err(Error::busy(assess::IN_USE, format!("'{}' is in use by {user}", worktree.name)));
        }
    }
    Ok(())
}

pub fn has_teardown(session: &Session, assessment: &Assessment) -> bool {
    assessment.worktree.record.is_some()
        && assessment.found.as_ref().is_some_and(|found| found.is_present)
        && !assessment.worktree.record.as_ref().is_some_and(|record| record.foreign)
        && session.repo.config().is_ok_and(|config| !config.list("wt.teardown").is_empty())
}

fn assess<'a>(session: &Session, request: &Request, targets: &'a [Target]) -> Result<Vec<Assessment<'a>>> {
    targets.iter().map(|target| Assessment::of(session, &target.worktree, &request.writer)).collect()
}

fn refuse_if_blocked(session: &Session, request: &Request, assessments: &[Assessment]) -> Result<()> {
    let blocked: Vec<_> = assessments.iter().filter(|it| it.blockers_of(request).next().is_some()).collect();
    let blockers: Vec<Blocker> = blocked.iter().flat_map(|it| it.blockers_of(request)).cloned().collect();
    let details: Vec<String> = blockers.iter().map(|blocker| blocker.message.clone()).collect();
    let may_ask =
        !request.archive && !session.mode.dry_run && blockers.iter().all(|blocker| blocker.code == assess::IN_USE);
    if blockers.is_empty() || (may_ask && session.reporter.confirm(&details, "Release it anyway?")) {
        return Ok(());
    }
    let names = text::some_of(blocked.iter().map(|it| format!("'{}'", it.worktree.name)));
    let is_busy = blockers.iter().all(|blocker| assess::PROCESSES.contains(&blocker.code));
    Err(Error::new(
        if is_busy { Kind::Busy } else { Kind::Refused },
        "release-blocked",
        format!("cannot release {names}"),
    )
    .blockers(blockers))
}

fn tear_down(session: &Session, request: &Request, Assessment { worktree, .. }: &Assessment) -> Result<()> {
    for mut command in environment::configured(&session.repo, worktree, "wt.teardown")? {
        let status = child::run_aside(&mut command).cannot("run", "wt.teardown")?;
        let message = format!("wt.teardown failed in '{}' with {status}", worktree.name);
        if !status.success() && request.force {
            session.reporter.warn(&message, None);
        } else if !status.success() {
            let blocker =
                Blocker::new("teardown-failed", message).hint(Hint::wt(&["release", "--force", &worktree.name]));
            return Err(Error::refused("release-blocked", format!("cannot release '{}'", worktree.name))
                .blockers(vec![blocker]));
        }
    }
    Ok(())
}

/// The processes that block a release. Our own callers are never among them.
fn in_the_way(assessment: &Assessment) -> Result<Vec<Process>> {
    let users = assessment.found.iter().flat_map(|found| &found.users).filter(|user| !user.is_idle);
    let lease = assessment.worktree.record.as_ref().and_then(|record| record.lease.as_ref());
    let is_opposed = assessment.blockers(true).any(|blocker| blocker.code == assess::LEASED);
    let mut processes: Vec<Process> = users
        .map(|user| Process::of(&user.process))
        .chain(lease.filter(|_| is_opposed).map(lease::writers).transpose()?.unwrap_or_default())
        .collect();
    let callers: Vec<u32> = Status::lineage(std::process::id()).map(|caller| caller.pid).collect();
    processes.retain(|process| !callers.contains(&process.pid));
    processes.sort_by_key(|process| process.pid);
    processes.dedup();
    Ok(processes)
}
