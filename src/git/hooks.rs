//! Git's hooks, run by git.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use super::{Location, run};
use crate::{base::Result, os::fs};

/// Where hooks live. A relative `core.hooksPath` starts at the worktree of `location`.
pub fn directory(location: &Location) -> Result<PathBuf> {
    let base = location.work_dir.as_ref().unwrap_or(&location.git_dir);
    Ok(location.config()?.path("core.hookspath").map_or(location.common_dir.join("hooks"), |path| base.join(path)))
}

/// Whether git would run anything for `hook`. Asking first saves starting a process.
pub fn exists(location: &Location, hook: &str) -> Result<bool> {
    let in_config = |(key, event): (&str, &[u8])| key.ends_with(".event") && event == hook.as_bytes();
    Ok(fs::is_executable(&directory(location)?.join(hook)) || location.config()?.under("hook.").any(in_config))
}

/// The command that runs the caller's `hook` in `work_dir`, as `git worktree add` would.
pub fn command(caller: &Location, work_dir: &Path, hook: &str, arguments: &[String]) -> Result<Option<Command>> {
    if !exists(caller, hook)? {
        return Ok(None);
    }
    let mut command = run::command("git", work_dir);
    pin_directory(caller, &mut command)?;
    command.args(["hook", "run", "--ignore-missing", hook, "--"]).args(arguments);
    Ok(Some(command))
}

/// Makes a git that runs elsewhere use the caller's hooks, which a relative `core.hooksPath` would not find from there.
pub fn pin_directory(caller: &Location, git: &mut Command) -> Result<()> {
    if caller.config()?.path("core.hookspath").is_some_and(|path| path.is_relative()) {
        let mut setting = OsString::from("core.hooksPath=");
        setting.push(directory(caller)?);
        git.arg("-c").arg(setting);
    }
    Ok(())
}
