use std::time::Duration;

use super::{
    console::Console,
    lifecycle,
    options::{Changing, Target},
    respond::{Run, Settings},
};
use crate::{
    allocation::{
        lease::{self, Writer},
        lifecycle::Amended,
    },
    base::{Result, text},
    journal::{Mode, Outcome, Session},
};

const EXAMPLES: &str = "Examples:
  Hold a task for this shell, with a heartbeat:
      $ git wt acquire billing
      $ git wt lease take billing --ttl 5m
      $ git wt lease renew billing
      $ git wt lease drop billing";

/// Give one process and its descendants the right to write
///
/// While a lease is held, the worktree is locked in git, and for any other process `acquire`, `release` and `run` are
/// busy and `guard` says no. Each grant has a higher epoch than the last, and a former holder is refused.
///
/// Another process can take the lease over only when the holder is dead, its process group is empty and nobody else is
/// at work in the worktree. Expiry alone is never enough. A holder on another host or in another pid namespace is
/// unknown, not dead.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Take the lease, and print its epoch
    Take {
        #[command(flatten)]
        common: Common,
        /// Let it expire after this long, unless it is renewed
        #[arg(long, value_name = "duration", value_parser = text::duration)]
        ttl: Option<Duration>,
    },
    /// Start the lease's time to live again
    Renew {
        #[command(flatten)]
        common: Common,
        /// Use this time to live from now on
        #[arg(long, value_name = "duration", value_parser = text::duration)]
        ttl: Option<Duration>,
        /// Speak for the grant with this epoch
        #[arg(long, value_name = "n")]
        epoch: Option<u64>,
    },
    /// Give the lease up, or clear that of a writer who is gone
    Drop {
        #[command(flatten)]
        common: Common,
        /// Speak for the grant with this epoch
        #[arg(long, value_name = "n")]
        epoch: Option<u64>,
        /// Drop it although its holder cannot be seen from here
        #[arg(short, long)]
        force: bool,
    },
}

#[derive(clap::Args)]
struct Common {
    #[command(flatten)]
    target: Target,
    /// The holder; by default the process that called git
    #[arg(long, value_name = "pid")]
    pid: Option<u32>,
    #[command(flatten)]
    changing: Changing,
}

impl Args {
    fn common(&self) -> &Common {
        let (Action::Take { common, .. } | Action::Renew { common, .. } | Action::Drop { common, .. }) = &self.action;
        common
    }
}

impl Run for Args {
    type Result = Amended;

    fn settings(&self) -> Settings {
        Settings::Personal
    }

    fn mode(&self) -> Result<Mode> {
        self.common().changing.mode()
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Amended>> {
        let (selector, pid) = (self.common().target.selector(), self.common().pid);
        match self.action {
            Action::Take { ttl, .. } => lease::take(session, selector, &Writer { pid, epoch: None }, ttl),
            Action::Renew { ttl, epoch, .. } => lease::renew(session, selector, &Writer { pid, epoch }, ttl),
            Action::Drop { epoch, force, .. } => lease::give_up(session, selector, &Writer { pid, epoch }, force),
        }
    }

    fn show(&self, amended: &Amended, _: &Session, console: &Console) {
        lifecycle::report(amended, console);
        if let (Action::Take { .. }, Some(lease)) = (&self.action, &amended.worktree.lease) {
            console.line(lease.epoch.to_string());
        }
    }
}
