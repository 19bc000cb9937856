//! `restore`: the files and the index as a checkpoint had them. `HEAD` and the branch stay.
//!
//! It writes the new files out of sight, and takes a safety checkpoint of all that it will touch. Then it takes git's lock
//! on the index, and swaps the files in one by one. The last step commits, so an interruption is rolled back.

pub mod changes;
pub mod steps;
mod target;

use std::path::Path;

use changes::{Change, Site};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use target::Target;

use super::{
    Checkpoint, Class, Mark, Restoration, Timeline,
    take::{self, Extras},
};
use crate::{
    base::{Error, RelPath, Result, ShortId, text},
    git::Repo,
    journal::{Operation, Outcome, Plan, Step, recover},
    os::{Identity, fs},
    store::log::{Receipt, Reversal},
    workdir::{Depth, Scan},
};

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// Files and directories to limit it to. With none, everything.
    pub paths: Vec<RelPath>,
    /// Also restore what the checkpoint holds from outside the worktree.
    pub external: bool,
    /// Limit it to what the restore that took this safety checkpoint changed.
    pub only_touched: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Restored {
    pub checkpoint: ShortId,
    /// Null if nothing differed.
    pub safety: Option<ShortId>,
    pub operation: Option<ShortId>,
    pub rewritten: Vec<String>,
    pub recreated: Vec<String>,
    pub deleted: Vec<String>,
    /// The number of paths whose index entries changed.
    pub restaged: usize,
    /// Whether `HEAD` is not where it was at the checkpoint.
    pub head_moved: bool,
    /// What the checkpoint holds from outside the worktree, and was left alone.
    pub external_left: Vec<String>,
}

pub fn restore(
    operation: &mut Operation,
    repo: &Repo,
    name: &str,
    checkpoint: &Checkpoint,
    request: &Request,
) -> Result<Outcome<Restored>> {
    let index_path = repo.location.git_dir.join("index");
    let index_identity = Identity::of(&index_path)?;
    let scan = Scan::take(repo, Depth::Exact)?;
    let target = Target::new(repo, &scan, checkpoint, request)?;
    let inside = target.changes()?;
    let externals = checkpoint.external.iter().filter(|_| request.external);
    let externals = externals.map(|it| Site::external(it, repo.hash_kind())).collect::<Result<Vec<_>>>()?;
    let sites = || [&inside].into_iter().chain(&externals);

    let mut restored = Restored::of(checkpoint, request, &scan, sites(), target.restaged.len());
    let observed = || {
        Ok(format!(
            "{} {} {:?}",
            checkpoint.id,
            scan.fingerprint(),
            sites().flat_map(|it| &it.changes).map(|it| it.now).collect::<Vec<_>>()
        ))
    };
    if let Some(preview) = operation.preview(restored.actions(), observed)? {
        return Ok(Outcome::Planned(preview));
    }
    if target.restaged.is_empty() && sites().all(|site| site.changes.is_empty()) {
        return Ok(Outcome::Done(restored));
    }
    let lock = index_path.with_extension("lock");
    if fs::exists(&lock)? {
        return Err(Error::busy("index-locked", format!("a git command holds '{}'", lock.display())));
    }

    let extras = Extras {
        with: Vec::new(),
        ignored: inside.unaccounted(repo, &scan, &mut operation.unsynced)?,
        external: checkpoint.external.iter().filter(|_| request.external).map(|it| it.path.to_path_buf()).collect(),
        touched: inside.changes.iter().map(|change| &change.path).chain(&target.restaged).cloned().collect(),
    };
    let mut plan = Plan::new(Receipt::new(
        "checkpoint-restored",
        format!("restored checkpoint {} in '{name}'", checkpoint.id),
        [name.to_owned()],
    ));
    steps::lock_index(operation, &lock, &mut plan)?;
    let staging = steps::Staging::new(operation, &scan.root, None)?;
    target.stage(operation, &staging, &inside)?;
    staging.add_steps(operation, &inside, &checkpoint.snapshot.files, &mut plan)?;
    for (site, external) in externals.iter().zip(&checkpoint.external).filter(|(site, _)| !site.changes.is_empty()) {
        let staging = steps::Staging::new(operation, &site.root, Some(&external.path))?;
        staging.write_saved(operation, site, &external.files)?;
        staging.add_steps(operation, site, &external.files, &mut plan)?;
    }
    if let Some(index) = target.new_index(&inside)? {
        steps::replace_index(operation, &index, &index_path, index_identity, &mut plan)?;
    }
    let mark = Mark { message: Some(format!("before restoring {}", checkpoint.id)), ..Mark::default() };
    let request_for_safety = take::Request { class: Class::Safety, mark, with: Vec::new() };
    let take::Prepared { checkpoint: safety, plan: addition, .. } =
        take::prepare(operation, repo, name, &scan, &request_for_safety, extras)?;
    addition.map_or(Ok(()), |addition| operation.apply(addition))?;

    plan.receipt.reversal = Some(Reversal::Checkpoint { timeline: safety.timeline.clone(), safety: safety.id.clone() })
        .filter(|_| !request.only_touched);
    conclude(operation, name, checkpoint, &safety, &mut plan)?;
    operation.apply(plan)?;
    (restored.safety, restored.operation) = (Some(safety.id), Some(operation.id.clone()));
    Ok(Outcome::Done(restored))
}

