//! The man pages are well formed, and their examples and the README's work.

use std::fs;

use super::{code_blocks, source, source_files};
use crate::support::{Output, Sandbox};

fn pages() -> impl Iterator<Item = (String, String)> {
    source_files("man", ".1").into_iter().map(|name| (fs::read_to_string(source("man").join(&name)).unwrap(), name))
}

/// The text of a section of a page.
fn section<'a>(page: &'a str, title: &str) -> Option<&'a str> {
    page.split("\n.SH ")
        .find_map(|section| Some(section.split_once('\n').filter(|it| it.0.trim_matches('"') == title)?.1))
}

/// Runs the lines after `$ ` prompts as one script in a new repository.
fn run_transcript(transcript: &str) -> Output {
    let commands: Vec<_> = transcript.lines().filter_map(|line| line.strip_prefix("$ ")).collect();
    // `set -e` would overlook a failure on the left of `&&`.
    let script: String = commands.iter().map(|command| format!("{{ {command}\n}} || exit\n")).collect();
    let script = if commands.is_empty() { "echo there is no example; false" } else { &script };
    Sandbox::new().shell(r#"exec bash -xc "$0" </dev/null"#).arg(script).run()
}

#[test]
fn every_page_has_the_sections_of_a_git_page() {
    for (page, name) in pages() {
        for title in ["NAME", "SYNOPSIS", "DESCRIPTION", "OPTIONS", "EXIT STATUS", "EXAMPLES", "SEE ALSO"] {
            assert!(section(&page, title).is_some(), "{name} has no {title}");
        }
    }
}

#[test]
#[ignore = "needs mandoc"]
fn mandoc_finds_nothing_wrong() {
    assert_eq!(Sandbox::new().shell(r#"mandoc -Tlint "$0"/*.1"#).arg(source("man")).ok().text(), "");
}

#[test]
fn the_examples_of_every_page_work() {
    let escapes = [(r"\-", "-"), (r"\(aq", "'"), (r"\(dq", "\""), (r"\(ti", "~"), (r"\&", ""), (r"\e", "\\")];

    let failures = pages().filter_map(|(page, name)| {
        let roff = section(&page, "EXAMPLES").unwrap_or_default().to_owned();
        let output = run_transcript(&escapes.iter().fold(roff, |text, (from, to)| text.replace(from, to)));
        (output.status != 0).then(|| format!("{name}: {output}\n"))
    });

    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn the_examples_of_the_readme_work() {
    for transcript in code_blocks("README.md", "console") {
        run_transcript(&transcript).exited(0);
    }
}
