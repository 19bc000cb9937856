//! Under the store's lock: resume, create, or refuse?

use uuid::Uuid;

use super::{Request, start::Start};
use crate::{
    allocation::{Worktree, placement::Placement, settings},
    base::{Error, Hint, Result},
    git::Branch,
    journal::{Claim, Claims, Session},
    os::fs,
    store::{Base, Name, Record},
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
}

pub fn decide(
    session: &Session,
    request: &Request,
    name: &Name,
    base: &Result<Base>,
    claims: &mut Claims,
) -> Result<Decision> {
    let worktrees = Worktree::all(session)?;
    let path = request.path.as_deref().map(fs::real_path).transpose()?;
    let namesake = worktrees.iter().find(|it| it.name == name.as_str() && (it.record.is_some() || it.damage.is_some()));
    if let Some((_, damage)) = namesake.and_then(|it| it.damage.as_ref()) {
        return Err(damage.clone());
    }
    let record = namesake.and_then(|it| it.record.as_ref());
    if let Some((worktree, record)) = namesake.zip(record).filter(|(it, _)| it.registration.is_some()) {
        worktree.claims().for_each(|claim| claims.take(claim));
        check_repeat(session, request, worktree, record, base, path.as_deref())?;
        return Ok(Decision::Resume(worktree.clone().into(), record.clone().into()));
    }

    let start = if request.detach {
        Start::detached(base.clone()?)
    } else {
        let branch = request.branch.clone().map_or_else(|| Branch::parse(name.as_str()), Ok)?;
        claims.take(Claim::branch(&branch));
        Start::on(session, request, name, branch, base, &worktrees)?
    };
    let path = match path {
        Some(path) => path,
        None => Placement::free_path(&settings::root(&session.repo)?, name.as_str(), &worktrees, claims)?,
    };
    let placement = Placement::claim(session, path.clone(), &path, &worktrees, claims)?;
    Ok(Decision::Create(Creation { placement, start, replaces: record.map(|record| record.id) }.into()))
}

/// A repeat must come from the same owner, and ask for nothing that the worktree is not.
fn check_repeat(
    session: &Session,
    request: &Request,
    worktree: &Worktree,
    record: &Record,
    base: &Result<Base>,
    path: Option<&std::path::Path>,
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
