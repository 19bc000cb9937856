use std::{process::ExitCode, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    console::Console,
    respond::{Call, Run, Start},
};
use crate::{
    allocation::{pool, torn},
    archive::purge,
    base::{Kind, Reporter, Result, text},
    git::crowded_packs,
    journal::{
        self, Mode, Outcome, Session,
        recover::{self, Direction, Settled},
    },
    land, ledger,
    os::process,
    settings,
    upkeep::file_store,
};

const EXAMPLES: &str = "Examples:
  After a crash, look first and then settle:
      $ git wt recover --dry-run
      $ git wt recover";

/// Settle every interrupted operation
///
/// An operation that had not reached its commit point is rolled back, and one that had is finished. If a target is
/// neither as it was before nor as it would be after, recovery stops with exit status 4 and names it. Recovery can
/// itself be interrupted and repeated.
///
/// It also waits for background deletion and finishes it, and after a reboot verifies the checkouts that may not have
/// reached the disk. Other commands settle an interrupted operation themselves if they need what it holds.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// Show each operation's request, its phase and what would be done, and write nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Finish the operations that could go either way
    #[arg(long = "continue", conflicts_with = "abort")]
    proceed: bool,
    /// Roll back, and refuse for an operation that is past its commit point
    #[arg(long)]
    abort: bool,
    /// Save what someone else has put in the way, and go on
    #[arg(short, long)]
    force: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Recovered {
    operations: Vec<Settled>,
}

impl Run for Args {
    type Result = Recovered;

    fn mode(&self) -> Result<Mode> {
        Ok(Mode { dry_run: self.dry_run, ..Mode::default() })
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Recovered>> {
        let direction = self.proceed.then_some(Direction::Continue).or(self.abort.then_some(Direction::Abort));
        session.make_room()?;
        let mut operations = recover::all(session, recover::Options { direction, force: self.force })?;
        let owed = ledger::repair::finish_commits(session)?;
        let known: Vec<_> = operations.iter().map(|it| it.id.clone()).collect();
        operations.extend(owed.into_iter().filter(|it| !known.contains(&it.id)));
        if !self.dry_run {
            torn::mend_all(session)?;
            pool::finish_abandoned(session)?;
            land::drive::settle(session)?;
            file_store::finish_deletions(session);
            for problem in purge::all(&session.repo, &session.store, kept(session)?, true)? {
                session.reporter.warn(&format!("left for a later purge: {problem}"), None);
            }
        }
        Ok(Outcome::Done(Recovered { operations }))
    }

    fn show(&self, Recovered { operations }: &Recovered, _: &Session, console: &Console) {
        if operations.is_empty() {
            console.note("Nothing to recover");
        }
        for Settled { id, request, phase, outcome, actions } in operations {
            let what = format!("{id} `git wt {}` of {}", text::shell_words(&request.arguments), request.owner);
            if *outcome == recover::Outcome::Running {
                console.note(&format!("{what} is {outcome}"));
            } else if self.dry_run {
                console.line(format!("{what} stopped {phase}, and would be {outcome}"));
                actions.iter().for_each(|action| console.line(format!("  {action}")));
            } else {
                console.note(&format!("{what} stopped {phase}, and has been {outcome}"));
            }
        }
    }
}

fn kept(session: &Session) -> Result<purge::Keep> {
    Ok(purge::Keep::pool(settings::spares(&session.repo)?))
}

/// The background work that a release or a checkpoint starts.
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Purge {}

impl Start for Purge {
    type Result = ();

    /// The command that started us is not to wait for a core, so it gets time to end before anything is opened.
    fn start(self, call: &Call) -> ExitCode {
        process::yield_to_others();
        if !journal::is_told_to_begin() {
            return ExitCode::SUCCESS;
        }
        std::thread::sleep(Duration::from_millis(5));
        call.run(Purging)
    }
}

struct Purging;

impl Run for Purging {
    type Result = ();

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<()>> {
        // A gc may be merging them too.
        let _ = crowded_packs::merge(&session.repo.location.common());
        // The release that started this may itself still be standing in the directory.
        for pause in [50, 500, 0].map(Duration::from_millis) {
            let problems = purge::all(&session.repo, &session.store, kept(session)?, false)?;
            if !problems.iter().any(|problem| problem.kind == Kind::Busy) {
                break;
            }
            std::thread::sleep(pause);
        }
        Ok(Outcome::Done(()))
    }

    fn show(&self, (): &(), _: &Session, _: &Console) {}
}
