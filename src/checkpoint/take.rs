//! Taking and dropping checkpoints. Neither touches a file, the index, `HEAD` or the stash.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Checkpoint, Class, External, Mark, Timeline, once_ignored, timeline::Head};
use crate::{
    base::{Error, RelPath, Result, ShortId, text},
    git::{ObjectWriter, Repo, crowded_packs, index::EntryExt},
    journal::{Operation, Outcome, Plan, Step},
    os::{fs, threads},
    snapshot::{Capture, Saved, Snapshot},
    store::log::Receipt,
    workdir::{Depth, Found, Scan},
};

const MOST_AUTOMATIC: usize = 100;
/// A build can leave any number of ignored files, but those share a few extensions.
const MOST_OMITTED_ALIKE: usize = 1000;

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub class: Class,
    pub mark: Mark,
    /// Ignored paths, or paths outside the worktree, to hold as well.
    pub with: Vec<PathBuf>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Taken {
    pub id: ShortId,
    /// False if nothing had changed, and the id is the previous checkpoint's.
    pub created: bool,
}

/// What a checkpoint holds beside what the scan found.
#[derive(Default)]
pub(super) struct Extras {
    pub with: Vec<RelPath>,
    pub ignored: Vec<Found>,
    pub external: Vec<PathBuf>,
    pub touched: Vec<RelPath>,
}

pub fn take(operation: &mut Operation, repo: &Repo, name: &str, request: &Request) -> Result<Outcome<Taken>> {
    let scan = Scan::take(repo, Depth::Exact)?;
    let extras = Extras::of(operation, &scan, &request.with)?;
    let status = scan.status();
    let actions = status
        .changed()
        .into_iter()
        .chain(&status.untracked)
        .cloned()
        .chain(request.with.iter().map(|it| it.display().to_string()));
    if let Some(preview) = operation
        .preview(actions.map(|path| format!("record '{path}'")).collect(), || Ok(scan.fingerprint().to_string()))?
    {
        return Ok(Outcome::Planned(preview));
    }
    let Prepared { checkpoint, is_new, plan } = prepare(operation, repo, name, &scan, request, extras)?;
    let git_dir = &repo.location.git_dir;
    // The next scan can start from what this one has proven. These are caches, so they may fail.
    let leave_caches = || scan.leave_caches(git_dir, checkpoint.snapshot.differing_paths());
    threads::beside(leave_caches, || plan.map_or(Ok(()), |plan| operation.apply(plan))).1?;
    Ok(Outcome::Done(Taken { id: checkpoint.id, created: is_new }))
}

impl Extras {
    fn of(operation: &Operation, scan: &Scan, with: &[PathBuf]) -> Result<Self> {
        let mut extras = Self::default();
        for given in with {
            let path = fs::real_path(given)?;
            let refuse = |why: &str| Err(Error::refused("invalid-path", format!("'{}' {why}", given.display())));
            let common_dir = &operation.session.repo.location.common_dir;
            if !fs::exists(&path)? {
                return refuse("does not exist");
            } else if scan.root.starts_with(&path)
                || common_dir.starts_with(&path)
                || path.starts_with(common_dir)
                || path == scan.root.join(".git")
            {
                return refuse("holds the worktree, or git's own files");
            }
            match path.strip_prefix(&scan.root) {
                Ok(inside) => extras.with.push(RelPath::new(inside.as_os_str().as_encoded_bytes())),
                Err(_) => extras.external.push(path),
            }
        }
        extras.external.sort();
        extras.external.dedup_by(|inner, outer| inner.starts_with(outer));
        for path in &extras.with {
            extras.ignored.extend(Found::all_at(&scan.root, path)?);
        }
        let is_tracked = |found: &Found| {
            scan.index.position(found.path.as_bytes()).is_some_and(|at| !scan.index.entries()[at].is_gitlink())
        };
        extras.ignored.retain(|found| !is_tracked(found));
        Ok(extras)
    }
}

/// A checkpoint whose content is saved, and that is not in its timeline yet.
pub(super) struct Prepared {
    pub checkpoint: Checkpoint,
    /// False if nothing had changed, and it is the previous one.
    is_new: bool,
    /// What adds it, or its new mark. `None` if the timeline has it all already.
    pub plan: Option<Plan>,
}

/// Saves the state that `scan` found.
pub(super) fn prepare(
    operation: &mut Operation,
    repo: &Repo,
    name: &str,
    scan: &Scan,
    request: &Request,
    extras: Extras,
) -> Result<Prepared> {
    let objects = operation.objects(repo)?;
    operation.getting_ready(|operation| save(operation, objects, name, scan, request, extras))
}

