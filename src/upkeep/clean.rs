//! `clean`: rebuildable content leaves live worktrees by a rename, and the purge looks at it again before it goes.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::references;
use crate::{
    allocation::{
        Worktree,
        lease::{self, Writer},
        release::assess,
    },
    archive::{Entry, Leftover, Swept},
    base::{Blocker, Error, Kind, RelPath, Result, ShortId, text},
    journal::{Claims, Operation, Outcome, Plan, Session, Step},
    os::{fs, mounts::Mounts, threads, usage::Usage, users},
    settings,
    store::{
        Area,
        log::{Receipt, Reversal},
    },
    workdir::{Depth, Found, Scan, rebuildable::Classes},
};

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// With none, the current worktree.
    pub selectors: Vec<String>,
    pub all: bool,
    /// Also move the precious ignored content into the archive.
    pub precious: bool,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Cleanings {
    pub operation: Option<ShortId>,
    pub cleaned: Vec<Cleaned>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Cleaned {
    pub name: String,
    pub entry: ShortId,
    pub removed: Vec<String>,
    pub saved: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

struct Job {
    worktree: Worktree,
    scan: Scan,
    classes: Classes,
    takes_precious: bool,
}

pub fn clean(session: &Session, request: &Request) -> Result<Outcome<Cleanings>> {
    session.make_room()?;
    let selectors = Worktree::selectors(&request.selectors);
    let select = |claims: &mut Claims| {
        let mut worktrees = if request.all {
            Worktree::all(session)?
        } else {
            selectors.iter().map(|&it| Worktree::select(session, it)).collect::<Result<_>>()?
        };
        worktrees.sort_by(|a, b| a.path.cmp(&b.path));
        worktrees.dedup_by(|a, b| a.path == b.path);
        claims.extend(worktrees.iter().flat_map(Worktree::claims));
        Ok(worktrees)
    };
    Operation::run(session, &[], select, |operation, worktrees| {
        let (jobs, skipped) = survey(session, request, worktrees)?;
        let actions = if session.mode.dry_run || session.mode.expect.is_some() { describe(&jobs) } else { Vec::new() };
        if let Some(preview) = operation.preview(actions, || Ok(String::new()))? {
            return Ok(Outcome::Planned(preview));
        }
        let jobs: Vec<&Job> = jobs.iter().filter(|job| job.leaving().next().is_some()).collect();
        let mut plan = Plan::new(Receipt::of("cleaned", jobs.iter().map(|job| job.worktree.name.clone())));
        let cleaned = jobs.iter().map(|job| job.add_to(operation, &mut plan)).collect::<Result<Vec<_>>>()?;
        // Even where nothing was saved, the purge may yet find a repository to save.
        plan.receipt.reversal = Some(Reversal::Files(cleaned.iter().map(|it| it.entry.clone()).collect()));
        if !cleaned.is_empty() {
            operation.needs_purge = true;
            operation.apply(plan)?;
        }
        Ok(Outcome::Done(Cleanings {
            operation: operation.has_applied().then(|| operation.id.clone()),
            cleaned,
            skipped,
        }))
    })
}

fn survey(session: &Session, request: &Request, worktrees: Vec<Worktree>) -> Result<(Vec<Job>, Vec<Skipped>)> {
    let everyone: Vec<PathBuf> = session.repo.worktrees()?.into_iter().map(|registration| registration.path).collect();
    let others: Vec<&PathBuf> = everyone.iter().filter(|path| worktrees.iter().any(|it| it.path != **path)).collect();
    let (references, found) = threads::beside(
        || Ok(others.par_iter().flat_map(|path| references::from(path)).collect::<Vec<_>>()),
        || Vec::from_iter(worktrees.into_iter().map(|it| (it.name.clone(), Job::of(session, it, request.precious)))),
    );
    let (references, mut jobs, mut skipped, mut blockers) = (references?, Vec::new(), Vec::new(), Vec::new());
    for (name, job) in found {
        let (job, objections) = match job {
            Ok(job) => job.blockers(session, &everyone, &references).map(|objections| (Some(job), objections))?,
            Err(error) if error.kind == Kind::Refused || request.all => (None, vec![error.into()]),
            Err(error) => return Err(error),
        };
        match objections.first() {
            None => jobs.extend(job),
            Some(first) if request.all => skipped.push(Skipped { name, reason: first.message.clone() }),
            Some(_) => blockers.extend(objections),
        }
    }
    if blockers.is_empty() {
        return Ok((jobs, skipped));
    }
    let kind = if blockers.iter().all(|it| assess::PROCESSES.contains(&it.code)) { Kind::Busy } else { Kind::Refused };
    Err(Error::new(kind, "clean-blocked", "cannot clean").blockers(blockers))
}

fn describe(jobs: &[Job]) -> Vec<String> {
    let (mut actions, mut all) = (Vec::new(), Usage::default());
    for Job { scan, classes, takes_precious, .. } in jobs {
        let usage = |found: &Found| Usage::of(&scan.root.join(&found.path));
        for (found, evidence) in &classes.rebuildable {
            let usage = usage(found);
            actions.push(format!(
                "delete '{}/{found}': rebuildable ({evidence}), frees {}",
                scan.root.display(),
                text::size(usage.freeable())
            ));
            all = all.and(usage);
        }
        let verb = if *takes_precious { "archive" } else { "keep" };
        let precious = |found| {
            format!(
                "{verb} '{}/{found}': precious (nothing shows that it can be rebuilt), {}",
                scan.root.display(),
                text::size(usage(found).total())
            )
        };
        actions.extend(classes.precious.iter().map(precious));
    }
    actions.push(format!("free {} in all", text::size(all.freeable())));
    actions
}

impl Job {
    fn of(session: &Session, worktree: Worktree, takes_precious: bool) -> Result<Self> {
        let repo = worktree.open(&session.repo)?;
        let scan = Scan::take(&repo, Depth::Status)?;
        let mut classes = Classes::of(
            &repo.location,
            &scan.root,
            &scan.untracked.ignored,
            &settings::disposable(&session.repo)?,
            &[],
        )?;
        // What we have set aside, and the root where worktrees live, are not the user's ignored content.
        let root = settings::root(&session.repo)?;
        classes.precious.retain(|it| !it.path.name().starts_with(b".git") || it.path.name().starts_with(b".gitignore"));
        classes.precious.retain(|it| !root.starts_with(scan.root.join(&it.path)));
        Ok(Self { worktree, scan, classes, takes_precious })
    }

    fn precious(&self) -> impl Iterator<Item = &Found> {
        self.classes.precious.iter().filter(|_| self.takes_precious)
    }

    fn leaving(&self) -> impl Iterator<Item = &Found> {
        self.classes.rebuildable.iter().map(|(found, _)| found).chain(self.precious())
    }

    fn blockers(
        &self,
        session: &Session,
        everyone: &[PathBuf],
        references: &[(PathBuf, PathBuf)],
    ) -> Result<Vec<Blocker>> {
        let refusals =
            [self.worktree.require_owner(session), lease::require_unopposed(&self.worktree, &Writer::caller())];
        let mut blockers: Vec<Blocker> = refusals.into_iter().filter_map(Result::err).map(Blocker::from).collect();
        let (mounts, at_work) = (Mounts::ours()?, users::at_work_in(&self.scan.root)?);
        for path in self.leaving().map(|found| self.scan.root.join(&found.path)) {
            let mut block =
                |code, why: String| blockers.push(Blocker::new(code, format!("'{}' {why}", path.display())));
            for user in &at_work {
                user.within(&path)?.iter().for_each(|user| block("in-use", format!("is in use by {user}")));
            }
            mounts
                .within(&path)
                .iter()
                .for_each(|point| block("mount-point", format!("holds the mount point '{}'", point.display())));
            everyone
                .iter()
                .filter(|it| it.starts_with(&path))
                .for_each(|it| block("nested-worktree", format!("holds the worktree '{}'", it.display())));
            if let Some((file, _)) =
                references.iter().find(|(file, target)| target.starts_with(&path) && !file.starts_with(&self.scan.root))
            {
                block("referenced", format!("is pointed into by '{}'", file.display()));
            }
        }
        Ok(blockers)
    }

    fn add_to(&self, operation: &mut Operation, plan: &mut Plan) -> Result<Cleaned> {
        let (session, root, mounts) = (operation.session, &self.scan.root, Mounts::ours()?);
        let mut entry = self.worktree.new_entry(operation, root)?;
        let (staged, home) =
            (operation.scratch()?.join(entry.id.as_str()), Entry::directory(&session.store, &entry.id)?);
        fs::create_directories(&staged)?;
        let mut doomed: Vec<(&RelPath, bool)> =
            self.classes.rebuildable.iter().map(|(found, _)| (&found.path, false)).collect();
        let mut moves = Vec::new();
        for Found { path, .. } in self.precious() {
            match entry.take_whole(path, &staged, &home, &mounts)? {
                Some(step) => moves.push(step),
                None => doomed.push((path, true)),
            }
        }
        operation.stage_directory(&staged, Entry::DOCUMENT, &entry)?;
        plan.reversible.push(Step::moving(&staged, &home)?);
        plan.reversible.extend(moves);
        self.set_aside(operation, &entry, &doomed, &mounts, plan)?;
        let (removed, saved) =
            (self.classes.rebuildable.iter().map(|(it, _)| it.to_string()), self.precious().map(Found::to_string));
        Ok(Cleaned { name: entry.name, entry: entry.id, removed: removed.collect(), saved: saved.collect() })
    }

    /// Into one directory in the store. On another file system, which may be full, each is only given a hidden name.
    fn set_aside(
        &self,
        operation: &mut Operation,
        entry: &Entry,
        doomed: &[(&RelPath, bool)],
        mounts: &Mounts,
        plan: &mut Plan,
    ) -> Result<()> {
        let (root, area) = (&self.scan.root, operation.session.store.area(Area::Leftovers));
        let beside = |neighbour: &Path| Leftover::beside(neighbour, ShortId::random(), &entry.id, self.scan.started);
        let (mut together, mut leftovers) = (beside(&area.join("trash")), Vec::new());
        // Even without anything to delete, a leftover is what has the purge take the entry's digests.
        let empty = operation.scratch()?.join(together.id.as_str());
        fs::create_directories(&empty)?;
        plan.reversible.push(Step::moving(&empty, &together.directory)?);
        for &(path, is_saved) in doomed {
            let full = root.join(path);
            if mounts.can_rename(&full, &area)? {
                plan.reversible.push(together.sweep(root, path, is_saved)?);
            } else {
                let can_leave = mounts.can_rename(&full, fs::parent(root))? && fs::is_writable(fs::parent(root));
                let swept = vec![Swept { at: RelPath::default(), was: path.clone(), is_saved }];
                let alone = Leftover { swept, ..beside(if can_leave { root } else { &full }) };
                plan.reversible.push(Step::moving(&full, &alone.directory)?);
                leftovers.push(alone);
            }
        }
        for leftover in leftovers.into_iter().chain([together]) {
            plan.finishing.push(leftover.stage(operation)?.1);
        }
        Ok(())
    }
}
