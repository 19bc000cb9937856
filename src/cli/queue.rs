use schemars::JsonSchema;
use serde::Serialize;

use super::{
    console::{BOLD, Console, DIM, GREEN, PLAIN, RED, YELLOW},
    land,
    options::Changing,
    respond::Run,
    table::{self, Cell},
};
use crate::{
    base::{Reporter, Result, text},
    journal::{Mode, Outcome, Preview, Session},
    land::{Entry, Landing, drive, submit},
    os::fs,
    store::Area,
};

const EXAMPLES: &str = "Examples:
  Queue now, land later, and read the receipt:
      $ git wt run --create docs -- git commit --allow-empty -m 'Mark a milestone'
      $ git wt land --no-wait docs
      $ git wt queue run
      $ git wt queue log docs";

/// Show and steer the merge queue
///
/// An entry is named by its id, or by one of its tasks, which means the latest. Without a subcommand, the waiting
/// entries are listed.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the waiting entries, oldest first
    List {
        /// List the finished ones too
        #[arg(long)]
        all: bool,
    },
    /// Drive the queue until it is empty
    Run {
        /// Go on driving, and wait for new entries
        #[arg(short, long)]
        follow: bool,
        #[command(flatten)]
        changing: Changing,
    },
    /// Take a waiting entry out of the queue, and reopen its tasks
    Drop {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        changing: Changing,
    },
    /// Land an entry's tasks again, as they are now
    Retry {
        #[command(flatten)]
        which: Which,
        /// Only queue them
        #[arg(long)]
        no_wait: bool,
        #[command(flatten)]
        changing: Changing,
    },
    /// Show an entry's receipt, and the log of its check
    Log(Which),
}

#[derive(clap::Args)]
struct Which {
    /// An id, or a task's name
    #[arg(value_name = "entry")]
    entry: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer {
    Many { entries: Vec<Landing> },
    One(Box<Landing>),
}

impl Run for Args {
    type Result = Answer;

    fn mode(&self) -> Result<Mode> {
        match &self.action {
            Some(Action::Run { changing, .. } | Action::Drop { changing, .. } | Action::Retry { changing, .. }) => {
                changing.mode()
            }
            _ => Ok(Mode::default()),
        }
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Answer>> {
        let (store, one) = (&session.store, |landing: Landing| Answer::One(landing.into()));
        let entries = match &self.action {
            None | Some(Action::List { all: false }) => Entry::all(store, Area::Queue)?,
            Some(Action::List { all: true }) => {
                [Entry::all(store, Area::Landed)?, Entry::all(store, Area::Queue)?].concat()
            }
            Some(Action::Run { follow, .. }) => {
                let actions =
                    Entry::all(store, Area::Queue)?.iter().map(|entry| format!("land {}", entry.title())).collect();
                match Preview::check(session, actions, || Ok(String::new()))? {
                    Some(preview) => return Ok(Outcome::Planned(preview)),
                    None => session.forget_expectations(),
                }
                drive::run(session, *follow)?
            }
            Some(Action::Drop { which, .. }) => return Ok(submit::withdraw(session, &which.entry)?.map(one)),
            Some(Action::Retry { which, no_wait, .. }) => {
                return Ok(submit::retry(session, &which.entry, *no_wait)?.map(one));
            }
            Some(Action::Log(which)) => return Ok(Outcome::Done(one(Entry::select(store, &which.entry)?.report()))),
        };
        Ok(Outcome::Done(Answer::Many { entries: entries.iter().map(Entry::report).collect() }))
    }

    fn show(&self, answer: &Answer, _: &Session, console: &Console) {
        let print = |entries: &[Landing]| {
            table::print(
                console,
                &["ID", "TASKS", "OWNER", "AGE", "STATE", "RESULT"],
                entries.iter().map(row).collect(),
            )
        };
        match (answer, &self.action) {
            (Answer::Many { entries }, _) if entries.is_empty() => console.note("The queue is empty"),
            (Answer::Many { entries }, Some(Action::Run { .. })) => {
                entries.iter().for_each(|entry| land::report(entry, console))
            }
            (Answer::Many { entries }, _) => print(entries),
            (Answer::One(entry), Some(Action::Log(_))) => {
                print(std::slice::from_ref(entry));
                let Some(check) = &entry.check else { return console.line("no check ran") };
                for (label, id) in [("base", check.base), ("commit", check.commit), ("tree", check.tree)] {
                    console.styled(&[(DIM, &format!("{label:<8}")), (PLAIN, &id.to_string())]);
                }
                String::from_utf8_lossy(&fs::read(&check.log).ok().flatten().unwrap_or_default())
                    .lines()
                    .for_each(|line| console.line(line.replace('\t', "    ")));
            }
            (Answer::One(entry), _) => land::report(entry, console),
        }
    }
}

fn row(it: &Landing) -> Vec<Cell> {
    let style = if it.commit.is_some() {
        GREEN
    } else if it.failure.is_some() {
        RED
    } else {
        YELLOW
    };
    let result = it.failure.clone().or(it.commit.as_ref().map(|commit| format!("{commit:.10}"))).unwrap_or_default();
    let tasks = text::some_of(it.sources.iter().map(|source| &source.name));
    vec![
        (YELLOW, it.entry.to_string()),
        (BOLD, tasks),
        (PLAIN, it.owner.to_string()),
        (DIM, table::age(it.queued)),
        (style, it.state.to_owned()),
        (PLAIN, result),
    ]
}
