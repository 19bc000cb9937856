//! A command that sees nothing of the machine but its programs.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Child, Stdio};
use std::sync::Mutex;
use std::{env, iter};

use serde_json::Value;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::{thread, time::Duration};

use rustix::process::{Pid, Signal, kill_process};

use super::{Dir, Output};

#[must_use = "a command does nothing until it is run"]
pub struct Command(process::Command);

impl Command {
    /// Scripts and hooks find the top of the sandbox in `$SANDBOX`.
    pub(super) fn new(dir: &Dir, program: &str) -> Self {
        let binary = env::var_os("TESTED_BINARY").unwrap_or(env!("CARGO_BIN_EXE_git-wt").into());
        let built = Path::new(&binary).parent().unwrap().to_owned();
        let inherited = env::var_os("PATH").unwrap();
        let search: Vec<_> = iter::once(built).chain(env::split_paths(&inherited)).collect();
        // A full path lets the standard library spawn without forking the whole test process.
        let found = search.iter().map(|directory| directory.join(program)).find(|path| path.is_file());

        let mut command = process::Command::new(found.unwrap_or_else(|| panic!("{program} is not on PATH")));
        command
            .current_dir(dir)
            .env_clear()
            .env("PATH", env::join_paths(search).unwrap())
            .env("SANDBOX", &dir.sandbox)
            .env("HOME", dir.sandbox.join("home"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", dir.sandbox.parent().unwrap())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Self(command)
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    pub fn words(self, arguments: &str) -> Self {
        shlex::split(arguments).expect("balanced quotes").into_iter().fold(self, Self::arg)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn by(self, owner: &str) -> Self {
        self.env("GIT_WT_OWNER", owner)
    }

    /// Sets one git setting for this command alone, as `git -c` does.
    pub fn config(self, key: &str, value: &str) -> Self {
        self.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_KEY_0", key).env("GIT_CONFIG_VALUE_0", value)
    }

    /// Sends the command SIGKILL at its nth fault point, counting from 1.
    pub fn killed_at(self, point: usize) -> Self {
        self.fault(&format!("kill:{point}"))
    }

    /// Sends the command SIGINT at its nth fault point, counting from 1.
    pub fn interrupted_at(self, point: usize) -> Self {
        self.fault(&format!("int:{point}"))
    }

    /// Runs a script after the command has scanned and saved, and before its first step.
    pub fn once_planned(self, script: &str) -> Self {
        self.at("planned", script)
    }

    /// Runs a script, as the command's child, whenever it passes the fault point with this label.
    pub fn at(self, label: &str, script: &str) -> Self {
        self.fault(&format!("run:{label}:{script}"))
    }

    fn fault(self, fault: &str) -> Self {
        if !cfg!(debug_assertions) {
            panic!("only debug builds have fault points");
        }
        self.env("GIT_WT_FAULT", fault)
    }

    pub(super) fn in_own_group(mut self) -> Self {
        self.0.process_group(0);
        self
    }

    pub(super) fn spawn(&mut self) -> Child {
        // Until it execs, a child holds every file that any test has open, and would count as using that worktree.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let spawned = ONE_AT_A_TIME.lock().map(|_turn| self.0.spawn()).unwrap();
        spawned.unwrap_or_else(|error| panic!("cannot run {}: {error}", self.describe()))
    }

    /// Runs the command, whatever its exit status.
    pub fn run(mut self) -> Output {
        let child = self.spawn();
        self.finish(child)
    }

    /// Runs the command, and kills it, though none of its children, if it takes longer than `limit`.
    pub fn run_within(mut self, limit: Duration) -> Output {
        let (child, (sender, ended)) = (self.spawn(), mpsc::channel::<()>());
        let pid = Pid::from_child(&child);
        thread::scope(|scope| {
            scope.spawn(move || {
                (ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout)).then(|| kill_process(pid, Signal::KILL))
            });
            (self.finish(child), drop(sender)).0
        })
    }

    /// Starts every command before it waits for any.
    pub fn race(commands: impl IntoIterator<Item = Self>) -> Vec<Output> {
        let running: Vec<_> = commands.into_iter().map(|mut command| (command.spawn(), command)).collect();
        running.into_iter().map(|(child, command)| command.finish(child)).collect()
    }

    #[track_caller]
    pub fn ok(self) -> Output {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Output {
        let output = self.run();
        output.exited(status);
        output
    }

    /// Runs the command with `--json`, expects this exit status, and returns the envelope.
    #[track_caller]
    pub fn json(self, status: i32) -> Value {
        self.arg("--json").exits(status).json()
    }

    /// Runs the command with `--json`, expects success, and returns the result.
    #[track_caller]
    pub fn result(self) -> Value {
        self.json(0)["result"].take()
    }

    /// Runs the command with `--json`, expects this exit status, and returns its blockers' codes in sorted order.
    #[track_caller]
    pub fn blockers(self, status: i32) -> Vec<String> {
        self.arg("--json").exits(status).blockers()
    }

    fn finish(&self, child: Child) -> Output {
        Output::new(self.describe(), child.wait_with_output().unwrap())
    }

    fn describe(&self) -> String {
        let Self(command) = self;
        let fault = command.get_envs().find(|(name, _)| *name == "GIT_WT_FAULT").and_then(|(_, value)| value);
        let fault = fault.map(|fault| format!(", with the fault {fault:?}")).unwrap_or_default();
        format!(
            "{:?} {:?} in {:?}{fault}",
            command.get_program(),
            command.get_args().collect::<Vec<_>>(),
            command.get_current_dir().unwrap()
        )
    }
}
