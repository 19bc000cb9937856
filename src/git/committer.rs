//! Making commits in someone's name, in a process that may be someone else's.

use std::process::Command;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{ObjectId, Repo, run::Git};
use crate::{base::Result, os::fs};

/// The settings that decide how a commit is signed and encoded.
const SETTINGS: [&str; 4] = ["commit.gpgsign", "user.signingkey", "gpg.", "i18n.commitencoding"];

/// What git would put on a commit that the caller made now, but for the time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Committer {
    /// `GIT_AUTHOR_NAME` and its like, where they are known.
    variables: Vec<(String, String)>,
    settings: Vec<(String, String)>,
    signs: bool,
}

impl Committer {
    pub fn of_caller(repo: &Repo) -> Result<Self> {
        let config = repo.config()?;
        let mut variables = Vec::new();
        for (role, part) in [("author", "name"), ("author", "email"), ("committer", "name"), ("committer", "email")] {
            let variable = format!("GIT_{role}_{part}").to_ascii_uppercase();
            let configured =
                || config.string(&format!("{role}.{part}")).or_else(|| config.string(&format!("user.{part}")));
            let from_mail = || std::env::var("EMAIL").ok().filter(|_| part == "email");
            variables.extend(
                std::env::var(&variable).ok().or_else(configured).or_else(from_mail).map(|value| (variable, value)),
            );
        }
        let settings = SETTINGS.iter().flat_map(|key| {
            config.under(key).map(move |(rest, value)| (format!("{key}{rest}"), value.to_str_lossy().into_owned()))
        });
        Ok(Self { variables, settings: settings.collect(), signs: config.flag("commit.gpgsign", false)? })
    }

    /// Makes a git command act as this committer, and forget what this process was told with `git -c`.
    pub fn apply(&self, git: &mut Command) {
        for variable in ["NAME", "EMAIL", "DATE"]
            .iter()
            .flat_map(|part| [format!("GIT_AUTHOR_{part}"), format!("GIT_COMMITTER_{part}")])
        {
            git.env_remove(variable);
        }
        git.env_remove("GIT_CONFIG_PARAMETERS").env_remove("GIT_CONFIG_COUNT").envs(self.variables.iter().cloned());
        let signing = [("commit.gpgsign".to_owned(), self.signs.to_string())];
        git.args(
            self.settings.iter().chain(&signing).flat_map(|(key, value)| ["-c".to_owned(), format!("{key}={value}")]),
        );
    }

    /// With `like`, the commit has that one's author and date.
    pub fn commit(
        &self,
        repo: &Repo,
        tree: ObjectId,
        parents: &[ObjectId],
        message: &[u8],
        like: Option<ObjectId>,
    ) -> Result<ObjectId> {
        let mut git = Git::at(&repo.location).with(|git| self.apply(git));
        if let Some(like) = like {
            let original = repo.raw.find_commit(like.raw())?;
            let (author, when) = (original.author(), original.author().when());
            let (hours, minutes) = (when.offset_minutes().abs() / 60, when.offset_minutes().abs() % 60);
            git = git
                .env("GIT_AUTHOR_NAME", fs::name(author.name_bytes()))
                .env("GIT_AUTHOR_EMAIL", fs::name(author.email_bytes()));
            git = git.env("GIT_AUTHOR_DATE", format!("@{} {}{hours:02}{minutes:02}", when.seconds(), when.sign()));
        }
        let parents = parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]);
        let git = git.arg("commit-tree").args(self.signs.then_some("-S")).args(parents).arg(tree.to_string());
        let id = git.input([message.trim_end()], b'\n').run()?;
        ObjectId::of_output(&id)
    }
}
