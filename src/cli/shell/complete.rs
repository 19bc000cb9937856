//! The engine behind the scripts in `completions/`. It walks the same definition that parses a command line.

use std::{path::Path, process::ExitCode};

use clap::{Arg, Command};
use schemars::JsonSchema;
use serde::Serialize;

use super::values;
use crate::{
    base::text::printable,
    cli::{
        help,
        respond::{Call, Start},
    },
    journal::Effect,
};

/// Print the completions of the last word, each with a tab and a description
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    /// The command line up to the cursor, as it was typed
    #[arg(long, conflicts_with = "words", allow_hyphen_values = true)]
    line: Option<String>,
    /// Its words, from the program's name on
    #[arg(last = true)]
    words: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Candidate {
    pub value: String,
    pub description: String,
}

impl Candidate {
    pub fn new(value: impl ToString, description: impl ToString) -> Self {
        Self { value: value.to_string(), description: description.to_string() }
    }
}

impl Start for Args {
    type Result = Vec<Candidate>;

    fn start(self, call: &Call) -> ExitCode {
        let words = self.line.as_deref().map_or(self.words, split);
        let candidates = words.split_last().and_then(|(word, before)| Some(complete(past_git(before)?, word)));
        call.answer(candidates.unwrap_or_default(), Effect::Unchanged, |candidates, console| {
            for Candidate { value, description } in candidates.iter().filter(|it| printable(&it.value) == it.value) {
                console.bytes(format!("{value}\t{}\n", printable(description)).as_bytes());
            }
        })
    }
}

/// The last word may be empty, or inside an open quote.
fn split(line: &str) -> Vec<String> {
    let closed = ["", "'", "\""].iter().find_map(|quote| shlex::split(&format!("{line}.{quote}")));
    let mut words = closed.unwrap_or_default();
    words.last_mut().map(String::pop);
    words
}

/// Follows git's own options, and returns the words after `wt`.
fn past_git(words: &[String]) -> Option<&[String]> {
    let (program, mut rest) = words.split_first()?;
    if Path::new(program).file_name()? != "git" {
        return Some(rest);
    }
    loop {
        rest = match rest {
            [option, directory, rest @ ..] if option == "-C" => {
                let at_home = Path::new(directory).strip_prefix("~").ok().zip(std::env::home_dir());
                std::env::set_current_dir(at_home.map_or(directory.into(), |(rest, home)| home.join(rest))).ok()?;
                rest
            }
            [option, _, rest @ ..] if ["-c", "--git-dir", "--work-tree"].contains(&option.as_str()) => rest,
            [option, rest @ ..] if option.starts_with('-') => rest,
            _ => return rest.get(1..),
        };
    }
}

/// How far a command line has got.
pub struct Position<'a> {
    /// From the root to the innermost subcommand.
    commands: Vec<&'a Command>,
    positionals: usize,
    awaited: Option<&'a Arg>,
    /// The value of `--worktree`.
    pub worktree: Option<&'a str>,
    /// The word that is being completed.
    pub word: &'a str,
}

impl<'a> Position<'a> {
    /// `None` past `--`, where the words are another program's.
    fn after(root: &'a Command, words: &'a [String], word: &'a str) -> Option<Self> {
        let mut at = Self { commands: vec![root], positionals: 0, awaited: None, worktree: None, word };
        for word in words {
            if let Some(option) = at.awaited.take() {
                at.worktree = (option.get_id() == "worktree").then_some(word.as_str()).or(at.worktree);
            } else if word == "--" {
                return None;
            } else if word.starts_with('-') && word != "-" {
                at.awaited = at.option(word).filter(|option| option.get_action().takes_values());
            } else if let Some(inner) = at.command().find_subcommand(word).filter(|_| at.positionals == 0) {
                at.commands.push(inner);
            } else if word != "help" || at.commands.len() > 1 {
                at.positionals += 1;
            }
        }
        Some(at)
    }

    fn command(&self) -> &'a Command {
        self.commands[self.commands.len() - 1]
    }

    /// The name of the command that follows `git wt`.
    pub fn family(&self) -> &str {
        self.commands.get(1).map_or("", |command| command.get_name())
    }

    fn options(&self) -> impl Iterator<Item = &'a Arg> {
        let inherited =
            self.commands.iter().rev().skip(1).flat_map(|it| it.get_arguments()).filter(|it| it.is_global_set());
        self.command().get_arguments().chain(inherited).filter(|it| !it.is_hide_set() && it.get_long().is_some())
    }

    fn option(&self, word: &str) -> Option<&'a Arg> {
        self.options().find(|option| match word.strip_prefix("--") {
            Some(long) => option.get_long() == Some(long),
            None => option.get_short().is_some_and(|short| word.ends_with(short)),
        })
    }

    fn positional(&self) -> Option<&'a Arg> {
        let all: Vec<&Arg> = self.command().get_positionals().filter(|it| !it.is_last_set()).collect();
        let repeated = all.last().filter(|last| matches!(last.get_action(), clap::ArgAction::Append));
        all.get(self.positionals).or(repeated).copied()
    }
}

fn complete(before: &[String], word: &str) -> Vec<Candidate> {
    let root = crate::cli::definition_for(before.first());
    let Some(at) = Position::after(&root, before, word) else { return Vec::new() };
    let help = |text: Option<&clap::builder::StyledStr>| text.map(ToString::to_string).unwrap_or_default();
    let attached = word.split_once('=').and_then(|(flag, _)| Some((flag, at.option(flag)?)));
    let mut candidates: Vec<Candidate> = match (at.awaited, attached) {
        (Some(option), _) => values::of(option, &at),
        (_, Some((flag, option))) => {
            let attach = |it: Candidate| Candidate { value: format!("{flag}={}", it.value), ..it };
            values::of(option, &at).into_iter().map(attach).collect()
        }
        _ if word.starts_with('-') => {
            let flag =
                |it: &Arg| Candidate::new(format!("--{}", it.get_long().unwrap_or_default()), help(it.get_help()));
            at.options().map(flag).chain([Candidate::new("--help", "Print help")]).collect()
        }
        _ => {
            let commands = at.command().get_subcommands().filter(|it| !it.is_hide_set() && at.positionals == 0);
            let mut found: Vec<_> = commands.map(|it| Candidate::new(it.get_name(), help(it.get_about()))).collect();
            if before.is_empty() {
                found.push(Candidate::new("help", help::SUMMARY));
            } else if before[0] != "help" {
                found.extend(at.positional().into_iter().flat_map(|it| values::of(it, &at)));
            }
            found
        }
    };
    candidates.retain(|candidate| candidate.value.starts_with(word));
    candidates
}
