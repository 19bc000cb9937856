//! Crashes and Ctrl-C, at the fault points that a debug build has around every step and journal record.
//!
//! To put another operation through the sweeps, describe it in `operations` and name it in `sweep`.

mod operations;
mod recover;
mod sweep;
#[cfg(target_os = "linux")]
mod torture;
mod trial;

pub use trial::{Side, dies_at};
