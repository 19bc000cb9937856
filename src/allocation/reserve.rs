//! What one allocation holds against the others: an authority, a scope and a block of ports.
//!
//! These are called under the store's lock, and count the operations in flight as well as the records.

use super::Worktree;
use crate::{
    base::{Blocker, Error, Hint, Result, text},
    journal::{Claim, Claims, Session},
    settings,
    store::{Record, Scope, State, Tag},
};

/// The other live allocations.
pub struct Others<'a> {
    records: Vec<&'a Record>,
    /// Why a record is out of our reach.
    unknown: Option<&'a Error>,
}

impl<'a> Others<'a> {
    /// A task whose worktree was removed with git holds nothing.
    pub fn than(name: &str, worktrees: &'a [Worktree]) -> Self {
        let live = worktrees.iter().filter(|it| it.name != name && it.registration.is_some());
        let unknown = worktrees.iter().find_map(Worktree::out_of_reach);
        Self { records: live.filter_map(|it| it.record.as_ref()).collect(), unknown }
    }

    fn all(&self) -> Result<&[&'a Record]> {
        self.unknown.map_or(Ok(&self.records), |why| Err(why.clone()))
    }

    pub fn authority(&self, key: Option<&Tag>, claims: &mut Claims) -> Result<()> {
        let Some(key) = key else { return Ok(()) };
        claims.take(Claim::Authority(key.to_string()));
        match self.all()?.iter().find(|other| other.authority.as_ref() == Some(key) && other.state != State::Parked) {
            None => Ok(()),
            Some(Record { name, owner, .. }) => {
                let message = format!("authority '{key}' is held by '{name}' of {owner}");
                Err(Error::busy("authority-held", message).hint(Hint::wt(&["show", name.as_str()])))
            }
        }
    }

    /// Returns a warning for each overlap, or fails if either side of one is exclusive.
    pub fn scope(&self, session: &Session, name: &str, scope: &Scope, claims: &mut Claims) -> Result<Vec<String>> {
        if scope.paths.is_empty() {
            return Ok(Vec::new());
        }
        let shared = settings::shared(&session.repo)?;
        let mut others: Vec<(String, Scope)> =
            self.all()?.iter().map(|it| (it.name.to_string(), it.scope.clone())).collect();
        for (task, theirs) in claims.scopes_in_flight() {
            if !others.iter().any(|(known, its)| (known, its) == (&task, &theirs)) && task != name {
                // Whether that scope will exist is only known once its operation has ended.
                if (scope.exclusive || theirs.exclusive) && !scope.overlap(&theirs, &shared).is_empty() {
                    claims.take(Claim::Name(task.clone()));
                }
                others.push((task, theirs));
            }
        }
        claims.take(Claim::Scope { task: name.to_owned(), scope: scope.clone() });
        let (mut warnings, mut blockers) = (Vec::new(), Vec::new());
        for (task, theirs) in &others {
            let both = scope.overlap(theirs, &shared);
            let message = format!("the scope of '{name}' overlaps that of '{task}' in {}", text::some_of(&both));
            match both.is_empty() {
                true => {}
                false if scope.exclusive || theirs.exclusive => {
                    blockers.push(Blocker::new("scope-overlap", message).hint(Hint::wt(&["show", task])));
                }
                false => warnings.push(message),
            }
        }
        if blockers.is_empty() {
            return Ok(warnings);
        }
        Err(Error::busy("scope-overlap", "an exclusive scope may overlap no other").blockers(blockers))
    }

    /// The first port of a free block: `preferred`, if that is still free.
    pub fn ports(&self, session: &Session, preferred: Option<u16>, claims: &mut Claims) -> Result<u16> {
        let (blocks, size) = settings::ports(&session.repo)?;
        let taken: Vec<u16> = self.records.iter().map(|other| other.port).chain(claims.ports()).collect();
        let mut candidates = preferred.into_iter().chain(blocks);
        let port = candidates.find(|&first| taken.iter().all(|&other| first.abs_diff(other) >= size));
        let port = port.ok_or_else(|| Error::busy("no-ports", "every block of ports in wt.ports is taken"))?;
        claims.take(Claim::Port(port));
        Ok(port)
    }
}
