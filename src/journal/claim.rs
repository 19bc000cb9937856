//! Claims keep operations apart without a lock being held: each is written in its operation's journal.

use std::{fmt, path::Path};

use serde::{Deserialize, Serialize};

use crate::git::Branch;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Claim {
    Name(String),
    Branch(String),
    /// In lower case, since the file system may not tell the difference.
    Path(String),
    /// An admin directory, and so the worktree wherever it is.
    Admin(String),
    Entry(String),
}

impl Claim {
    pub fn path(path: &Path) -> Self {
        Self::Path(path.to_string_lossy().to_lowercase())
    }

    pub fn admin(git_dir: &Path) -> Self {
        Self::Admin(git_dir.to_string_lossy().to_lowercase())
    }

    pub fn branch(branch: &Branch) -> Self {
        Self::Branch(branch.to_string())
    }

    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        match (self, other) {
            // `feat` and `feat/x` cannot both be branches, and one worktree cannot move while another is put in it.
            (Self::Branch(a), Self::Branch(b)) | (Self::Path(a), Self::Path(b)) => {
                Path::new(a).starts_with(b) || Path::new(b).starts_with(a)
            }
            _ => self == other,
        }
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) | Self::Path(name) | Self::Admin(name) => write!(f, "'{name}'"),
            Self::Branch(name) => write!(f, "branch '{name}'"),
            Self::Entry(id) => write!(f, "archive entry {id}"),
        }
    }
}

/// What an operation is about to claim, beside what others hold.
pub struct Claims {
    pub(super) wanted: Vec<Claim>,
    pub(super) held: Vec<Claim>,
}

impl Claims {
    /// If another operation holds `claim`, this one waits for it and then decides afresh.
    pub fn take(&mut self, claim: Claim) {
        self.wanted.push(claim);
    }

    /// For choosing among equals, such as free directories.
    pub fn is_free(&self, claim: &Claim) -> bool {
        !self.held.contains(claim)
    }
}
