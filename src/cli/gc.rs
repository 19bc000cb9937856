use std::time::Duration;

use super::{console::Console, options::Changing, respond::Run};
use crate::{
    base::{Reporter, Result, text},
    journal::{Mode, Outcome, Session},
    upkeep::gc::{self, Report},
};

const EXAMPLES: &str = "Examples:
  Look, and then tidy up:
      $ git wt gc --dry-run
      $ git wt gc";

/// Tidy up, for every owner; it is safe to run from cron
///
/// It releases clean, idle worktrees whose work is merged, deletes the merged branches that git wt created, parks tasks
/// whose writer is provably dead, and closes the records of worktrees that were removed with git. A task without a
/// commit of its own is not merged, and a worktree whose directory is missing is only reported.
///
/// It also trims old spares and idle slots, finishes background deletion, expires the archive entries that hold nothing
/// unique, and compacts the file store and the log. It says what it did, and what it left and why.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// The age at which spares, idle slots, and archive entries with only copies or reflogs go
    #[arg(long, value_name = "duration", value_parser = text::duration, default_value = "30d")]
    expire: Duration,
    #[command(flatten)]
    changing: Changing,
}

impl Run for Args {
    type Result = Report;

    fn mode(&self) -> Result<Mode> {
        Ok(Mode { any_owner: true, ..self.changing.mode()? })
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Report>> {
        gc::gc(session, self.expire)
    }

    fn show(&self, Report { done, left, freed }: &Report, _: &Session, console: &Console) {
        done.iter().for_each(|item| console.note(&format!("Done: {}", item.message)));
        left.iter().for_each(|item| console.note(&format!("Left: {}", item.message)));
        console.note(&if done.is_empty() {
            "Nothing to tidy".to_owned()
        } else {
            format!("Freed {}", text::size(*freed))
        });
    }
}
