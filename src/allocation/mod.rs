//! Allocations: acquiring a worktree, releasing it, bringing it back, and the spares in between.

pub mod acquire;
mod fill;
pub mod inspect;
mod placement;
mod prepare;
pub mod release;
pub mod revive;
pub mod settings;
mod tombstone;
pub mod torn;
mod worktree;

pub use worktree::{Standing, Worktree};
