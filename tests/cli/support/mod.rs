//! The harness. A [`Sandbox`] holds a repository, a [`Dir`] is a place in it where commands run, and a [`Fingerprint`]
//! is what a place held at one moment.

mod command;
mod dir;
mod fingerprint;
mod oracle;
mod output;
mod process;
mod sandbox;

pub use command::Command;
pub use dir::Dir;
pub use fingerprint::{Fingerprint, walk};
pub use output::{Output, column, sole_winner, strings};
pub use process::{Process, eventually};
pub use sandbox::Sandbox;

/// The documented exit statuses, and those that a shell reports for signals.
pub mod exit {
    pub const REFUSED: i32 = 1;
    pub const BUSY: i32 = 3;
    pub const UNFINISHED: i32 = 4;
    pub const PANIC: i32 = 101;
    pub const FATAL: i32 = 128;
    pub const USAGE: i32 = 129;
    pub const INTERRUPTED: i32 = 130;
    pub const KILLED: i32 = 137;
    pub const TERMINATED: i32 = 143;
}

/// How much of a long run to make: the number in this variable, which `cargo xtask torture` sets, or a quick slice.
pub fn extent(variable: &str, slice: u64) -> u64 {
    std::env::var(variable).map_or(slice, |number| number.parse().unwrap())
}

/// Makes a test of each case, named `<check>::<case>`, that calls `check` with the case's arguments.
macro_rules! cases {
    ($check:ident { $($(#[$attribute:meta])* $case:ident($($argument:expr),* $(,)?);)* }) => {
        mod $check {
            use super::*;
            $(
                #[test]
                $(#[$attribute])*
                fn $case() {
                    $check($($argument),*);
                }
            )*
        }
    };
}
