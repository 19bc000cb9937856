//! `guard`: may the caller write here now? It is asked before every edit, so it reads as little as it can.

use std::path::{Path, PathBuf};

use super::{
    Worktree,
    lease::{self, Writer},
    lifecycle,
};
use crate::{
    base::{Blocker, Error, Hint, RelPath, Result, text},
    journal::Session,
    os::fs,
    settings,
};

/// Judges each of `paths` by the worktree that it lies in, or with none the current worktree.
pub fn guard(session: &Session, paths: &[PathBuf]) -> Result<()> {
    let current = Worktree::current(session);
    let mut asked: Vec<(Worktree, Vec<RelPath>)> = Vec::new();
    if paths.is_empty() {
        asked.push((current.clone()?, Vec::new()));
    }
    for path in paths {
        // A write follows a symlink, so it is the target that counts.
        let path = fs::real_path(path)?;
        let Some(worktree) = holder(session, current.as_ref().ok(), &path)? else { continue };
        let relative = RelPath::new(path.strip_prefix(&worktree.path).unwrap_or(&path).as_os_str().as_encoded_bytes());
        match asked.iter_mut().find(|(known, _)| known.path == worktree.path) {
            Some((_, paths)) => paths.push(relative),
            None => asked.push((worktree, vec![relative])),
        }
    }
    let mut blockers = Vec::new();
    for (worktree, paths) in &asked {
        blockers.extend(objections(session, worktree, paths)?);
    }
    if blockers.is_empty() {
        Ok(())
    } else {
        Err(Error::refused("write-refused", "you may not write here now").blockers(blockers))
    }
}

fn holder(session: &Session, current: Option<&Worktree>, path: &Path) -> Result<Option<Worktree>> {
    let root = path.ancestors().find(|above| fs::exists(above.join(".git")).unwrap_or(true));
    if let Some(current) = current.filter(|current| Some(&*current.path) == root) {
        return Ok(Some(current.clone()));
    }
    let around =
        Worktree::all(session)?.into_iter().filter(|it| it.registration.is_some() && path.starts_with(&it.path));
    Ok(around.max_by_key(|worktree| worktree.path.as_os_str().len()))
}

pub fn objections(session: &Session, worktree: &Worktree, paths: &[RelPath]) -> Result<Vec<Blocker>> {
    if let Some((_, damage)) = &worktree.damage {
        return Err(damage.clone());
    }
    let Some(record) = &worktree.record else { return Ok(Vec::new()) };
    let (name, writer) = (record.name.as_str(), Writer::caller());
    let mut objections = Vec::new();
    if !session.may_act_for(&record.owner)? {
        objections.push(Blocker::new("other-owner", format!("'{name}' belongs to {}", record.owner)));
    }
    objections.extend(lease::require_unopposed(worktree, &writer).err().map(Blocker::from));
    if record.lease.as_ref().is_some_and(|lease| lease.is_expired() && writer.holds(record, lease)) {
        let expired = Blocker::new("lease-expired", format!("the lease of '{name}' has expired"));
        objections.push(expired.hint(Hint::wt(&["lease", "renew", name])));
    }
    objections.extend(lifecycle::require_active(record).err().map(Blocker::from));
    let mut strays: Vec<&RelPath> = paths.iter().filter(|path| !record.scope.allows(path, &[])).collect();
    if !strays.is_empty() {
        settings::team::load(session)?;
        let shared = settings::shared(&session.repo)?;
        strays.retain(|path| !record.scope.allows(path, &shared));
    }
    if !strays.is_empty() {
        let message = format!("the scope of '{name}' is {}, without {}", record.scope, text::some_of(strays));
        objections.push(Blocker::new("out-of-scope", message));
    }
    Ok(objections)
}
