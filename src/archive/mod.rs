//! What releases have saved, and what they have left to delete. It releases nothing itself.

pub mod catalog;
mod entry;
mod leftover;
pub mod purge;

pub use entry::{Entry, RetiredBranch};
pub use leftover::{Checkout, Examined, Fate, Held, Leftover, Swept};
