use std::path::PathBuf;

use super::{console::Console, options::Changing, respond::Run};
use crate::{
    allocation::revive,
    base::{Hint, Reporter, Result, ShortId},
    journal::{Mode, Outcome, Session},
    store::Name,
    undo::{self, Undone},
};

const EXAMPLES: &str = "Examples:
  Take back a release:
      $ git wt acquire fix-login
      $ git wt release fix-login
      $ git wt undo";

/// Reverse an operation
///
/// A released worktree comes back as it was: files, modes, the index with its stages and flags, HEAD, the branch and
/// a git command in progress. Only what was rebuildable does not. Nothing is overwritten: if its name, path or branch
/// has been taken since, the command refuses and shows a way round.
///
/// Undoing a local land moves trunk back and restores the tasks, if all that it takes off trunk is the caller's.
/// Undoing a restore returns the paths that it changed to its safety checkpoint, and takes a new one first.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// The id of the operation, or its first digits
    ///
    /// By default it is the latest that can be undone: inside a linked worktree that worktree's, and elsewhere the
    /// caller's. It never reaches past a clean that saved nothing.
    #[arg(value_name = "operation")]
    operation: Option<String>,
    #[command(flatten)]
    elsewhere: Elsewhere,
    #[command(flatten)]
    changing: Changing,
}

#[derive(clap::Args)]
pub struct Elsewhere {
    /// Bring the worktree back under this name
    #[arg(long, value_name = "name")]
    name: Option<String>,
    /// Bring the worktree back at this path
    #[arg(long, value_name = "dir")]
    path: Option<PathBuf>,
    /// Bring the worktree back on a detached HEAD, and leave its branch alone
    #[arg(long)]
    detach: bool,
}

impl Elsewhere {
    pub fn options(&self) -> Result<revive::Options> {
        Ok(revive::Options {
            name: self.name.as_deref().map(Name::parse).transpose()?,
            path: self.path.clone(),
            detach: self.detach,
            reopen: false,
        })
    }
}

impl Run for Args {
    type Result = Undone;

    fn mode(&self) -> Result<Mode> {
        self.changing.mode()
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Undone>> {
        undo::undo(session, self.operation.as_deref(), &self.elsewhere.options()?)
    }

    fn show(&self, undone: &Undone, _: &Session, console: &Console) {
        console.note(&format!("Undid operation {}, which had {}", undone.undone, undone.summary));
        undone.files.iter().for_each(|files| super::restore::report(files, console));
        for restored in &undone.restored {
            console.note(&format!("Restored '{}'", restored.name));
            console.path(&restored.path);
        }
    }
}

/// The command that takes back `operation`, or else the latest. It works also if the caller's worktree `is_gone`.
pub fn hint(session: &Session, operation: Option<&ShortId>, is_gone: bool) -> Hint {
    let owner = session.mode.owner.iter().flat_map(|owner| ["--owner", owner.as_str()]);
    let words: Vec<&str> = ["undo"].into_iter().chain(operation.map(ShortId::as_str)).chain(owner).collect();
    if is_gone { Hint::wt_in(&session.repo.location.common_dir, &words) } else { Hint::wt(&words) }
}