/// Whichever way it ends, one note goes into the timeline. That of success is the commit point.
fn conclude(
    operation: &mut Operation,
    name: &str,
    checkpoint: &Checkpoint,
    safety: &Checkpoint,
    plan: &mut Plan,
) -> Result<()> {
    let timeline = Timeline::named(&operation.session.store, safety.timeline.clone())?;
    let mut note = |file: &str, outcome| {
        let (checkpoint, time) = (checkpoint.id.clone(), Timestamp::now());
        let note = Restoration {
            operation: operation.id.clone(),
            seq: safety.seq,
            time,
            checkpoint,
            safety: safety.id.clone(),
            outcome,
        };
        Step::moving(&operation.stage_document(file, &note)?, &timeline.restoration_path(&operation.id))
    };
    plan.reversible.push(note("finished", recover::Outcome::Finished)?);
    let summary = format!("rolled back the restore of checkpoint {} in '{name}'", checkpoint.id);
    plan.if_rolled_back = Some((
        note("rolled-back", recover::Outcome::RolledBack)?,
        Receipt::new("restore-rolled-back", summary, [name.to_owned()]),
    ));
    Ok(())
}

impl Restored {
    fn of<'a>(
        checkpoint: &Checkpoint,
        request: &Request,
        scan: &Scan,
        sites: impl Iterator<Item = &'a Site>,
        restaged: usize,
    ) -> Self {
        let (mut rewritten, mut recreated, mut deleted) = (Vec::new(), Vec::new(), Vec::new());
        for site in sites {
            let shown = |change: &Change| {
                if site.root == scan.root {
                    change.path.to_string()
                } else {
                    Path::join(&site.root, &change.path).display().to_string()
                }
            };
            for change in &site.changes {
                match (change.was_file(), change.will_be_file()) {
                    (true, true) => rewritten.push(shown(change)),
                    (false, true) => recreated.push(shown(change)),
                    (true, false) => deleted.push(shown(change)),
                    (false, false) => {}
                }
            }
        }
        let external_left =
            checkpoint.external.iter().filter(|_| !request.external).map(|it| it.path.to_string()).collect();
        let head_moved = scan.head != checkpoint.snapshot.head;
        Self {
            checkpoint: checkpoint.id.clone(),
            safety: None,
            operation: None,
            rewritten,
            recreated,
            deleted,
            restaged,
            head_moved,
            external_left,
        }
    }

    fn actions(&self) -> Vec<String> {
        let lists = [("rewrite", &self.rewritten), ("recreate", &self.recreated), ("delete", &self.deleted)];
        let files =
            lists.into_iter().flat_map(|(verb, paths)| paths.iter().map(move |path| format!("{verb} '{path}'")));
        files.chain((self.restaged > 0).then(|| format!("restage {}", text::count(self.restaged, "path")))).collect()
    }
}
