use std::{path::Path, process::ExitCode};

use schemars::JsonSchema;

use super::{
    acquire,
    console::Console,
    options::Previewing,
    release,
    respond::{Call, Run, Settings, Start},
};
use crate::{
    allocation::{acquire::Acquired, release::Releases},
    base::{Context, Hint, Reporter, Result, text},
    git::Repo,
    integration::{
        Change, Files,
        claude::{self, Create, Remove},
        git_hooks::{self, Findings, Hook},
        hook_files,
    },
    journal::{Effect, Mode, Outcome, Session},
    os::fs,
};

const EXAMPLES: &str = r#"Examples:
  Have git check each commit and report each merge:
      $ git wt hook install

  Ask for a worktree as Claude Code does:
      $ echo '{"name": "fix-login", "cwd": ".", "session_id": "1234"}' | git wt hook worktree-create"#;

/// Install and serve the hooks of git and of Claude Code
///
/// pre-commit refuses a commit outside the task's scope, in a task that is parked or handed off, or under another
/// process's lease, and one that gives a wt.ledger a new problem. post-merge reports the tasks that the merge has
/// brought in, and duplicate ledger numbers.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add pre-commit and post-merge, under core.hooksPath if that is set
    ///
    /// A hook that is there goes on running. A shell script gets one more line; any other is renamed to
    /// <hook>.before-git-wt and called from ours.
    Install(Editing),
    /// Put the hooks back as they were
    Uninstall(Editing),
    /// Do the work of one hook, for git or a hook manager
    Run(Firing),
    /// Serve WorktreeCreate: read its JSON, acquire as claude:<session_id>, and print the path
    WorktreeCreate,
    /// Serve WorktreeRemove: read its JSON, save unfinished work, and release
    ///
    /// It succeeds if the path is already gone.
    WorktreeRemove,
}

#[derive(clap::Args)]
struct Editing {
    #[command(flatten)]
    previewing: Previewing,
    #[arg(skip)]
    is_removal: bool,
}

#[derive(clap::Args)]
struct Firing {
    /// pre-commit or post-merge
    #[arg(value_name = "hook", hide_possible_values = true)]
    hook: Hook,
    /// What git or the hook manager passes; it is ignored
    #[arg(value_name = "argument")]
    _arguments: Vec<std::ffi::OsString>,
}

/// The result of each action, for the schema.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code)]
pub enum Answer {
    Edited(Files),
    Found(Findings),
    Created(Box<Acquired>),
    Removed(Releases),
}

impl Start for Args {
    type Result = Answer;

    fn start(self, call: &Call) -> ExitCode {
        let started = match self.action {
            Action::Install(editing) => Ok(call.run(editing)),
            Action::Uninstall(editing) => Ok(call.run(Editing { is_removal: true, ..editing })),
            Action::Run(firing) => Ok(call.run(firing)),
            Action::WorktreeCreate => claude::read_input().and_then(|it: Create| enter(&it.cwd).map(|()| call.run(it))),
            Action::WorktreeRemove => claude::read_input().and_then(|it| remove(it, call)),
        };
        started.unwrap_or_else(|error| call.fail(&error, Effect::Unchanged))
    }
}

fn enter(directory: &Path) -> Result<()> {
    std::env::set_current_dir(directory).cannot("enter", directory)
}

fn remove(mut input: Remove, call: &Call) -> Result<ExitCode> {
    input.worktree_path = fs::real_path(&input.worktree_path)?;
    if fs::exists(&input.worktree_path)? {
        enter(&input.worktree_path)?;
    } else if input.cwd.as_ref().is_some_and(|cwd| enter(cwd).is_err()) || Repo::discover(false).is_err() {
        return Ok(call.answer(Releases::default(), Effect::Unchanged, |_, _| {}));
    }
    Ok(call.run(input))
}

impl Run for Editing {
    type Result = Files;

    fn settings(&self) -> Settings {
        Settings::Personal
    }

    fn mode(&self) -> Result<Mode> {
        Ok(self.previewing.mode())
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Files>> {
        if self.is_removal { hook_files::uninstall(session) } else { hook_files::install(session) }
    }

    fn show(&self, Files { files }: &Files, session: &Session, console: &Console) {
        for file in files {
            let what = match file.change {
                Change::Written => "Added git wt to",
                Change::Removed => "Removed git wt from",
                Change::Unchanged if self.is_removal => "git wt is not in",
                Change::Unchanged => "git wt is already in",
            };
            console.note(&format!("{what} '{}'", file.path.display()));
        }
        if session.repo.config().is_ok_and(|config| config.path("core.hookspath").is_some_and(|it| it.is_relative())) {
            console.hint("core.hooksPath is relative, so each worktree has hooks of its own: commit these");
        }
    }
}

impl Run for Firing {
    type Result = Findings;

    fn mode(&self) -> Result<Mode> {
        // Git cannot say which worker commits. The lease can.
        Ok(Mode { any_owner: true, ..Mode::default() })
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Findings>> {
        Ok(Outcome::Done(match self.hook {
            Hook::PreCommit => git_hooks::pre_commit(session).map(|()| Findings::default())?,
            Hook::PostMerge => git_hooks::post_merge(session)?,
        }))
    }

    fn show(&self, Findings { merged, duplicates }: &Findings, _: &Session, console: &Console) {
        for name in merged {
            console.note(&format!("'{name}' is now merged here"));
            console.hint(&format!("to take its worktree back: {}", Hint::wt(&["release", name])));
        }
        for it in duplicates {
            let message = format!("number {} is a duplicate: {}", it.number, text::some_of(&it.paths));
            console.warn(&message, Some(Hint::wt(&["ledger", "propose", "--dir", &it.ledger])));
        }
    }
}

impl Run for Create {
    type Result = Acquired;

    fn mode(&self) -> Result<Mode> {
        Ok(Mode { owner: Some(self.owner()?), ..Mode::default() })
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Acquired>> {
        self.acquire(session)
    }

    fn show(&self, acquired: &Acquired, _: &Session, console: &Console) {
        acquire::report(acquired, console);
    }
}

impl Run for Remove {
    type Result = Releases;

    fn mode(&self) -> Result<Mode> {
        Ok(Mode { owner: self.owner()?, ..Mode::default() })
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Releases>> {
        Ok(self.release(session)?.unwrap_or(Outcome::Done(Releases::default())))
    }

    fn show(&self, releases: &Releases, session: &Session, console: &Console) {
        release::report(releases, session, console);
    }
}
