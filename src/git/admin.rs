//! A worktree's admin directory, built out of sight so that one rename registers it whole.
//!
//! Neither `git worktree add` nor libgit2 is safe to kill: both can leave an entry that breaks git.

use std::{
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{Head, Location, Repo, worktrees};
use crate::{
    base::Result,
    os::{copy, fs},
};

/// The lock reason that keeps `git worktree prune` away until the worktree is in place.
pub const IN_TRANSIT: &str = "git wt is putting this worktree in place\n";

/// What the `.git` file of a released directory points to, below the common dir. It never exists.
const RELEASED: &str = "git-wt/this-worktree-was-released";

/// Creates at `staged` an admin directory with `head` checked out, and the per-worktree settings of `model`.
pub fn stage(caller: &Repo, model: &Path, staged: &Path, work_dir: &Path, head: &Head) -> Result<Location> {
    let from = &caller.location;
    fs::create_directories(staged.join("refs"))?;
    fs::write(staged.join("commondir"), line(&from.common_dir))?;
    // Without it, libgit2 would take the main worktree's `HEAD` for this one's.
    fs::write(staged.join("gitdir"), line(&work_dir.join(".git")))?;
    let copy_to_staged = |file: &str| -> Result<bool> {
        let present = fs::exists(model.join(file))?;
        if present {
            fs::create_directories(fs::parent(&staged.join(file)))?;
            copy::file(&model.join(file), &staged.join(file))?;
        }
        Ok(present)
    };
    if from.config()?.flag("core.sparsecheckout", false)? {
        copy_to_staged("info/sparse-checkout")?;
    }
    if from.config()?.flag("extensions.worktreeconfig", false)? && copy_to_staged("config.worktree")? {
        for key in ["core.bare", "core.worktree"] {
            let file = staged.join("config.worktree");
            from.git().args(["config", "--file"]).args([file]).args(["--unset-all", key]).ask(&[5])?;
        }
    }
    let target = match (&head.branch, head.commit) {
        (Some(branch), _) => format!("ref: {}\n", branch.full_name()),
        (None, commit) => format!("{}\n", commit.unwrap_or(caller.empty_tree().null())),
    };
    let reftable = caller.uses_reftable()?;
    fs::write(staged.join("HEAD"), if reftable { "ref: refs/heads/.invalid\n" } else { &target })?;
    let location = from.sibling(staged, Some(work_dir))?;
    if reftable {
        fs::write(staged.join("refs/heads"), "this repository uses the reftable format\n")?;
        fs::create_directories(staged.join("reftable"))?;
        fs::write(staged.join("reftable/tables.list"), "")?;
        set_head(&location, head)?;
    }
    Ok(location)
}

/// Points the `HEAD` of an archived admin directory at `head`.
pub fn ensure_head(caller: &Repo, archived: &Path, head: &Head) -> Result<()> {
    fs::write(archived.join("commondir"), line(&caller.location.common_dir))?;
    let location = caller.location.sibling(archived, None)?;
    if location.open()?.head()?.branch == head.branch { Ok(()) } else { set_head(&location, head) }
}

fn set_head(location: &Location, head: &Head) -> Result<()> {
    let repo = location.open()?;
    match (&head.branch, head.commit) {
        (Some(branch), _) => drop(repo.raw.reference_symbolic("HEAD", &branch.full_name(), true, "")?),
        (None, Some(commit)) => {
            // In a reftable, libgit2 can only detach a `HEAD` that exists.
            repo.raw.reference_symbolic("HEAD", "refs/git-wt/unborn", true, "")?;
            repo.raw.reference("HEAD", commit.raw(), true, "")?;
        }
        (None, None) => {}
    }
    Ok(())
}

/// The contents of the files that tie a worktree to its admin directory, in the form that git writes them.
pub struct Links {
    /// `.git` in the worktree.
    pub dot_git: Vec<u8>,
    /// `gitdir` in the admin directory.
    pub gitdir: Vec<u8>,
}

impl Links {
    pub const COMMON_DIR: &str = "../..\n";

    pub fn new(caller: &Location, git_dir: &Path, work_dir: &Path) -> Result<Self> {
        let config = caller.config()?;
        // Without the extension, which is not ours to set, an older git would prune a relative worktree.
        let relative =
            config.flag("worktree.userelativepaths", false)? && config.flag("extensions.relativeworktrees", false)?;
        let link = |from: &Path, to: &Path| if relative { line(&fs::relative(from, to)) } else { line(to) };
        Ok(Self {
            dot_git: [b"gitdir: ", &link(work_dir, git_dir)[..]].concat(),
            gitdir: link(git_dir, &work_dir.join(".git")),
        })
    }

    /// A `.git` file that makes git refuse to work in a released directory, or in any repository around it.
    pub fn released(common_dir: &Path) -> Vec<u8> {
        [b"gitdir: ", &line(&common_dir.join(RELEASED))[..]].concat()
    }
}

fn line(path: &Path) -> Vec<u8> {
    [path.as_os_str().as_bytes(), b"\n"].concat()
}

/// The common dir of the repository from which the current directory was released.
pub(super) fn repository_of_released_directory() -> Option<PathBuf> {
    let current = std::env::current_dir().ok()?;
    let named = current.ancestors().find_map(|directory| worktrees::git_dir_named_in(directory).ok()?)?;
    named.ends_with(RELEASED).then(|| fs::parent(fs::parent(&named)).to_owned())
}

/// `core.worktree` in the file `config`.
pub fn work_dir_in(config: &Path) -> Result<Option<PathBuf>> {
    Ok(git2::Config::open(config)?.get_path("core.worktree").ok())
}

/// What the file `config` would hold with another `core.worktree`.
pub fn with_work_dir(config: &Path, work_dir: &Path, scratch: &Path) -> Result<Vec<u8>> {
    let draft = scratch.join("draft-config");
    fs::write(&draft, fs::read(config)?.unwrap_or_default())?;
    git2::Config::open(&draft)?.set_str("core.worktree", &work_dir.to_string_lossy())?;
    Ok(fs::read(draft)?.unwrap_or_default())
}
