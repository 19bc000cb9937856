//! Branches, `HEAD` and other refs. Every change is a compare-and-swap.

use std::{
    fmt,
    path::PathBuf,
    time::{Duration, Instant},
};

use bstr::ByteSlice;
use git2::{ErrorCode, Reference};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ObjectId, Repo, hooks};
use crate::{
    base::{Error, Kind, Result},
    os::{
        Identity, Stamp, Stat,
        durable::Unsynced,
        fs,
        keys::{self, Key},
    },
};

/// How long a lock file of git's is waited for.
pub(super) const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// The short name of a local branch.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Branch(String);

impl Branch {
    pub fn parse(name: &str) -> Result<Self> {
        let branch = Self(name.to_owned());
        let is_reserved = name.starts_with('-') || ["HEAD", "@"].contains(&name);
        if is_reserved || name.contains('\0') || !Reference::is_valid_name(&branch.full_name()) {
            return Err(Error::refused("invalid-name", format!("'{name}' is not a valid branch name")));
        }
        Ok(branch)
    }

    pub(super) fn from_full_name(name: &[u8]) -> Option<Self> {
        name.strip_prefix(b"refs/heads/").map(|name| Self(name.to_str_lossy().into_owned()))
    }

    pub fn full_name(&self) -> String {
        format!("refs/heads/{}", self.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a worktree has checked out. A detached head has no branch, and an unborn branch no commit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub branch: Option<Branch>,
    pub commit: Option<ObjectId>,
}

pub(super) fn found<T>(result: Result<T, git2::Error>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::InvalidSpec) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// git removes empty directories of refs, even one that has just been made for a lock. That is worth another try.
pub(super) fn failure_to_lock(error: git2::Error) -> Error {
    match (error.class(), error.code()) {
        (git2::ErrorClass::Os, ErrorCode::NotFound) => Error::busy("git", error.message()),
        _ => error.into(),
    }
}

/// Repeats `attempt` for a while if it fails because someone holds one of git's lock files.
pub(super) fn retry_while_locked<T>(
    patience: Duration,
    is_locked: impl Fn(&Error) -> bool,
    attempt: impl Fn() -> Result<T>,
) -> Result<T> {
    let started = Instant::now();
    while started.elapsed() < patience {
        match attempt() {
            Err(error) if is_locked(&error) => std::thread::sleep(started.elapsed() / 4 + Duration::from_millis(1)),
            result => return result,
        }
    }
    attempt()
}

impl Repo {
    pub fn head(&self) -> Result<Head> {
        let head = self.raw.find_reference("HEAD")?;
        let commit = found(head.resolve())?.and_then(|resolved| resolved.target()).map(ObjectId::from);
        Ok(Head { branch: head.symbolic_target_bytes().and_then(Branch::from_full_name), commit })
    }

    pub fn find_ref(&self, full_name: &str) -> Result<Option<ObjectId>> {
        Ok(found(self.raw.refname_to_id(full_name))?.map(ObjectId::from))
    }

    pub fn branch_tip(&self, branch: &Branch) -> Result<Option<ObjectId>> {
        self.find_ref(&branch.full_name())
    }

    pub(super) fn symbolic_target(&self, full_name: &str) -> Result<Option<String>> {
        let reference = found(self.raw.find_reference(full_name))?;
        Ok(reference.and_then(|it| Some(it.symbolic_target_bytes()?.to_str_lossy().into_owned())))
    }

    /// The refs below `prefix`, which ends in a slash, with their targets.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<(String, ObjectId)>> {
        let list = || {
            let (before, mut refs) = (self.stamp_of_packed_refs()?, Vec::new());
            for reference in self.raw.references_glob(&format!("{prefix}*"))? {
                let reference = reference?;
                refs.extend(
                    reference.target().map(|id| (reference.name_bytes().to_str_lossy().into_owned(), id.into())),
                );
            }
            // libgit2 passes over a ref that git packs meanwhile, or gives an older value.
            if self.stamp_of_packed_refs()? == before {
                Ok(refs)
            } else {
                Err(Error::busy("changed", "git is packing the refs"))
            }
        };
        retry_while_locked(LOCK_PATIENCE, |error| error.kind == Kind::Busy, list)
    }

    /// Every commit that the reflog of `full_name` mentions.
    pub fn reflog(&self, full_name: &str) -> Result<Vec<ObjectId>> {
        // Reading a missing reflog would create it.
        if !self.raw.reference_has_log(full_name)? {
            return Ok(Vec::new());
        }
        let reflog = self.raw.reflog(full_name)?;
        let ids = reflog.iter().flat_map(|entry| [entry.id_old(), entry.id_new()]);
        Ok(ids.filter(|id| !id.is_zero()).map(ObjectId::from).collect())
    }

    /// The time before which git lets go of commits that only a reflog holds, if the user has set one.
    pub fn reflog_expiry(&self) -> Result<Option<Timestamp>> {
        let (config, key) = (self.config()?, "gc.reflogexpireunreachable");
        if config.string(key).is_none() {
            return Ok(None);
        }
        let seconds = self.location.git().args(["config", "--type=expiry-date", key]).run()?;
        let seconds: u64 = seconds.trim().to_str_lossy().parse().map_err(|_| config.invalid(key, "a date"))?;
        // For git, "now" is the end of time.
        Ok(Some(i64::try_from(seconds).ok().and_then(|it| Timestamp::from_second(it).ok()).unwrap_or(Timestamp::MAX)))
    }

    /// Whether the reflog of `full_name` shows that it has only followed commits made elsewhere, as by a fast-forward.
    pub fn has_only_followed(&self, full_name: &str) -> Result<bool> {
        let makes_commit = |message: &[u8]| {
            ["commit", "cherry-pick", "revert", "am:"].iter().any(|verb| message.starts_with_str(verb))
                || message.contains_str("Merge made")
        };
        let reflog = self.raw.reference_has_log(full_name)?.then(|| self.raw.reflog(full_name)).transpose()?;
        Ok(reflog.is_some_and(|log| {
            log.len() > 1 && !log.iter().any(|entry| makes_commit(entry.message_bytes().unwrap_or_default()))
        }))
    }

    /// The commit that `revision` names for the user, in the full syntax of git.
    pub fn resolve_commit(&self, revision: &str) -> Result<Option<ObjectId>> {
        if let Ok(commit) = self.raw.revparse_single(revision).and_then(|object| object.peel_to_commit()) {
            return Ok(Some(commit.id().into()));
        }
        let verify = ["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")];
        Ok(self.location.git().args(verify).ask(&[1, 128])?.and_then(|id| ObjectId::from_hex(id.trim())))
    }

