//! Reading the settings without starting git, which is a tenth of the time of a short command.
//!
//! libgit2 parses the files. Its listing counts only if this very git has given the same one before, so the two cannot
//! disagree. Includes and `git -c` are always left to git.

use std::{
    env,
    path::{Path, PathBuf},
};

use bstr::ByteSlice;

use super::{Config, Location, config::Setting};
use crate::{
    base::Result,
    os::{
        Stamp, Stat, fs,
        keys::{self, Key},
    },
};

const MOST_REMEMBERED: usize = 100;

/// What is remembered of one git executable.
#[derive(Hash)]
enum Fact<'a> {
    /// We have asked where its system-wide file is. That is fixed when it is built.
    Asked,
    SystemFile(&'a Path),
    Listed(&'a [Setting]),
}

pub(super) struct Files<'a> {
    location: &'a Location,
    /// git tells the commands that it starts where it is.
    exec_path: PathBuf,
    git: Stamp,
    facts: Vec<Key>,
}

impl<'a> Files<'a> {
    /// `None` if only git can know.
    pub fn of(location: &'a Location) -> Option<Self> {
        let exec_path = PathBuf::from(env::var_os("GIT_EXEC_PATH")?);
        let git = Stat::of(exec_path.join("git").canonicalize().ok()?).ok()??.stamp();
        let is_redirected = env::vars_os()
            .any(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_CONFIG_") && name != "GIT_CONFIG_NOSYSTEM");
        (!is_redirected).then(|| Self { facts: keys::read(&cache(location)), location, exec_path, git })
    }

    pub fn read(&self) -> Option<Config> {
        self.parse().filter(|settings| self.knows(Fact::Listed(settings))).map(Config::from_files)
    }

    /// Lets later commands [`Self::read`] the settings, if the files give what git has `listed`.
    pub fn confirm(mut self, listed: &Config) -> Result<()> {
        let (known, cache) = (self.facts.len(), cache(self.location));
        // In a shared repository it may be another user's.
        if fs::exists(&cache)? && !fs::is_writable(&cache) {
            return Ok(());
        }
        if has_system_file() == Some(true) && !self.knows(Fact::Asked) {
            // Before 2.42, git does not know the question.
            let answer = self.location.git().args(["var", "GIT_CONFIG_SYSTEM"]).ask(&[129])?.unwrap_or_default();
            self.learn(Fact::Asked);
            self.learn(Fact::SystemFile(fs::name(answer.trim_end()).as_ref()));
        }
        if self.parse().is_some_and(|settings| settings == listed.personal()) {
            self.learn(Fact::Listed(listed.personal()));
        }
        let latest = &self.facts[self.facts.len().saturating_sub(MOST_REMEMBERED)..];
        if self.facts.len() > known { keys::write(&cache, latest) } else { Ok(()) }
    }

    fn knows(&self, fact: Fact) -> bool {
        self.facts.contains(&Key::of((self.git, fact)))
    }

    fn learn(&mut self, fact: Fact) {
        self.facts.push(Key::of((self.git, fact)));
    }

    /// Weakest first.
    fn paths(&self) -> Option<Vec<PathBuf>> {
        let mut paths = Vec::new();
        if has_system_file()? {
            let usual = [Path::new("/"), self.exec_path.ancestors().nth(2)?].map(|prefix| prefix.join("etc/gitconfig"));
            paths.push(usual.into_iter().find(|path| self.knows(Fact::SystemFile(path)))?);
        }
        let home = PathBuf::from(env::var_os("HOME").filter(|home| Path::new(home).is_absolute())?);
        paths.extend([Config::user_directory()?.join("config"), home.join(".gitconfig")]);
        paths.push(self.location.common_dir.join("config"));
        Some(paths)
    }

    fn parse(&self) -> Option<Vec<Setting>> {
        let mut settings = Vec::new();
        for path in self.paths()? {
            if !path.try_exists().ok()? {
                continue;
            }
            let file = git2::Config::open(&path).ok()?;
            let add = |entry: &git2::ConfigEntry| {
                let value = entry.has_value().then(|| entry.value_bytes().into());
                settings.push((entry.name_bytes().to_str_lossy().into_owned(), value));
            };
            file.entries(None).ok()?.for_each(add).ok()?;
        }
        let names_more_files = |(key, _): &Setting| key.starts_with("include") || key == "extensions.worktreeconfig";
        (!settings.iter().any(names_more_files)).then_some(settings)
    }
}

fn has_system_file() -> Option<bool> {
    env::var_os("GIT_CONFIG_NOSYSTEM").map_or(Some(true), |value| git2::Config::parse_bool(value).ok().map(|no| !no))
}

fn cache(location: &Location) -> PathBuf {
    location.common_dir.join("git-wt/settings")
}
