use super::{
    console::Console,
    path::Place,
    pick,
    respond::{Run, Settings},
    shell::directory::{self, Origin},
};
use crate::{
    allocation::Worktree,
    base::{Hint, Result},
    journal::{Outcome, Session},
};

const EXAMPLES: &str = r#"Examples:
  Go to a task, and come back:
      $ eval "$(git wt shell-init bash)"
      $ git wt acquire fix-login
      $ gwt switch fix-login
      $ gwt switch -"#;

/// Go to a worktree, through the function of `shell-init`
///
/// It stays in the same subdirectory where that exists. Without the function, it prints where it would go.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// A name, a path or a checked-out branch, or - to go back; without one, a picker opens
    #[arg(value_name = "name")]
    name: Option<String>,
}

impl Run for Args {
    type Result = Place;

    fn settings(&self) -> Settings {
        Settings::None
    }

    fn run(&self, session: &Session, console: &Console) -> Result<Outcome<Place>> {
        let within = |it: Worktree| it.require_present().map(|it| Origin::here().counterpart(&session.repo, &it.path));
        let path = match self.name.as_deref() {
            Some("-") => directory::previous()?,
            Some(name) => within(Worktree::select(session, Some(name))?)?,
            None => within(pick::worktree(session)?)?,
        };
        directory::change_to(&path, console);
        Ok(Outcome::Done(Place { path }))
    }

    fn show(&self, place: &Place, _: &Session, console: &Console) {
        if !directory::can_change() {
            console.path(&place.path);
            console.hint(&format!("only a shell function can change directory: {}", Hint::wt(&["help", "shell-init"])));
        }
    }
}