fn save(
    operation: &mut Operation,
    mut objects: ObjectWriter,
    name: &str,
    scan: &Scan,
    request: &Request,
    extras: Extras,
) -> Result<Prepared> {
    let repo = objects.repo;
    let (store, git_dir) = (&operation.session.store, &repo.location.git_dir);
    let (timeline, link) = match Timeline::of(store, git_dir)? {
        Some(timeline) => (timeline, None),
        None => Timeline::begin(store, git_dir).map(|(timeline, link)| (timeline, Some(link)))?,
    };
    let mut head = timeline.head()?;
    let previous = head
        .latest
        .as_ref()
        .and_then(|id| timeline.checkpoint(id).ok()?)
        .filter(|it| repo.is_commit(it.commit).unwrap_or(false));

    let scratch = operation.scratch()?.to_owned();
    let mut capture = Capture {
        objects: &mut objects,
        store: Some((store, &scratch)),
        unsynced: &mut operation.unsynced,
        previous: previous.as_ref().map(|it| &it.snapshot),
    };
    let private = match &previous {
        Some(previous) => once_ignored::of_checkpoint(previous),
        None => once_ignored::of_worktree(store, git_dir)?,
    };
    let snapshot = capture.snapshot(scan, &extras.ignored, &private)?;
    let external = extras
        .external
        .iter()
        .map(|path| capture_external(&mut capture, path, previous.as_ref()))
        .collect::<Result<Vec<_>>>()?;
    let is_reusable =
        |it: &&Checkpoint| request.class != Class::Safety && it.class != Class::Safety && it.with == extras.with;
    if let Some(previous) = previous.as_ref().filter(is_reusable).filter(|it| it.is_same_as(&snapshot, &external)) {
        return annotate(&timeline, head, name, previous, request, omitted(scan, &extras));
    }

    head.last_seq += 1;
    let subject = request.mark.message.as_deref().unwrap_or("checkpoint").replace('\0', "");
    let commit = snapshot.commit(
        &mut objects,
        &[],
        &format!("{subject}\n\nGit-wt-checkpoint: {} {} {}", timeline.id, head.last_seq, operation.id),
    )?;
    objects.finish_with(&mut operation.unsynced)?;
    repo.note_recent_commits(
        snapshot.head.commit,
        previous.and_then(|it| it.snapshot.head.commit),
        &mut operation.unsynced,
    )?;
    let id: ShortId =
        format!("{:.12}", commit.to_string()).parse().map_err(|why: String| Error::fatal("internal", why))?;
    let checkpoint = Checkpoint {
        id: id.clone(),
        commit,
        timeline: timeline.id.clone(),
        seq: head.last_seq,
        created: Timestamp::now(),
        class: request.class,
        marks: Vec::from_iter(Some(request.mark.clone()).filter(|mark| *mark != Mark::default())),
        omitted: omitted(scan, &extras),
        snapshot,
        with: extras.with,
        external,
        touched: extras.touched,
    };
    let staged = operation.stage_document(id.as_str(), &checkpoint)?;
    if head.last_seq == 1 {
        store.create_directory(timeline.directory())?;
        operation.unsynced.name(timeline.directory());
    }

    let mut plan =
        Plan::new(Receipt::new("checkpointed", format!("took checkpoint {id} of '{name}'"), [name.to_owned()]));

    head.latest = Some(id.clone());
    head.automatic.extend((request.class == Class::Auto).then(|| id.clone()));
    let thinned: Vec<ShortId> = head.automatic.drain(..head.automatic.len().saturating_sub(MOST_AUTOMATIC)).collect();
    plan.reversible.extend(link);
    plan.reversible.extend([
        Step::Keep { name: Checkpoint::keeping_ref(&id), commit },
        Step::document(&timeline.head_path(), Some(&head))?,
        Step::moving(&staged, &timeline.path_of(&id))?,
    ]);
    thinned.iter().try_for_each(|id| add_removal(&mut plan, &timeline, id, &scratch))?;
    operation.needs_purge |= crowded_packs::exist(&repo.location).unwrap_or(false);
    Ok(Prepared { checkpoint, is_new: true, plan: Some(plan) })
}

fn capture_external(capture: &mut Capture, path: &Path, previous: Option<&Checkpoint>) -> Result<External> {
    let (parent, name) = (fs::parent(path), RelPath::new(path.file_name().unwrap_or_default().as_encoded_bytes()));
    let before =
        previous.iter().flat_map(|it| &it.external).find(|it| *it.path == *path).map_or(&[][..], |it| &it.files);
    Ok(External { path: path.into(), files: capture.private_files(parent, &Found::all_at(parent, &name)?, before)? })
}

