//! A lease, as a record holds it: the right of one process and its descendants to write in a worktree.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::os::process::{Process, Uptime};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub holder: Process,
    /// Rises with each grant.
    pub epoch: u64,
    pub term: Option<Term>,
    /// The content of git's `locked` file, if it was we who wrote it.
    pub lock: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Term {
    pub ttl: Duration,
    /// What decides, since nobody can turn it back.
    ends: Uptime,
    /// The same moment, for people.
    pub ends_at: Timestamp,
}

impl Term {
    pub fn from_now(ttl: Duration) -> Self {
        Self {
            ttl,
            ends: Uptime::now().plus(ttl),
            ends_at: Timestamp::now().checked_add(ttl).unwrap_or(Timestamp::MAX),
        }
    }
}

impl Lease {
    /// An expired lease lets its holder write no more. It says nothing about whether the holder has stopped.
    pub fn is_expired(&self) -> bool {
        self.term.as_ref().is_some_and(|term| match self.holder.is_of_this_boot() {
            true => Uptime::now() >= term.ends,
            false => Timestamp::now() >= term.ends_at,
        })
    }
}
