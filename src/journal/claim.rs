//! Claims keep operations apart without a lock being held: each is written in its operation's journal.

use std::{fmt, path::Path};

use serde::{Deserialize, Serialize};

use crate::{git::Branch, store::Scope};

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
    /// Held while trunk is moved for the queue.
    Queue,
    Authority(String),
    /// The first of a block.
    Port(u16),
    /// It keeps nobody waiting, and is there to be compared with.
    Scope {
        task: String,
        scope: Scope,
    },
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

    /// Whether it only bridges the time until a record says the same.
    pub(super) fn is_reservation(&self) -> bool {
        matches!(self, Self::Authority(_) | Self::Port(_) | Self::Scope { .. })
    }

    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        match (self, other) {
            // `feat` and `feat/x` cannot both be branches, and one worktree cannot move while another is put in it.
            (Self::Branch(a), Self::Branch(b)) | (Self::Path(a), Self::Path(b)) => {
                Path::new(a).starts_with(b) || Path::new(b).starts_with(a)
            }
            (Self::Scope { .. }, _) => false,
            _ => self == other,
        }
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) | Self::Path(name) | Self::Admin(name) => write!(f, "'{name}'"),
            Self::Branch(name) => write!(f, "branch '{name}'"),
            Self::Authority(key) => write!(f, "authority '{key}'"),
            Self::Queue => f.write_str("the queue"),
            Self::Port(port) => write!(f, "port {port}"),
            Self::Scope { task, .. } => write!(f, "the scope of '{task}'"),
            Self::Entry(id) => write!(f, "archive entry {id}"),
        }
    }
}

/// What an operation is about to claim, beside what others hold.
#[derive(Default)]
pub struct Claims {
    pub(super) wanted: Vec<Claim>,
    pub(super) held: Vec<Claim>,
}

impl Claims {
    /// If another operation holds `claim`, this one waits for it and then decides afresh.
    pub fn take(&mut self, claim: Claim) {
        self.wanted.push(claim);
    }

    pub fn extend(&mut self, claims: impl IntoIterator<Item = Claim>) {
        self.wanted.extend(claims);
    }

    pub fn scopes_in_flight(&self) -> Vec<(String, Scope)> {
        let scope = |claim: &Claim| {
            if let Claim::Scope { task, scope } = claim { Some((task.clone(), scope.clone())) } else { None }
        };
        self.held.iter().filter_map(scope).collect()
    }

    /// The blocks that other operations, or this one, are reserving.
    pub fn ports(&self) -> impl Iterator<Item = u16> {
        self.held
            .iter()
            .chain(&self.wanted)
            .filter_map(|claim| if let Claim::Port(port) = claim { Some(*port) } else { None })
    }

    /// For choosing among equals, such as free directories.
    pub fn is_free(&self, claim: &Claim) -> bool {
        !self.held.contains(claim)
    }
}
