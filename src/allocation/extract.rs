//! Bringing files back from an archive entry into a directory that is in use. It overwrites nothing.

use std::path::{Path, PathBuf};

use super::{
    Worktree,
    lease::{self, Writer},
    overlay::{Overlay, is_same},
    revive::Revived,
};
use crate::{
    archive::{Entry, purge},
    base::{Blocker, Error, Hint, RelPath, Result, ShortId, text},
    journal::{Claim, Claims, Operation, Outcome, Place, Plan, Session, Step, Swap},
    os::{fs, mounts::Mounts},
    snapshot::Snapshot,
    store::log::Receipt,
    workdir::Found,
};

/// Copies `paths` out of `entries`, into `directory` or else the worktree that each came from. With no paths it brings
/// back all that a clean saved, and the entries are spent.
pub fn extract(
    session: &Session,
    entries: &[ShortId],
    paths: &[RelPath],
    directory: Option<&Path>,
) -> Result<Outcome<(ShortId, Vec<Revived>)>> {
    let subjects: Vec<Claim> = entries.iter().map(|id| Claim::Entry(id.to_string())).collect();
    let decide = |claims: &mut Claims| {
        entries.iter().map(|id| Extraction::of(session, id, directory, claims)).collect::<Result<Vec<_>>>()
    };
    Operation::run(session, &subjects, decide, |operation, extractions| {
        let what = if paths.is_empty() { "the files".to_owned() } else { text::some_of(paths) };
        let actions = extractions
            .iter()
            .map(|it| format!("restore {what} of archive entry {} into '{}'", it.id, it.root.display()));
        if let Some(preview) = operation.preview(actions.collect(), || Ok(String::new()))? {
            return Ok(Outcome::Planned(preview));
        }
        let names = extractions.iter().filter_map(|it| Some(it.entry.as_ref()?.name.clone()));
        let mut plan = Plan::new(Receipt::new(
            "files-restored",
            format!("restored {what} of archive entry {}", text::some_of(entries)),
            names,
        ));
        extractions.iter().try_for_each(|extraction| extraction.prepare(operation, paths, &mut plan))?;
        operation.apply(plan)?;
        let places = extractions
            .into_iter()
            .map(|it| Revived { name: it.entry.map(|entry| entry.name).unwrap_or_default(), path: it.root });
        Ok(Outcome::Done((operation.id.clone(), places.collect())))
    })
}

struct Extraction {
    id: ShortId,
    /// Absent where a recovery saved what was in its way.
    entry: Option<Entry>,
    root: PathBuf,
    worktree: Option<Worktree>,
}

impl Extraction {
    fn of(session: &Session, id: &ShortId, directory: Option<&Path>, claims: &mut Claims) -> Result<Self> {
        let entry = Entry::read(&session.store, id)?;
        if let Some(directory) = directory {
            return Ok(Self { id: id.clone(), entry, root: fs::real_path(directory)?, worktree: None });
        }
        let all: Vec<Worktree> =
            Worktree::all(session)?.into_iter().filter(|it| it.require_present().is_ok()).collect();
        let source = entry.as_ref().and_then(|entry| {
            all.iter()
                .find(|it| it.name == entry.name && it.record.is_some())
                .or_else(|| all.iter().find(|it| it.path == *entry.path && it.record.is_none()))
        });
        let homeless = || {
            Error::refused("no-such-worktree", format!("the worktree of archive entry {id} is not here"))
                .hint(elsewhere(session, id))
        };
        let worktree = source.ok_or_else(homeless)?.clone();
        claims.extend(worktree.claims());
        worktree.require_owner(session)?;
        Ok(Self { id: id.clone(), entry, root: worktree.path.clone(), worktree: Some(worktree) })
    }

