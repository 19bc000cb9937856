use std::{path::PathBuf, time::Duration};

use super::{
    console::Console,
    options::Changing,
    respond::Run,
    shell::directory::{self, Origin},
    values,
};
use crate::{
    allocation::acquire::{self, Acquired, How, Pull, Request, Seed},
    base::{Reporter, Result, text},
    checkpoint::Selector,
    git::Branch,
    journal::{Mode, Outcome, Session},
    store::{Name, Scope, Tag},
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
/// initialised here, and the post-checkout hook and wt.setup run. If one of the last
/// three fails, the worktree is kept,
/// the exit status is 4, and repeating the command tries again.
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
    /// Start from this checkpoint: at its HEAD, with its files and index
    #[arg(long, value_name = "checkpoint", value_parser = Selector::parse, conflicts_with_all = ["base", "carry"])]
    from: Option<Selector>,
    /// Start from the current worktree's HEAD, with a copy of its uncommitted state
    #[arg(long, conflicts_with = "base")]
    carry: bool,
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
    /// Hold this named mutex; it is busy while another task that is not parked holds it
    #[arg(long, value_name = "key", value_parser = values::tag)]
    authority: Option<Tag>,
    /// Limit the task to this file or directory; repeatable
    ///
    /// An overlap with another task's scope is a warning. The paths in wt.shared are in every scope and never overlap.
    #[arg(long, value_name = "path")]
    scope: Vec<PathBuf>,
    /// Refuse any overlap with this scope, now and later
    #[arg(long, requires = "scope")]
    exclusive: bool,
    /// Attach a label, such as a role or a ticket; repeatable
    #[arg(long, value_name = "key=value", value_parser = values::label)]
    label: Vec<(Tag, String)>,
    /// While it is busy, go on trying for this long
    #[arg(long, value_name = "duration", value_parser = text::duration)]
    wait: Option<Duration>,
    /// Take a slot at a fixed path, whose caches outlive each task
    #[arg(long, overrides_with = "no_warm", conflicts_with = "path")]
    warm: bool,
    /// Take no slot, whatever wt.warm says
    #[arg(long)]
    no_warm: bool,
    /// Do not run wt.setup
    #[arg(long)]
    no_setup: bool,
    /// Check out this pull or merge request of trunk's remote, by default as pr-<n>
    ///
    /// That is a stranger's code. No ignored file is copied in, no warm slot is used, and neither submodules,
    /// post-checkout, wt.setup nor wt.teardown run.
    #[arg(long, value_name = "n", conflicts_with_all = ["base", "from", "carry"])]
    pr: Option<u32>,
    /// With --pr, trust the code, and do all of that as usual
    #[arg(long, requires = "pr", conflicts_with = "no_setup")]
    setup: bool,
}

impl Options {
    pub fn request(&self, session: &Session, name: Option<&str>) -> Result<Request> {
        Ok(Request {
            name: name.map(Name::parse).transpose()?,
            base: self.base.clone(),
            branch: self.branch.as_deref().map(Branch::parse).transpose()?,
            detach: self.detach,
            path: self.path.clone(),
            fetch: (self.fetch || self.no_fetch).then_some(self.fetch),
            only_new: self.new,
            authority: self.authority.clone(),
            scope: Scope::new(values::paths_in_worktree(&session.repo, &self.scope)?, self.exclusive),
            labels: self.label.iter().cloned().collect(),
            wait: self.wait.unwrap_or_default(),
            warm: (self.warm || self.no_warm).then_some(self.warm),
            no_setup: self.no_setup,
            seed: self.from.clone().map(Seed::Checkpoint).or(self.carry.then_some(Seed::Carry)),
            pull: self.pr.map(|number| Pull { number, is_trusted: self.setup }),
            for_pool: false,
            borrowed: false,
        })
    }
}

impl Run for Args {
    type Result = Acquired;

    fn mode(&self) -> Result<Mode> {
        self.changing.mode()
    }

    fn run(&self, session: &Session, console: &Console) -> Result<Outcome<Acquired>> {
        let outcome = acquire::acquire(session, &self.options.request(session, self.name.as_deref())?)?;
        if let Outcome::Done(acquired) = &outcome
            && directory::can_change()
        {
            directory::change_to(&Origin::here().counterpart(&session.repo, &acquired.path), console);
        }
        Ok(outcome)
    }

    fn show(&self, acquired: &Acquired, _: &Session, console: &Console) {
        report(acquired, console);
    }
}

pub fn report(acquired: &Acquired, console: &Console) {
    console.note(&headline(acquired));
    console.path(&acquired.path);
}

pub fn headline(Acquired { name, branch, base, outcome, from_spare, warm, .. }: &Acquired) -> String {
    let verb = if *outcome == How::Created { "Created" } else { "Resumed" };
    let (on, from) = match branch {
        Some(branch) if branch.as_str() == base.name => (format!("the existing branch '{branch}'"), "at".to_owned()),
        Some(branch) => (format!("branch '{branch}'"), format!("from {} at", base.name)),
        None => ("a detached HEAD".to_owned(), format!("from {} at", base.name)),
    };
    format!(
        "{verb} '{name}' on {on}, {from} {}{}",
        base.commit.short(),
        match (warm, from_spare) {
            (true, _) => ", in a warm slot",
            (false, true) => ", in a spare",
            (false, false) => "",
        }
    )
}
