//! The closed set of steps. Each is atomic, and can tell from the disk whether it has happened.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Bin, Directory, Swap};
use crate::{
    base::{AbsPath, Context, Digest, Error, Result},
    git::{Branch, BranchSettings, ObjectId, Repo},
    os::{Identity, Stat, durable, durable::Unsynced, fs},
    store::{Record, Store, document},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// Renames a file or directory to a path that is free.
    Move {
        from: AbsPath,
        to: AbsPath,
        identity: Identity,
    },
    Swap(Swap),
    Directory(Directory),
    /// Replaces, creates or removes a small file.
    Write {
        path: AbsPath,
        before: Option<Text>,
        after: Option<Text>,
    },
    /// Moves, creates or deletes a ref.
    Ref {
        name: String,
        before: Option<ObjectId>,
        after: Option<ObjectId>,
    },
    /// Moves a branch forward. It has happened if the branch contains `after`, however far it has gone since.
    Advance {
        name: String,
        before: Option<ObjectId>,
        after: ObjectId,
    },
    /// Keeps a commit alive under a ref of ours.
    Keep {
        name: String,
        commit: ObjectId,
    },
    /// Changes nothing, but fails if git has written to an admin directory since it was sealed.
    Expect {
        path: AbsPath,
        seal: Digest,
    },
    /// Undoes an earlier operation's `Keep`. Only after the commit point, like those below.
    Forget {
        name: String,
    },
    /// Removes a file of ours that nothing needs, whatever it holds.
    Discard {
        path: AbsPath,
    },
    /// Deletes a branch and its settings, unless it has moved or someone has checked it out.
    RetireBranch {
        branch: Branch,
        tip: ObjectId,
    },
    ConfigureBranch {
        branch: Branch,
        settings: BranchSettings,
    },
}

/// The content of a small file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text(#[serde(with = "crate::base::bytes")] Vec<u8>);

/// Where a step's target stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Probe {
    Before,
    After,
    /// It has not happened, and something is in the way of it.
    Obstructed(AbsPath),
    /// It has happened, and something is in the way of reversing it.
    Replaced(AbsPath),
    /// It has not happened, and now it cannot.
    Overtaken,
    /// Someone else has changed the target.
    Neither,
}

impl Step {
    /// Moves what is at `from` now.
    pub fn moving(from: &Path, to: &Path) -> Result<Self> {
        let gone = || Error::busy("changed", format!("'{}' has just vanished", from.display()));
        Ok(Self::Move { from: from.into(), to: to.into(), identity: Identity::of(from)?.ok_or_else(gone)? })
    }

    pub fn write(path: &Path, before: Option<Vec<u8>>, after: Option<Vec<u8>>) -> Self {
        Self::Write { path: path.into(), before: before.map(Text), after: after.map(Text) }
    }

    /// Replaces the document that is at `path` now, or with `None` removes it.
    pub fn document(path: &Path, after: Option<&impl Serialize>) -> Result<Self> {
        let after = after.map(document::encode).transpose()?.map(String::into_bytes);
        Ok(Self::write(path, fs::read_no_follow(path)?, after))
    }

    pub fn save_record(store: &Store, record: &Record) -> Result<Self> {
        Self::document(&store.record_path(record.id), Some(record))
    }

    pub fn remove_file(path: &Path) -> Result<Self> {
        Self::document(path, None::<&()>)
    }

    pub(super) fn probe(&self, repo: &Repo) -> Result<Probe> {
        fn compare<T: PartialEq>(now: &T, before: &T, after: &T) -> Probe {
            match now {
                _ if now == after => Probe::After,
                _ if now == before => Probe::Before,
                _ => Probe::Neither,
            }
        }
        Ok(match self {
            Self::Move { from, to, identity } => match (Identity::of(from)?, Identity::of(to)?) {
                (Some(source), None) if source == *identity => Probe::Before,
                (None, Some(target)) if target == *identity => Probe::After,
                (Some(source), Some(_)) if source == *identity => Probe::Obstructed(to.clone()),
                (Some(_), Some(target)) if target == *identity => Probe::Replaced(from.clone()),
                _ => Probe::Neither,
            },
            Self::Write { path, before, after } => compare(&fs::read_no_follow(path)?.map(Text), before, after),
            Self::Ref { name, before, after } => compare(&repo.find_ref(name)?, before, after),
            Self::Swap(swap) => swap.probe()?,
            Self::Directory(directory) => directory.probe()?,
            Self::Advance { name, before, after } => match repo.find_ref(name)? {
                now if now == *before => Probe::Before,
                Some(now) if repo.is_commit(*after)? && repo.contains(now, *after)? => Probe::After,
                _ => Probe::Overtaken,
            },
            // These can be repeated.
            _ => Probe::Before,
        })
    }

