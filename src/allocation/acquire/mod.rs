//! `acquire`: a ready worktree for a name. It is built out of sight, and appears whole or not at all.

mod decide;
mod made_up;
mod pull;
mod seed;
mod start;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use decide::{Creation, Decision};
pub use pull::Pull;
use schemars::JsonSchema;
pub use seed::Seed;
use serde::Serialize;

use super::{
    Worktree, fill,
    lease::{self, Writer},
    lifecycle, pool, prepare,
    spare::{Reuse, Spare},
    torn,
};
use crate::{
    base::{Error, Kind, Result, ShortId, text},
    checkpoint::once_ignored,
    git::{Branch, Repo, admin},
    journal::{Claim, Operation, Outcome, Plan, Session, Step},
    os::{Stat, fs, interrupt, process::Boot},
    settings,
    store::{Base, CheckedOut, Marker, Name, Owner, Record, Scope, State, Tag, document, log::Receipt},
    workdir::{Baseline, Listings, include},
};

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub name: Option<Name>,
    pub base: Option<String>,
    pub branch: Option<Branch>,
    pub detach: bool,
    pub path: Option<PathBuf>,
    pub fetch: Option<bool>,
    /// Refuse to resume.
    pub only_new: bool,
    pub authority: Option<Tag>,
    pub scope: Scope,
    pub labels: BTreeMap<Tag, String>,
    /// How long to go on trying while it is busy.
    pub wait: Duration,
    pub warm: Option<bool>,
    pub no_setup: bool,
    pub seed: Option<Seed>,
    pub pull: Option<Pull>,
    /// It is to add to the pool, and so must not take from it.
    pub for_pool: bool,
    /// This process only borrows it. If that dies, recovery releases it.
    pub borrowed: bool,
}

