use std::path::PathBuf;

use super::{
    console::Console,
    lifecycle,
    options::{Planning, Target},
    respond::Run,
    values,
};
use crate::{
    allocation::lifecycle::{
        Amended,
        set::{self, Changes},
    },
    base::Result,
    journal::{Mode, Outcome, Session},
    store::{Name, Owner, Tag},
};

const EXAMPLES: &str = "Examples:
  Pass a task on, unless someone has changed it meanwhile:
      $ git wt acquire billing
      $ git wt set billing --owner reviewer --label role=review --if-version 1";

/// Change a task's name, owner, scope or labels
///
/// Its path and its branch stay as they are. Every change raises the record's version, which `--if-version` checks.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
#[command(group(clap::ArgGroup::new("change").required(true).multiple(true)))]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Give it this name
    #[arg(long = "name", value_name = "name", group = "change")]
    new_name: Option<String>,
    /// Give it to this owner
    #[arg(long, value_name = "owner", group = "change")]
    owner: Option<String>,
    /// Make this file or directory its scope; repeatable
    #[arg(long, value_name = "path", group = "change")]
    scope: Vec<PathBuf>,
    /// Remove its scope
    #[arg(long, group = "change", conflicts_with = "scope")]
    no_scope: bool,
    /// Let no other scope overlap this one
    #[arg(long, group = "change", overrides_with = "no_exclusive")]
    exclusive: bool,
    /// Let other scopes overlap this one
    #[arg(long, group = "change")]
    no_exclusive: bool,
    /// Add or replace a label; repeatable
    #[arg(long, value_name = "key=value", value_parser = values::label, group = "change")]
    label: Vec<(Tag, String)>,
    /// Remove a label; repeatable
    #[arg(long, value_name = "key", value_parser = values::tag, group = "change")]
    unlabel: Vec<Tag>,
    #[command(flatten)]
    planning: Planning,
}

impl Run for Args {
    type Result = Amended;

    fn mode(&self) -> Result<Mode> {
        Ok(self.planning.mode())
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Amended>> {
        let removed = self.unlabel.iter().map(|key| (key.clone(), None));
        let changes = Changes {
            name: self.new_name.as_deref().map(Name::parse).transpose()?,
            owner: self.owner.as_deref().map(Owner::parse).transpose()?,
            scope: Some(values::paths_in_worktree(&session.repo, &self.scope)?)
                .filter(|it| self.no_scope || !it.is_empty()),
            exclusive: (self.exclusive || self.no_exclusive).then_some(self.exclusive),
            labels: removed.chain(self.label.iter().map(|(key, value)| (key.clone(), Some(value.clone())))).collect(),
        };
        set::set(session, self.target.selector(), &changes)
    }

    fn show(&self, amended: &Amended, _: &Session, console: &Console) {
        lifecycle::report(amended, console);
    }
}