fn omitted(scan: &Scan, Extras { with, touched, .. }: &Extras) -> Vec<RelPath> {
    let submodules = scan.submodules.iter().filter(|it| it.is_modified).map(|it| &it.directory);
    let mut counts = HashMap::new();
    let ignored = scan.untracked.ignored.iter().filter(|found| {
        let extension = found.path.name().rsplit(|&byte| byte == b'.').next();
        *counts.entry(extension).and_modify(|count| *count += 1).or_insert(1) <= MOST_OMITTED_ALIKE
    });
    let all = scan.untracked.repositories.iter().chain(submodules).chain(ignored);
    all.map(|found| found.path.clone())
        .filter(|path| !with.iter().any(|held| held.contains(path)) && !touched.contains(path))
        .collect()
}

/// Gives an unchanged state's checkpoint the new mark and what is `omitted` now, and keeps it for good if asked to.
fn annotate(
    timeline: &Timeline,
    mut head: Head,
    name: &str,
    previous: &Checkpoint,
    request: &Request,
    omitted: Vec<RelPath>,
) -> Result<Prepared> {
    let known: HashSet<&RelPath> = previous.omitted.iter().collect();
    let omits_more = omitted.iter().any(|path| !known.contains(path));
    let mut checkpoint = Checkpoint { omitted, ..previous.clone() };
    if request.mark != Mark::default() && !checkpoint.marks.contains(&request.mark) {
        checkpoint.marks.push(request.mark.clone());
    }
    if request.class == Class::Manual {
        checkpoint.class = Class::Manual;
        head.automatic.retain(|id| *id != checkpoint.id);
    }
    if !omits_more && (checkpoint.class, checkpoint.marks.len()) == (previous.class, previous.marks.len()) {
        return Ok(Prepared { checkpoint, is_new: false, plan: None });
    }
    let summary = format!("marked checkpoint {} of '{name}'", checkpoint.id);
    let mut plan = Plan::new(Receipt::new("checkpointed", summary, [name.to_owned()]));
    plan.reversible.push(Step::document(&timeline.path_of(&checkpoint.id), Some(&checkpoint))?);
    plan.finishing.push(Step::document(&timeline.head_path(), Some(&head))?);
    Ok(Prepared { checkpoint, is_new: false, plan: Some(plan) })
}

impl Checkpoint {
    fn is_same_as<'a>(&'a self, snapshot: &'a Snapshot, external: &'a [External]) -> bool {
        let same = |a: &'a [Saved], b: &'a [Saved]| {
            let state = |it: &'a Saved| (&it.path, &it.content, &it.attributes);
            a.iter().map(state).eq(b.iter().map(state))
        };
        let Snapshot { head, staged, files, rules, .. } = &self.snapshot;
        (head, staged, rules) == (&snapshot.head, &snapshot.staged, &snapshot.rules)
            && same(files, &snapshot.files)
            && self.external.len() == external.len()
            && self.external.iter().zip(external).all(|(a, b)| a.path == b.path && same(&a.files, &b.files))
    }
}

/// Destroys `checkpoints`. What they had in the file store is left for gc.
pub fn drop(operation: &mut Operation, name: &str, checkpoints: &[Checkpoint]) -> Result<Outcome<Vec<ShortId>>> {
    let mut ids: Vec<ShortId> = checkpoints.iter().map(|checkpoint| checkpoint.id.clone()).collect();
    ids.sort();
    ids.dedup();
    if let Some(preview) =
        operation.preview(ids.iter().map(|id| format!("drop checkpoint {id}")).collect(), || Ok(String::new()))?
    {
        return Ok(Outcome::Planned(preview));
    }
    let Some(first) = checkpoints.first() else { return Ok(Outcome::Done(ids)) };
    let timeline = Timeline::named(&operation.session.store, first.timeline.clone())?;
    let mut plan = Plan::new(Receipt::new(
        "checkpoint-dropped",
        format!("dropped checkpoint {}", text::some_of(&ids)),
        [name.to_owned()],
    ));
    let mut head = timeline.head()?;
    head.latest.take_if(|latest| ids.contains(latest));
    head.automatic.retain(|id| !ids.contains(id));
    plan.finishing.push(Step::document(&timeline.head_path(), Some(&head))?);
    ids.iter().try_for_each(|id| add_removal(&mut plan, &timeline, id, operation.scratch()?))?;
    operation.apply(plan).map(|()| Outcome::Done(ids))
}

fn add_removal(plan: &mut Plan, timeline: &Timeline, id: &ShortId, scratch: &Path) -> Result<()> {
    if fs::exists(timeline.path_of(id))? {
        plan.finishing.push(Step::moving(&timeline.path_of(id), &scratch.join(format!("{id}.dropped")))?);
    }
    plan.finishing.push(Step::Forget { name: Checkpoint::keeping_ref(id) });
    Ok(())
}