impl Request {
    fn is_foreign(&self) -> bool {
        self.pull.is_some_and(|pull| !pull.is_trusted)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum How {
    Created,
    Resumed,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Acquired {
    pub name: Name,
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    pub branch: Option<Branch>,
    pub head: Option<String>,
    pub owner: Owner,
    pub state: State,
    pub outcome: How,
    pub base: Base,
    pub from_spare: bool,
    pub warm: bool,
    /// The first port of its block.
    pub port: u16,
    /// Absent if nothing had to be done.
    pub operation: Option<ShortId>,
}

pub fn acquire(session: &Session, request: &Request) -> Result<Outcome<Acquired>> {
    let name = match (&request.name, &request.branch) {
        (Some(name), _) => name.clone(),
        (None, Some(branch)) => Name::parse(branch.as_str())?,
        (None, None) => request.pull.map_or_else(made_up::name, |pull| Name::parse(&format!("pr-{}", pull.number)))?,
    };
    let request = &Request {
        only_new: request.only_new
            || request.seed.is_some()
            || (request.name.is_none() && request.branch.is_none() && request.pull.is_none()),
        ..request.clone()
    };
    if request.is_foreign() && request.warm == Some(true) {
        return Err(Error::usage(
            "a stranger's code would share a warm slot's caches with yours: add --setup to trust it",
        ));
    }
    start::fetch_if_asked(session, request)?;
    let pulled = request.pull.map(|pull| pull.fetch(session)).transpose()?;
    let (started, mut has_said) = (Instant::now(), false);
    loop {
        match attempt(session, request, &name, pulled.as_ref()) {
            Err(error) if error.kind == Kind::Busy && started.elapsed() < request.wait => {
                if !std::mem::replace(&mut has_said, true) {
                    session.reporter.note(&format!("Waiting, since {error}"));
                }
                std::thread::sleep(
                    (started.elapsed() / 4).clamp(Duration::from_millis(20), Duration::from_millis(250)),
                );
                interrupt::check()?;
            }
            outcome => return outcome,
        }
    }
}

fn attempt(session: &Session, request: &Request, name: &Name, pulled: Option<&Base>) -> Result<Outcome<Acquired>> {
    let base = pulled.map_or_else(|| start::base(session, request), |base| Ok(base.clone()));
    let is_warm =
        request.warm.unwrap_or(request.path.is_none() && !request.is_foreign() && settings::warm(&session.repo)?);
    let mut slots = is_warm.then(|| pool::idle_slots(session)).transpose()?;
    slots.iter_mut().flatten().for_each(|(_, is_usable)| *is_usable &= !request.for_pool);
    Operation::run(
        session,
        &[Claim::Name(name.to_string())],
        |claims| decide::decide(session, request, name, &base, slots.as_deref(), claims),
        |operation, decision| match decision {
            Decision::Resume(worktree, record) => resume(operation, request, *worktree, &record),
            Decision::Create(creation) => create(operation, request, *creation),
        },
    )
}

fn resume(
    operation: &mut Operation,
    request: &Request,
    mut worktree: Worktree,
    record: &Record,
) -> Result<Outcome<Acquired>> {
    let session = operation.session;
    lease::require_unopposed(&worktree, &Writer::caller())?;
    let action = format!("resume '{}' at '{}'", record.name, worktree.path.display());
    if let Some(preview) = operation.preview(vec![action], || Ok(record.version.to_string()))? {
        return Ok(Outcome::Planned(preview));
    }
    if let Some(resumption) = lifecycle::resumption(record).filter(|_| record.state == State::Parked) {
        worktree = resumption.apply(operation, &worktree)?;
    }
    torn::mend(operation, &worktree)?;
    prepare::run_pending(operation, &worktree, Receipt::of("prepared", [worktree.name.clone()]), !request.no_setup)?;
    let record = worktree.reloaded(session)?.record.unwrap_or(record.clone());
    describe(operation, &worktree, record, How::Resumed).map(Outcome::Done)
}

fn create(operation: &mut Operation, request: &Request, creation: Creation) -> Result<Outcome<Acquired>> {
    let session = operation.session;
    let Creation { placement, start, replaces, record, warnings } = &creation;
    warnings.iter().for_each(|warning| session.reporter.warn(warning, None));
    if let Some(preview) = operation.preview(creation.actions(), || Ok(start.base.commit.to_string()))? {
        return Ok(Outcome::Planned(preview));
    }

    let (tree, reuse) =
        (session.repo.tree_of(Some(start.base.commit))?, Reuse { slot: record.warm, spare: !request.for_pool });
    let mut spares = Spare::candidates(session, &placement.path, tree, reuse)?;
    let (work_dir, first) = operation.scratch_beside_while(&placement.path, || spares.next())?;
    let git_dir = operation.scratch()?.join("admin");
    let staged =
        admin::stage(&session.repo, &session.repo.location.git_dir, &git_dir, &work_dir, &start.head())?.open()?;

    let filled = fill::fill(operation, &staged, &work_dir, start.base.commit, first.into_iter().chain(spares))?;
    let seeded =
        request.seed.as_ref().map(|seed| seed.plant(operation, &staged, &work_dir, &start.base)).transpose()?;
    if !record.foreign {
        copy_included(operation, &staged, &work_dir)?;
    }

    document::write_new(&Marker::path(&git_dir), &record.marker())?;
    // The file system's clock, which can lag behind ours, is the one that stamps later edits.
    let finished = Stat::required(Marker::path(&git_dir))?.modified;
    let record = Record {
        unsynced: Some(CheckedOut {
            boot: Boot::current().clone(),
            finished,
            tree,
            except: seeded.clone().unwrap_or_default(),
        }),
        pending: if record.foreign {
            Vec::new()
        } else {
            prepare::needed(&session.repo, &work_dir, !request.no_setup)?
        },
        ..record.clone()
    };
    for name in fs::names(&git_dir)?.iter().filter(|name| *name != "index" && *name != Listings::FILE) {
        operation.unsynced.tree(&git_dir.join(name))?;
    }
    staged.start_reflog("HEAD", start.base.commit, "git wt acquire")?;
    if seeded.is_none() {
        Baseline { time: finished, tree, rules: filled.rules, exceptions: Vec::new() }.write(&git_dir)?;
    }

    let receipt = Receipt::of("acquired", [record.name.to_string()]);
    let mut plan = Plan::new(receipt.clone());
    start.add_steps(&mut plan);
    placement.publish(operation, &work_dir, &git_dir, &mut plan)?;
    session.store.share_tree(&git_dir)?;
    if let Some(removed) = replaces {
        plan.finishing.push(Step::remove_file(&session.store.record_path(*removed))?);
    }
    plan.finishing.push(Step::save_record(&session.store, &record)?);
    operation.apply(plan)?;

    let worktree = Worktree::of_record(&session.repo.location, record.clone())?;
    prepare::run_pending(operation, &worktree, receipt, true)?;
    let acquired = describe(operation, &worktree, record, How::Created)?;
    Ok(Outcome::Done(Acquired { from_spare: filled.from_spare, ..acquired }))
}

fn copy_included(operation: &mut Operation, staged: &Repo, work_dir: &Path) -> Result<()> {
    let repo = &operation.session.repo;
    let Some(main) = repo.main_worktree()? else { return Ok(()) };
    if !fs::exists(main.path.join(".worktreeinclude"))? {
        return Ok(());
    }
    let paths = include::find(&repo.location.sibling(&main.git_dir, Some(&main.path))?.open()?, &main.path)?;
    let (paths, exposed) = include::split_by_ignored(&staged.location, &main.path, work_dir, paths)?;
    if !exposed.is_empty() {
        let message = format!("not copied, since this commit does not ignore it: {}", text::some_of(exposed));
        operation.session.reporter.warn(&message, None);
    }
    for path in include::copy(&main.path, work_dir, &paths)? {
        operation.unsynced.tree(&work_dir.join(path))?;
    }
    once_ignored::pass_on(&paths, &staged.location.git_dir)
}

fn describe(operation: &Operation, worktree: &Worktree, record: Record, outcome: How) -> Result<Acquired> {
    let head = worktree.head(&operation.session.repo)?;
    Ok(Acquired {
        name: record.name,
        path: worktree.path.clone(),
        branch: head.branch,
        head: head.commit.map(String::from),
        owner: record.owner,
        state: record.state,
        outcome,
        base: record.base,
        from_spare: false,
        warm: record.warm,
        port: record.port,
        operation: operation.has_applied().then(|| operation.id.clone()),
    })
}
