//! The two output streams. Results go to standard output and all else to standard error, always as printable text.

use std::{
    io::{self, IsTerminal, Write},
    os::unix::ffi::OsStrExt,
    path::Path,
    process::ExitCode,
    sync::{Mutex, OnceLock, PoisonError},
    time::{Duration, Instant},
};

use ::console::Term;
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::{
    habits::{self, Habits},
    options::Output,
};
use crate::{
    base::{Error, Hint, Kind, Reporter, text::printable},
    git::Config,
    os::child,
};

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
    habits: OnceLock<Habits>,
    started: Instant,
    results: Mutex<Vec<u8>>,
    bar: Mutex<Option<ProgressBar>>,
}

impl Console {
    pub fn new(options: Output) -> Self {
        Self {
            options,
            habits: OnceLock::new(),
            started: Instant::now(),
            results: Mutex::default(),
            bar: Mutex::default(),
        }
    }

    pub fn follow(&self, config: &Config) {
        self.habits.get_or_init(|| Habits::of(config));
    }

    /// A command that needs no settings itself reads them only once it has something to say.
    fn habits(&self) -> &Habits {
        self.habits.get_or_init(|| Habits::of(&Config::of_current_directory()))
    }

    pub fn is_json(&self) -> bool {
        self.options.json
    }

    pub fn is_colored(&self) -> bool {
        !self.is_json() && self.habits().colors(&io::stdout())
    }

    /// Adds to the results exactly these bytes.
    pub fn bytes(&self, bytes: &[u8]) {
        self.results.lock().unwrap_or_else(PoisonError::into_inner).extend_from_slice(bytes);
    }

    pub fn line(&self, text: impl AsRef<str>) {
        self.bytes(paint(&[(PLAIN, text.as_ref())], false).as_bytes());
    }

    pub fn styled(&self, parts: &[(Style, &str)]) {
        self.bytes(paint(parts, self.is_colored()).as_bytes());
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
        if !self.options.quiet && self.habits().advises {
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
            if !shown.contains(&hint) && self.habits().advises {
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

    /// Writes the results, through the pager if they are taller than the terminal.
    pub fn finish(&self) -> ExitCode {
        let results = self.take_results();
        let is_tall = |(rows, _)| results.iter().filter(|&&byte| byte == b'\n').count() >= usize::from(rows);
        let wants_pager = !self.is_json() && Term::stdout().size_checked().is_some_and(is_tall) && self.habits().pages;
        if wants_pager && habits::page(&results) { ExitCode::SUCCESS } else { self.write(&results) }
    }

    fn take_results(&self) -> Vec<u8> {
        std::mem::take(&mut *self.results.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// A reader that has gone is no error, but a full disk is.
    fn write(&self, results: &[u8]) -> ExitCode {
        match io::stdout().write_all(results).and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                self.error(&Error::fatal("io", format!("cannot write to standard output: {error}")));
                ExitCode::from(128)
            }
            _ => ExitCode::SUCCESS,
        }
    }

    /// Writes the results so far, waits, and says whether anyone is still reading.
    pub fn is_read_for(&self, pause: Duration) -> bool {
        self.write(&self.take_results()) == ExitCode::SUCCESS && !child::output_closes_within(pause)
    }

    fn tell(&self, parts: &[(Style, &str)]) {
        self.end_progress();
        let is_colored = parts.iter().any(|(style, _)| *style != PLAIN) && self.habits().colors(&io::stderr());
        // There is nobody to tell if this fails.
        let _ = io::stderr().write_all(paint(parts, is_colored).as_bytes());
    }
}

fn paint(parts: &[(Style, &str)], is_colored: bool) -> String {
    let part = |&(style, text): &(Style, &str)| {
        let style = if is_colored { style } else { PLAIN };
        format!("{style}{}{style:#}", printable(text))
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

    fn step(&self, step: &dyn std::fmt::Display) {
        if self.options.verbose {
            self.tell(&[(DIM, &format!("step: {step}"))]);
        }
    }

    fn progress(&self, task: &'static str, done: u64, total: u64) {
        let Output { progress: is_asked, no_progress, quiet, .. } = self.options;
        if done == total && is_asked {
            self.tell(&[(PLAIN, &format!("{task}: 100% ({done}/{total}), done."))]);
        } else if done == total {
            self.end_progress();
        } else if (is_asked || !(quiet || no_progress)) && self.started.elapsed() > PROGRESS_DELAY {
            let start = || {
                let forced = || ProgressDrawTarget::term_like_with_hz(Box::new(Term::buffered_stderr()), 4);
                let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len}");
                ProgressBar::with_draw_target(
                    Some(total),
                    if is_asked { forced() } else { ProgressDrawTarget::stderr() },
                )
                .with_style(style.unwrap_or(ProgressStyle::default_bar()))
                .with_message(task)
            };
            self.bar.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_with(start).set_position(done);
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