    fn prepare(&self, operation: &mut Operation, paths: &[RelPath], plan: &mut Plan) -> Result<()> {
        let Session { repo, store, reporter, .. } = operation.session;
        self.worktree.iter().try_for_each(|worktree| lease::require_unopposed(worktree, &Writer::caller()))?;
        purge::settle(repo, store, &self.id)?;
        let entry = self.entry.as_ref().filter(|entry| entry.restored_by.is_none());
        // Saved files are verified as they are written. Damage elsewhere need not keep these from coming back.
        let is_asked_for =
            |moved: &RelPath| paths.is_empty() || paths.iter().any(|it| it.contains(moved) || moved.contains(it));
        entry.iter().try_for_each(|entry| entry.verify_moved(store, is_asked_for))?;

        operation.unsynced.create_directories(&self.root)?;
        let (home, staging) = (Entry::directory(store, &self.id)?, operation.scratch_beside(&self.root.join(".git"))?);
        fs::create_directories(&staging)?;
        if let Some(snapshot) = entry.and_then(|entry| entry.snapshot.as_ref()) {
            // In a mirror, trunk may have been rewritten and pruned. What was saved does not need it.
            let is_pruned = !snapshot.head.commit.map_or(Ok(true), |commit| repo.is_commit(commit))?;
            let snapshot =
                Snapshot { tree: if is_pruned { repo.empty_tree() } else { snapshot.tree }, ..snapshot.clone() };
            let checkout = operation.staging_checkout(&repo.location, &staging)?;
            let is_wanted = |path: &[u8]| paths.iter().any(|wanted| wanted.contains(&RelPath::new(path)));
            snapshot.materialize(repo, store, &checkout, &mut snapshot.index(repo, None)?, is_wanted)?;
            snapshot.apply_permissions(&staging)?;
        }
        let (mounts, late) = (Mounts::ours()?, store.late_directory(&self.id)?);
        let (mut blockers, mut moves, mut renames) = (Vec::new(), Vec::new(), Vec::new());
        let overlay = Overlay { root: &staging, moved: entry.map_or(&[], |entry| &entry.moved), reporter: *reporter };
        let taken = |path: &RelPath| {
            Blocker::new("path-taken", format!("'{}' exists, and differs", self.root.join(path).display()))
                .hint(elsewhere(operation.session, &self.id))
        };
        for (number, moved) in overlay.moved.iter().enumerate() {
            let (source, target) = (Entry::moved_path(&home, number), self.root.join(&moved.path));
            let is_free = fs::is_reachable(&self.root, &moved.path)
                && !fs::exists(&target)?
                && !fs::exists(late.join(&moved.path))?;
            if paths.is_empty() && is_free && mounts.can_rename(&source, &self.root)? {
                renames.push(Step::moving(&source, &target)?);
            } else {
                copy_wanted(&source, &moved.path, paths, &Overlay { moved: &[], ..overlay })?;
            }
        }
        copy_wanted(&late, &RelPath::default(), paths, &overlay)?;
        overlay.warn_of_patches(&late)?;

        let staged = Found::all_at(&staging, &RelPath::default())?;
        if let Some(path) = paths.iter().find(|path| !staged.iter().any(|it| path.contains(&it.path))) {
            return Err(Error::refused("no-such-path", format!("archive entry {} has no '{path}'", self.id)));
        }
        let is_wanted = |found: &&Found| {
            !found.path.is_root() && (paths.is_empty() || paths.iter().any(|it| it.contains(&found.path)))
        };
        let mut whole: Option<&RelPath> = None;
        for Found { path, stat } in staged
            .iter()
            .filter(is_wanted)
            .filter(|it| fs::is_reachable(&self.root, &it.path) || !it.stat.is_directory())
        {
            let (aside, target) = (staging.join(path), self.root.join(path));
            match (fs::is_reachable(&self.root, path), fs::exists(&target)?) {
                _ if whole.is_some_and(|directory| directory.contains(path)) => {}
                (true, false) if stat.is_directory() => {
                    whole = Some(path);
                    moves.push(Step::moving(&aside, &target)?);
                }
                (true, false) => {
                    let place = Place { root: self.root.clone().into(), path: path.clone() };
                    moves.push(Step::Swap(Swap::new(place, aside, None)?));
                }
                (true, true) if is_same(&aside, &target)? => {}
                _ => blockers.push(taken(path)),
            }
        }
        if !blockers.is_empty() {
            return Err(Error::refused("restore-blocked", format!("cannot restore from archive entry {}", self.id))
                .blockers(blockers));
        }
        operation.unsynced.tree(&staging)?;
        // What has appeared may be edited at once, so from the first step on it only goes forward.
        // The renames come last, since a directory above one of them may be among the moves.
        plan.finishing.extend(moves.into_iter().chain(renames));
        if paths.is_empty() {
            let spent = operation.scratch()?.join(self.id.as_str());
            for part in fs::names(&home)?.iter().filter(|part| *part == "moved" || *part == "late") {
                plan.finishing.push(Step::moving(&home.join(part), &spent.join(part))?);
            }
            if let Some(entry) = entry {
                plan.finishing.push(Step::document(
                    &home.join(Entry::DOCUMENT),
                    Some(&Entry { restored_by: Some(operation.id.clone()), ..entry.clone() }),
                )?);
            }
        }
        Ok(())
    }
}

fn elsewhere(session: &Session, id: &ShortId) -> Hint {
    session.again_with(&["--path", &std::env::temp_dir().join(format!("git-wt-{id}")).to_string_lossy()])
}

/// Copies the `wanted` parts of `source`, which was at `was`, to their places.
fn copy_wanted(source: &Path, was: &RelPath, wanted: &[RelPath], overlay: &Overlay) -> Result<()> {
    let is_all_wanted = wanted.is_empty() || wanted.iter().any(|path| path.contains(was));
    let parts: Vec<&RelPath> =
        if is_all_wanted { vec![was] } else { wanted.iter().filter(|path| was.contains(path)).collect() };
    for part in parts {
        let inner = RelPath::new(
            part.as_bytes()[was.as_bytes().len()..]
                .strip_prefix(b"/")
                .unwrap_or(&part.as_bytes()[was.as_bytes().len()..]),
        );
        let (from, to) = (inner.below(source), part.below(overlay.root));
        if fs::is_reachable(source, &inner) && fs::exists(&from)? {
            fs::create_directories(fs::parent(&to))?;
            overlay.lay(&from, part)?;
        }
    }
    Ok(())
}
