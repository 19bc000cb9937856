//! From a command's result to its output and its exit status.

use std::{mem::ManuallyDrop, process::ExitCode};

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::Serialize;

use super::{console::Console, options::Output, shell::directory::Origin};
use crate::{
    base::{Error, Kind, Result},
    journal::{Effect, Mode, Outcome, Preview, Session},
    settings::team,
};

/// A command's arguments, which know how to run and how to show the result to a person.
pub trait Run {
    type Result: Serialize + JsonSchema;
    const NEEDS_SOUND_STORE: bool = true;

    fn settings(&self) -> Settings {
        Settings::Team
    }

    fn mode(&self) -> Result<Mode> {
        Ok(Mode::default())
    }

    fn run(&self, session: &Session, console: &Console) -> Result<Outcome<Self::Result>>;

    fn show(&self, result: &Self::Result, session: &Session, console: &Console);
}

/// Arguments that can be carried out. Only a command that needs no repository, or finds its own, implements it by hand.
pub trait Start {
    type Result: JsonSchema;

    fn start(self, call: &Call) -> ExitCode;
}

impl<C: Run> Start for C {
    type Result = C::Result;

    fn start(self, call: &Call) -> ExitCode {
        call.run(self)
    }
}

pub fn schema<T: JsonSchema>() -> schemars::Schema {
    SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<Envelope<T>>()
}

/// The settings that a command is sure to read. Reading them costs a process, and the team's a look at trunk.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Settings {
    None,
    Personal,
    Team,
}

/// What `--json` prints.
#[derive(Serialize, JsonSchema)]
pub struct Envelope<'a, T> {
    version: u32,
    command: &'a str,
    ok: bool,
    state: Effect,
    result: Option<Answer<'a, T>>,
    error: Option<&'a Error>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Answer<'a, T> {
    Done(&'a T),
    Planned { plan: &'a Preview },
}

pub struct Call {
    command: String,
    console: Console,
}

impl Call {
    pub fn new(matches: &clap::ArgMatches, console: Console) -> Self {
        let names: Vec<&str> =
            std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand()).map(|it| it.0).collect();
        Self { command: if names.is_empty() { "list".to_owned() } else { names.join(" ") }, console }
    }

    pub fn run<C: Run>(&self, command: C) -> ExitCode {
        let mode = command.mode().map(|mode| Mode { command: self.command.clone(), arguments: arguments(), ..mode });
        let session =
            match mode.and_then(|mode| Session::open(&self.console, mode, command.settings() >= Settings::Personal)) {
                Ok(session) => session,
                Err(error) => return self.fail(&error, Effect::Unchanged),
            };
        // The process is about to end, which frees the session sooner than dropping it would.
        let session = ManuallyDrop::new(session);
        let origin = Origin::here();
        let sound = if C::NEEDS_SOUND_STORE { session.store.check() } else { Ok(()) };

        if let Some(Ok(config)) = (command.settings() >= Settings::Personal).then(|| session.repo.config()) {
            self.console.follow(config);
        }
        let settings = sound
            .and_then(|()| if command.settings() == Settings::Team { team::load_or_ask(&session) } else { Ok(()) });
        let outcome = settings.and_then(|()| command.run(&session, &self.console));

        self.console.end_progress();
        origin.leave_if_released(&session.repo, &self.console);
        match &outcome {
            Err(error) => return self.fail(error, session.effect()),
            Ok(Outcome::Done(result)) if self.console.is_json() => {
                self.print(session.effect(), Ok(Answer::Done(result)))
            }
            Ok(Outcome::Done(result)) => command.show(result, &session, &self.console),
            Ok(Outcome::Planned(plan)) => return self.preview(plan),
        }
        self.console.finish()
    }

    /// Ends a dry run.
    pub fn preview(&self, plan: &Preview) -> ExitCode {
        if self.console.is_json() {
            self.print::<()>(Effect::Unchanged, Ok(Answer::Planned { plan }));
        } else {
            plan.actions.iter().for_each(|action| self.console.line(format!("would {action}")));
            self.console.line(format!("plan {}", plan.id));
        }
        self.console.finish()
    }

    /// Ends a command that needs no repository.
    pub fn answer<T: Serialize>(&self, result: T, effect: Effect, show: impl FnOnce(&T, &Console)) -> ExitCode {
        if self.console.is_json() {
            self.print(effect, Ok(Answer::Done(&result)))
        } else {
            show(&result, &self.console)
        }
        self.console.finish()
    }

    pub fn fail(&self, error: &Error, effect: Effect) -> ExitCode {
        if self.console.is_json() {
            self.print::<()>(effect, Err(error))
        } else {
            self.console.error(error)
        }
        self.console.finish();
        ExitCode::from(error.kind.exit_status())
    }

    fn print<T: Serialize>(&self, state: Effect, answer: Result<Answer<T>, &Error>) {
        let (ok, error) = (answer.is_ok(), answer.as_ref().err().copied());
        self.console.json(&Envelope { version: 1, command: &self.command, ok, state, result: answer.ok(), error });
    }
}

fn arguments() -> Vec<String> {
    std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect()
}

/// Answers a command line that did not parse, or that asked for help.
pub fn usage(error: &clap::Error) -> ExitCode {
    let words = arguments();
    let json = words.iter().take_while(|word| *word != "--").any(|word| word == "--json");
    if !error.use_stderr() {
        let (console, help) = (Console::new(Output::default()), error.render());
        console.bytes(if console.is_colored() { help.ansi().to_string() } else { help.to_string() }.as_bytes());
        return console.finish();
    } else if !json {
        // There is nobody to tell if this fails.
        let _ = error.print();
        return ExitCode::from(Kind::Usage.exit_status());
    }
    let command = words.iter().find(|word| !word.starts_with('-')).cloned().unwrap_or_default();
    let text = error.render().to_string();
    let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").trim();
    Call { command, console: Console::new(Output { json, ..Output::default() }) }
        .fail(&Error::usage(message), Effect::Unchanged)
}
