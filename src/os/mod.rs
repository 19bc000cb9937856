//! Durable writes, locks, file identity, reflinks, signals and processes. All platform code is here.

pub mod attributes;
pub mod child;
pub mod copy;
pub mod dir;
pub mod durable;
pub mod fault;
pub mod fs;
pub mod interrupt;
pub mod keys;
mod lock;
pub mod mounts;
pub mod process;
pub mod remove;
pub mod signals;
mod stat;
pub mod threads;
pub mod usage;
pub mod users;

pub use lock::{Lock, is_locked};
pub use stat::{FileKind, Identity, Stamp, Stat, Time};
