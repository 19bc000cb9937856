//! Under the store's lock: resume, create, or refuse?

use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::{Request, start::Start};
use crate::{
    allocation::{Worktree, placement::Placement, pool, reserve::Others},
    base::{Error, Hint, Result},
    git::Branch,
    journal::{Claim, Claims, Session},
    os::{
        fs,
        process::{Process, Status},
    },
    settings,
    store::{Base, Name, Record, State},
};

pub enum Decision {
    Resume(Box<Worktree>, Box<Record>),
    Create(Box<Creation>),
}

pub struct Creation {
    pub placement: Placement,
    pub start: Start,
    /// The record of a worktree of this name that was removed with git.
    pub replaces: Option<Uuid>,
    /// The new record, but for what the checkout will add.
    pub record: Record,
    pub warnings: Vec<String>,
}

pub fn decide(
    session: &Session,
    request: &Request,
    name: &Name,
    base: &Result<Base>,
    idle_slots: Option<&[(PathBuf, bool)]>,
    claims: &mut Claims,
) -> Result<Decision> {
    let worktrees = Worktree::all(session)?;
    let path = request.path.as_deref().map(fs::real_path).transpose()?;
    let namesake = worktrees.iter().find(|it| it.name == name.as_str() && (it.record.is_some() || it.damage.is_some()));
    if let Some((_, damage)) = namesake.and_then(|it| it.damage.as_ref()) {
        return Err(damage.clone());
    }
    let others = Others::than(name.as_str(), &worktrees);
    let record = namesake.and_then(|it| it.record.as_ref());
    if let Some((worktree, record)) = namesake.zip(record).filter(|(it, _)| it.registration.is_some()) {
        claims.extend(worktree.claims());
        check_repeat(session, request, worktree, record, base, path.as_deref())?;
        others.authority(record.authority.as_ref().filter(|_| record.state == State::Parked), claims)?;
        return Ok(Decision::Resume(worktree.clone().into(), record.clone().into()));
    }

    others.authority(request.authority.as_ref(), claims)?;
    let warnings = others.scope(session, name.as_str(), &request.scope, claims)?;
    let start = if request.detach {
        Start::detached(base.clone()?)
    } else {
        let branch = request.branch.clone().map_or_else(|| Branch::parse(name.as_str()), Ok)?;
        claims.take(Claim::branch(&branch));
        Start::on(session, request, name, branch, base, &worktrees)?
    };
    let root = settings::root(&session.repo)?;
    let path = match (path, idle_slots) {
        (Some(path), _) => path,
        (None, Some(idle)) => pool::choose_slot(&root, idle, &worktrees, claims),
        (None, None) => Placement::free_path(&root, name.as_str(), &worktrees, claims)?,
    };
    let like = if idle_slots.is_some() { root.join(name.as_str().replace('/', "-")) } else { path.clone() };
    let placement = Placement::claim(session, path, &like, &worktrees, claims)?;
    let (owner, port) = (session.owner()?.clone(), others.ports(session, None, claims)?);
    let new = Record {
        foreign: request.is_foreign(),
        branch: start.branch.clone(),
        branch_created_at: start.created_at,
        authority: request.authority.clone(),
        scope: request.scope.clone(),
        labels: request.labels.clone(),
        warm: idle_slots.is_some(),
        borrower: Status::of(std::process::id()).filter(|_| request.borrowed).map(|ourselves| Process::of(&ourselves)),
        ..Record::new(name.clone(), owner, placement.admin.clone(), &placement.path, start.base.clone(), port)
    };
    Ok(Decision::Create(Creation { placement, start, replaces: record.map(|it| it.id), record: new, warnings }.into()))
}

/// A repeat must come from the same owner, and ask for nothing that the worktree is not.
fn check_repeat(
    session: &Session,
    request: &Request,
    worktree: &Worktree,
    record: &Record,
    base: &Result<Base>,
    path: Option<&Path>,
) -> Result<()> {
    let (name, show) = (&record.name, Hint::wt(&["show", record.name.as_str()]));
    if !session.may_act_for(&record.owner)? {
        return Err(Error::busy("other-owner", format!("'{name}' belongs to {}", record.owner)).hint(show));
    }
    worktree.require_owner(session)?;
    worktree.require_present()?;
    let on = record.branch.as_ref().map_or("a detached HEAD".to_owned(), |branch| format!("branch '{branch}'"));
    let is_same_base =
        |asked: &String| *asked == record.base.name || base.as_ref().is_ok_and(|it| it.commit == record.base.commit);
    let difference = if request.only_new {
        format!("at '{}'", worktree.path.display())
    } else if (request.detach || request.branch.is_some()) && request.branch != record.branch {
        format!("on {on}")
    } else if path.is_some_and(|path| path != worktree.path) {
        format!("at another path, '{}'", worktree.path.display())
    } else if request.base.as_ref().is_some_and(|asked| !is_same_base(asked)) {
        format!("from another base, {}", record.base.name)
    } else if request.pull.is_some() && base.as_ref().is_ok_and(|it| *it != record.base) {
        format!("from {} at {}", record.base.name, record.base.commit.short())
    } else if request.pull.is_some() && record.foreign != request.is_foreign() {
        format!("and was acquired {} --setup", if record.foreign { "without" } else { "with" })
    } else if request.authority.is_some() && request.authority != record.authority {
        "without that authority".to_owned()
    } else if !request.scope.paths.is_empty() && request.scope != record.scope {
        "with another scope".to_owned()
    } else if request.labels.iter().any(|(key, value)| record.labels.get(key) != Some(value)) {
        "with other labels".to_owned()
    } else if request.warm.is_some_and(|warm| warm != record.warm) {
        format!("and is {} a warm slot", if record.warm { "in" } else { "not in" })
    } else {
        return Ok(());
    };
    Err(Error::refused("name-taken", format!("'{name}' exists already, {difference}")).hint(show))
}

impl Creation {
    pub fn actions(&self) -> Vec<String> {
        let Start { branch, base, is_new_branch, .. } = &self.start;
        let create =
            branch.iter().filter(|_| *is_new_branch).map(|it| format!("create branch '{it}' from {}", base.name));
        create.chain([format!("check out {} at '{}'", base.commit.short(), self.placement.path.display())]).collect()
    }
}
