//! Claude Code's `WorktreeCreate` and `WorktreeRemove` hooks. Each conversation is an owner.

use std::{io::Read, path::PathBuf};

use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    allocation::{
        Worktree,
        acquire::{self, Acquired},
        release::{self, Releases},
    },
    base::{Context, Digest, Error, Result},
    journal::{Outcome, Session},
    store::{Name, Owner},
};

const OWNER_PREFIX: &str = "claude:";

#[derive(Debug, Deserialize)]
pub struct Create {
    name: String,
    pub cwd: PathBuf,
    session_id: String,
}

#[derive(Debug, Deserialize)]
pub struct Remove {
    pub worktree_path: PathBuf,
    pub cwd: Option<PathBuf>,
    session_id: Option<String>,
}

pub fn read_input<T: DeserializeOwned>() -> Result<T> {
    const LARGEST: u64 = 16 << 20;
    let mut json = String::new();
    std::io::stdin().take(LARGEST).read_to_string(&mut json).cannot("read", "standard input")?;
    serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .map_err(|why| Error::refused("invalid-hook-input", format!("standard input is not the hook's JSON: {why}")))
}

fn owner(session_id: &str) -> Result<Owner> {
    if session_id.trim().is_empty() {
        return Err(Error::refused("invalid-hook-input", "the hook's session_id is empty"));
    }
    Owner::parse(&format!("{OWNER_PREFIX}{session_id}"))
}

impl Create {
    pub fn owner(&self) -> Result<Owner> {
        owner(&self.session_id)
    }

    /// If someone else has the name, the conversation gets a variant of it, the same each time.
    pub fn acquire(&self, session: &Session) -> Result<Outcome<Acquired>> {
        let variant = format!("{}-{:.6}", self.name, Digest::of(self.session_id.as_bytes()).to_string());
        let acquire = |name: &str| {
            acquire::acquire(session, &acquire::Request { name: Some(Name::parse(name)?), ..Default::default() })
        };
        if Worktree::find(session, &variant)?.is_some() {
            return acquire(&variant);
        }
        match acquire(&self.name) {
            Err(error) if ["other-owner", "name-taken", "branch-in-use"].contains(&error.code) => acquire(&variant),
            outcome => outcome,
        }
    }
}

impl Remove {
    pub fn owner(&self) -> Result<Option<Owner>> {
        self.session_id.as_deref().map(owner).transpose()
    }

    /// `None` if no worktree is there. The hook cannot veto, so unfinished work is saved.
    pub fn release(&self, session: &Session) -> Result<Option<Outcome<Releases>>> {
        let Some(worktree) = Worktree::find(session, &self.worktree_path.to_string_lossy())? else { return Ok(None) };
        let request = release::Request { selectors: vec![worktree.selector()], force: true, ..Default::default() };
        let conversation =
            worktree.record.map(|record| record.owner).filter(|it| it.as_str().starts_with(OWNER_PREFIX));
        match conversation.filter(|_| self.session_id.is_none()) {
            Some(owner) => session.on_behalf_of(owner, |session| release::release(session, &request)),
            None => release::release(session, &request),
        }
        .map(Some)
    }
}
