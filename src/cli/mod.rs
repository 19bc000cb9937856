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
mod habits;
pub mod help;
mod hook;
mod land;
mod lease;
mod ledger;
mod lifecycle;
mod list;
mod log;
mod options;
mod path;
mod pick;
mod pool;
mod queue;
mod recover;
mod release;
mod respond;
mod restore;
mod run;
mod set;
mod setup;
mod shell;
mod show;
mod switch;
mod table;
mod trust;
mod undo;
mod values;

use crate::{archive::purge, os::dir};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use console::Console;
use respond::{Call, Start};

const EXAMPLES: &str = r#"Examples:
  Start a task, drop it, and think again:
      $ echo draft > "$(git wt acquire fix-login)/notes.txt"
      $ git wt release --force fix-login
      $ git wt undo"#;

/// A worktree for each task, taken back without ever losing work
///
/// `git wt acquire` gives a task its own worktree and branch, and `git wt release` takes it back. Whatever a command
/// removes or overwrites, and cannot be rebuilt, is saved first, and `git wt undo` brings it back. After a crash,
/// `git wt recover` gives the state before or the state after.
///
/// A task has an owner, and may have a scope of paths and a lease for the one process that writes. It is active, parked
/// with its files in place, or ready once it is handed off. Checkpoints record its files and index on the way. It ends
/// when it is released, or landed: checked together with trunk, and then published. What a release saves lies in the
/// archive, and its checkout stays as a spare, so that the next acquire writes only what differs.
///
/// Stock git sees ordinary worktrees, branches and commits. A <name> may be left out inside that worktree, and may
/// also be its path or the branch that it has checked out. Without a command, the worktrees are listed.
#[derive(Parser)]
#[command(name = "git-wt", bin_name = "git wt", version, args_override_self = true, max_term_width = 100)]
#[command(after_long_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    output: options::Output,
}

/// Declares the commands, each by the type of its arguments.
macro_rules! commands {
    ($($(#[$attribute:meta])* $variant:ident($arguments:ty),)*) => {
        #[derive(Subcommand)]
        enum Command {
            $($(#[$attribute])* $variant($arguments),)*
        }

        impl Command {
            fn start(self, call: &Call) -> ExitCode {
                match self {
                    $(Self::$variant(arguments) => arguments.start(call),)*
                }
            }
        }

        /// The JSON Schema of what each command prints with `--json`, in the order of [`definition`].
        pub fn schemas() -> Vec<schemars::Schema> {
            vec![$(respond::schema::<<$arguments as Start>::Result>(),)*]
        }
    };
}

commands! {
    Acquire(acquire::Args),
    List(list::Args),
    Show(show::Args),
    Path(path::Args),
    Switch(switch::Args),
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
    Setup(setup::Args),
    Trust(trust::Args),
    ShellInit(shell::init::Args),
    Hook(hook::Args),
    #[command(hide = true)]
    Complete(shell::complete::Args),
    #[command(name = purge::COMMAND, hide = true)]
    Purge(recover::Purge),
}

/// The definition of every command, from which the manual is generated.
pub fn definition() -> clap::Command {
    help::grouped(Cli::command())
}

pub fn main() -> ExitCode {
    dir::learn_umask();
    let mut words: Vec<_> = std::env::args_os().collect();
    // As `<command> --help`, a mistyped command gets its suggestion.
    if words.len() > 2 && words[1] == "help" && words[2] != "help" {
        words.remove(1);
        words.push("--help".into());
    }
    let parsed =
        definition().try_get_matches_from(words).and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return respond::usage(&error),
    };
    let command = cli.command.unwrap_or_else(|| Command::List(Default::default()));
    command.start(&Call::new(&matches, Console::new(cli.output)))
}
