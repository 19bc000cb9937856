//! Bringing released worktrees back from their archive entries, as they were. It overwrites nothing.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Worktree, overlay::Overlay, placement::Placement, reserve::Others, submodules};
use crate::{
    archive::{Entry, purge},
    base::{Blocker, Error, Hint, RelPath, Result, ShortId, text},
    git::{Branch, Head, ObjectId, admin},
    journal,
    journal::{Claim, Claims, Operation, Outcome, Plan, Session, Step},
    os::{copy, fs, mounts::Mounts},
    snapshot::{Content, Snapshot},
    store::{Name, Record, State, log::Receipt},
    workdir::checkout::Checkout,
};

/// The ways round a name, a path or a branch that has been taken since.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub name: Option<Name>,
    pub path: Option<PathBuf>,
    pub detach: bool,
    /// Make a task that was handed off active again.
    pub reopen: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Revived {
    pub name: String,
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
}

struct Revival {
    entry: Entry,
    snapshot: Snapshot,
    name: String,
    /// As it will be, but for its place.
    record: Option<Record>,
    head: Head,
    placement: Placement,
    /// The branches to create again.
    branches: Vec<(Branch, ObjectId)>,
}

/// What is to come back together.
pub struct Revivals(Vec<Revival>);

/// Restores all of `entries` or none. Returns the id of the operation too.
pub fn revive(session: &Session, entries: &[ShortId], options: &Options) -> Result<Outcome<(ShortId, Vec<Revived>)>> {
    let subjects: Vec<Claim> = entries.iter().map(|id| Claim::Entry(id.to_string())).collect();
    let decide = |claims: &mut Claims| Revivals::decide(session, entries, options, claims);
    Operation::run(session, &subjects, decide, |operation, revivals| {
        let action = |it: &Revival| format!("restore '{}' at '{}'", it.name, it.placement.path.display());
        let observed = || Ok(entries.iter().map(ShortId::as_str).collect());
        if let Some(preview) = operation.preview(revivals.0.iter().map(action).collect(), observed)? {
            return Ok(Outcome::Planned(preview));
        }
        let mut plan = Plan::new(Receipt::of("restored", revivals.0.iter().map(|it| it.name.clone())));
        let revived = revivals.prepare(operation, &mut plan)?;
        operation.apply(plan).map(|()| Outcome::Done((operation.id.clone(), revived)))
    })
}

impl Revivals {
    pub fn decide(session: &Session, entries: &[ShortId], options: &Options, claims: &mut Claims) -> Result<Self> {
        if entries.len() > 1 && (options.name.is_some() || options.path.is_some()) {
            return Err(Error::usage("--name and --path need an operation that released one worktree"));
        }
        claims.extend(entries.iter().map(|id| Claim::Entry(id.to_string())));
        let worktrees = Worktree::all(session)?;
        entries.iter().map(|id| decide(session, id, options, &worktrees, claims)).collect::<Result<_>>().map(Self)
    }

    /// Builds the worktrees out of sight, and adds the steps that put them in place.
    pub fn prepare(self, operation: &mut Operation, plan: &mut Plan) -> Result<Vec<Revived>> {
        self.0.iter().try_for_each(|revival| revival.prepare(operation, plan))?;
        Ok(self.0.into_iter().map(|it| Revived { name: it.name, path: it.placement.path }).collect())
    }
}

