//! What a worktree holds, and everything that stands in the way of its release. It writes nothing.

use std::path::PathBuf;

use super::{Request, commits::Commits};
use crate::{
    allocation::{
        Worktree,
        lease::{self, Writer},
    },
    base::{Blocker, Digest, Hint, Result, text},
    git::{
        Repo,
        worktrees::{Presence, Registration},
    },
    journal::{self, Session},
    os::{
        fs,
        mounts::Mounts,
        threads,
        users::{self, User},
    },
    settings,
    workdir::{Depth, Scan, Status, nested, rebuildable::Classes},
};

pub const IN_USE: &str = "in-use";
pub const LEASED: &str = "leased";
/// The blockers that are other processes.
pub const PROCESSES: [&str; 2] = [IN_USE, LEASED];

pub struct Assessment<'a> {
    pub worktree: &'a Worktree,
    /// Absent if git has no such worktree any more.
    pub found: Option<Holdings>,
    /// What `--force` does not pass.
    firm: Vec<Blocker>,
    forceable: Vec<Blocker>,
}

pub struct Holdings {
    pub repo: Repo,
    /// Whether its directory is there and is ours to move. If not, only the admin directory is looked at.
    pub is_present: bool,
    /// Of the admin directory, before anything in it was read.
    pub seal: Digest,
    pub scan: Scan,
    pub status: Status,
    pub classes: Classes,
    pub commits: Commits,
    pub in_progress: Option<&'static str>,
    pub users: Vec<User>,
    pub mounts: Mounts,
}

impl<'a> Assessment<'a> {
    pub fn of(session: &Session, worktree: &'a Worktree, writer: &Writer) -> Result<Self> {
        let mut assessment = Self { worktree, found: None, firm: Vec::new(), forceable: Vec::new() };
        // A damaged record will never name its owner again, so `--force` is enough for it, below.
        assessment.firm.extend(worktree.require_owner(session).err().filter(|it| !it.is_damage()).map(Blocker::from));
        let kill = Hint::wt(&["release", "--kill", &worktree.name]);
        // A task whose record stays unreadable can still be closed: git's lock and the processes inside are checked.
        let opposition = lease::require_unopposed(worktree, writer).err().filter(|_| worktree.damage.is_none());
        assessment.firm.extend(
            opposition.map(|it| if it.code == LEASED && it.hint.is_none() { it.hint(kill) } else { it }.into()),
        );
        for tag in worktree.record.iter().flat_map(|record| &record.bindings) {
            let blocker = Blocker::new("bound", format!("'{}' is bound to '{tag}'", worktree.name));
            assessment.firm.push(blocker.hint(Hint::wt(&["bind", "remove", "--", tag.as_str(), &worktree.name])));
        }
        if let Some((_, damage)) = &worktree.damage {
            assessment.block_unless_forced(damage.code, damage.message.clone());
        }
        if let Some(registration) = &worktree.registration {
            let holdings = Holdings::of(session, worktree, registration)?;
            assessment.check_place(session, registration, &holdings)?;
            assessment.check_work(&holdings)?;
            assessment.found = Some(holdings);
        }
        Ok(assessment)
    }

    pub fn blockers(&self, force: bool) -> impl Iterator<Item = &Blocker> {
        self.firm.iter().chain(self.forceable.iter().filter(move |_| !force))
    }

    pub(super) fn blockers_of(&self, request: &Request) -> impl Iterator<Item = &Blocker> {
        const WORK: [&str; 3] = ["uncommitted-changes", "untracked-files", "operation-in-progress"];
        let is_archived = request.archive;
        self.blockers(request.force).filter(move |blocker| !is_archived || !WORK.contains(&blocker.code))
    }

    fn check_place(&mut self, session: &Session, registration: &Registration, holdings: &Holdings) -> Result<()> {
        let (name, path) = (&self.worktree.name, &registration.path);
        if registration.is_main {
            self.firm.push(Blocker::new("main-worktree", format!("'{}' is the main worktree", path.display())));
            return Ok(());
        }
        let is_lease = |reason: &String| {
            self.worktree.record.as_ref().is_some_and(|it| lease::is_lease_lock(it, Some(reason.as_bytes())))
        };
        if let Some(reason) = registration.lock_reason()?.filter(|reason| !is_lease(reason)) {
            let reason = if reason.is_empty() { reason } else { format!(": {reason}") };
            let unlock = Hint::new(&["git", "worktree", "unlock", &path.to_string_lossy()]);
            self.firm.push(Blocker::new("git-locked", format!("'{name}' is locked{reason}")).hint(unlock));
        }
        if !holdings.is_present {
            self.forceable.extend(self.worktree.require_present().err().map(Blocker::from));
            return Ok(());
        }
        let others = session.repo.worktrees()?.into_iter().filter(|other| other.git_dir != registration.git_dir);
        for inner in
            others.map(|other| other.path).filter(|inner| inner.starts_with(path) && fs::exists(inner).unwrap_or(true))
        {
            let blocker =
                Blocker::new("nested-worktree", format!("the worktree '{}' lies inside '{name}'", inner.display()));
            self.firm.push(blocker.hint(Hint::wt(&["release", &inner.to_string_lossy()])));
        }
        for whole in holdings.classes.precious.iter().chain(&holdings.scan.untracked.repositories) {
            // What cannot be listed is still saved, by a rename.
            for inner in nested::search(path, &whole.path).into_iter().flatten().map(|it| path.join(it)) {
                let is_foreign =
                    |admin: &PathBuf| !admin.starts_with(path) && !admin.starts_with(&session.repo.location.common_dir);
                if nested::admin_directory(&inner)?.filter(is_foreign).is_some() {
                    let message = format!("another repository's worktree '{}' lies inside '{name}'", inner.display());
                    let remove = Hint::wt_in(&inner, &["release"]);
                    self.firm.push(Blocker::new("nested-worktree", message).hint(remove));
                }
            }
        }
        if session.repo.location.common_dir.starts_with(path) {
            self.firm.push(Blocker::new("nested-worktree", format!("the repository itself lies inside '{name}'")));
        }
        for point in holdings.mounts.within(path) {
            let blocker = Blocker::new("mount-point", format!("'{}' is a mount point", point.display()));
            self.firm.push(blocker.hint(Hint::new(&["umount", &point.to_string_lossy()])));
        }
        Ok(())
    }

