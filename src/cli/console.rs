//! The two output streams. Results go to standard output and all else to standard error, always as printable text.

use std::{
    io::{self, IsTerminal, Write},
    os::unix::ffi::OsStrExt,
    path::Path,
    process::ExitCode,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};

use super::options::Output;
use crate::base::{Error, Hint, Kind, Reporter, text::printable};

pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();
pub const DIM: Style = Style::new().dimmed();
pub const BOLD: Style = Style::new().bold();
pub const PLAIN: Style = Style::new();

/// Work that is over sooner than this shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);

pub struct Console {
    options: Output,
    started: Instant,
    results: Mutex<Vec<u8>>,
    bar: Mutex<Option<ProgressBar>>,
}

impl Console {
    pub fn new(options: Output) -> Self {
        Self { options, started: Instant::now(), results: Mutex::default(), bar: Mutex::default() }
    }

    pub fn is_json(&self) -> bool {
        self.options.json
    }

    pub fn is_colored(&self) -> bool {
        !self.is_json() && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
    }

    /// Adds to the results exactly these bytes.
    pub fn bytes(&self, bytes: &[u8]) {
        self.results.lock().unwrap_or_else(PoisonError::into_inner).extend_from_slice(bytes);
    }

    pub fn line(&self, text: impl AsRef<str>) {
        self.styled(&[(PLAIN, text.as_ref())]);
    }

    pub fn styled(&self, parts: &[(Style, &str)]) {
        self.bytes(paint(parts, anstream::AutoStream::choice(&io::stdout())).as_bytes());
    }

    /// A path for `cd`, byte for byte, unless it is a terminal that reads it.
    pub fn path(&self, path: &Path) {
        if io::stdout().is_terminal() {
            self.line(path.to_string_lossy());
        } else {
            self.bytes(&[path.as_os_str().as_bytes(), b"\n"].concat());
        }
    }

    pub fn json(&self, value: &impl serde::Serialize) {
        self.bytes(&[&serde_json::to_vec(value).unwrap_or_default()[..], b"\n"].concat());
    }

    pub fn hint(&self, text: &str) {
        if !self.options.quiet {
            self.tell(&[(YELLOW, &format!("hint: {text}"))]);
        }
    }

    pub fn error(&self, error: &Error) {
        // The user's own command has said what went wrong.
        if matches!(error.kind, Kind::Command(_)) && error.blockers.is_empty() {
            return;
        }
        let label = if error.kind == Kind::Fatal { "fatal: " } else { "error: " };
        self.tell(&[(RED, label), (PLAIN, &error.message)]);
        error.blockers.iter().for_each(|blocker| self.tell(&[(PLAIN, "  "), (PLAIN, &blocker.message)]));
        let mut shown = Vec::new();
        for hint in error.blockers.iter().map(|blocker| &blocker.hint).chain([&error.hint]).flatten() {
            if !shown.contains(&hint) {
                self.tell(&[(YELLOW, &format!("hint: {hint}"))]);
                shown.push(hint);
            }
        }
    }

    pub fn end_progress(&self) {
        if let Some(bar) = self.bar.lock().unwrap_or_else(PoisonError::into_inner).take() {
            bar.finish_and_clear();
        }
    }

    /// Writes the results. A reader that has gone is no error, but a full disk is.
    pub fn finish(&self) -> ExitCode {
        let results = std::mem::take(&mut *self.results.lock().unwrap_or_else(PoisonError::into_inner));
        match io::stdout().write_all(&results).and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                self.error(&Error::fatal("io", format!("cannot write to standard output: {error}")));
                ExitCode::from(128)
            }
            _ => ExitCode::SUCCESS,
        }
    }

    /// Writes the results so far, waits, and says whether anyone is still reading.
    pub fn is_read_for(&self, pause: Duration) -> bool {
        self.finish() == ExitCode::SUCCESS && !crate::os::child::output_closes_within(pause)
    }

    fn tell(&self, parts: &[(Style, &str)]) {
        self.end_progress();
        // There is nobody to tell if this fails.
        let _ = io::stderr().write_all(paint(parts, anstream::AutoStream::choice(&io::stderr())).as_bytes());
    }
}

fn paint(parts: &[(Style, &str)], color: anstream::ColorChoice) -> String {
    let part = |&(style, text): &(Style, &str)| match color {
        anstream::ColorChoice::Never => printable(text).into_owned(),
        _ => format!("{style}{}{style:#}", printable(text)),
    };
    parts.iter().map(part).chain(["\n".to_owned()]).collect()
}

impl Reporter for Console {
    fn warn(&self, message: &str, hint: Option<Hint>) {
        self.tell(&[(YELLOW, "warning: "), (PLAIN, message)]);
        hint.iter().for_each(|hint| self.hint(&hint.to_string()));
    }

    fn note(&self, message: &str) {
        if !self.options.quiet {
            self.tell(&[(PLAIN, message)]);
        }
    }

    fn progress(&self, task: &'static str, done: u64, total: u64) {
        if done == total {
            self.end_progress();
        } else if !self.options.quiet && self.started.elapsed() > PROGRESS_DELAY {
            let style =
                || ProgressStyle::with_template("{msg} {bar:30} {pos}/{len}").unwrap_or(ProgressStyle::default_bar());
            let mut bar = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
            bar.get_or_insert_with(|| ProgressBar::new(total).with_style(style()).with_message(task))
                .set_position(done);
        }
    }

    fn confirm(&self, details: &[String], question: &str) -> bool {
        if self.is_json() || !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return false;
        }
        details.iter().for_each(|detail| self.tell(&[(PLAIN, detail)]));
        dialoguer::Confirm::new()
            .with_prompt(question)
            .default(false)
            .wait_for_newline(true)
            .interact()
            .unwrap_or(false)
    }
}
