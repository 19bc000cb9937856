//! Saving one worktree into a new archive entry, and adding the steps that take it away.

use std::path::{Path, PathBuf};

use super::{
    Released, Request, Saved,
    assess::{Assessment, Holdings},
};
use crate::{
    allocation::{
        Worktree,
        tombstone::{LeftBranch, Tombstone},
    },
    archive::{Checkout, Entry, Fate, Leftover, Swept},
    base::{RelPath, Result, ShortId},
    checkpoint::once_ignored,
    git::{ObjectWriter, admin::Links},
    journal::{Directory, Operation, Place, Plan, Step},
    os::{FileKind, Stat, dir::default_permissions, fs, process::Boot, usage},
    settings,
    snapshot::Capture,
    store::Marker,
    workdir::{
        Found, Listings,
        checkout::LARGE_FILE,
        rebuildable::{BYTECODE, CACHE},
    },
};

/// From here on, the user is told that an ignored path is large.
const LARGE_BYTES: u64 = 100_000_000;
const MANY_FILES: usize = 2000;

pub struct Saving<'a, 'b> {
    pub operation: &'a mut Operation<'b>,
    pub request: &'a Request,
    pub plan: &'a mut Plan,
    pub room_for_spares: usize,
}

/// An entry that is being built in the operation's scratch directory.
struct Draft {
    entry: Entry,
    staged: PathBuf,
    /// Where it will be.
    home: PathBuf,
    /// What follows once it is there.
    steps: Vec<Step>,
    /// What stays in the worktree for the purge to sweep.
    swept: Vec<Swept>,
    /// What stays in a warm slot.
    cached: Vec<String>,
    large: Vec<String>,
}

impl Saving<'_, '_> {
    pub fn add(&mut self, assessment: &Assessment, selector: Option<&str>) -> Result<Released> {
        let (session, worktree, found) = (self.operation.session, assessment.worktree, assessment.found.as_ref());
        let entry = Entry {
            git_dir: worktree.git_dir().map(Into::into),
            record: worktree.record.clone(),
            anchored: found.map(|found| found.commits.anchored.clone()).unwrap_or_default(),
            in_progress: found.and_then(|found| found.in_progress).map(str::to_owned),
            was_borrowed: self.request.borrowed,
            retired: found.and_then(|found| found.commits.retirable.clone()).filter(|_| !self.request.keep_branch),
            ..worktree.new_entry(self.operation, &worktree.path)?
        };
        let id = entry.id.clone();
        let (staged, home) = (self.operation.scratch()?.join(id.as_str()), Entry::directory(&session.store, &id)?);
        fs::create_directories(&staged)?;
        let mut draft =
            Draft { entry, staged, home, steps: Vec::new(), swept: Vec::new(), cached: Vec::new(), large: Vec::new() };
        if let Some(found) = found {
            let mut objects = self.operation.objects(&found.repo)?;
            self.save_files(found, &mut draft, &mut objects)?;
            self.save_commits(found, &mut draft, &mut objects)?;
            objects.finish_with(&mut self.operation.unsynced)?;
            self.unregister(found, &mut draft)?;
            if found.is_present {
                self.set_aside(found, &mut draft)?;
            }
        }
        self.operation.stage_directory(&draft.staged, Entry::DOCUMENT, &draft.entry)?;
        self.plan.reversible.push(Step::moving(&draft.staged, &draft.home)?);
        self.plan.reversible.append(&mut draft.steps);
        self.close_record(worktree, selector, &draft)?;

        let Entry { retired, snapshot, .. } = draft.entry;
        let checked_out = snapshot.and_then(|snapshot| snapshot.head.branch);
        Ok(Released {
            name: worktree.name.clone(),
            path: worktree.path.clone(),
            entry: id,
            branch_deleted: retired.is_some(),
            branch: retired.map(|retired| retired.branch).or(checked_out),
            saved: Saved { large: draft.large, ..found.map(summary).unwrap_or_default() },
            discarded: found
                .iter()
                .flat_map(|it| &it.classes.rebuildable)
                .map(|(it, _)| it.to_string())
                .filter(|it| !draft.cached.contains(it))
                .collect(),
            cached: draft.cached,
        })
    }

