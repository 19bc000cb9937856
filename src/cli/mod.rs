//! The command line: a file for each command, arguments in and text or JSON out. The only code that prints.

mod acquire;
mod adopt;
mod archive;
mod bind;
mod checkpoint;
mod clean;
mod console;
mod doctor;
mod gc;
mod guard;
mod land;
mod lease;
mod ledger;
mod lifecycle;
mod list;
mod log;
mod options;
mod path;
mod pool;
mod queue;
mod recover;
mod release;
mod respond;
mod restore;
mod run;
mod set;
mod show;
mod table;
mod trust;
mod undo;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use console::Console;
use respond::Call;

/// A worktree for each task, taken back without ever losing work
///
/// `git wt acquire` gives a task its own worktree and branch, and `git wt release` takes it back. Whatever a command
/// removes or overwrites, and cannot be rebuilt, is saved first, and `git wt undo` brings it back. After a crash,
/// `git wt recover` gives the state before or the state after.
///
/// Stock git sees ordinary worktrees, branches and commits. A <name> may be left out inside that worktree, and may
/// also be its path or the branch that it has checked out. Without a command, the worktrees are listed.
#[derive(Parser)]
#[command(name = "git-wt", bin_name = "git wt", version, args_override_self = true, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    output: options::Output,
}

#[derive(Subcommand)]
enum Command {
    Acquire(acquire::Args),
    List(list::Args),
    Show(show::Args),
    Path(path::Args),
    Run(run::Args),
    Release(release::Args),
    Undo(undo::Args),
    Recover(recover::Args),
    Adopt(adopt::Args),
    Set(set::Args),
    Park(lifecycle::Park),
    Resume(lifecycle::Resume),
    Handoff(lifecycle::Handoff),
    Lease(lease::Args),
    Bind(bind::Args),
    Guard(guard::Args),
    Log(log::Args),
    Checkpoint(checkpoint::Args),
    Restore(restore::Args),
    Archive(archive::Args),
    Clean(clean::Args),
    Pool(pool::Args),
    Gc(gc::Args),
    Doctor(doctor::Args),
    Land(land::Args),
    Queue(queue::Args),
    Ledger(ledger::Args),
    Trust(trust::Args),
    #[command(name = crate::archive::purge::COMMAND, hide = true)]
    Purge(recover::Purge),
}

/// The definition of every command, from which the manual is generated.
pub fn definition() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    crate::os::dir::learn_umask();
    let parsed = definition().try_get_matches().and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return respond::usage(&error),
    };
    let call = Call::new(&matches, Console::new(cli.output));
    match cli.command.unwrap_or_else(|| Command::List(Default::default())) {
        Command::Acquire(args) => call.run(args),
        Command::List(args) => call.run(args),
        Command::Show(args) => call.run(args),
        Command::Path(args) => call.run(args),
        Command::Release(args) => call.run(args),
        Command::Undo(args) => call.run(args),
        Command::Recover(args) => call.run(args),
        Command::Run(args) => call.run(args),
        Command::Adopt(args) => call.run(args),
        Command::Set(args) => call.run(args),
        Command::Park(args) => call.run(args),
        Command::Resume(args) => call.run(args),
        Command::Handoff(args) => call.run(args),
        Command::Lease(args) => call.run(args),
        Command::Bind(args) => call.run(args),
        Command::Guard(args) => call.run(args),
        Command::Log(args) => call.run(args),
        Command::Pool(args) => call.run(args),
        Command::Trust(args) => call.run(args),
        Command::Checkpoint(args) => call.run(args),
        Command::Restore(args) => call.run(args),
        Command::Archive(args) => call.run(args),
        Command::Clean(args) => call.run(args),
        Command::Gc(args) => call.run(args),
        Command::Doctor(args) => call.run(args),
        Command::Land(args) => call.run(args),
        Command::Queue(args) => call.run(args),
        Command::Ledger(args) => call.run(args),
        Command::Purge(args) => call.run(args),
    }
}
