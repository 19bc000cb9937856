//! A process that goes on while a test runs: a bystander in a worktree, the holder of a lease, or a command that waits.

use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::output::as_a_shell_reports;
use super::{Command, Dir};

/// Turns a hang into a failure. No test that passes waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Leads a process group of its own, all of which ends when it is dropped.
pub struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Process {
    pub fn of(command: Command) -> Self {
        let mut child = command.in_own_group().spawn();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { child, lines }
    }

    /// Runs a script that ends in `exec cat` or `exec sh`, and returns once that program reads its input.
    pub fn start(dir: &Dir, script: &str) -> Self {
        let mut process = Self::of(dir.shell(script));
        process.ask("echo ready");
        process
    }

    /// A program, other than a shell, whose working directory is `dir`.
    pub fn server(dir: &Dir) -> Self {
        Self::start(dir, "exec cat")
    }

    /// A shell that waits for its next command in `dir`.
    pub fn idle_shell(dir: &Dir) -> Self {
        Self::start(dir, "exec sh")
    }

    /// A shell outside the worktrees, which holds the lease that `git wt lease take <arguments>` gives it.
    #[track_caller]
    pub fn holder(repo: &Dir, arguments: &str) -> Self {
        let holder = Self::idle_shell(repo);
        repo.wt("lease take").words(arguments).arg("--pid").arg(holder.pid()).ok();
        holder
    }

    /// Sends a line, and returns the line that comes back.
    #[track_caller]
    pub fn ask(&mut self, line: &str) -> String {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
        self.line()
    }

    /// Has a shell run a script, and returns its exit status.
    #[track_caller]
    pub fn status_of(&mut self, script: &str) -> i32 {
        self.ask(&format!("{{ {script}; }} >&2; echo $?")).parse().unwrap()
    }

    /// The next line of its standard output.
    #[track_caller]
    pub fn line(&self) -> String {
        self.lines.recv_timeout(PATIENCE).expect("a line from the process")
    }

    pub fn pid(&self) -> String {
        self.child.id().to_string()
    }

    /// Signals this process, and not its group.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for it to end, and returns its exit status. Its input stays open.
    #[track_caller]
    pub fn wait(&mut self) -> i32 {
        eventually("the process ends", || self.child.try_wait().unwrap().is_some());
        as_a_shell_reports(self.child.try_wait().unwrap().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}

/// Waits for something that another process or the clock brings about.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < PATIENCE, "it never happens that {what}");
        thread::sleep(Duration::from_millis(20));
    }
}
