use super::{console::Console, options::Changing, respond::Run};
use crate::{
    base::{Reporter, Result, text},
    journal::{Mode, Outcome, Session},
    upkeep::clean::{self, Cleanings, Request},
};

const EXAMPLES: &str = "Examples:
  See where the space went, and get it back:
      $ git wt list --size
      $ git wt clean --all --dry-run
      $ git wt clean --all";

/// Remove rebuildable content from worktrees, and keep the worktrees
///
/// Only ignored content with evidence that a tool can make it again is removed, never by its name alone. It is renamed
/// aside and deleted in the background; a repository or a newer file in it is saved first. With `--dry-run`, each
/// ignored path is listed with its class, the evidence, and the space that would really be freed.
///
/// It refuses a directory that a process is using, or that another worktree points into by a symlink or an editable
/// install. It works on a full disk.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// Names, paths or checked-out branches; by default the current worktree
    #[arg(value_name = "name")]
    names: Vec<String>,
    /// Clean every worktree, and pass over those that cannot be cleaned now
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Also move the other ignored content into the archive, from where undo restores it
    #[arg(long)]
    precious: bool,
    #[command(flatten)]
    changing: Changing,
}

impl Run for Args {
    type Result = Cleanings;

    fn mode(&self) -> Result<Mode> {
        self.changing.mode()
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Cleanings>> {
        clean::clean(session, &Request { selectors: self.names.clone(), all: self.all, precious: self.precious })
    }

    fn show(&self, Cleanings { operation, cleaned, skipped }: &Cleanings, session: &Session, console: &Console) {
        skipped.iter().for_each(|it| console.warn(&format!("skipped '{}': {}", it.name, it.reason), None));
        for one in cleaned {
            console.note(&format!("Cleaned '{}'", one.name));
            for (verb, paths) in
                [("removed", &one.removed), ("archived", &one.saved)].into_iter().filter(|(_, paths)| !paths.is_empty())
            {
                console.note(&format!("  {verb}: {}", text::some_of(paths)));
            }
        }
        match operation {
            None => console.note("Nothing to clean"),
            Some(id) if cleaned.iter().any(|it| !it.saved.is_empty()) => console
                .hint(&format!("to bring back what was archived: {}", super::undo::hint(session, Some(id), false))),
            Some(_) => {}
        }
    }
}
