use super::{
    console::Console,
    lifecycle::report,
    options::{Changing, Target},
    respond::{Run, Settings},
    values,
};
use crate::{
    allocation::lifecycle::{self, Amended},
    base::Result,
    journal::{Mode, Outcome, Session},
    store::Tag,
};

const EXAMPLES: &str = "Examples:
  Keep a worktree while a container uses it:
      $ git wt acquire billing
      $ git wt bind add devcontainer billing
      $ git wt bind remove devcontainer billing";

/// Record an outside user of a worktree, which blocks its release
///
/// It is for users that no scan of this machine's processes can see, such as a remote editor or a container.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Record a user
    Add(Binding),
    /// Forget a user
    Remove(Binding),
}

#[derive(clap::Args)]
struct Binding {
    /// Any name for the user
    #[arg(value_name = "tag", value_parser = values::tag)]
    tag: Tag,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    changing: Changing,
}

impl Run for Args {
    type Result = Amended;

    fn settings(&self) -> Settings {
        Settings::Personal
    }

    fn mode(&self) -> Result<Mode> {
        let (Action::Add(binding) | Action::Remove(binding)) = &self.action;
        binding.changing.mode()
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Amended>> {
        match &self.action {
            Action::Add(binding) => lifecycle::bind(session, binding.target.selector(), &binding.tag),
            Action::Remove(binding) => lifecycle::unbind(session, binding.target.selector(), &binding.tag),
        }
    }

    fn show(&self, amended: &Amended, _: &Session, console: &Console) {
        report(amended, console);
    }
}
