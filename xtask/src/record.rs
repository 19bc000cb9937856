//! The README's recording: real commands on a terminal, drawn as an SVG that plays once and rests on the whole session.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, iter};

use anyhow::{Context, Result, ensure};
use vt100::{Cell, Color, Parser};

use crate::bench::command::Checked;
use crate::bench::{build_release, workspace};

const REPOSITORY: &str = "
    git config --global user.name agent-1
    git config --global user.email agent-1@example.com
    git init -q -b main .
    echo 'retries = 0' >login.toml
    git add . && git commit -qm 'Add the login settings'";

/// Each command, with the exit status that it must have.
const SESSION: &[(&str, i32)] = &[
    ("git wt acquire fix-login", 0),
    ("git wt acquire new-docs --owner agent-2", 0),
    ("echo 'retries = 3' > ~/app.wt/fix-login/login.toml", 0),
    ("git wt list", 0),
    ("git wt release fix-login", 1),
    ("git -C ~/app.wt/fix-login commit -qam 'Retry a failed login'", 0),
    ("git wt land fix-login", 0),
    ("git wt undo", 0),
];

const COLUMNS: NonZeroU16 = NonZeroU16::new(100).unwrap();
const ROWS: NonZeroU16 = NonZeroU16::new(50).unwrap();
const CELL_WIDTH: usize = 8;
const LINE_HEIGHT: usize = 19;
const MARGIN: usize = 16;
const KEYSTROKE_MS: usize = 25;
const PAUSE_MS: usize = 600;
const PALETTE: [&str; 8] = ["#6e7681", "#ff7b72", "#56d364", "#e3b341", "#79c0ff", "#d2a8ff", "#56d4dd", "#e6edf3"];

/// Animations only hide a line until its time, so a viewer that plays none shows the last frame.
const STYLE: &str = "\
text{font:13.3px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#e6edf3;white-space:pre}
@keyframes type{from{clip-path:inset(0 100% 0 0)}to{clip-path:inset(0)}}
@media(prefers-reduced-motion){text{animation:none!important}}";

#[derive(clap::Args)]
pub struct Options {
    /// The git-wt to record [default: a release build of this workspace]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

pub fn run(options: Options) -> Result<()> {
    let binary = options.binary.map_or_else(build_release, Ok)?;
    let temp = tempfile::tempdir()?;
    let home = temp.path().canonicalize()?;
    fs::create_dir(home.join("app"))?;
    fs::create_dir(home.join("bin"))?;
    fs::copy(&binary, home.join("bin/git-wt")).with_context(|| format!("cannot copy {}", binary.display()))?;
    command(&home, "sh")?.args(["-ec", REPOSITORY]).checked()?;

    let mut film = Film::default();
    for &(line, status) in SESSION {
        film.add(&format!("\x1b[34m$\x1b[m \x1b[1m{line}"), line.len());
        film.add(&on_terminal(&home, line, status)?, 0);
    }
    // Background work must end before its directory goes.
    command(&home, "git")?.args(["wt", "recover"]).checked()?;
    Ok(fs::write(workspace().join("man/demo.svg"), film.svg())?)
}

fn command(home: &Path, program: &str) -> Result<Command> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let search_path = env::join_paths(iter::once(home.join("bin")).chain(env::split_paths(&inherited)))?;
    let mut command = Command::new(program);
    command.current_dir(home.join("app")).stdin(Stdio::null()).env_clear().env("HOME", home).env("PATH", search_path);
    command.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("TERM", "xterm"), ("LANG", "C.UTF-8")]);
    Ok(command)
}

/// What a command line writes to a terminal, with the home directory as `~`.
fn on_terminal(home: &Path, line: &str, status: i32) -> Result<String> {
    let sized = format!("stty cols {COLUMNS} rows {ROWS}; {line}");
    let output = command(home, "script")?.args(["-qec", &sized, "/dev/null"]).output();
    let output = output.context("cannot run script, from util-linux")?;
    let text = String::from_utf8(output.stdout)?;
    ensure!(output.status.code() == Some(status), "`{line}` ended with {}:\n{text}", output.status);
    Ok(text.replace(&*home.to_string_lossy(), "~"))
}

#[derive(Default)]
struct Film {
    lines: Vec<String>,
    clock_ms: usize,
}

impl Film {
    /// Adds the lines that this output leaves on a screen. With no keystrokes, they appear at once.
    fn add(&mut self, output: &str, keystrokes: usize) {
        let mut terminal = Parser::new(ROWS, COLUMNS, 0);
        terminal.process(output.as_bytes());
        let screen = terminal.screen();
        let (start, duration, steps) = (self.clock_ms, keystrokes * KEYSTROKE_MS, keystrokes.max(1));
        let animation = format!("animation:type {duration}ms steps({steps}) {start}ms backwards");
        for row in 0..=screen.cursor_position().0 {
            let cells = (0..COLUMNS.get()).filter_map(|column| screen.cell(row, column));
            let cells: Vec<_> = cells.filter(|cell| cell.has_contents()).collect();
            if cells.is_empty() {
                continue;
            }
            let spans: String = cells.chunk_by(|left, right| look(left) == look(right)).map(span).collect();
            let y = MARGIN + LINE_HEIGHT * (self.lines.len() + 1);
            self.lines.push(format!("<text x=\"{MARGIN}\" y=\"{y}\" style=\"{animation}\">{spans}</text>\n"));
        }
        self.clock_ms += duration + PAUSE_MS;
    }

    fn svg(&self) -> String {
        let width = 2 * MARGIN + CELL_WIDTH * usize::from(COLUMNS.get());
        let height = 2 * MARGIN + LINE_HEIGHT * self.lines.len() + LINE_HEIGHT / 2;
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {height}" xml:space="preserve">
<title>A terminal session with git wt: acquire, list, a refused release, land and undo</title>
<style>{STYLE}</style>
<rect width="100%" height="100%" rx="8" fill="#0d1117"/>
{}</svg>
"##,
            self.lines.concat()
        )
    }
}

/// The attributes that draw a cell's colour and weight.
fn look(cell: &Cell) -> String {
    let fill = match cell.fgcolor() {
        Color::Idx(index) => format!(" fill=\"{}\"", PALETTE[usize::from(index) % PALETTE.len()]),
        _ => String::new(),
    };
    let bold = if cell.bold() { " font-weight=\"bold\"" } else { "" };
    let dim = if cell.dim() { " fill-opacity=\".6\"" } else { "" };
    [&fill, bold, dim].concat()
}

fn span(cells: &[&Cell]) -> String {
    let text: String = cells.iter().map(|cell| cell.contents()).collect();
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    match look(cells[0]) {
        look if look.is_empty() => text,
        look => format!("<tspan{look}>{text}</tspan>"),
    }
}