fn decide(
    session: &Session,
    id: &ShortId,
    options: &Options,
    worktrees: &[Worktree],
    claims: &mut Claims,
) -> Result<Revival> {
    let gone = |why: &str| Error::refused("nothing-to-undo", format!("archive entry {id} {why}"));
    let entry = Entry::read(&session.store, id)?.ok_or_else(|| gone("no longer exists"))?;
    if let Some(operation) = &entry.restored_by {
        return Err(gone(&format!("was restored already, by operation {operation}")));
    }
    let (snapshot, git_dir) =
        entry.snapshot.clone().zip(entry.git_dir.clone()).ok_or_else(|| gone("holds no worktree"))?;
    let name = options.name.as_ref().map_or(entry.name.clone(), Name::to_string);
    let (mut blockers, mut ways_round) = (Vec::new(), Vec::<String>::new());

    claims.take(Claim::Name(name.clone()));
    if entry.record.is_some() && worktrees.iter().any(|it| it.record.is_some() && it.name == name) {
        blockers.push(Blocker::new("name-taken", format!("there is another worktree named '{name}' now")));
        ways_round.extend(["--name".to_owned(), format!("{name}-{id:.4}", id = id.as_str())]);
    }
    let head = Head { branch: snapshot.head.branch.clone().filter(|_| !options.detach), ..snapshot.head };
    let mut branches = Vec::new();
    let wanted = head.branch.clone().zip(head.commit).into_iter();
    for (branch, tip) in
        wanted.chain(entry.retired.iter().map(|it| (it.branch.clone(), it.tip)).filter(|_| !options.detach))
    {
        claims.take(Claim::branch(&branch));
        match branch_conflict(session, &branch, tip, worktrees)? {
            Some(conflict) if head.branch.as_ref() == Some(&branch) && !ways_round.contains(&"--detach".to_owned()) => {
                blockers.push(Blocker::new("branch-taken", format!("branch '{branch}' {conflict}")));
                ways_round.push("--detach".to_owned());
            }
            None if session.repo.branch_tip(&branch)?.is_none() => branches.push((branch, tip)),
            _ => {}
        }
    }
    branches.dedup();
    let record =
        entry.record.as_ref().map(|record| renewed(session, record, &name, options, worktrees, claims)).transpose()?;
    let path = options.path.as_deref().map_or(Ok(entry.path.to_path_buf()), fs::real_path)?;
    match Placement::claim(session, path.clone(), &git_dir, worktrees, claims) {
        Ok(placement) if blockers.is_empty() => {
            return Ok(Revival { entry, snapshot, name, record, head, placement, branches });
        }
        Ok(_) => {}
        Err(error) if error.code == "path-taken" => {
            blockers.push(error.into());
            ways_round.extend(["--path".to_owned(), format!("{}-{id:.4}", path.display(), id = id.as_str())]);
        }
        Err(error) => return Err(error),
    }
    let again = session.again_with(&ways_round.iter().map(String::as_str).collect::<Vec<_>>());
    let blockers = blockers.into_iter().map(|blocker| blocker.hint(again.clone())).collect();
    Err(Error::refused("restore-blocked", format!("cannot bring '{}' back", entry.name)).blockers(blockers))
}

/// The record with what it can have again of what it had reserved. Without its authority, it comes back parked.
fn renewed(
    session: &Session,
    record: &Record,
    name: &str,
    options: &Options,
    worktrees: &[Worktree],
    claims: &mut Claims,
) -> Result<Record> {
    let (others, mut record) = (Others::than(name, worktrees), record.changed(|_| ()));
    (record.name, record.unsynced, record.lease) = (Name::parse(name)?, None, None);
    record.port = others.ports(session, Some(record.port), claims)?;
    record.branch_created_at.take_if(|_| options.detach);
    if options.reopen && record.state == State::Ready {
        (record.state, record.frozen) = (State::Active, None);
    }
    if record.state != State::Parked && others.authority(record.authority.as_ref(), claims).is_err() {
        (record.state, record.frozen) = (State::Parked, None);
    }
    if others.scope(session, name, &record.scope, claims).is_err() {
        (record.state, record.frozen, record.scope.exclusive) = (State::Parked, None, false);
    }
    Ok(record)
}

/// Why `branch` cannot be checked out at `tip`, if it cannot.
fn branch_conflict(
    session: &Session,
    branch: &Branch,
    tip: ObjectId,
    worktrees: &[Worktree],
) -> Result<Option<String>> {
    let repo = &session.repo;
    Ok(match repo.branch_tip(branch)? {
        None => repo.branch_in_the_way(branch)?.map(|other| format!("cannot exist beside '{other}'")),
        Some(now) if now != tip => Some("has moved since".to_owned()),
        Some(_) => {
            let user = repo.worktree_using(branch, worktrees.iter().filter_map(|it| it.registration.as_ref()))?;
            user.map(|user| format!("is checked out at '{}'", user.path.display()))
        }
    })
}

