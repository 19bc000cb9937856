//! The programs under test, and an environment for them that no personal setting reaches.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;

use super::command::Checked;

/// The release that the targets were set against.
const WORKTRUNK_VERSION: &str = "0.67.0";

/// Automatic maintenance would repack an input in the middle of a run.
const GIT_CONFIG: &str = "\
[user]\nname = Bench\nemail = bench@example.com
[gc]\nauto = 0
[maintenance]\nauto = false
";

/// Puts worktrunk's worktrees where [`Repository::peer_path`](super::Repository::peer_path) expects them.
const WORKTRUNK_CONFIG: &str = "worktree-path = \"{{ repo_path }}/../{{ repo }}.peers/{{ branch }}\"\n";

pub struct Tools {
    home: PathBuf,
    search_path: OsString,
    worktrunk: PathBuf,
}

impl Tools {
    pub fn install(cache: &Path, binary: Option<PathBuf>, worktrunk: Option<PathBuf>) -> Result<Self> {
        let (home, bin) = (cache.join("home"), cache.join("bin"));
        fs::create_dir_all(home.join(".config/worktrunk"))?;
        fs::write(home.join(".config/worktrunk/config.toml"), WORKTRUNK_CONFIG)?;
        fs::write(home.join(".gitconfig"), GIT_CONFIG)?;

        // A copy, so that a rebuild during the run does not change what is timed.
        let binary = binary.map_or_else(build_release, Ok)?;
        fs::create_dir_all(&bin)?;
        fs::copy(&binary, bin.join("git-wt.new")).with_context(|| format!("cannot copy {}", binary.display()))?;
        fs::rename(bin.join("git-wt.new"), bin.join("git-wt"))?;

        let worktrunk = worktrunk.or_else(worktrunk_on_path).map_or_else(|| install_worktrunk(cache), Ok)?;
        let worktrunk = worktrunk.canonicalize().with_context(|| format!("cannot find {}", worktrunk.display()))?;
        let search_path = env::join_paths([bin].into_iter().chain(user_search_path()))?;
        Ok(Self { home, search_path, worktrunk })
    }

    pub fn command(&self, program: impl AsRef<OsStr>, dir: &Path, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(dir).env_clear();
        command.env("HOME", &self.home).env("PATH", &self.search_path).env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn git(&self, dir: &Path, args: &[&str]) -> Command {
        self.command("git", dir, args)
    }

    pub fn worktrunk(&self, dir: &Path, args: &[&str]) -> Command {
        self.command(&self.worktrunk, dir, args)
    }
}

pub fn build_release() -> Result<PathBuf> {
    eprintln!("building git-wt");
    let args = ["build", "--release", "--package", "git-wt", "--message-format", "json-render-diagnostics"];
    let messages = cargo().args(args).checked()?;
    let executable = |line| Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.into());
    messages.lines().rev().find_map(executable).context("cargo built no executable")
}

fn worktrunk_on_path() -> Option<PathBuf> {
    user_search_path().into_iter().map(|dir| dir.join("wt")).find(|path| path.is_file())
}

fn install_worktrunk(cache: &Path) -> Result<PathBuf> {
    let root = cache.join(format!("worktrunk-{WORKTRUNK_VERSION}"));
    let program = root.join("bin/wt");
    if !program.exists() {
        cargo()
            .args(["install", "worktrunk", "--locked", "--version", WORKTRUNK_VERSION, "--root"])
            .arg(root)
            .checked()?;
    }
    Ok(program)
}

fn user_search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(super::workspace()).stderr(Stdio::inherit());
    command
}