    fn check_work(&mut self, holdings: &Holdings) -> Result<()> {
        let (name, status) = (self.worktree.name.clone(), &holdings.status);
        for Blocker { code, message, .. } in status.blockers(&name, holdings.in_progress) {
            self.block_unless_forced(code, message);
        }
        let index_lock = holdings.repo.location.git_dir.join("index.lock");
        if fs::exists(&index_lock)? {
            self.block_unless_forced(IN_USE, format!("a git command in '{name}' holds '{}'", index_lock.display()));
        }
        let at_work: Vec<&User> = holdings.users.iter().filter(|user| !user.is_idle).collect();
        if !at_work.is_empty() {
            self.block_unless_forced(IN_USE, format!("'{name}' is in use by {}", text::some_of(at_work)));
        }
        Ok(())
    }

    fn block_unless_forced(&mut self, code: &'static str, message: String) {
        let force = Hint::wt(&["release", "--force", &self.worktree.selector()]);
        self.forceable.push(Blocker { code, message, hint: Some(force).filter(|_| !self.worktree.is_main()) });
    }

    pub(super) fn actions(&self, session: &Session, request: &Request) -> Vec<String> {
        let (name, path) = (&self.worktree.name, self.worktree.path.display());
        let Some(found) = &self.found else { return vec![format!("close the record of '{name}'")] };
        let changed =
            found.status.changed().into_iter().chain(&found.status.untracked).map(|path| format!("save '{path}'"));
        let precious = found.classes.precious.iter().map(|it| format!("save the ignored '{}'", it.path));
        let rebuildable = found.classes.rebuildable.iter().map(|(it, why)| format!("discard '{}' ({why})", it.path));
        let commits = Some(found.commits.unheld)
            .filter(|&count| count > 0)
            .map(|it| format!("save {}", text::count(it, "commit")));
        let remove = if found.is_present { format!("remove '{path}'") } else { format!("unregister '{path}'") };
        let retire = found
            .commits
            .retirable
            .as_ref()
            .filter(|_| !request.keep_branch)
            .map(|it| format!("delete branch '{}'", it.branch));
        let teardown = super::clear::has_teardown(session, self).then(|| format!("run wt.teardown in '{name}'"));
        teardown
            .into_iter()
            .chain(changed)
            .chain(precious)
            .chain(rebuildable)
            .chain(commits)
            .chain([remove])
            .chain(retire)
            .collect()
    }

    /// Changes whenever what would be saved does.
    pub(super) fn observed(&self) -> String {
        let version = self.worktree.record.as_ref().map(|record| record.version);
        format!("{version:?} {:?}", self.found.as_ref().map(|found| found.scan.fingerprint()))
    }
}

impl Holdings {
    fn of(session: &Session, worktree: &Worktree, registration: &Registration) -> Result<Self> {
        let Registration { git_dir, path, is_main } = registration;
        let is_present = registration.presence()? == Presence::Present;
        let repo = session.repo.location.sibling(git_dir, is_present.then_some(path))?.open()?;
        let seal = if *is_main { Digest::of("") } else { journal::seal(git_dir)? };
        let (users, scan) = match is_present {
            true => threads::beside(
                || users::of(path),
                || Scan::take(&repo, if *is_main { Depth::Status } else { Depth::Exact }),
            ),
            false => (Ok(Vec::new()), Scan::without_files(&repo)),
        };
        let (scan, users, in_progress) = (scan?, users?, repo.command_in_progress()?);
        let is_warm = worktree.record.as_ref().is_some_and(|record| record.warm);
        let caches = if is_warm { settings::cache(&session.repo)? } else { Vec::new() };
        Ok(Self {
            status: scan.status(),
            classes: Classes::of(
                &repo.location,
                path,
                &scan.untracked.ignored,
                &settings::disposable(&session.repo)?,
                &caches,
            )?,
            commits: Commits::of(
                &repo,
                session.repo.trunk_if_sound()?,
                worktree.record.as_ref(),
                &scan.head,
                in_progress.is_some(),
            )?,
            mounts: Mounts::ours()?,
            repo,
            is_present,
            seal,
            scan,
            in_progress,
            users,
        })
    }
}
