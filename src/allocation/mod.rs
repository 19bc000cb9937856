//! Allocations: acquiring a worktree, releasing it, bringing it back, and the spares in between.

pub mod acquire;
pub mod checkpoints;
pub mod environment;
pub mod extract;
mod fill;
pub mod guard;
pub mod inspect;
pub mod lease;
pub mod lifecycle;
mod overlay;
mod placement;
pub mod pool;
mod prepare;
pub mod release;
mod reserve;
pub mod revive;
pub mod run;
mod spare;
mod submodules;
pub mod tombstone;
pub mod torn;
mod worktree;

pub use worktree::{Standing, Worktree};
