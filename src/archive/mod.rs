//! What releases have saved, and what they have left to delete. It releases nothing itself.

pub mod catalog;
mod entry;
mod leftover;
pub mod purge;
mod seal;

pub use entry::{Entry, Moved, RetiredBranch};
pub use leftover::{Checkout, Examined, Fate, Held, Leftover, Recorded, Swept};