    /// The step that takes this one back, if there is anything to take back.
    pub fn inverse(&self) -> Option<Self> {
        match self.clone() {
            Self::Move { from, to, identity } => Some(Self::Move { from: to, to: from, identity }),
            Self::Write { path, before, after } => Some(Self::Write { path, before: after, after: before }),
            Self::Ref { name, before, after } => Some(Self::Ref { name, before: after, after: before }),
            Self::Swap(swap) => Some(Self::Swap(swap.inverse())),
            Self::Directory(directory) => Some(Self::Directory(directory.inverse())),
            Self::Keep { name, .. } => Some(Self::Forget { name }),
            _ => None,
        }
    }

    /// The ref that it locks while it runs.
    pub(super) fn locked_ref(&self) -> Option<String> {
        match self {
            Self::Ref { name, .. } | Self::Advance { name, .. } | Self::Keep { name, .. } | Self::Forget { name } => {
                Some(name.clone())
            }
            Self::RetireBranch { branch, .. } | Self::ConfigureBranch { branch, .. } => Some(branch.full_name()),
            _ => None,
        }
    }

    pub(super) fn deletes_ref(&self) -> bool {
        matches!(self, Self::Ref { after: None, .. } | Self::Forget { .. } | Self::RetireBranch { .. })
    }

    /// Does in `scratch` what can be done before the plan is journaled, so that it is synced with everything else.
    pub(super) fn prepare(&self, repo: &Repo, store: &Store, scratch: &Path, unsynced: &mut Unsynced) -> Result<()> {
        match self {
            // After a power cut, recovery must still recognise a file that was to move.
            Self::Move { from, identity, .. } if !identity.is_directory() => unsynced.tree(from)?,
            Self::Write { path, after: Some(Text(bytes)), .. } if path.starts_with(store.root()) => {
                let draft = draft_of(path, bytes, scratch);
                fs::write(&draft, bytes)?;
                unsynced.file(&draft);
            }
            Self::Keep { name, commit } | Self::Ref { name, before: None, after: Some(commit) } => {
                repo.draft_ref(name, *commit, scratch, unsynced)?
            }
            _ => {}
        }
        Ok(())
    }

    /// Applies a step whose target is [`Probe::Before`].
    pub(super) fn apply(
        &self,
        repo: &Repo,
        store: &Store,
        scratch: &Path,
        reason: &str,
        unsynced: &mut Unsynced,
    ) -> Result<()> {
        match self {
            Self::Move { from, to, .. } => {
                store.create_directories(fs::parent(to), unsynced)?;
                fs::rename_new(from, to).cannot(&format!("move '{from}' to"), to)?;
            }
            Self::Swap(swap) => swap.apply()?,
            Self::Directory(directory) => directory.apply()?,
            Self::Write { path, after: None, .. } | Self::Discard { path } => {
                Bin(scratch.to_owned()).keep_blocks(path);
                fs::remove_file(path)?;
            }
            Self::Write { path, after: Some(Text(bytes)), .. } => {
                Bin(scratch.to_owned()).keep_blocks(path);
                // There is no draft for a step that is repeated or reversed, and only the journal vouches for one.
                let draft = draft_of(path, bytes, scratch);
                if fs::read_no_follow(&draft)?.as_ref() == Some(bytes) {
                    store.share(&draft)?;
                    std::fs::rename(draft, path).cannot("write", path)?;
                } else {
                    durable::replace(path, &path.with_added_extension("git-wt-new"), bytes, |draft| {
                        store.share(draft)
                    })?;
                }
            }
            Self::Ref { name, before: None, after: Some(commit) } => repo.create_ref(name, *commit, reason, scratch)?,
            Self::Ref { name, before, after } => repo.swap_ref(name, *before, *after, reason)?,
            Self::Advance { name, before, after } => repo.swap_ref(name, *before, Some(*after), reason)?,
            Self::Keep { name, commit } => repo.keep(name, *commit, scratch, unsynced)?,
            Self::Forget { name } => repo.forget(name, unsynced)?,
            Self::Expect { path, seal: expected } => {
                if seal(path)? != *expected {
                    return Err(Error::busy("changed", "git changed the worktree while it was being examined"));
                }
            }
            Self::RetireBranch { branch, tip } => {
                if repo.branch_tip(branch)? == Some(*tip) && repo.worktree_using(branch, &repo.worktrees()?)?.is_none()
                {
                    repo.swap_ref(&branch.full_name(), Some(*tip), None, reason)?;
                    repo.note_ref_files(&branch.full_name(), unsynced)?;
                }
                if repo.branch_tip(branch)?.is_none() {
                    repo.remove_branch_settings(branch)?;
                }
            }
            Self::ConfigureBranch { branch, settings } => repo.configure_branch(branch, settings)?,
        }
        self.note_targets(repo, unsynced)
    }

