//! `handoff`: a task says that it is finished, at one commit.

use super::{Amended, Amendment, reserve_and_amend};
use crate::{
    allocation::{Worktree, lease, reserve::Others},
    base::{Blocker, Error, Hint, RelPath, Result, text},
    git::{ObjectId, Repo},
    journal::{Claims, Outcome, Session},
    os::durable::Unsynced,
    settings,
    store::{Record, State},
    workdir::{Depth, Scan},
};

pub fn handoff(session: &Session, selector: Option<&str>) -> Result<Outcome<Amended>> {
    // A parked task has given up its authority, and a ready one holds it.
    let reserve = |record: &Record, claims: &mut Claims| match record.state {
        State::Parked => {
            Others::than(record.name.as_str(), &Worktree::all(session)?).authority(record.authority.as_ref(), claims)
        }
        _ => Ok(()),
    };
    reserve_and_amend(session, selector, reserve, |worktree, record, ()| {
        lease::require_unopposed(worktree, &lease::Writer::caller())?;
        let commit = finished_commit(session, worktree, record)?;
        let summary = format!("handed off '{}' at {}", record.name, commit.short());
        Ok(Amendment::of(record, "handed-off", summary, |it| (it.state, it.frozen) = (State::Ready, Some(commit))))
    })
}

/// The commit at which a task is finished. It fails with every reason why it is not.
pub fn finished_commit(session: &Session, worktree: &Worktree, record: &Record) -> Result<ObjectId> {
    let (repo, name) = (worktree.open(&session.repo)?, &record.name);
    let scan = Scan::take(&repo, Depth::Status)?;
    let look = Hint::new(&["git", "-C", &worktree.path.to_string_lossy(), "status"]);
    let mut blockers: Vec<Blocker> = scan
        .status()
        .blockers(name.as_str(), repo.command_in_progress()?)
        .into_iter()
        .map(|it| it.hint(look.clone()))
        .collect();
    let commit = scan.head.commit.ok_or_else(|| Error::refused("no-commit", format!("'{name}' has no commit")))?;
    let strays = out_of_scope(&session.repo, record, commit)?;
    if !strays.is_empty() {
        let message = format!("'{name}' has changed paths outside its scope: {}", text::some_of(&strays));
        let wider: Vec<String> =
            record.scope.paths.iter().chain(&strays).map(|path| format!("--scope=:/{path}")).collect();
        let words: Vec<&str> = ["set", name.as_str()].into_iter().chain(wider.iter().map(String::as_str)).collect();
        blockers.push(Blocker::new("out-of-scope", message).hint(Hint::wt(&words)));
    }
    if !blockers.is_empty() {
        return Err(Error::refused("handoff-blocked", format!("cannot hand off '{name}'")).blockers(blockers));
    }
    // From here on others rely on the commit, which git did not sync.
    let mut unsynced = Unsynced::default();
    repo.note_new_objects(&repo.commits_between(&[record.base.commit], &[commit])?, &mut unsynced)?;
    if !session.mode.dry_run {
        unsynced.sync()?;
    }
    Ok(commit)
}

/// The paths outside its scope that the task has changed by `commit`. What it merged in from trunk does not count.
fn out_of_scope(repo: &Repo, record: &Record, commit: ObjectId) -> Result<Vec<RelPath>> {
    if record.scope.paths.is_empty() {
        return Ok(Vec::new());
    }
    let mut forks = Vec::new();
    for tip in repo.trunk()?.map(|trunk| trunk.tips()).unwrap_or_default() {
        forks.extend(repo.merge_base(tip, commit)?);
    }
    let (tree, shared) = (repo.tree_of(Some(commit))?, settings::shared(repo)?);
    let mut strays = repo.changed_paths(repo.tree_of(Some(forks.pop().unwrap_or(record.base.commit)))?, tree)?;
    for fork in forks {
        let also = repo.changed_paths(repo.tree_of(Some(fork))?, tree)?;
        strays.retain(|path| also.binary_search(path).is_ok());
    }
    strays.retain(|path| !record.scope.allows(path, &shared));
    Ok(strays)
}
