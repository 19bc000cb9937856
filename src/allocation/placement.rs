//! Choosing where a worktree and its admin directory go, and the steps that put them there.

use std::path::{Path, PathBuf};

use super::Worktree;
use crate::{
    base::{Error, Result},
    git::admin::{self, Links},
    journal::{Claim, Claims, Operation, Plan, Session, Step},
    os::{Stat, fs, mounts::Mounts},
};

#[derive(Debug, Clone)]
pub struct Placement {
    pub path: PathBuf,
    pub git_dir: PathBuf,
    /// The name of `git_dir`.
    pub admin: String,
}

impl Placement {
    /// A free directory in `root` for `name`. `feat/x`, `feat-x` and `Feat-x` each get their own.
    pub fn free_path(root: &Path, name: &str, worktrees: &[Worktree], claims: &Claims) -> Result<PathBuf> {
        let on_disk = fs::names(root)?.into_iter().map(|name| root.join(name));
        let registered = worktrees.iter().filter(|it| it.registration.is_some()).map(|it| it.path.clone());
        let taken: Vec<Claim> = on_disk.chain(registered).map(|path| Claim::path(&path)).collect();
        let is_free = |claim: Claim| !taken.contains(&claim) && claims.is_free(&claim);
        Ok(root.join(numbered(&name.replace('/', "-"), |name| is_free(Claim::path(&root.join(name))))))
    }

    /// Claims `path`, which must be absent or an empty directory, and a free admin directory named like `like`.
    pub fn claim(
        session: &Session,
        path: PathBuf,
        like: &Path,
        worktrees: &[Worktree],
        claims: &mut Claims,
    ) -> Result<Self> {
        claims.take(Claim::path(&path));
        let refuse = |why: String| Err(Error::refused("path-taken", format!("'{}' {why}", path.display())));
        if let Some(other) = worktrees.iter().find(|it| it.registration.is_some() && it.path == path) {
            return refuse(format!("is the worktree '{}'", other.name));
        }
        if path.starts_with(session.store.root())
            || path.starts_with(session.repo.location.common_dir.join("worktrees"))
        {
            return refuse("is inside git's own files".to_owned());
        }
        if let Some(stat) = Stat::of(&path)? {
            if !stat.is_directory() || !fs::names(&path)?.is_empty() {
                return refuse("already exists".to_owned());
            }
            if !Mounts::ours()?.within(&path).is_empty() {
                return refuse("is a mount point, which cannot be renamed: choose a directory inside it".to_owned());
            }
        }
        let admin_root = session.repo.location.common_dir.join("worktrees");
        let taken: Vec<Claim> =
            fs::names(&admin_root)?.iter().map(|name| Claim::admin(&admin_root.join(name))).collect();
        let is_free = |claim: Claim| !taken.contains(&claim) && claims.is_free(&claim);
        let stem = admin_stem(&like.file_name().unwrap_or_default().to_string_lossy());
        let admin = numbered(&stem, |name| is_free(Claim::admin(&admin_root.join(name))));
        claims.take(Claim::admin(&admin_root.join(&admin)));
        Ok(Self { path, git_dir: admin_root.join(&admin), admin })
    }

    /// Links the two directories that are out of sight as they will be once in place, and adds the steps that move
    /// them there. The worktree's appearing is the commit point.
    pub fn publish(&self, operation: &mut Operation, work_dir: &Path, git_dir: &Path, plan: &mut Plan) -> Result<()> {
        let (caller, bin, unsynced) = (&operation.session.repo.location, operation.bin()?, &mut operation.unsynced);
        let links = Links::new(caller, &self.git_dir, &self.path)?;
        let files = [
            (work_dir.join(".git"), &links.dot_git[..]),
            (git_dir.join("gitdir"), &links.gitdir),
            (git_dir.join("commondir"), Links::COMMON_DIR.as_bytes()),
            (git_dir.join("locked"), admin::IN_TRANSIT.as_bytes()),
        ];
        for (path, content) in files {
            bin.throw(&path)?;
            fs::write(&path, content)?;
            unsynced.file(&path);
        }
        unsynced.name(work_dir);
        unsynced.name(git_dir);
        if fs::exists(&self.path)? {
            // Only an empty directory can be removed this way, so nothing is lost if it has been filled since.
            let _ = std::fs::remove_dir(&self.path);
        }
        plan.reversible.extend([Step::moving(git_dir, &self.git_dir)?, Step::moving(work_dir, &self.path)?]);
        plan.finishing.push(Step::write(&self.git_dir.join("locked"), Some(admin::IN_TRANSIT.into()), None));
        Ok(())
    }
}

/// The first of `stem`, `stem-2`, `stem-3` and so on that is free.
fn numbered(stem: &str, is_free: impl Fn(&str) -> bool) -> String {
    let mut candidates = [stem.to_owned()].into_iter().chain((2..).map(|number: u64| format!("{stem}-{number}")));
    candidates.find(|name| is_free(name)).unwrap_or_default()
}

/// The name of an admin directory appears in ref names, such as `worktrees/<admin>/HEAD`.
pub fn admin_stem(name: &str) -> String {
    name.chars().take(60).map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' }).collect()
}
