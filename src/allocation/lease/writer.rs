//! Who is asking, as far as leases are concerned.

use uuid::Uuid;

use crate::{
    base::{Error, Result},
    os::process::{Process, Status},
    store::{Lease, Record},
};

/// `<allocation>:<epoch>`. It shows descent from a holder even after the processes in between have gone.
const VARIABLE: &str = "GIT_WT_LEASE";

#[derive(Debug, Clone, Copy, Default)]
pub struct Writer {
    /// The process that is spoken for. By default it is git's caller.
    pub pid: Option<u32>,
    /// The grant that it believes it has.
    pub epoch: Option<u64>,
}

impl Writer {
    pub fn caller() -> Self {
        Self::default()
    }

    /// This very process.
    pub fn ourselves() -> Self {
        Self { pid: Some(std::process::id()), epoch: None }
    }

    /// The variable, and its value, for the children of the holder of `record`.
    pub fn token(record: &Record) -> (&'static str, String) {
        (VARIABLE, format!("{}:{}", record.id, record.epoch))
    }

    pub(super) fn process(&self) -> Result<Process> {
        let status = match self.pid {
            Some(pid) => Status::of(pid).filter(|status| !status.has_exited),
            None => Status::lineage(std::process::id()).skip(1).find(|ancestor| ancestor.name != "git"),
        };
        let missing = || {
            self.pid.map_or("git's caller cannot be seen: give --pid".to_owned(), |pid| {
                format!("there is no process {pid}")
            })
        };
        status.map(|status| Process::of(&status)).ok_or_else(|| Error::refused("no-such-process", missing()))
    }

    /// Whether it is the holder, or a descendant.
    pub fn holds(&self, record: &Record, lease: &Lease) -> bool {
        self.inherited_epoch(record.id) == Some(lease.epoch)
            || self.epoch == Some(lease.epoch) && self.pid.is_none()
            || Status::lineage(self.pid.unwrap_or(std::process::id()))
                .any(|status| Process::of(&status) == lease.holder)
    }

    /// Fails if it had a grant, and a later one has been made.
    pub(super) fn require_not_superseded(&self, record: &Record) -> Result<()> {
        match self.epoch.or(self.inherited_epoch(record.id)).filter(|&epoch| epoch != record.epoch) {
            None => Ok(()),
            Some(epoch) => {
                let message = format!(
                    "the lease of '{}' is at epoch {}, so that of epoch {epoch} is void",
                    record.name, record.epoch
                );
                Err(Error::refused("stale-epoch", message))
            }
        }
    }

    fn inherited_epoch(&self, allocation: Uuid) -> Option<u64> {
        let token = std::env::var(VARIABLE).ok().filter(|_| self.pid.is_none())?;
        token.strip_prefix(&format!("{allocation}:"))?.parse().ok()
    }
}
