//! Settings as git sees them. libgit2 misses `git -c` and some includes, so `git config --list` has the last word.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
};

use bstr::{BString, ByteSlice};

use super::{Location, run::Git};
use crate::base::{Error, Result};

/// Keys, with section and name in lower case, and their values, weakest first. A bare key has no value.
#[derive(Debug, Clone, Default)]
pub struct Config {
    settings: Vec<Setting>,
    /// A team's settings, for the keys that have no personal one.
    defaults: OnceLock<Vec<Setting>>,
    /// Whether it was read without git.
    pub(super) is_from_files: bool,
}

pub(super) type Setting = (String, Option<BString>);

impl Config {
    pub fn load(location: &Location) -> Result<Self> {
        Ok(Self::parse(&Git::at(location).args(["config", "--list", "-z"]).run()?))
    }

    /// What git would use here, in a repository or not.
    pub fn of_current_directory() -> Self {
        let listed = Command::new("git")
            .args(["config", "--list", "-z"])
            .env_remove("GIT_CONFIG")
            .stderr(Stdio::null())
            .output();
        listed.ok().filter(|output| output.status.success()).map_or_else(Self::default, |it| Self::parse(&it.stdout))
    }

    /// Whether the git that listed them had found a repository.
    pub(super) fn is_of_repository(&self) -> bool {
        self.string("core.repositoryformatversion").is_some()
    }

    /// The settings in `text`, whose includes are not followed.
    pub fn of_text(location: &Location, text: &[u8]) -> Result<Self> {
        let list = ["config", "--no-includes", "--file", "-", "--list", "-z"];
        Ok(Self::parse(&Git::at(location).args(list).input([text], b'\n').run()?))
    }

    /// It takes effect once.
    pub fn add_defaults(&self, defaults: &[(String, String)]) {
        let unset = defaults.iter().filter(|(key, _)| self.settings.iter().all(|(personal, _)| personal != key));
        self.defaults.get_or_init(|| unset.map(|(key, value)| (key.clone(), Some(value.as_str().into()))).collect());
    }

    fn parse(listing: &[u8]) -> Self {
        let setting = |record: &[u8]| match record.split_once_str("\n") {
            Some((key, value)) => (key.to_str_lossy().into_owned(), Some(value.into())),
            None => (record.to_str_lossy().into_owned(), None),
        };
        let settings = listing.split_str("\0").filter(|record| !record.is_empty()).map(setting).collect();
        Self { settings, ..Self::default() }
    }

    pub(super) fn from_files(settings: Vec<Setting>) -> Self {
        Self { settings, is_from_files: true, ..Self::default() }
    }

    pub(super) fn personal(&self) -> &[Setting] {
        &self.settings
    }

    /// Every setting whose key starts with `prefix`, by the rest of its key.
    pub fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        self.defaults.get().into_iter().flatten().chain(&self.settings).filter_map(move |(key, value)| {
            Some((key.strip_prefix(prefix)?, value.as_ref().map_or(&b"true"[..], |value| value.as_slice())))
        })
    }

    /// The values of a repeatable key. As in git, an empty value clears those before it.
    pub fn list<'a>(&'a self, key: &'a str) -> Vec<&'a [u8]> {
        let mut values: Vec<&[u8]> = self.under(key).filter(|(rest, _)| rest.is_empty()).map(|it| it.1).collect();
        values.split_off(values.iter().rposition(|value| value.is_empty()).map_or(0, |at| at + 1))
    }

    pub fn string(&self, key: &str) -> Option<String> {
        self.list(key).pop().map(|value| value.to_str_lossy().into_owned())
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        match self.under(key).filter(|(rest, _)| rest.is_empty()).last() {
            Some((_, value)) => git2::Config::parse_bool(value).map_err(|_| self.invalid(key, "true or false")),
            None => Ok(default),
        }
    }

    pub fn number(&self, key: &str, default: usize) -> Result<usize> {
        let parse = |value: String| git2::Config::parse_i64(value).ok()?.try_into().ok();
        self.string(key).map_or(Some(default), parse).ok_or_else(|| self.invalid(key, "a number, zero or more"))
    }

    /// A path, with `~/` expanded.
    pub fn path(&self, key: &str) -> Option<PathBuf> {
        let path = Path::new(OsStr::from_bytes(self.list(key).pop()?));
        Some(path.strip_prefix("~").ok().zip(std::env::home_dir()).map_or(path.into(), |(rest, home)| home.join(rest)))
    }

    /// The file that `key` names, or else `name` in the user's git configuration directory.
    pub fn user_file(&self, key: &str, name: &str) -> Option<PathBuf> {
        if self.under(key).any(|(rest, _)| rest.is_empty()) {
            return self.path(key);
        }
        Some(Self::user_directory()?.join(name))
    }

    pub(super) fn user_directory() -> Option<PathBuf> {
        let base = std::env::var_os("XDG_CONFIG_HOME").filter(|base| !base.is_empty()).map(PathBuf::from);
        Some(base.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("git"))
    }

    pub fn invalid(&self, key: &str, expected: &str) -> Error {
        let value = self.string(key).unwrap_or_default();
        Error::fatal("bad-setting", format!("bad value '{value}' for {key}: expected {expected}"))
    }

    pub fn remotes(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.under("remote.").filter_map(|(key, _)| key.strip_suffix(".url")).collect();
        names.dedup();
        names
    }

    pub fn is_partial_clone(&self) -> bool {
        self.string("extensions.partialclone").is_some()
            || self.under("remote.").any(|(key, _)| key.ends_with(".promisor"))
    }

    /// Whether a fetch may write to any ref, and so `fetch --prune` may delete ours.
    pub fn is_mirror(&self) -> bool {
        self.under("remote.").any(|(key, refspec)| key.ends_with(".fetch") && refspec.ends_with(b":refs/*"))
    }

    /// The permissions that `core.sharedRepository` adds to a file, if it is set.
    pub fn shared_permissions(&self) -> Option<u32> {
        match self.string("core.sharedrepository")?.to_ascii_lowercase().as_str() {
            "group" | "true" | "yes" | "on" | "1" => Some(0o660),
            "all" | "world" | "everybody" | "2" => Some(0o664),
            octal => u32::from_str_radix(octal, 8).ok().filter(|&mode| mode != 0),
        }
    }

    /// Whether another worktree could see other settings than these.
    pub fn varies_by_worktree(&self) -> bool {
        self.under("includeif.").any(|(key, _)| key.starts_with("onbranch:") || key.contains("worktrees"))
    }
}
