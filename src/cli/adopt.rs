use super::{console::Console, options::Changing, respond::Run};
use crate::{
    allocation::lifecycle::adopt::{self, Adoptions, Which},
    base::{Reporter, Result},
    journal::{Mode, Outcome, Session},
    store::Name,
};

const EXAMPLES: &str = "Examples:
  Take over what plain git has made:
      $ git worktree add ../hotfix
      $ git wt adopt --all";

/// Manage worktrees that were made without git wt
///
/// Their files are not touched. Each is named by its branch, or else by a unique part of its path. Its branch is never
/// deleted by a release.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// The worktree; by default the current one
    #[arg(value_name = "path")]
    path: Option<String>,
    /// Adopt every worktree that is on a branch; a detached one may belong to another tool's pool
    #[arg(long, conflicts_with_all = ["path", "name"])]
    all: bool,
    /// Give it this name
    #[arg(long, value_name = "name")]
    name: Option<String>,
    #[command(flatten)]
    changing: Changing,
}

impl Run for Args {
    type Result = Adoptions;

    fn mode(&self) -> Result<Mode> {
        self.changing.mode()
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Adoptions>> {
        let name = self.name.as_deref().map(Name::parse).transpose()?;
        adopt::adopt(session, &if self.all { Which::All } else { Which::One { selector: self.path.as_deref(), name } })
    }

    fn show(&self, Adoptions { adopted, skipped }: &Adoptions, _: &Session, console: &Console) {
        adopted.iter().for_each(|it| console.note(&format!("Adopted '{}' as '{}'", it.path.display(), it.name)));
        skipped.iter().for_each(|it| console.note(&format!("Skipped '{}': {}", it.path.display(), it.reason)));
        if adopted.is_empty() && skipped.is_empty() {
            console.note("Nothing to adopt");
        }
    }
}
