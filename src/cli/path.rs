use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    console::Console,
    options::Target,
    pick,
    respond::{Run, Settings},
};
use crate::{
    allocation::Worktree,
    base::{Result, text},
    journal::{Outcome, Session},
};

const EXAMPLES: &str = r#"Examples:
  Run git in a task's worktree:
      $ git wt acquire fix-login
      $ git -C "$(git wt path fix-login)" status"#;

/// Print the path of a worktree
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Without a <name>, choose the worktree in a fuzzy picker
    #[arg(long)]
    pick: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Place {
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
}

impl Run for Args {
    type Result = Place;

    fn settings(&self) -> Settings {
        Settings::None
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Place>> {
        let worktree = match self.target.selector() {
            None if self.pick => pick::worktree(session)?,
            selector => Worktree::select(session, selector)?,
        };
        let path = worktree.require_present()?.path.clone();
        Ok(Outcome::Done(Place { path }))
    }

    fn show(&self, place: &Place, _: &Session, console: &Console) {
        console.path(&place.path);
    }
}
