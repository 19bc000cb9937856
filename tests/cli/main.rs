//! Black-box tests: each runs the real binary as `git wt` in a sandbox, with stock git as the oracle.
//!
//! Tests that need more than git 2.39 are ignored, with the reason; `--include-ignored` runs them. Set
//! `KEEP_SANDBOX=1` to look at what a failing test left behind.

#[macro_use]
mod support;

mod acquire;
mod checkpoint;
mod claims;
mod crash;
mod dry_run;
mod environment;
mod formats;
mod fuzz;
mod guard;
mod hostile_names;
mod land;
mod layers;
mod lease;
mod ledger;
mod lifecycle;
mod list;
mod log;
mod output;
mod packed_refs;
mod races;
mod reboot;
mod release;
mod repository_kinds;
mod run;
mod scanner;
mod settings;
mod shell;
mod show;
mod soak;
mod stock_git;
mod terminal;
mod undo;
mod unknown;
mod unprivileged;
mod unusual;
mod upkeep;
mod warm;
