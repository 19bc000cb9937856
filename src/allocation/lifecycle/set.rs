//! `set`: a new name, owner, scope or labels.

use std::collections::BTreeMap;

use super::{Amended, Amendment, reserve_and_amend};
use crate::{
    allocation::{Worktree, lease, reserve::Others},
    base::{Error, RelPath, Result},
    journal::{Claim, Claims, Outcome, Session},
    store::{Name, Owner, Record, Scope, Tag},
};

/// What is `None` stays as it is.
#[derive(Debug, Default)]
pub struct Changes {
    pub name: Option<Name>,
    pub owner: Option<Owner>,
    pub scope: Option<Vec<RelPath>>,
    pub exclusive: Option<bool>,
    /// A label without a value is removed.
    pub labels: BTreeMap<Tag, Option<String>>,
}

pub fn set(session: &Session, selector: Option<&str>, changes: &Changes) -> Result<Outcome<Amended>> {
    let reserve = |record: &Record, claims: &mut Claims| {
        let worktrees = Worktree::all(session)?;
        if let Some(name) = changes.name.as_ref().filter(|name| **name != record.name) {
            claims.take(Claim::Name(name.to_string()));
            if worktrees.iter().any(|other| other.record.is_some() && other.name == name.as_str()) {
                return Err(Error::refused("name-taken", format!("'{name}' exists already")));
            }
        }
        let paths = changes.scope.clone().unwrap_or_else(|| record.scope.paths.clone());
        let exclusive = changes.exclusive.unwrap_or(record.scope.exclusive && !paths.is_empty());
        if exclusive && paths.is_empty() {
            return Err(Error::usage("only a scope can be exclusive: give --scope"));
        }
        let (scope, name) = (Scope::new(paths, exclusive), record.name.as_str());
        let warnings = if scope == record.scope {
            Vec::new()
        } else {
            Others::than(name, &worktrees).scope(session, name, &scope, claims)?
        };
        Ok((scope, warnings))
    };
    reserve_and_amend(session, selector, reserve, |worktree, record, (scope, warnings)| {
        if changes.owner.as_ref().is_some_and(|owner| *owner != record.owner) {
            lease::require_unopposed(worktree, &lease::Writer::caller())?;
        }
        warnings.iter().for_each(|warning| session.reporter.warn(warning, None));
        Ok(Amendment::of(record, "changed", format!("changed '{}'", record.name), |record| {
            record.name = changes.name.clone().unwrap_or(record.name.clone());
            record.owner = changes.owner.clone().unwrap_or(record.owner.clone());
            record.scope = scope;
            for (key, value) in &changes.labels {
                match value {
                    Some(value) => record.labels.insert(key.clone(), value.clone()),
                    None => record.labels.remove(key),
                };
            }
        }))
    })
}