    /// An existing branch that rules out `branch`, as `feat` and `feat/x` do each other.
    pub fn branch_in_the_way(&self, branch: &Branch) -> Result<Option<Branch>> {
        for (slash, _) in branch.0.match_indices('/') {
            let above = Branch(branch.0[..slash].to_owned());
            if self.branch_tip(&above)?.is_some() {
                return Ok(Some(above));
            }
        }
        let below = self.refs_under(&format!("{}/", branch.full_name()))?;
        Ok(below.first().and_then(|(name, _)| Branch::from_full_name(name.as_bytes())))
    }

    /// Moves `name` from `old` to `new`, where `None` is no ref. It fails if the ref is at anything else.
    pub fn swap_ref(&self, name: &str, old: Option<ObjectId>, new: Option<ObjectId>, reason: &str) -> Result<()> {
        if self.leaves_refs_to_git()? {
            let hex = |id: Option<ObjectId>| id.map_or_else(String::new, |id| id.to_string());
            let change = if new.is_some() { [name, &hex(new), &hex(old)] } else { ["-d", name, &hex(old)] };
            let update = ["update-ref", "--no-deref", "-m", reason];
            return self.location.git().args(update).args(change).run().map(drop);
        }
        let swap = || -> Result<()> {
            match (old, new) {
                // Expecting the null id makes libgit2 test for absence under the ref's lock.
                (_, Some(new)) => {
                    let expected = old.unwrap_or(new.null()).raw();
                    self.raw.reference_matching(name, new.raw(), true, expected, reason).map_err(failure_to_lock)?;
                    self.remove_spent_lock(name)?;
                }
                (old, None) => self.delete_ref(name, old)?,
            }
            Ok(())
        };
        retry_while_locked(LOCK_PATIENCE, |error| error.kind == Kind::Busy && error.code == "git", swap)
    }

