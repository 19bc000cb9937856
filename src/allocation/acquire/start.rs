//! What a new worktree checks out: a new branch, one that exists here or on a remote, or a bare commit.

use super::Request;
use crate::{
    allocation::{Worktree, tombstone::Tombstone},
    base::{Error, Hint, Result, text},
    git::{Branch, BranchSettings, Head, ObjectId, Repo, Trunk},
    journal::{Operation, Plan, Session, Step},
    settings,
    store::{Base, Name},
};

pub struct Start {
    pub branch: Option<Branch>,
    pub base: Base,
    pub is_new_branch: bool,
    /// Where we created the branch, now or for an earlier task of this name.
    pub created_at: Option<ObjectId>,
    /// The upstream of a branch that is taken from a remote. One from trunk has none, so no push lands there.
    tracking: BranchSettings,
}

pub fn fetch_if_asked(session: &Session, request: &Request) -> Result<()> {
    let repo = &session.repo;
    if session.mode.dry_run || !request.fetch.map_or_else(|| settings::fetch(repo), Ok)? {
        return Ok(());
    }
    let remotes = repo.config()?.remotes();
    let of_base =
        request.base.as_ref().and_then(|base| base.split_once('/')).map(|it| it.0).filter(|it| remotes.contains(it));
    let fetch = |remote: &str| Operation::with_remote(session, &[], remote, || repo.fetch(remote, &[]));
    of_base.or(usual_remote(repo)?.as_deref()).map_or(Ok(()), fetch)
}

/// Trunk's remote, else origin, else the first.
pub fn usual_remote(repo: &Repo) -> Result<Option<String>> {
    let of_trunk = repo.trunk_if_sound()?.and_then(|trunk| trunk.upstream).map(|upstream| upstream.remote);
    Ok(of_trunk.or(repo.config()?.remotes().into_iter().min_by_key(|&remote| remote != "origin").map(str::to_owned)))
}

/// `--base`, or else trunk.
pub fn base(session: &Session, request: &Request) -> Result<Base> {
    let repo = &session.repo;
    if let Some(seed) = &request.seed {
        return seed.base(session);
    }
    let (name, commit) = match &request.base {
        None => repo.trunk()?.ok_or_else(Trunk::unknown)?.start(repo)?,
        Some(revision) => {
            let unknown = || Error::refused("unknown-revision", format!("'{revision}' is not a commit"));
            (revision.clone(), repo.resolve_commit(revision)?.ok_or_else(unknown)?)
        }
    };
    Ok(Base { name, commit })
}

impl Start {
    pub fn detached(base: Base) -> Self {
        Self { branch: None, base, is_new_branch: false, created_at: None, tracking: Vec::new() }
    }

    /// Chooses as `git switch` would, and creates the branch from `base` where that would fail.
    pub fn on(
        session: &Session,
        request: &Request,
        name: &Name,
        branch: Branch,
        base: &Result<Base>,
        worktrees: &[Worktree],
    ) -> Result<Self> {
        let repo = &session.repo;
        let has_base = request.base.is_some() || request.seed.is_some() || request.pull.is_some();
        let detach = Hint::wt(&["acquire", "--detach", "--base", branch.as_str(), name.as_str()]);
        if let Some(tip) = repo.branch_tip(&branch)? {
            if has_base && base.clone()?.commit != tip {
                let message = format!("branch '{branch}' exists already, so it cannot start from another commit");
                return Err(Error::refused("branch-exists", message).hint(Hint::wt(&[
                    "acquire",
                    "--branch",
                    branch.as_str(),
                    name.as_str(),
                ])));
            }
            if let Some(user) =
                repo.worktree_using(&branch, worktrees.iter().filter_map(|it| it.registration.as_ref()))?
            {
                let message = format!("branch '{branch}' is checked out at '{}'", user.path.display());
                return Err(Error::refused("branch-in-use", message).hint(detach));
            }
            let left = Tombstone::find(&session.store, name.as_str())?.and_then(|tombstone| tombstone.branch);
            let created_at = left.filter(|left| left.name == branch && left.tip == tip).map(|left| left.created_at);
            let base = Base { name: branch.to_string(), commit: tip };
            return Ok(Self { branch: Some(branch), created_at, ..Self::detached(base) });
        }
        if let Some(other) = repo.branch_in_the_way(&branch)? {
            return Err(Error::refused("branch-conflict", format!("branch '{branch}' cannot exist beside '{other}'")));
        }
        let mut remote = if !has_base { repo.remote_branches(&branch)? } else { Vec::new() };
        if let Some(preferred) =
            repo.config()?.string("checkout.defaultremote").filter(|it| remote.iter().any(|other| other.remote == *it))
        {
            remote.retain(|candidate| candidate.remote == preferred);
        }
        let (base, tracking) = match &remote[..] {
            [] => (base.clone()?, Vec::new()),
            [only] => {
                let tracking =
                    vec![("remote".to_owned(), only.remote.clone()), ("merge".to_owned(), branch.full_name())];
                (Base { name: only.name.clone(), commit: only.commit }, tracking)
            }
            [first, ..] => {
                let message = format!("'{branch}' could be any of {}", text::some_of(remote.iter().map(|it| &it.name)));
                let hint = Hint::wt(&["acquire", "--base", &first.name, "--branch", branch.as_str(), name.as_str()]);
                return Err(Error::refused("ambiguous-branch", message).hint(hint));
            }
        };
        Ok(Self { branch: Some(branch), is_new_branch: true, created_at: Some(base.commit), base, tracking })
    }

    pub fn head(&self) -> Head {
        Head { branch: self.branch.clone(), commit: Some(self.base.commit) }
    }

    pub fn add_steps(&self, plan: &mut Plan) {
        let Some(branch) = self.branch.as_ref().filter(|_| self.is_new_branch) else { return };
        plan.reversible.push(Step::Ref { name: branch.full_name(), before: None, after: Some(self.base.commit) });
        if !self.tracking.is_empty() {
            plan.finishing.push(Step::ConfigureBranch { branch: branch.clone(), settings: self.tracking.clone() });
        }
    }
}
