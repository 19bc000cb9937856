use std::path::PathBuf;

use super::{
    checkpoint::Place,
    console::Console,
    options::Changing,
    respond::{Run, Settings},
    values,
};
use crate::{
    allocation::checkpoints,
    base::{Error, Reporter, Result, text},
    checkpoint::{
        Selector,
        restore::{Request, Restored},
    },
    journal::{Mode, Outcome, Session},
};

const EXAMPLES: &str = "Examples:
  Look, go back, and think better of it:
      $ git wt checkpoint
      $ echo mistake > notes.txt
      $ git wt restore --dry-run @1
      $ git wt restore @1
      $ git wt undo";

/// Make the files and the index what they were at a checkpoint
///
/// It rewrites, recreates and deletes, and writes only what differs. First it takes a safety checkpoint of all that it
/// will touch, an ignored file in the way included, so `git wt undo` reverses it. HEAD and the branch stay where they
/// are. Other ignored files stay too, even if .gitignore differs between the two states.
///
/// If it is interrupted, `git wt recover` returns the paths that it touched to the safety checkpoint, and
/// `git wt recover --continue` finishes it. Until then it holds git's lock on the index.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Also restore what the checkpoint holds from outside the worktree: both sides, or neither
    #[arg(long)]
    external: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    changing: Changing,
    /// Restore only these files and directories
    #[arg(value_name = "path", last = true)]
    paths: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Which {
    /// An id, or @1 for the latest checkpoint, @2 for the one before, and so on
    #[arg(value_name = "checkpoint", value_parser = Selector::parse, required_unless_present = "turn", conflicts_with = "turn")]
    checkpoint: Option<Selector>,
    /// Take the checkpoint of this turn
    #[arg(long, value_name = "n")]
    turn: Option<u64>,
    /// With --turn, in this conversation
    #[arg(long, value_name = "id", requires = "turn")]
    conversation: Option<String>,
}

impl Which {
    pub fn selector(&self) -> Result<Selector> {
        let by_turn = self.turn.map(|turn| Selector::Turn { conversation: self.conversation.clone(), turn });
        self.checkpoint.clone().or(by_turn).ok_or_else(|| Error::usage("name a checkpoint"))
    }
}

impl Run for Args {
    type Result = Restored;

    fn settings(&self) -> Settings {
        Settings::Personal
    }

    fn mode(&self) -> Result<Mode> {
        self.changing.mode()
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Restored>> {
        let request = Request {
            paths: values::paths_in_worktree(&session.repo, &self.paths)?,
            external: self.external,
            only_touched: false,
        };
        checkpoints::restore(session, self.place.worktree.as_deref(), &self.which.selector()?, &request)
    }

    fn show(&self, restored: &Restored, session: &Session, console: &Console) {
        report(restored, console);
        if let Some(operation) = &restored.operation {
            console.hint(&format!("to take it back: {}", super::undo::hint(session, Some(operation), false)));
        }
    }
}

pub fn report(it: &Restored, console: &Console) {
    console.note(&match it.safety {
        Some(_) => format!("Restored checkpoint {}", it.checkpoint),
        None => format!("Nothing differs from checkpoint {}", it.checkpoint),
    });
    let lists = [
        ("rewrote", &it.rewritten),
        ("recreated", &it.recreated),
        ("deleted", &it.deleted),
        ("left, without --external", &it.external_left),
    ];
    for (verb, paths) in lists.into_iter().filter(|(_, paths)| !paths.is_empty()) {
        console.note(&format!("  {verb}: {}", text::some_of(paths)));
    }
    if it.head_moved {
        console.warn("HEAD has moved since the checkpoint, and stays where it is", None);
    }
}
