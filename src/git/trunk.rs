//! The branch that work starts from and lands on.

use super::{Branch, ObjectId, Repo, refs::found};
use crate::base::{Error, Hint, Result};

#[derive(Debug, Clone)]
pub struct Trunk {
    pub branch: Branch,
    pub local: Option<ObjectId>,
    pub upstream: Option<Upstream>,
}

/// A remote-tracking branch.
#[derive(Debug, Clone)]
pub struct Upstream {
    pub remote: String,
    /// As the user would write it: `origin/main`.
    pub name: String,
    pub commit: ObjectId,
}

impl Trunk {
    /// The commits into which work counts as merged.
    pub fn tips(&self) -> Vec<ObjectId> {
        let mut tips: Vec<_> = self.local.into_iter().chain(self.upstream.as_ref().map(|it| it.commit)).collect();
        tips.dedup();
        tips
    }

    /// Where new work starts: at the upstream if trunk is merely behind it.
    pub fn start(&self, repo: &Repo) -> Result<(String, ObjectId)> {
        match (self.local, &self.upstream) {
            (Some(local), Some(upstream)) if local != upstream.commit && repo.contains(upstream.commit, local)? => {
                Ok((upstream.name.clone(), upstream.commit))
            }
            (Some(local), _) => Ok((self.branch.to_string(), local)),
            (None, Some(upstream)) => Ok((upstream.name.clone(), upstream.commit)),
            (None, None) => Err(Error::refused("no-trunk", format!("trunk '{}' has no commit", self.branch))),
        }
    }

    pub fn has_merged(&self, repo: &Repo, commit: ObjectId) -> Result<bool> {
        for tip in self.tips() {
            if repo.is_merged(commit, tip)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn unknown() -> Error {
        Error::refused("no-trunk", "there is no trunk to start from: make a first commit, or name it in wt.trunk")
            .hint(Hint::new(&["git", "config", "wt.trunk", "<branch>"]))
    }
}

impl Repo {
    /// `wt.trunk`, else the remote's default branch, else a usual name, else the main worktree's branch.
    pub fn trunk(&self) -> Result<Option<Trunk>> {
        let config = self.config()?;
        if let Some(name) = config.string("wt.trunk") {
            let name = name.strip_prefix("refs/heads/").unwrap_or(&name);
            let without_remote = name.split_once('/').filter(|(remote, _)| config.remotes().contains(remote));
            let trunk = self.first_trunk([name].into_iter().chain(without_remote.map(|it| it.1)).map(str::to_owned))?;
            return trunk.map(Some).ok_or_else(|| config.invalid("wt.trunk", "the name of an existing branch"));
        }
        let mut remotes = config.remotes();
        remotes.sort_by_key(|&remote| remote != "origin");
        let mut names = Vec::new();
        for remote in remotes {
            let prefix = format!("refs/remotes/{remote}/");
            let target = self.symbolic_target(&format!("{prefix}HEAD"))?;
            names.extend(target.and_then(|target| Some(target.strip_prefix(&prefix)?.to_owned())));
        }
        let current = self.head_at(&self.location.common_dir)?.branch.map(|branch| branch.to_string());
        let mut usual: Vec<String> = config.string("init.defaultbranch").into_iter().collect();
        usual.extend(["main", "master", "trunk"].map(str::to_owned));
        // A bare repository's HEAD is its default branch. Of several usual names, the checked-out one is meant.
        let is_bare = config.flag("core.bare", false)?;
        names.extend(current.clone().filter(|current| is_bare || usual.contains(current)));
        self.first_trunk(names.into_iter().chain(usual).chain(current))
    }

    /// For a command that can do without a trunk that is set wrongly. A failed read does not show that there is none.
    pub fn trunk_if_sound(&self) -> Result<Option<Trunk>> {
        self.trunk().or_else(|error| if error.is_io() { Err(error) } else { Ok(None) })
    }

    /// Among many workers, another fetch often holds the lock of a ref that this one wants.
    pub fn fetch(&self, remote: &str, refs: &[&str]) -> Result<()> {
        let arguments = ["fetch", "--quiet", "--no-write-fetch-head", "--no-auto-maintenance", "--", remote];
        let fetch = || self.location.git().env("LC_ALL", "C").args(arguments).args(refs).run().map(drop);
        let lost_race =
            |error: &Error| error.message.contains("cannot lock ref") || error.message.contains("incorrect old value");
        super::refs::retry_while_locked(super::refs::LOCK_PATIENCE, lost_race, fetch)
    }

    fn first_trunk(&self, names: impl Iterator<Item = String>) -> Result<Option<Trunk>> {
        for branch in names.filter_map(|name| Branch::parse(&name).ok()) {
            let local = self.branch_tip(&branch)?;
            let upstream = match local {
                Some(_) => self.upstream_of(&branch)?,
                None => self.remote_branches(&branch)?.into_iter().min_by_key(|it| it.remote != "origin"),
            };
            if local.is_some() || upstream.is_some() {
                return Ok(Some(Trunk { branch, local, upstream }));
            }
        }
        Ok(None)
    }

    fn upstream_of(&self, branch: &Branch) -> Result<Option<Upstream>> {
        let setting = |name| Ok::<_, Error>(self.config()?.string(&format!("branch.{branch}.{name}")));
        let (Some(remote), Some(merge)) = (setting("remote")?, setting("merge")?) else { return Ok(None) };
        self.tracking(&remote, &merge)
    }

    /// The branches of this name on every remote, as last fetched.
    pub fn remote_branches(&self, branch: &Branch) -> Result<Vec<Upstream>> {
        let remotes = self.config()?.remotes();
        remotes.iter().filter_map(|remote| self.tracking(remote, &branch.full_name()).transpose()).collect()
    }

    /// The ref in which a fetch from `remote` stores its ref `theirs`.
    fn tracking(&self, remote: &str, theirs: &str) -> Result<Option<Upstream>> {
        let Some(found_remote) = found(self.raw.find_remote(remote))? else { return Ok(None) };
        let is_fetch = |refspec: &git2::Refspec| refspec.direction() == git2::Direction::Fetch;
        for refspec in found_remote.refspecs().filter(|it| is_fetch(it) && it.src_matches(theirs)) {
            let Ok(ours) = refspec.transform(theirs) else { continue };
            let ours = String::from_utf8_lossy(&ours);
            if let (Some(name), Some(commit)) = (ours.strip_prefix("refs/remotes/"), self.find_ref(&ours)?) {
                return Ok(Some(Upstream { remote: remote.to_owned(), name: name.to_owned(), commit }));
            }
        }
        Ok(None)
    }
}
