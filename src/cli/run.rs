use std::{ffi::OsString, io, num::NonZeroUsize};

use schemars::JsonSchema;
use serde::Serialize;

use super::{acquire, console::Console, options::Changing, release, respond::Run};
use crate::{
    allocation::{
        self, Worktree,
        release::Releases,
        run::{self, Ran, Streams},
    },
    base::{Blocker, Error, Kind, Reporter, Result, text},
    journal::{Mode, Outcome, Preview, Session},
    land::{Landing, submit},
};

const EXAMPLES: &str = "Examples:
  Give a command a worktree for as long as it runs:
      $ git wt run --create --release try-it -- git log -1

  Ask every worktree, four at a time:
      $ git wt run --all -j 4 -- git status --short";

/// Run a command in a worktree, holding its lease
///
/// The command gets the terminal and our signals, and its exit status becomes ours. It finds GIT_WT_NAME, GIT_WT_PATH,
/// GIT_WT_MAIN, GIT_WT_PORT and GIT_WT_OWNER in its environment. Nothing starts in a worktree whose set-up has failed.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
#[command(mut_group("Options", |group| group.requires("create")))]
pub struct Args {
    /// A name, a path or a checked-out branch; by default the current worktree
    #[arg(value_name = "name")]
    name: Option<String>,
    /// Acquire the worktree first, with the options of `git wt acquire`
    #[arg(long)]
    create: bool,
    /// Release the worktree afterwards, or park it if it holds unfinished work
    #[arg(long)]
    release: bool,
    /// Land the task if the command succeeds
    #[arg(long)]
    land: bool,
    /// Run in every worktree that is not parked or handed off, and print each one's output when it ends
    #[arg(long, conflicts_with_all = ["name", "create", "release", "land"])]
    all: bool,
    /// With --all, run this many at once
    #[arg(short, long, value_name = "n", requires = "all")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    acquiring: acquire::Options,
    #[command(flatten)]
    changing: Changing,
    /// The program and its arguments; no shell reads them
    #[arg(value_name = "command", last = true, required = true)]
    command: Vec<OsString>,
}

#[derive(Serialize, JsonSchema)]
pub struct Runs {
    runs: Vec<Ran>,
    release: Option<Releases>,
    land: Option<Landing>,
}

impl Run for Args {
    type Result = Runs;

    fn mode(&self) -> Result<Mode> {
        self.changing.mode()
    }

    fn run(&self, session: &Session, console: &Console) -> Result<Outcome<Runs>> {
        let words = text::shell_words(&self.command.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>());
        let action = |worktree: &Worktree| format!("run {words} in '{}'", worktree.name);
        let preview = |worktrees: &[Worktree]| {
            Preview::check(session, worktrees.iter().map(action).collect(), || Ok(String::new()))
        };
        if self.all {
            let worktrees = run::runnable(session)?;
            return preview(&worktrees)?
                .map_or_else(|| self.everywhere(session, worktrees, console), |it| Ok(Outcome::Planned(it)));
        }
        let mut name = self.name.clone();
        if self.create {
            match allocation::acquire::acquire(session, &self.acquiring.request(session, name.as_deref())?)? {
                Outcome::Planned(preview) => return Ok(Outcome::Planned(preview)),
                Outcome::Done(acquired) => {
                    console.note(&acquire::headline(&acquired));
                    name = Some(acquired.name.to_string());
                }
            }
        }
        let worktree = Worktree::select(session, name.as_deref())?;
        worktree.require_version(session)?;
        if let Some(preview) = preview(std::slice::from_ref(&worktree))? {
            return Ok(Outcome::Planned(preview));
        }
        let ran = run::one(
            session,
            &worktree,
            &self.command,
            if console.is_json() { Streams::Aside } else { Streams::Inherited },
        )?;
        let request = submit::Request { selectors: vec![ran.name.clone()], ..Default::default() };
        let landed = (self.land && ran.status == 0).then(|| submit::land(session, &request)).transpose();
        let land = if let Ok(Some(Outcome::Done(landing))) = &landed { Some(landing) } else { None };
        land.iter().for_each(|landing| super::land::report(landing, console));
        let release = if self.release && land.is_none() { run::release_or_park(session, &worktree)? } else { None };
        release.iter().for_each(|releases| release::report(releases, session, console));
        let land = if let Some(Outcome::Done(landing)) = landed? { Some(landing) } else { None };
        match ran.status {
            0 => Ok(Outcome::Done(Runs { runs: vec![ran], release, land })),
            status => {
                Err(Error::new(Kind::Command(status), "command-failed", format!("{words} exited with status {status}")))
            }
        }
    }

    fn show(&self, _: &Runs, _: &Session, _: &Console) {}
}

impl Args {
    fn everywhere(&self, session: &Session, worktrees: Vec<Worktree>, console: &Console) -> Result<Outcome<Runs>> {
        let runs =
            run::all(session, worktrees, &self.command, self.jobs.map_or(1, NonZeroUsize::get), |ran, output| {
                console.note(&format!("== {}", ran.name));
                // A reader that has gone does not stop the other commands.
                let _ = if console.is_json() {
                    io::copy(output, &mut io::stderr())
                } else {
                    io::copy(output, &mut io::stdout())
                };
            })?;
        let failure = |ran: &Ran| {
            Blocker::new("command-failed", format!("in '{}' it ended with status {}", ran.name, ran.status))
        };
        let failures: Vec<Blocker> = runs.iter().filter(|ran| ran.status != 0).map(failure).collect();
        if failures.is_empty() {
            return Ok(Outcome::Done(Runs { runs, release: None, land: None }));
        }
        let message = format!("the command failed in {}", text::count(failures.len(), "worktree"));
        Err(Error::new(Kind::Command(1), "command-failed", message).blockers(failures))
    }
}
