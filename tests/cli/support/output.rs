//! What a command printed, and how it ended.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process;

use bstr::{BString, ByteSlice};
use serde_json::Value;

use super::exit;

pub struct Output {
    command: String,
    pub status: i32,
    pub stdout: BString,
    pub stderr: BString,
}

impl Output {
    pub(super) fn new(command: String, output: process::Output) -> Self {
        Self {
            command,
            status: as_a_shell_reports(output.status),
            stdout: output.stdout.into(),
            stderr: output.stderr.into(),
        }
    }

    #[track_caller]
    pub fn exited(&self, status: i32) -> &Self {
        assert!(self.status == status, "expected exit {status} from {self}");
        self
    }

    /// Asserts that standard error holds this text.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains_str(text), "expected {text:?} on standard error of {self}");
        self
    }

    /// Asserts that standard output holds this text.
    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(self.stdout.contains_str(text), "expected {text:?} on standard output of {self}");
        self
    }

    /// Standard output, without the final newline.
    pub fn text(&self) -> String {
        self.stdout.to_str_lossy().trim_end().to_owned()
    }

    /// Standard output, which must be an absolute path and a newline.
    #[track_caller]
    pub fn path(&self) -> PathBuf {
        match self.stdout.strip_suffix(b"\n") {
            Some(path) if path.starts_with(b"/") => path.to_path().unwrap().to_owned(),
            _ => panic!("expected a path from {self}"),
        }
    }

    /// The first suggested command that holds this text, as a user would paste it into a shell.
    #[track_caller]
    pub fn hint(&self, text: &str) -> String {
        let stderr = self.stderr.to_str_lossy();
        let mut commands = stderr.lines().filter_map(|line| line.find("git ").map(|start| &line[start..]));
        let Some(command) = commands.find(|command| command.contains(text)) else {
            panic!("expected a hint with {text:?} from {self}");
        };
        command.to_owned()
    }

    /// Standard output, which must be one JSON envelope that agrees with the exit status.
    #[track_caller]
    pub fn json(&self) -> Value {
        let Ok(envelope) = serde_json::from_slice::<Value>(&self.stdout) else {
            panic!("expected one JSON object from {self}");
        };
        for key in ["version", "command", "ok", "state", "result", "error"] {
            assert!(envelope.get(key).is_some(), "no {key:?} in the envelope of {self}");
        }
        assert!(envelope["version"] == 1, "wrong version from {self}");
        assert!(envelope["ok"] == (self.status == 0), "\"ok\" contradicts the exit status of {self}");

        let states: &[&str] = match self.status {
            0 => &["changed", "unchanged"],
            // An attempt to land is logged, even if it fails.
            exit::REFUSED | exit::BUSY if envelope["command"] == "land" => &["changed", "unchanged"],
            exit::REFUSED | exit::BUSY | exit::USAGE => &["unchanged"],
            _ => &["changed", "unchanged", "unknown"],
        };
        assert!(states.iter().any(|state| envelope["state"] == *state), "expected a state in {states:?} from {self}");

        let error = &envelope["error"];
        let explained = error["code"].is_string() && error["message"].is_string();
        assert!(if self.status == 0 { error.is_null() } else { explained }, "wrong \"error\" from {self}");
        envelope
    }

    /// The codes of the blockers in the JSON envelope, in sorted order.
    #[track_caller]
    pub fn blockers(&self) -> Vec<String> {
        let envelope = self.json();
        let blockers = &envelope["error"]["blockers"];
        assert!(blockers.is_array(), "expected blockers from {self}");
        let mut codes = strings(&column(blockers, "/code"));
        codes.sort();
        codes
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, status, stdout, stderr } = self;
        write!(f, "{command}\n--- exit {status}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}

/// The items of a JSON array of strings.
#[track_caller]
pub fn strings(array: &Value) -> Vec<String> {
    serde_json::from_value(array.clone()).expect("an array of strings")
}

/// What each item of a JSON array has at this pointer.
#[track_caller]
pub fn column(array: &Value, pointer: &str) -> Value {
    array.as_array().expect("an array").iter().map(|item| item.pointer(pointer).cloned()).collect()
}

/// The result of the one racer that succeeded. All the others must have been told that it is busy.
#[track_caller]
pub fn sole_winner(outputs: &[Output]) -> Value {
    let (winners, losers): (Vec<_>, Vec<_>) = outputs.iter().partition(|output| output.status == 0);
    for loser in losers {
        loser.exited(exit::BUSY).json();
    }
    assert_eq!(winners.len(), 1);
    winners[0].json()["result"].take()
}

pub(super) fn as_a_shell_reports(status: process::ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap()
}
