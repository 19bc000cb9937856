//! A place in a sandbox.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Command;

#[derive(Clone, Debug, PartialEq)]
pub struct Dir {
    pub path: PathBuf,
    pub(super) sandbox: PathBuf,
}

impl Dir {
    pub(super) fn sandbox(root: &Path) -> Self {
        Self { path: root.into(), sandbox: root.into() }
    }

    pub fn join(&self, path: impl AsRef<Path>) -> Self {
        Self { path: self.path.join(path).components().collect(), sandbox: self.sandbox.clone() }
    }

    /// A path at the top of the sandbox, beside the repository.
    pub fn beside(&self, path: impl AsRef<Path>) -> Self {
        self.join(self.sandbox.join(path))
    }

    pub fn text(&self) -> &str {
        self.path.to_str().unwrap()
    }

    pub fn exists(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }

    pub fn has(&self, path: &str) -> bool {
        self.join(path).exists()
    }

    /// A file's text, without the final newline.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        match fs::read_to_string(self.join(path)) {
            Ok(text) => text.trim_end().to_owned(),
            Err(error) => panic!("cannot read {path} in {}: {error}", self.path.display()),
        }
    }

    /// Prepares `git wt <arguments>`, split into words as a shell would.
    pub fn wt(&self, arguments: &str) -> Command {
        Command::new(self, "git").arg("wt").words(arguments)
    }

    /// The same without git's dispatch, so that a signal reaches git-wt itself.
    pub fn git_wt(&self, arguments: &str) -> Command {
        Command::new(self, "git-wt").words(arguments)
    }

    /// Prepares a shell script that stops at its first failure.
    pub fn shell(&self, script: &str) -> Command {
        Command::new(self, "sh").arg("-ec").arg(script)
    }

    /// Runs git, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        Command::new(self, "git").words(arguments).ok().text()
    }

    /// Runs a shell script, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.shell(script).ok().text()
    }

    /// Runs `git wt acquire <arguments>`, which must succeed, and returns the worktree.
    #[track_caller]
    pub fn acquire(&self, arguments: &str) -> Self {
        self.join(self.wt("acquire").words(arguments).ok().path())
    }

    /// Adds a worktree on a new branch with stock git, beside the repository.
    #[track_caller]
    pub fn add_unmanaged(&self, name: &str) -> Self {
        let worktree = self.beside(name);
        Command::new(self, "git").words("worktree add -b").arg(name).arg(&worktree.path).ok();
        worktree
    }

    /// The entry of `git wt list --json` with this name.
    #[track_caller]
    pub fn listed(&self, name: &str) -> Option<Value> {
        self.worktrees().into_iter().find(|worktree| worktree["name"] == name)
    }

    #[track_caller]
    pub fn worktrees(&self) -> Vec<Value> {
        self.wt("list").result()["worktrees"].as_array().unwrap().clone()
    }

    /// The entry of `git wt list --json` with this name, which must be there.
    #[track_caller]
    pub fn task(&self, name: &str) -> Value {
        self.listed(name).expect("the task is listed")
    }

    /// The events that `git wt log <arguments>` shows.
    #[track_caller]
    pub fn events(&self, arguments: &str) -> Value {
        self.wt("log").words(arguments).result()["events"].take()
    }

    #[track_caller]
    pub fn pool(&self) -> Value {
        self.wt("pool list").result()["pool"].take()
    }

    /// Adds a value to a setting of the repository.
    #[track_caller]
    pub fn configure(&self, key: &str, value: &str) {
        Command::new(self, "git").words("config --add").arg(key).arg(value).ok();
    }

    /// Commits a `.wtconfig` with these lines in its section `wt`.
    #[track_caller]
    pub fn commit_wtconfig(&self, settings: &str) {
        fs::write(self.join(".wtconfig"), format!("[wt]\n{settings}\n")).unwrap();
        self.sh("git add .wtconfig; git commit -qm 'Share settings'");
    }

    /// Commits a new file of this name, and returns the commit.
    #[track_caller]
    pub fn commit(&self, file: &str) -> String {
        self.sh(&format!("echo {file} >{file}; git add {file}; git commit -qm 'Add {file}'; git rev-parse HEAD"))
    }

    /// Leaves the work that `fixtures/work/<kind>.sh` makes.
    #[track_caller]
    pub fn plant(&self, kind: &str) {
        self.run_fixture(&format!("work/{kind}.sh"));
    }

    /// Installs a hook in this worktree's repository.
    pub fn install_hook(&self, name: &str, script: &str) {
        let install = r#"hooks=$(git rev-parse --git-path hooks); mkdir -p "$hooks"
            printf '#!/bin/sh\n%s\n' "$1" >"$hooks/$0"; chmod +x "$hooks/$0""#;
        self.shell(install).arg(name).arg(script).ok();
    }

    #[track_caller]
    pub(super) fn run_fixture(&self, script: &str) {
        Command::new(self, "sh").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(script)).ok();
    }
}

impl AsRef<Path> for Dir {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}
