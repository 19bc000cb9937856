//! The worktrees that git knows, read from their admin directories.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::Duration,
};

use bstr::ByteSlice;

use super::{Branch, Head, ObjectId, Repo};
use crate::{
    base::{Error, Result},
    os::{Stat, Time, fs, threads},
};

/// The files in an admin directory that show an unfinished git command, and that command.
const IN_PROGRESS: &[(&str, &str)] = &[
    ("rebase-merge", "rebase"),
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("BISECT_LOG", "bisect"),
    ("NOTES_MERGE_PARTIAL", "notes merge"),
];

#[derive(Debug, Clone)]
pub struct Registration {
    pub git_dir: PathBuf,
    pub path: PathBuf,
    pub is_main: bool,
}

/// What stands at the path that git has registered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    /// A directory that links back to this registration.
    Present,
    Missing,
    /// Something that is not, or is no longer provably, this worktree.
    Foreign,
}

impl Registration {
    /// The linked worktree with the admin directory `git_dir`, if that is one.
    pub fn linked(git_dir: &Path) -> Result<Option<Self>> {
        let Some(link) = read_link_file(&git_dir.join("gitdir"))?.filter(|link| !link.trim().is_empty()) else {
            return Ok(None);
        };
        let dot_git = fs::normalize(&git_dir.join(OsStr::from_bytes(without_line_end(&link))));
        Ok(Some(Self { git_dir: git_dir.to_owned(), path: fs::parent(&dot_git).to_owned(), is_main: false }))
    }

    pub fn presence(&self) -> Result<Presence> {
        if !fs::exists(&self.path)? {
            return Ok(Presence::Missing);
        }
        let links_back = self.is_main
            || git_dir_named_in(&self.path)?.is_some_and(|named| {
                named == self.git_dir || named.canonicalize().is_ok_and(|real| real == self.git_dir)
            });
        Ok(if links_back { Presence::Present } else { Presence::Foreign })
    }

    /// The reason given to `git worktree lock`, if it is locked.
    pub fn lock_reason(&self) -> Result<Option<String>> {
        Ok(fs::read(self.git_dir.join("locked"))?.map(|reason| reason.trim().to_str_lossy().into_owned()))
    }

    /// The branches that a rebase or a bisection here will return to or update.
    fn branches_in_use(&self) -> Result<Vec<Branch>> {
        let mut branches = Vec::new();
        for file in ["rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"] {
            let text = fs::read(self.git_dir.join(file))?.unwrap_or_default();
            branches.extend(text.lines().filter_map(Branch::from_full_name));
        }
        let bisected = fs::read(self.git_dir.join("BISECT_START"))?;
        branches.extend(bisected.and_then(|name| Branch::parse(&name.trim().to_str_lossy()).ok()));
        Ok(branches)
    }
}

/// The git directory that the `.git` file in `work_dir` names.
pub fn git_dir_named_in(work_dir: &Path) -> Result<Option<PathBuf>> {
    let dot_git = work_dir.join(".git");
    if Stat::of(&dot_git)?.is_none_or(|stat| stat.is_directory()) {
        return Ok(None);
    }
    let text = fs::read(&dot_git)?.unwrap_or_default();
    let named = without_line_end(&text).strip_prefix(b"gitdir: ");
    Ok(named.map(|named| fs::normalize(&work_dir.join(OsStr::from_bytes(named)))))
}

/// `git worktree move` and `repair` empty that file before they write it. The worktree is not gone meanwhile.
fn read_link_file(path: &Path) -> Result<Option<Vec<u8>>> {
    for pause in [1, 5, 25, 125].map(Duration::from_millis) {
        let link = fs::read(path)?;
        let is_young = |stat: Stat| stat.changed > Time::ago(Duration::from_secs(1));
        if link.as_ref().is_none_or(|link| !link.is_empty()) {
            return Ok(link);
        }
        if !Stat::of(path)?.is_some_and(is_young) {
            break;
        }
        std::thread::sleep(pause);
    }
    fs::read(path)
}

fn without_line_end(line: &[u8]) -> &[u8] {
    line.trim_end_with(|c| c == '\n' || c == '\r')
}

impl Repo {
    /// The main worktree, unless the repository is bare.
    pub fn main_worktree(&self) -> Result<Option<Registration>> {
        let common_dir = &self.location.common_dir;
        let path = if self.location.git_dir == *common_dir && self.location.work_dir.is_some() {
            self.location.work_dir.clone()
        } else if self.raw.config()?.get_bool("core.bare").unwrap_or(false) {
            None
        } else if let Ok(configured) = self.raw.config()?.get_path("core.worktree") {
            Some(fs::real_path(&common_dir.join(configured))?)
        } else {
            // Nothing leads from a separate git dir to its worktree, so like git we name the git dir.
            Some(if common_dir.ends_with(".git") { fs::parent(common_dir) } else { common_dir }.to_owned())
        };
        Ok(path.map(|path| Registration { git_dir: common_dir.clone(), path, is_main: true }))
    }

