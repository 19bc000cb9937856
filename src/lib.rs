//! `git wt` gives each task a worktree of its own, and takes it back without losing work.
//!
//! The command line is the supported interface. Each module below imports only those listed after it.

#![deny(clippy::disallowed_methods)]

pub mod cli;

mod integration;

mod undo;

mod upkeep;

mod land;

mod ledger;

mod allocation;

mod settings;

mod checkpoint;

mod archive;

mod journal;

mod snapshot;

mod workdir;

mod store;

mod git;

mod os;

mod base;