    /// libgit2 runs no hooks and does not share what it creates.
    pub(super) fn leaves_refs_to_git(&self) -> Result<bool> {
        Ok(self.config()?.shared_permissions().is_some() || hooks::exists(&self.location, "reference-transaction")?)
    }

    /// libgit2 links a new ref to its lock file, and does not notice if it then fails to remove that.
    fn remove_spent_lock(&self, name: &str) -> Result<()> {
        let lock = self.own_lock(name);
        let Some(stat) = Stat::of(&lock).ok().flatten() else { return Ok(()) };
        let is_spent = Stat::of(self.location.common_dir.join(name))?.is_some_and(|it| it.inode == stat.inode);
        if is_spent { fs::remove_file(lock) } else { Ok(()) }
    }

    /// Notes the files that hold the ref `name`, with the directories that lead to them.
    pub fn note_ref_files(&self, name: &str, unsynced: &mut Unsynced) -> Result<()> {
        if !self.uses_reftable()? {
            unsynced.file(&self.location.common_dir.join(name));
        }
        self.note_own_ref_change(name, unsynced)
    }

    /// The same for a value that we wrote, and that was therefore synced before it got its name.
    pub(super) fn note_own_ref_change(&self, name: &str, unsynced: &mut Unsynced) -> Result<()> {
        let common_dir = &self.location.common_dir;
        if self.uses_reftable()? {
            return unsynced.tree(&common_dir.join("reftable"));
        }
        let (file, cache) = (common_dir.join(name), self.location.cache_of_synced());
        unsynced.name(&file);
        if !fs::exists(&file)? {
            unsynced.file(&self.packed_refs());
        }
        let known = keys::read(&cache);
        for directory in file.ancestors().skip(1).take_while(|path| path != common_dir) {
            // git removes these when they are empty, and one that is made again is another.
            let key = Identity::of(directory)?.filter(Identity::is_certain).map(Key::of);
            if key.is_none_or(|key| !known.contains(&key)) {
                unsynced.name(directory);
                key.into_iter().for_each(|key| unsynced.then_remember(&cache, key));
            }
        }
        Ok(())
    }

    /// The lock files that a change of the ref `name` takes: its own, and the [shared ones](Self::shared_ref_locks).
    pub fn ref_lock_files(&self, name: &str) -> [PathBuf; 3] {
        let [packed, tables] = self.shared_ref_locks();
        [self.own_lock(name), packed, tables]
    }

    pub fn own_lock(&self, name: &str) -> PathBuf {
        self.location.common_dir.join(format!("{name}.lock"))
    }

    /// The locks of the packed refs and of the reftables.
    pub fn shared_ref_locks(&self) -> [PathBuf; 2] {
        [self.packed_refs(), self.location.common_dir.join("reftable/tables.list")]
            .map(|file| file.with_added_extension("lock"))
    }

    /// Where it is a symlink, git locks and replaces what that leads to.
    pub(super) fn packed_refs(&self) -> PathBuf {
        gix_lock::acquire::resolve_symlink(&self.location.common_dir.join("packed-refs"))
    }

    pub(super) fn stamp_of_packed_refs(&self) -> Result<Option<Stamp>> {
        Ok(Stat::of(self.packed_refs())?.map(|stat| stat.stamp()))
    }

    pub(super) fn uses_reftable(&self) -> Result<bool> {
        fs::exists(self.location.common_dir.join("reftable/tables.list"))
    }

    pub fn has_replace_refs(&self) -> Result<bool> {
        Ok(!self.refs_under("refs/replace/")?.is_empty())
    }
}
