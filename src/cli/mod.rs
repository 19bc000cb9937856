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

use std::{ffi::OsStr, process::ExitCode};

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};

use crate::{journal, os::dir};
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
    #[command(flatten)]
    output: options::Output,
}

struct Command {
    name: &'static str,
    define: fn(clap::Command) -> clap::Command,
    start: fn(&ArgMatches, &Call) -> Result<ExitCode, clap::Error>,
    schema: fn() -> schemars::Schema,
}

const fn command<A: clap::Args + Start>(name: &'static str) -> Command {
    Command {
        name,
        define: A::augment_args,
        start: |matches, call| Ok(A::from_arg_matches(matches)?.start(call)),
        schema: respond::schema::<A::Result>,
    }
}

const COMMANDS: &[Command] = &[
    command::<acquire::Args>("acquire"),
    command::<list::Args>("list"),
    command::<show::Args>("show"),
    command::<path::Args>("path"),
    command::<switch::Args>("switch"),
    command::<run::Args>("run"),
    command::<release::Args>("release"),
    command::<undo::Args>("undo"),
    command::<recover::Args>("recover"),
    command::<adopt::Args>("adopt"),
    command::<set::Args>("set"),
    command::<lifecycle::Park>("park"),
    command::<lifecycle::Resume>("resume"),
    command::<lifecycle::Handoff>("handoff"),
    command::<lease::Args>("lease"),
    command::<bind::Args>("bind"),
    command::<guard::Args>("guard"),
    command::<log::Args>("log"),
    command::<checkpoint::Args>("checkpoint"),
    command::<restore::Args>("restore"),
    command::<archive::Args>("archive"),
    command::<clean::Args>("clean"),
    command::<pool::Args>("pool"),
    command::<gc::Args>("gc"),
    command::<doctor::Args>("doctor"),
    command::<land::Args>("land"),
    command::<queue::Args>("queue"),
    command::<ledger::Args>("ledger"),
    command::<setup::Args>("setup"),
    command::<trust::Args>("trust"),
    command::<shell::init::Args>("shell-init"),
    command::<hook::Args>("hook"),
    command::<shell::complete::Args>("complete"),
    command::<recover::Purge>(journal::PURGE_COMMAND),
];

/// The JSON Schema of what each command prints with `--json`, in the order of [`definition`].
pub fn schemas() -> Vec<schemars::Schema> {
    COMMANDS.iter().map(|command| (command.schema)()).collect()
}

/// The definition of every command, from which the manual is generated.
pub fn definition() -> clap::Command {
    help::grouped(Cli::command().subcommands(COMMANDS.iter().map(Command::definition)))
}

/// As much of the definition as a command line with this first word needs. All of it takes longer than `path` does.
fn definition_for(word: Option<impl AsRef<OsStr>>) -> clap::Command {
    word.and_then(Command::named).map_or_else(definition, |only| Cli::command().subcommand(only.definition()))
}

impl Command {
    fn named(word: impl AsRef<OsStr>) -> Option<&'static Self> {
        COMMANDS.iter().find(|command| command.name == word.as_ref())
    }

    fn definition(&self) -> clap::Command {
        (self.define)(clap::Command::new(self.name))
    }
}

pub fn main() -> ExitCode {
    dir::learn_umask();
    let mut words: Vec<_> = std::env::args_os().collect();
    // As `<command> --help`, a mistyped command gets its suggestion.
    if words.len() > 2 && words[1] == "help" && words[2] != "help" {
        words.remove(1);
        words.push("--help".into());
    }
    let start = |matches: ArgMatches| {
        let call = Call::new(&matches, Console::new(Cli::from_arg_matches(&matches)?.output));
        match matches.subcommand().and_then(|(name, inner)| Some((Command::named(name)?, inner))) {
            Some((command, inner)) => (command.start)(inner, &call),
            None => Ok(list::Args::default().start(&call)),
        }
    };
    let started = definition_for(words.get(1)).try_get_matches_from(words).and_then(start);
    started.unwrap_or_else(|error| respond::usage(&error))
}
