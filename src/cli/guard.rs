use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    console::Console,
    respond::{Run, Settings},
};
use crate::{
    allocation::guard,
    base::Result,
    journal::{Mode, Outcome, Session},
    store::Owner,
};

const EXAMPLES: &str = r#"Examples:
  Ask before an edit:
      $ cd "$(git wt acquire billing --scope src)"
      $ git wt guard src/invoice.rs"#;

/// Say by the exit status whether the caller may write here now
///
/// The answer is no, with every reason, if the task is another owner's, if its lease is another process's or has
/// expired, if it is parked or handed off, or if a path is outside its scope. With no lease and no scope the owner may
/// write, and in a worktree that git wt does not manage anyone may. It is made for editor, agent and git hooks.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// Files about to be written, in any worktree; they need not exist
    #[arg(value_name = "path")]
    paths: Vec<PathBuf>,
    /// Ask as this owner, in place of GIT_WT_OWNER or git's user
    #[arg(long, value_name = "owner")]
    owner: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Permission {
    allowed: bool,
}

impl Run for Args {
    type Result = Permission;

    fn settings(&self) -> Settings {
        if self.owner.is_some() || std::env::var_os("GIT_WT_OWNER").is_some() {
            Settings::None
        } else {
            Settings::Personal
        }
    }

    fn mode(&self) -> Result<Mode> {
        Ok(Mode { owner: self.owner.as_deref().map(Owner::parse).transpose()?, ..Mode::default() })
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Permission>> {
        guard::guard(session, &self.paths).map(|()| Outcome::Done(Permission { allowed: true }))
    }

    fn show(&self, _: &Permission, _: &Session, _: &Console) {}
}