impl Revival {
    fn prepare(&self, operation: &mut Operation, plan: &mut Plan) -> Result<()> {
        let Self { entry, snapshot, placement, .. } = self;
        let Session { repo, store, reporter, .. } = operation.session;
        purge::settle(repo, store, &entry.id)?;
        entry.verify(repo, store, true)?;
        for commit in self.head.commit.into_iter().chain(self.branches.iter().map(|(_, tip)| *tip)) {
            if repo.is_commit(commit)? {
                continue;
            }
            let message = format!("'{}' was at commit {}, which git has pruned since", entry.name, commit.short());
            return Err(Error::refused("commit-pruned", message).hint(Hint::wt(&[
                "archive",
                "show",
                entry.id.as_str(),
            ])));
        }

        let home = Entry::directory(store, &entry.id)?;
        let (archived, scratch) = (home.join(Entry::ADMIN), operation.scratch()?.join(entry.id.as_str()));
        let work_dir = operation.scratch_beside(&placement.path)?;
        fs::create_directories(&work_dir)?;
        let staged = admin::stage(repo, &archived, &scratch, &work_dir, &Head { branch: None, ..self.head })?.open()?;
        let checkout = Checkout::new(&staged.location, &work_dir, *reporter);
        snapshot.materialize(&staged, store, &checkout, &mut snapshot.index(&staged, None)?, |_| true)?;
        // The entry does not use an index or its links, so they can be written before the plan is.
        std::fs::rename(&checkout.index_path, archived.join("index")).map_err(|it| Error::damaged(&archived, it))?;
        // Whoever held these when the directory was archived could not take them back.
        journal::locks_in_admin(&archived)?.iter().try_for_each(|(lock, _)| fs::remove_file(lock))?;
        admin::ensure_head(repo, &archived, &self.head)?;
        let moves = self.bring_back_plain_files(operation.session, &home, &work_dir, &scratch)?;
        snapshot.apply_permissions(&work_dir)?;
        operation.unsynced.tree(&work_dir)?;
        operation.unsynced.file(&archived.join("index"));
        operation.unsynced.file(&archived.join("HEAD"));

        for (branch, tip) in &self.branches {
            plan.reversible.push(Step::Ref { name: branch.full_name(), before: None, after: Some(*tip) });
        }
        placement.publish(operation, &work_dir, &archived, plan)?;
        plan.finishing.extend(moves);
        let git_dir = repo.location.common_dir.join("worktrees").join(&placement.admin);
        plan.finishing.extend(submodules::relink(entry, &home, &placement.path, &git_dir, &scratch)?);
        if let Some(retired) =
            entry.retired.as_ref().filter(|it| self.branches.iter().any(|(branch, _)| *branch == it.branch))
        {
            plan.finishing
                .push(Step::ConfigureBranch { branch: retired.branch.clone(), settings: retired.settings.clone() });
        }
        if let Some(record) = &self.record {
            let (admin, path) = (placement.admin.clone(), placement.path.clone().into());
            plan.finishing.push(Step::save_record(
                store,
                &Record { admin, warm: record.warm && record.path == path, path, ..record.clone() },
            )?);
        }
        plan.finishing.extend(entry.kept.map(|_| Step::Forget { name: Entry::keeping_ref(&entry.id) }));
        let restored = Entry { restored_by: Some(operation.id.clone()), kept: None, ..entry.clone() };
        plan.finishing.push(Step::document(&home.join(Entry::DOCUMENT), Some(&restored))?);
        Ok(())
    }

    /// Copies into `work_dir` what was moved or saved late, or returns the steps that will move it there.
    fn bring_back_plain_files(
        &self,
        session: &Session,
        home: &Path,
        work_dir: &Path,
        scratch: &Path,
    ) -> Result<Vec<Step>> {
        let (late, mounts, mut steps) = (session.store.late_directory(&self.entry.id)?, Mounts::ours()?, Vec::new());
        for (number, moved) in self.entry.moved.iter().enumerate() {
            let (source, target) = (Entry::moved_path(home, number), work_dir.join(&moved.path));
            fs::create_directories(fs::parent(&target))?;
            // A submodule's place is held by an empty directory.
            let _ = std::fs::remove_dir(&target);
            let holder = self.snapshot.file(moved.path.parent().as_bytes()).map(|saved| &saved.content);
            let is_read_only = matches!(holder, Some(Content::Directory { permissions }) if permissions & 0o200 == 0);
            if mounts.can_rename(&source, work_dir)? && !is_read_only && !fs::exists(late.join(&moved.path))? {
                steps.push(Step::moving(&source, &self.placement.path.join(&moved.path))?);
            } else {
                copy::verified_tree(&source, &target)?;
                if fs::is_writable(&source) {
                    steps.push(Step::moving(&source, &scratch.join(format!("copied-{number}")))?);
                }
            }
        }
        if fs::exists(&late)? {
            let overlay = Overlay { root: work_dir, moved: &self.entry.moved, reporter: session.reporter };
            overlay.lay(&late, &RelPath::default())?;
            overlay.warn_of_patches(&late)?;
            steps.push(Step::moving(&late, &scratch.join("late"))?);
        }
        Ok(steps)
    }
}