    /// Directories and large files move into the entry whole. Everything else goes into the snapshot.
    fn save_files(&mut self, found: &Holdings, draft: &mut Draft, objects: &mut ObjectWriter) -> Result<()> {
        let (session, scan) = (self.operation.session, &found.scan);
        let is_unwatched = found.users.iter().all(|user| user.is_idle);
        let can_rename = |it: &Found| found.mounts.can_rename(&scan.root.join(&it.path), &draft.staged);
        let (mut whole, mut files): (Vec<&Found>, Vec<Found>) = Default::default();
        for precious in &found.classes.precious {
            draft.large.extend(
                usage::exceeds(&scan.root.join(&precious.path), LARGE_BYTES, MANY_FILES).then(|| precious.to_string()),
            );
            let is_ours_alone = precious.stat.kind == FileKind::File && precious.stat.links == 1 && is_unwatched;
            if precious.stat.is_directory()
                || (is_ours_alone && precious.stat.size >= LARGE_FILE && can_rename(precious)?)
            {
                whole.push(precious);
            } else {
                files.push(precious.clone());
            }
        }
        whole.extend(scan.untracked.repositories.iter().chain(scan.submodules.iter().map(|it| &it.directory)));
        for Found { path, .. } in whole {
            match draft.entry.take_whole(path, &draft.staged, &draft.home, &found.mounts)? {
                Some(step) => draft.steps.push(step),
                None => draft.swept.push(Swept { at: path.clone(), was: path.clone(), is_saved: true }),
            }
            self.operation.needs_purge = true;
        }
        let scratch = self.operation.scratch()?.to_owned();
        let mut capture = Capture {
            objects,
            store: Some((&session.store, &scratch)),
            unsynced: &mut self.operation.unsynced,
            previous: None,
        };
        let private = once_ignored::of_worktree(&session.store, &found.repo.location.git_dir)?;
        draft.entry.snapshot = Some(capture.snapshot(scan, &[files, mixed_directories(found)?].concat(), &private)?);
        Ok(())
    }

    fn save_commits(&mut self, found: &Holdings, draft: &mut Draft, objects: &mut ObjectWriter) -> Result<()> {
        let (Holdings { repo, commits, scan, .. }, unsynced) = (found, &mut self.operation.unsynced);
        commits.note_unsynced(repo, &scan.head, unsynced)?;
        let Some(snapshot) = &draft.entry.snapshot else { return Ok(()) };
        draft.entry.kept = match commits.tips[..] {
            // Trunk holds the commit now, but may be rewritten while the saved files still need it.
            [] if !snapshot.has_own_objects() => {
                snapshot.head.commit.filter(|_| !snapshot.files.is_empty() || !draft.entry.moved.is_empty())
            }
            [only] if !snapshot.has_own_objects() => Some(only),
            _ => {
                let message = format!("git wt: '{}' as it was released", draft.entry.name);
                Some(snapshot.commit(objects, &commits.tips, &message)?)
            }
        };
        let name = Entry::keeping_ref(&draft.entry.id);
        draft.steps.splice(0..0, draft.entry.kept.map(|commit| Step::Keep { name, commit }));
        Ok(())
    }

    fn unregister(&mut self, found: &Holdings, draft: &mut Draft) -> Result<()> {
        let (git_dir, archived) = (&found.repo.location.git_dir, draft.home.join(Entry::ADMIN));
        // The snapshot says what the index held, in far less space.
        let dropped = ["index", Listings::FILE];
        // The others were synced when we wrote them, or are rewritten by an undo.
        let synced = ["commondir", "gitdir", Marker::FILE];
        for name in fs::names(git_dir)?.iter().filter(|name| !dropped.iter().chain(&synced).any(|it| name == it)) {
            self.operation.unsynced.tree(&git_dir.join(name))?;
        }
        // Once it has moved, git cannot write to it. The seal shows that git did not just before.
        draft.steps.extend([
            Step::moving(git_dir, &archived)?,
            Step::Expect { path: archived.clone().into(), seal: found.seal },
        ]);
        self.plan.finishing.extend(dropped.map(|name| Step::Discard { path: archived.join(name).into() }));
        Ok(())
    }

    /// Renames the worktree aside. If it is to be a spare, its rebuildable content goes separately.
    fn set_aside(&mut self, found: &Holdings, draft: &mut Draft) -> Result<()> {
        let (repo, root) = (&self.operation.session.repo, &found.scan.root);
        let fate = self.fate(found, draft)?;
        let keeps_all = settings::cache(repo)?.is_empty();
        let stays = |evidence: &str| match fate {
            Fate::Purge => true,
            Fate::Spare => false,
            // Python takes bytecode for current if its source has the same size and was written in the same second.
            Fate::Slot(_) => evidence == CACHE || (keeps_all && evidence != BYTECODE),
        };
        let (staying, leaving): (Vec<_>, Vec<_>) =
            found.classes.rebuildable.iter().partition(|(_, evidence)| stays(evidence));
        let (entry, since) = (draft.entry.id.clone(), found.scan.started);
        let in_place = |was: &RelPath| Swept { at: was.clone(), was: was.clone(), is_saved: false };
        draft.swept.extend(staying.iter().map(|(it, _)| in_place(&it.path)));
        if !leaving.is_empty() {
            let mut trash = Leftover::beside(root, ShortId::random(), &entry, since);
            let (place, after) = (Place::of(&trash.directory), Some(default_permissions(true)));
            draft.steps.push(Step::Directory(Directory { place, before: None, after }));
            for (found, _) in &leaving {
                draft.steps.push(trash.sweep(root, &found.path, false)?);
            }
            self.add_leftover(&trash, None)?;
        }
        self.room_for_spares -= usize::from(fate == Fate::Spare);
        self.operation.needs_purge |= fate == Fate::Purge || !leaving.is_empty();
        if let Fate::Slot(_) = fate {
            draft.cached = staying.iter().map(|(it, _)| it.to_string()).collect();
        }

        let unsynced = draft.entry.record.as_ref().and_then(|record| record.unsynced.as_ref());
        let is_unverified = unsynced.is_some_and(|checked_out| checked_out.boot != *Boot::current());
        let checkout = Some(Checkout { fate, boot: Boot::current().clone(), is_unverified });
        let swept = std::mem::take(&mut draft.swept);
        let aside = Leftover { checkout, swept, ..Leftover::beside(root, entry.clone(), &entry, since) };
        draft.steps.push(Step::moving(root, &aside.directory)?);
        let (link, dead_end) = (fs::read(root.join(".git"))?, Links::released(&repo.location.common_dir));
        self.plan.finishing.push(Step::write(&aside.directory.join(".git"), link, Some(dead_end)));
        self.add_leftover(&aside, Some(found))
    }

