//! Writer leases. One passes to another process only when the last writer is provably gone.

mod writer;

use std::time::Duration;

pub use writer::Writer;

use super::{
    Worktree,
    lifecycle::{self, Amended, Amendment, amend},
};
use crate::{
    base::{Error, Hint, Result, text},
    journal::{Outcome, Session, Step},
    os::{
        fs,
        process::{Liveness, Process, Status},
        users,
    },
    store::{Lease, Record, Term},
};

pub fn take(
    session: &Session,
    selector: Option<&str>,
    writer: &Writer,
    ttl: Option<Duration>,
) -> Result<Outcome<Amended>> {
    amend(session, selector, |worktree, record| {
        let lock_file = worktree.require_present()?.git_dir.join("locked");
        lifecycle::require_active(record)?;
        let holder = writer.process()?;
        if record.lease.as_ref().is_some_and(|lease| lease.holder == holder) {
            return Ok(renewal(record, ttl));
        }
        require_vacant(worktree)?;
        let epoch = record.epoch + 1;
        let reason = format!("leased by git wt to {holder} of {}, epoch {epoch}\n", record.owner);
        // A lock that the user put there is theirs to remove.
        let on_disk = fs::read(&lock_file)?;
        let is_ours = on_disk.is_none() || is_lease_lock(record, on_disk.as_deref());
        let summary = format!("leased '{}' to {holder}, epoch {epoch}", record.name);
        let lease = Lease { holder, epoch, term: ttl.map(Term::from_now), lock: is_ours.then(|| reason.clone()) };
        let step = is_ours.then(|| Step::write(&lock_file, on_disk, Some(reason.into_bytes())));
        let amendment = Amendment::of(record, "lease-taken", summary, |it| (it.lease, it.epoch) = (Some(lease), epoch));
        Ok(amendment.map(|amendment| amendment.then(step)))
    })
}

pub fn renew(
    session: &Session,
    selector: Option<&str>,
    writer: &Writer,
    ttl: Option<Duration>,
) -> Result<Outcome<Amended>> {
    amend(session, selector, |_, record| {
        writer.require_not_superseded(record)?;
        match &record.lease {
            Some(lease) if writer.holds(record, lease) && lease.holder.liveness() != Liveness::Dead => {
                Ok(renewal(record, ttl))
            }
            lease => Err(not_holder(record, lease.as_ref())),
        }
    })
}

fn renewal(record: &Record, ttl: Option<Duration>) -> Option<Amendment> {
    Amendment::of(record, "lease-renewed", format!("renewed the lease of '{}'", record.name), |record| {
        if let Some(lease) = &mut record.lease {
            lease.term = ttl.or(lease.term.as_ref().map(|term| term.ttl)).map(Term::from_now);
        }
    })
}

/// Gives the lease up. Anyone may drop that of a writer who is gone, and with `force` of one that cannot be seen.
pub fn give_up(session: &Session, selector: Option<&str>, writer: &Writer, force: bool) -> Result<Outcome<Amended>> {
    amend(session, selector, |worktree, record| {
        writer.require_not_superseded(record)?;
        let Some(lease) = &record.lease else { return Ok(None) };
        match lease.holder.liveness() {
            Liveness::Dead => require_vacant(worktree)?,
            _ if writer.holds(record, lease) => {}
            Liveness::Unknown if force => {}
            _ => return Err(not_holder(record, Some(lease))),
        }
        let lock_file = worktree.git_dir().map(|git_dir| git_dir.join("locked"));
        let on_disk = lock_file.as_ref().map(fs::read).transpose()?.flatten();
        let step = lock_file
            .filter(|_| is_lease_lock(record, on_disk.as_deref()))
            .map(|file| Step::write(&file, on_disk, None));
        let summary = format!("dropped the lease of '{}', epoch {}", record.name, lease.epoch);
        Ok(Amendment::of(record, "lease-dropped", summary, |it| it.lease = None).map(|amendment| amendment.then(step)))
    })
}

/// Whether `content`, of git's `locked` file, is what the lease wrote there.
pub fn is_lease_lock(record: &Record, content: Option<&[u8]>) -> bool {
    let written = record.lease.as_ref().and_then(|lease| lease.lock.as_ref());
    written.zip(content).is_some_and(|(written, content)| written.as_bytes().trim_ascii() == content.trim_ascii())
}

/// Fails unless `writer` holds the lease, or nobody who might still be writing does.
pub fn require_unopposed(worktree: &Worktree, writer: &Writer) -> Result<()> {
    let Some(record) = &worktree.record else { return worktree.out_of_reach().cloned().map_or(Ok(()), Err) };
    writer.require_not_superseded(record)?;
    match &record.lease {
        Some(lease) if writer.holds(record, lease) => Ok(()),
        _ => require_vacant(worktree),
    }
}

/// Fails unless there is no lease, or its holder is dead, its process group empty, and nobody else inside.
fn require_vacant(worktree: &Worktree) -> Result<()> {
    let Some(lease) = worktree.record.as_ref().and_then(|record| record.lease.as_ref()) else { return Ok(()) };
    let (name, holder) = (&worktree.name, &lease.holder);
    let busy = |why: String| Error::busy("leased", format!("'{name}' is leased to {holder}{why}"));
    match holder.liveness() {
        Liveness::Alive => {
            Err(busy(if lease.is_expired() { ", whose lease has expired but who is alive" } else { "" }.into()))
        }
        Liveness::Unknown => {
            Err(busy(", which cannot be seen from here".into()).hint(Hint::wt(&["lease", "drop", "--force", name])))
        }
        Liveness::Dead => {
            let mut left = holder.survivors()?;
            left.extend(users::at_work_in(&worktree.path)?.into_iter().map(|user| user.process));
            left.sort_by_key(|process| process.pid);
            left.dedup_by_key(|process| process.pid);
            let named = left.iter().map(|process| format!("{} (pid {})", process.name, process.pid));
            if left.is_empty() {
                Ok(())
            } else {
                Err(busy(format!(", which has died and left {}", text::some_of(named))))
            }
        }
    }
}

/// The processes that keep the lease from being vacant, where they can be signalled.
pub fn writers(lease: &Lease) -> Result<Vec<Process>> {
    let holder = Status::of(lease.holder.pid).filter(|_| lease.holder.liveness() == Liveness::Alive);
    Ok(holder.into_iter().chain(lease.holder.survivors()?).map(|status| Process::of(&status)).collect())
}

fn not_holder(record: &Record, lease: Option<&Lease>) -> Error {
    let held = lease
        .map_or("nobody holds it".to_owned(), |lease| format!("it is {}'s, at epoch {}", lease.holder, lease.epoch));
    Error::refused("not-holder", format!("this process does not hold the lease of '{}': {held}", record.name))
}
