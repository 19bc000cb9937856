//! Commands that run in a worktree, and what they are told about it.

use std::{ffi::OsStr, process::Command};

use super::Worktree;
use crate::{
    base::Result,
    git::{Repo, run},
    os::fs,
};

pub fn command(repo: &Repo, worktree: &Worktree, program: impl AsRef<OsStr>) -> Result<Command> {
    let main = repo.main_worktree()?.map_or(repo.location.common_dir.clone(), |main| main.path);
    let mut command = run::command(program, &worktree.path);
    command
        .env("PWD", &worktree.path)
        .env("GIT_WT_NAME", &worktree.name)
        .env("GIT_WT_PATH", &worktree.path)
        .env("GIT_WT_MAIN", main);
    match &worktree.record {
        Some(record) => command.env("GIT_WT_PORT", record.port.to_string()).env("GIT_WT_OWNER", record.owner.as_str()),
        None => command.env_remove("GIT_WT_PORT"),
    };
    Ok(command)
}

/// The shell commands of the setting `key`. Names and paths reach them only through the environment.
pub fn configured(repo: &Repo, worktree: &Worktree, key: &str) -> Result<Vec<Command>> {
    let shell = |script: &[u8]| {
        let mut shell = command(repo, worktree, "sh")?;
        shell.arg("-c").arg(fs::name(script));
        Ok(shell)
    };
    repo.config()?.list(key).into_iter().map(shell).collect()
}
