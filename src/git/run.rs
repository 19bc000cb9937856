//! Running the `git` executable, for what only git does right.

use std::{
    ffi::OsStr,
    io::Write,
    path::Path,
    process::{Command, Output, Stdio},
};

use bstr::ByteSlice;

use super::Location;
use crate::{
    base::{Context, Error, Result},
    os::{child, fault, fs, interrupt},
};

/// Set by git for hooks and aliases. The repository is resolved once, so no child may inherit them.
const LOCATING_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_CONFIG",
];

/// How the function of `shell-init` speaks to us. A child that inherited them could move the user's shell.
pub const CD_FILE_VARIABLE: &str = "GIT_WT_CD_FILE";
pub const PREVIOUS_VARIABLE: &str = "GIT_WT_PREVIOUS";

/// Any child process: it starts in `directory`, and finds its repository from there.
pub fn command(program: impl AsRef<OsStr>, directory: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .current_dir(directory)
        .env_remove(fault::VARIABLE)
        .env_remove(CD_FILE_VARIABLE)
        .env_remove(PREVIOUS_VARIABLE);
    for variable in LOCATING_VARIABLES {
        command.env_remove(variable);
    }
    command
}

/// Makes git sync the objects and refs that it writes. Otherwise a power cut can leave them empty, and git never
/// writes an object again that seems to be there.
pub const DURABLY: [&str; 2] = ["-c", "core.fsync=committed,reference,pack-metadata"];

/// The code of the error for a git that a signal ended, so that it may have left its locks.
pub const KILLED: &str = "git-killed";

pub fn failure(status: std::process::ExitStatus, message: String) -> Error {
    Error::fatal(if status.code().is_some() { "git" } else { KILLED }, message)
}

pub struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    /// A git that works on exactly `location`, whatever links its directories hold.
    pub fn at(location: &Location) -> Self {
        // The command may have released the worktree that it was started in.
        let location =
            &if fs::exists(&location.git_dir).unwrap_or(true) { location.clone() } else { location.common() };
        let mut command = command("git", location.work_dir.as_deref().unwrap_or(&location.git_dir));
        command.args(DURABLY).env("GIT_DIR", &location.git_dir);
        if let Some(work_dir) = &location.work_dir {
            command.env("GIT_WORK_TREE", work_dir);
        }
        Self { command, input: Vec::new() }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn with(mut self, change: impl FnOnce(&mut Command)) -> Self {
        change(&mut self.command);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Feeds `items` to standard input, each followed by `terminator`.
    pub fn input(mut self, items: impl IntoIterator<Item = impl AsRef<[u8]>>, terminator: u8) -> Self {
        for item in items {
            self.input.extend_from_slice(item.as_ref());
            self.input.push(terminator);
        }
        self
    }

    /// Returns standard output. A failure carries git's own message.
    pub fn run(self) -> Result<Vec<u8>> {
        self.ask(&[]).map(Option::unwrap_or_default)
    }

    /// The same, or `None` if git exits with one of the statuses that mean `no`.
    pub fn ask(mut self, no: &[i32]) -> Result<Option<Vec<u8>>> {
        let output = self.output()?;
        if output.status.success() || output.status.code().is_some_and(|code| no.contains(&code)) {
            return Ok(output.status.success().then_some(output.stdout));
        }
        interrupt::check()?;
        let said = output.stderr.trim().to_str_lossy();
        let lines: Vec<&str> = said.lines().map(|line| line.trim_start_matches("fatal: ")).collect();
        let message = if lines.is_empty() { format!("git failed with {}", output.status) } else { lines.join("; ") };
        Err(failure(output.status, message))
    }

    pub fn output(&mut self) -> Result<Output> {
        let stdin = if self.input.is_empty() { Stdio::null() } else { Stdio::piped() };
        let spawned = child::spawn(self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()));
        let mut child = spawned.cannot("run", "git")?;
        std::thread::scope(|scope| {
            if let Some(mut stdin) = child.stdin.take() {
                let input = &self.input;
                // If git stops reading, its exit status says why.
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output().cannot("run", "git")
        })
    }
}
