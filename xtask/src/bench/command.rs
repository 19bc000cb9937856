//! Runs a command that has to succeed.

use std::process::Command;

use anyhow::{Context, Result, ensure};

pub trait Checked {
    /// Returns standard output without its trailing white space. A failure carries the command and all it printed.
    fn checked(&mut self) -> Result<String>;
}

impl Checked for Command {
    fn checked(&mut self) -> Result<String> {
        let output = self.output().with_context(|| format!("cannot run `{}`", display(self)))?;
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        ensure!(output.status.success(), "`{}` failed ({}):\n{stderr}{stdout}", display(self), output.status);
        Ok(stdout.trim_end().to_owned())
    }
}

fn display(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
