//! The merge queue. It has no daemon: whoever is waiting drives it, under one lock that dies with its holder.
//!
//! An entry is a document that is waiting, then decided, and then finished, when it moves from `queue/` to `landed/`.

mod candidate;
mod check;
pub mod drive;
mod entry;
mod finish;
mod predict;
mod publish;
pub mod submit;
mod trunk_checkout;
pub mod undo;
mod workbench;

pub use entry::{Entry, Landing, Strategy};