    /// Notes what must be synced once it has happened, now or in a process that died.
    pub(super) fn note_targets(&self, repo: &Repo, unsynced: &mut Unsynced) -> Result<()> {
        match self {
            Self::Move { from, to, .. } => [from, to].into_iter().for_each(|path| unsynced.name(path)),
            Self::Swap(Swap { place, aside, .. }) => {
                [&*place.full(), aside].into_iter().for_each(|path| unsynced.name(path))
            }
            Self::Directory(directory) => unsynced.file(&directory.place.full()),
            Self::Write { path, .. } => unsynced.name(path),
            Self::Ref { name, .. } | Self::Advance { name, .. } => repo.note_ref_files(name, unsynced)?,
            _ => {}
        }
        Ok(())
    }

    /// Whether the operation can do without it, if someone stands in its way.
    pub(super) fn is_optional(&self) -> bool {
        matches!(self, Self::RetireBranch { .. } | Self::ConfigureBranch { .. })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Move { from, to, .. } => write!(f, "move '{from}' to '{to}'"),
            Self::Swap(Swap { place, after: None, .. }) | Self::Directory(Directory { place, after: None, .. }) => {
                write!(f, "remove '{}'", place.full().display())
            }
            Self::Swap(Swap { place, .. }) | Self::Directory(Directory { place, .. }) => {
                write!(f, "put back '{}'", place.full().display())
            }
            Self::Write { path, after: None, .. } | Self::Discard { path } => write!(f, "remove '{path}'"),
            Self::Write { path, .. } => write!(f, "write '{path}'"),
            Self::Ref { name, after: Some(commit), .. }
            | Self::Advance { name, after: commit, .. }
            | Self::Keep { name, commit } => {
                write!(f, "point {name} at {}", commit.short())
            }
            Self::Ref { name, .. } | Self::Forget { name } => write!(f, "delete {name}"),
            Self::Expect { path, .. } => write!(f, "check that '{path}' is unchanged"),
            Self::RetireBranch { branch, .. } => write!(f, "delete branch '{branch}'"),
            Self::ConfigureBranch { branch, .. } => write!(f, "configure branch '{branch}'"),
        }
    }
}

fn draft_of(path: &Path, bytes: &[u8], scratch: &Path) -> PathBuf {
    scratch.join(format!("{:.32}.draft", Digest::of_parts([path.as_os_str().as_encoded_bytes(), bytes]).to_string()))
}

/// Changes whenever git writes to the admin directory `git_dir`, submodules aside.
pub fn seal(git_dir: &Path) -> Result<Digest> {
    fn describe(directory: &Path, parts: &mut Vec<String>) -> Result<()> {
        for name in fs::names(directory)?.iter().filter(|name| *name != "modules") {
            match Stat::of(directory.join(name))? {
                Some(stat) if stat.is_directory() => describe(&directory.join(name), parts)?,
                Some(stat) => parts.push(format!("{name:?} {} {} {:?}", stat.inode, stat.size, stat.modified)),
                None => {}
            }
        }
        Ok(())
    }
    let mut parts = Vec::new();
    describe(git_dir, &mut parts).map(|()| Digest::of_parts(parts))
}
