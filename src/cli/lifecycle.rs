//! `park`, `resume` and `handoff`, which take a name and nothing else.

use super::{
    console::Console,
    options::{Changing, Target},
    respond::Run,
};
use crate::{
    allocation::lifecycle::{self, Amended, handoff},
    base::{Reporter, Result, text},
    journal::{Mode, Outcome, Session},
};

const PARK_EXAMPLES: &str = "Examples:
  Let another task have the authority for a while:
      $ git wt acquire billing --authority schema
      $ git wt park billing";

/// Pause a task, keep everything, and free its authority
///
/// Nobody may write in a parked task until it is resumed. Its scope and its ports stay reserved.
#[derive(clap::Args)]
#[command(after_long_help = PARK_EXAMPLES)]
pub struct Park {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    changing: Changing,
}

const RESUME_EXAMPLES: &str = "Examples:
  Go on with a parked task:
      $ git wt acquire billing
      $ git wt park billing
      $ git wt resume billing";

/// Take back a parked task, or reopen one that was handed off
///
/// It is busy if another task holds its authority now.
#[derive(clap::Args)]
#[command(after_long_help = RESUME_EXAMPLES)]
pub struct Resume {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    changing: Changing,
}

const HANDOFF_EXAMPLES: &str = "Examples:
  Say that a task is finished:
      $ git wt acquire billing --scope src
      $ git wt handoff billing";

/// Freeze a finished task at its commit
///
/// The worktree must be clean, and every path that the task has changed must be in its scope. What it merged in from
/// trunk does not count. The task becomes ready, and a later commit or edit shows as drift.
#[derive(clap::Args)]
#[command(after_long_help = HANDOFF_EXAMPLES)]
pub struct Handoff {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    changing: Changing,
}

macro_rules! run_with {
    ($command:ty, $function:path) => {
        impl Run for $command {
            type Result = Amended;

            fn mode(&self) -> Result<Mode> {
                self.changing.mode()
            }

            fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Amended>> {
                $function(session, self.target.selector())
            }

            fn show(&self, amended: &Amended, _: &Session, console: &Console) {
                report(amended, console);
            }
        }
    };
}

run_with!(Park, lifecycle::park);
run_with!(Resume, lifecycle::resume);
run_with!(Handoff, handoff::handoff);

pub fn report(amended: &Amended, console: &Console) {
    let unchanged = || format!("Nothing to change in '{}'", amended.worktree.name);
    console.note(&amended.summary.as_deref().map_or_else(unchanged, text::sentence));
}
