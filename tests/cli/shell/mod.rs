//! What makes git-wt feel like part of git: shells, manuals, hooks, agents and installation.

/// Makes a test of `check` for each shell.
macro_rules! in_each_shell {
    ($check:ident) => {
        cases!($check {
            #[ignore = "needs tmux and bash-completion"]
            bash("bash");
            #[ignore = "needs tmux and zsh"]
            zsh("zsh");
            #[ignore = "needs tmux and fish"]
            fish("fish");
        });
    };
}

mod agents;
mod completion;
mod function;
mod git_hooks;
mod habits;
mod hook_install;
mod installation;
mod manual;
mod pull_requests;
mod schemas;
mod screen;
mod setup;
mod switch;
mod tmux;

use std::fs;
use std::path::{Path, PathBuf};

/// A path in this project's source.
fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The names of the files in a directory of the source that end like this.
fn source_files(directory: &str, ending: &str) -> Vec<String> {
    let names = fs::read_dir(source(directory)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| name.ends_with(ending)).collect();
    assert!(!names.is_empty(), "nothing in {directory} ends in {ending}");
    names.sort();
    names
}

/// The fenced blocks of this language in a Markdown file of the source.
fn code_blocks(path: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(source(path)).unwrap();
    let fence = format!("```{language}\n");
    let blocks: Vec<_> = text.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect();
    assert!(!blocks.is_empty(), "{path} has no {language} block");
    blocks
}