    /// The main worktree, then the linked ones.
    pub fn worktrees(&self) -> Result<Vec<Registration>> {
        let admin_root = self.location.common_dir.join("worktrees");
        let linked = threads::map(fs::names(&admin_root)?, |name| Registration::linked(&admin_root.join(name)));
        [self.main_worktree()].into_iter().chain(linked).filter_map(Result::transpose).collect()
    }

    /// The worktree in which the command was started.
    pub fn current_worktree(&self) -> Result<Option<Registration>> {
        match &self.location.work_dir {
            None => Ok(None),
            Some(_) if self.location.git_dir == self.location.common_dir => self.main_worktree(),
            Some(_) => Registration::linked(&self.location.git_dir),
        }
    }

    /// What the worktree with the admin directory `git_dir` has checked out.
    pub fn head_at(&self, git_dir: &Path) -> Result<Head> {
        let text = fs::read(git_dir.join("HEAD"))?.unwrap_or_default();
        if let Some(commit) = ObjectId::from_hex(text.trim()) {
            return Ok(Head { branch: None, commit: Some(commit) });
        }
        match text.trim().strip_prefix(b"ref: ").filter(|name| name.is_utf8()).and_then(Branch::from_full_name) {
            Some(branch) if branch.as_str() != ".invalid" => {
                Ok(Head { commit: self.branch_tip(&branch)?, branch: Some(branch) })
            }
            _ => self.location.sibling(git_dir, None)?.open()?.head(),
        }
    }

    /// The worktree that has `branch` checked out, or is rebasing or bisecting it.
    pub fn worktree_using<'a>(
        &self,
        branch: &Branch,
        among: impl IntoIterator<Item = &'a Registration>,
    ) -> Result<Option<&'a Registration>> {
        for worktree in among {
            // It may have been released since it was listed.
            let head = match self.head_at(&worktree.git_dir) {
                Err(_) if !fs::exists(worktree.git_dir.join("HEAD"))? => continue,
                head => head?,
            };
            if head.branch.as_ref() == Some(branch) || worktree.branches_in_use()?.contains(branch) {
                return Ok(Some(worktree));
            }
        }
        Ok(None)
    }

    /// The git command that has stopped half way in this worktree.
    pub fn command_in_progress(&self) -> Result<Option<&'static str>> {
        let reftable = self.uses_reftable()?;
        for &(file, command) in IN_PROGRESS {
            let in_reftable = reftable && file.ends_with("_HEAD") && self.find_ref(file)?.is_some();
            if in_reftable || fs::exists(self.location.git_dir.join(file))? {
                return Ok(Some(command));
            }
        }
        Ok(None)
    }

    /// The objects that this worktree's admin directory keeps alive by more than a reflog.
    pub fn objects_held_by_admin(&self) -> Result<Vec<ObjectId>> {
        let git_dir = &self.location.git_dir;
        let mut ids = Vec::new();
        for name in ["HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "MERGE_AUTOSTASH"] {
            ids.extend(self.find_ref(name)?);
        }
        if self.uses_reftable()? || !fs::names(&git_dir.join("refs"))?.is_empty() {
            let list = ["for-each-ref", "--format=%(objectname)", "refs/worktree", "refs/bisect", "refs/rewritten"];
            ids.extend(self.location.git().args(list).run()?.lines().filter_map(ObjectId::from_hex));
        }
        // To-do lists and autostashes name commits that no ref does.
        let mut files = vec![git_dir.join("MERGE_HEAD")];
        for directory in ["rebase-merge", "rebase-apply", "sequencer"].map(|name| git_dir.join(name)) {
            files.extend(
                fs::names(&directory)?
                    .iter()
                    .map(|name| directory.join(name))
                    .filter(|it| fs::is_file(it).unwrap_or(true)),
            );
        }
        for file in files {
            let text = fs::read(file)?.unwrap_or_default();
            let words = text.fields().filter(|word| word.len() >= 7 && word.iter().all(u8::is_ascii_hexdigit));
            for word in words {
                match self.raw.find_commit_by_prefix(&word.to_str_lossy()).map_err(Error::from) {
                    Ok(commit) => ids.push(commit.id().into()),
                    Err(error) if error.is_io() => return Err(error),
                    // Any word can look like an id.
                    Err(_) => {}
                }
            }
        }
        ids.sort();
        ids.dedup();
        Ok(ids)
    }
}
