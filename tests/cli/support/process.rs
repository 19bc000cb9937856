//! A bystander: a process that uses a worktree while a test runs.

use std::io::{BufRead, BufReader, Write};
use std::process::Child;

use super::Dir;

/// Ends when it is dropped.
pub struct Process(Child);

impl Process {
    /// Runs a script that ends in `exec cat` or `exec sh`, and returns once that program reads its input.
    pub fn start(dir: &Dir, script: &str) -> Self {
        let mut process = Self(dir.shell(script).spawn());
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

    /// Sends a line, and returns the line that comes back.
    pub fn ask(&mut self, line: &str) -> String {
        writeln!(self.0.stdin.as_mut().unwrap(), "{line}").unwrap();
        let answer = BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next();
        answer.expect("the process ended early").unwrap()
    }

    pub fn pid(&self) -> String {
        self.0.id().to_string()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
