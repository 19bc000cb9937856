use std::path::PathBuf;

use super::{console::Console, options::Changing, respond::Run};
use crate::{
    allocation::acquire::{self, Acquired, How, Request},
    base::{Reporter, Result},
    git::Branch,
    journal::{Mode, Outcome, Session},
    store::Name,
};

const EXAMPLES: &str = r#"Examples:
  Start a task, and go there:
      $ dir=$(git wt acquire fix-login) && cd "$dir"

  Look at an older commit, without a branch:
      $ git wt acquire --detach --base HEAD~1 yesterday"#;

/// Print the path of a ready worktree, creating it if need be
///
/// The worktree is on a new branch <name> from trunk. If a branch of that name exists, here or on one remote, it is
/// checked out as `git switch` would. Repeating the command as the same owner prints the same path.
///
/// A spare is verified and reused if there is one, so that only what differs is written. The ignored files that
/// `.worktreeinclude` names are copied from the main worktree, the submodules that are initialised there are
/// initialised here, and the post-checkout hook runs. If one of the last two fails, the worktree is kept, the exit
/// status is 4, and repeating the command tries again.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// The name of the task; without one, a name is made up
    #[arg(value_name = "name")]
    name: Option<String>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    changing: Changing,
}

#[derive(clap::Args)]
pub struct Options {
    /// Start from this commit, in place of trunk
    #[arg(long, value_name = "rev")]
    base: Option<String>,
    /// Use this branch, in place of <name>
    #[arg(short, long, value_name = "branch")]
    branch: Option<String>,
    /// Use no branch
    #[arg(short, long, conflicts_with = "branch")]
    detach: bool,
    /// Put the worktree here, in place of wt.root
    #[arg(long, value_name = "dir")]
    path: Option<PathBuf>,
    /// Fetch from trunk's remote first
    #[arg(long, overrides_with = "no_fetch")]
    fetch: bool,
    /// Do not fetch, whatever wt.fetch says
    #[arg(long)]
    no_fetch: bool,
    /// Refuse if the name exists already
    #[arg(long)]
    new: bool,
}

impl Options {
    pub fn request(&self, name: Option<&str>) -> Result<Request> {
        Ok(Request {
            name: name.map(Name::parse).transpose()?,
            base: self.base.clone(),
            branch: self.branch.as_deref().map(Branch::parse).transpose()?,
            detach: self.detach,
            path: self.path.clone(),
            fetch: (self.fetch || self.no_fetch).then_some(self.fetch),
            only_new: self.new,
        })
    }
}

impl Run for Args {
    type Result = Acquired;

    fn mode(&self) -> Result<Mode> {
        self.changing.mode()
    }

    fn run(&self, session: &Session) -> Result<Outcome<Acquired>> {
        acquire::acquire(session, &self.options.request(self.name.as_deref())?)
    }

    fn show(&self, acquired: &Acquired, _: &Session, console: &Console) {
        console.note(&headline(acquired));
        console.path(&acquired.path);
    }
}

pub fn headline(Acquired { name, branch, base, outcome, from_spare, .. }: &Acquired) -> String {
    let verb = if *outcome == How::Created { "Created" } else { "Resumed" };
    let (on, from) = match branch {
        Some(branch) if branch.as_str() == base.name => (format!("the existing branch '{branch}'"), "at".to_owned()),
        Some(branch) => (format!("branch '{branch}'"), format!("from {} at", base.name)),
        None => ("a detached HEAD".to_owned(), format!("from {} at", base.name)),
    };
    format!("{verb} '{name}' on {on}, {from} {}{}", base.commit.short(), if *from_spare { ", in a spare" } else { "" })
}
