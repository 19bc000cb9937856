//! Ledgers: directories of numbered items, in which parallel branches mint the same number.
//!
//! Items refer to each other by id and never by number, which is why renumbering is safe.

mod commit;
mod files;
mod item;
mod model;
pub mod numbers;
pub mod proposal;
pub mod repair;
pub mod request;

pub use files::Site;
pub use model::Ledger;
