//! The one engine: any change is a [`Plan`] of [`Step`]s, journaled before it is applied.
//!
//! An operation claims what it needs, prepares its slow work out of sight in scratch directories, and then applies
//! steps that are each atomic. One step is the commit point: until it has happened recovery rolls back, and from
//! then on it rolls forward. Recovery needs the journal alone, so this module knows no particular operation.

mod background;
mod bin;
mod claim;
mod closing;
mod file;
mod operation;
mod plan;
pub mod recover;
mod runner;
mod session;
mod stale_locks;
mod step;
mod swap;

pub use background::{PURGE_COMMAND, is_told_to_begin};
pub use bin::Bin;
pub use claim::{Claim, Claims};
pub use file::FILE_NAME;
pub use operation::{Operation, hidden_beside};
pub use plan::{Outcome, Plan, Preview};
pub use session::{Effect, Mode, Session};
pub use stale_locks::locks_in_admin;
pub use step::{Step, seal};
pub use swap::{Directory, Place, Swap};
