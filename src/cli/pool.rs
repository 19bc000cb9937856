use super::{
    console::{Console, DIM, PLAIN},
    options::Changing,
    respond::Run,
    table,
};
use crate::{
    allocation::pool::{self, Member, Pool},
    base::{Reporter, Result, text},
    journal::{Mode, Outcome, Session},
};

const EXAMPLES: &str = "Examples:
  Have two slots ready before the fleet starts:
      $ git wt pool fill 2 --warm
      $ git wt pool list";

/// Prepare, list or delete spares and warm slots
///
/// A spare is a released checkout that the next acquire updates in place of writing a new one. A warm slot is a
/// checkout at a fixed path whose caches also outlive each task; see `git wt acquire --warm`.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Bring the number of idle spares up to <n>, running set-up in each new one
    Fill {
        /// How many are to be idle
        #[arg(value_name = "n")]
        count: usize,
        /// Prepare warm slots in place of spares
        #[arg(long)]
        warm: bool,
        #[command(flatten)]
        changing: Changing,
    },
    /// List the spares and slots
    List,
    /// Delete the idle spares and slots, saving first whatever was written there
    Drain(Changing),
}

impl Run for Args {
    type Result = Pool;

    fn mode(&self) -> Result<Mode> {
        match &self.action {
            Action::Fill { changing, .. } | Action::Drain(changing) => changing.mode(),
            Action::List => Ok(Mode::default()),
        }
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Pool>> {
        match self.action {
            Action::Fill { count, warm, .. } => pool::fill(session, count, warm),
            Action::List => pool::list(session).map(Outcome::Done),
            Action::Drain(_) => pool::drain(session),
        }
    }

    fn show(&self, Pool { pool }: &Pool, _: &Session, console: &Console) {
        if pool.is_empty() {
            return console.note("The pool is empty");
        }
        let row = |it: &Member| {
            let (task, idle) = (it.task.clone().unwrap_or_default(), it.idle_since.map(table::age).unwrap_or_default());
            vec![(PLAIN, text::word(&it.kind)), (PLAIN, task), (DIM, idle), (PLAIN, it.path.to_string_lossy().into())]
        };
        table::print(console, &["KIND", "TASK", "IDLE", "PATH"], pool.iter().map(row).collect());
    }
}