    /// A directory that a process still works in, or that cannot be emptied by renaming, serves no other task.
    fn fate(&self, found: &Holdings, draft: &Draft) -> Result<Fate> {
        let root = &found.scan.root;
        let mut is_reusable = !self.request.archive
            && draft.swept.is_empty()
            && found.users.iter().all(|user| user.is_idle)
            && fs::parent(root) == settings::root(&self.operation.session.repo)?;
        for (rebuildable, _) in &found.classes.rebuildable {
            is_reusable = is_reusable && found.mounts.can_rename(&root.join(&rebuildable.path), fs::parent(root))?;
        }
        Ok(match draft.entry.record.as_ref().filter(|_| is_reusable) {
            // Caches that were built at another path are silently wrong.
            Some(record) if record.warm && *record.path == *root => Fate::Slot(record.path.clone()),
            Some(_) if self.room_for_spares > 0 => Fate::Spare,
            _ => Fate::Purge,
        })
    }

    fn add_leftover(&mut self, leftover: &Leftover, checkout: Option<&Holdings>) -> Result<()> {
        let (staged, step) = leftover.stage(self.operation)?;
        if let Some(Holdings { repo, scan, .. }) = checkout {
            scan.listings.write(&staged)?;
            let index = staged.join(Leftover::INDEX);
            if !scan.index.is_plain || std::fs::hard_link(repo.location.git_dir.join("index"), &index).is_err() {
                scan.index.write_copy(&index)?;
            }
        }
        self.plan.finishing.push(step);
        Ok(())
    }

    fn close_record(&mut self, worktree: &Worktree, selector: Option<&str>, draft: &Draft) -> Result<()> {
        let (session, steps) = (self.operation.session, &mut self.plan.finishing);
        let mut branch = None;
        if let Some(record) = &worktree.record {
            steps.push(Step::remove_file(&session.store.record_path(record.id))?);
            if let Some((name, created_at)) = record.branch.clone().zip(record.branch_created_at) {
                let tip = session
                    .repo
                    .branch_tip(&name)?
                    .filter(|_| !self.request.keep_branch && draft.entry.retired.is_none());
                branch = tip.map(|tip| LeftBranch { name, created_at, tip });
            }
        }
        if let Some((id, _)) = &worktree.damage {
            steps.push(Step::moving(&session.store.record_path(*id), &draft.home.join("damaged-record"))?);
        }
        if let Some(retired) = &draft.entry.retired {
            steps.push(Step::RetireBranch { branch: retired.branch.clone(), tip: retired.tip });
        }
        let path = worktree.path.to_string_lossy();
        let as_given = selector.map(|it| {
            if it.contains('/') && fs::real_path(Path::new(it)).is_ok_and(|it| it == worktree.path) {
                &path
            } else {
                it
            }
        });
        let mut keys = vec![worktree.record.as_ref().map_or(&*path, |record| record.name.as_str())];
        keys.extend(as_given.filter(|key| *key != keys[0] && *key != "."));
        let tombstone = Tombstone { entry: draft.entry.id.clone(), branch };
        for key in keys {
            steps.push(Step::document(&Tombstone::path(&session.store, key), Some(&tombstone))?);
        }
        Ok(())
    }
}

/// The ignored directories that hold both precious and rebuildable content, and so are saved in parts.
fn mixed_directories(found: &Holdings) -> Result<Vec<Found>> {
    let parts = found.classes.precious.iter().chain(found.classes.rebuildable.iter().map(|(it, _)| it));
    let ignored: std::collections::HashSet<&[u8]> =
        found.scan.untracked.ignored.iter().map(|it| it.path.as_bytes()).collect();
    let mut directories: Vec<&[u8]> =
        parts.flat_map(|part| part.path.ancestors().skip_while(|above| !ignored.contains(above))).collect();
    directories.sort();
    directories.dedup();
    let examine = |path: RelPath| Ok(Found { stat: Stat::required(found.scan.root.join(&path))?, path });
    directories.into_iter().map(RelPath::new).map(examine).collect()
}

fn summary(found: &Holdings) -> Saved {
    Saved {
        uncommitted: found.status.changed().len() + found.status.untracked.len(),
        ignored: found.classes.precious.iter().map(Found::to_string).collect(),
        commits: found.commits.unheld,
        in_progress: found.in_progress,
        large: Vec::new(),
    }
}
