//! Moving trunk together with the worktree that has it checked out. Unrelated edits there stay.

use std::collections::BTreeMap;

use crate::{
    base::{Blocker, Error, RelPath, Result},
    checkpoint::restore::{
        changes::{Site, Wanted},
        steps::{self, Staging},
    },
    git::{
        Branch, ObjectId, Repo,
        index::{Change, EntryExt, Index},
        worktrees::{Presence, Registration},
    },
    journal::{Operation, Plan, Session},
    os::{Identity, copy, dir::default_permissions, fs},
    workdir::{
        Conversions, Depth, Difference, Scan,
        ignore::{Patterns, case_of},
    },
};

pub struct TrunkCheckout {
    repo: Repo,
    scan: Scan,
    /// Taken before the scan read the index.
    index_identity: Option<Identity>,
}

/// The files to change, and the index that goes with them.
pub struct Update {
    site: Site,
    index: Index,
}

pub fn holder(session: &Session, trunk: &Branch) -> Result<Option<Registration>> {
    Ok(session.repo.worktree_using(trunk, &session.repo.worktrees()?)?.cloned())
}

fn busy(root: &std::path::Path, reasons: Vec<String>) -> Error {
    let blockers = reasons.into_iter().map(|reason| Blocker::new("trunk-busy", reason)).collect();
    Error::busy("trunk-busy", format!("trunk is checked out at '{}', where something is in the way", root.display()))
        .blockers(blockers)
}

impl TrunkCheckout {
    pub fn examine(session: &Session, holder: &Registration) -> Result<Self> {
        if holder.presence()? != Presence::Present || holder.path == holder.git_dir {
            return Err(busy(&holder.path, vec!["its directory cannot be found from here: run this there".to_owned()]));
        }
        let repo = session.repo.location.sibling(&holder.git_dir, Some(&holder.path))?.open()?;
        if let Some(command) = repo.command_in_progress()? {
            return Err(busy(&holder.path, vec![format!("a git {command} is in progress")]));
        }
        let index_identity = Identity::of(&holder.git_dir.join("index"))?;
        Ok(Self { scan: Scan::take(&repo, Depth::Status)?, repo, index_identity })
    }

    pub fn head(&self) -> Option<ObjectId> {
        self.scan.head.commit
    }

    /// What it takes to get to `commit`. It is busy if an edit or any other file is in the way.
    pub fn update_to(&self, commit: ObjectId) -> Result<Update> {
        let (repo, scan) = (&self.repo, &self.scan);
        let tree = repo.tree_of(Some(commit))?;
        let changed = repo.changed_paths(scan.tree, tree)?;
        let is_changed = |path: &[u8]| changed.binary_search_by(|it| it.as_bytes().cmp(path)).is_ok();
        let collides = |path: &&RelPath| {
            is_changed(path.as_bytes())
                || path.ancestors().any(is_changed)
                || changed.iter().any(|it| path.contains(it))
        };
        let staged = scan.staged.iter().filter(|it| !it.only_flags).map(|it| &it.path);
        let edits = staged.chain(scan.tracked.iter().filter(|it| it.difference == Difference::Edit).map(|it| &it.path));
        let mut reasons: Vec<String> = edits.filter(collides).map(|path| format!("'{path}' has been edited")).collect();

        let kept: Vec<Change> = scan.staged.iter().filter(|it| !is_changed(it.path.as_bytes())).cloned().collect();
        let index = Index::of_tree(repo, tree, Some(&scan.index))?.with_changes(&kept);
        let (sparse, mut wanted, mut outside) = (self.sparse_patterns()?, BTreeMap::new(), Vec::new());
        let is_outside = |path: &RelPath| {
            sparse.as_ref().is_some_and(|sparse| match scan.index.position(path.as_bytes()) {
                Some(position) => scan.index.entries()[position].skips_worktree(),
                None => !sparse.includes(path),
            })
        };
        for path in &changed {
            let entry = index.position(path.as_bytes()).map(|at| &index.entries()[at]);
            if is_outside(path) {
                outside.extend(entry.map(|_| Change::skipping_worktree(path, &index)));
                continue;
            }
            wanted.extend(
                path.ancestors()
                    .filter(|above| entry.is_none() && !index.has_directory(above) && !is_changed(above))
                    .map(|it| (RelPath::new(it), Wanted::Absent)),
            );
            let want = match entry {
                None => Wanted::Absent,
                Some(entry) if entry.is_gitlink() => Wanted::Directory { permissions: default_permissions(true) },
                Some(entry) => Wanted::File {
                    permissions: (!entry.is_symlink()).then(|| default_permissions(entry.is_executable())),
                },
            };
            wanted.insert(path.clone(), want);
        }
        let site = Site::new(&scan.root, wanted).map_err(|error| busy(&scan.root, vec![error.message]))?;
        for change in site.changes.iter().filter(|change| change.was_file()) {
            if scan.index.position(change.path.as_bytes()).is_none() {
                reasons.push(format!("'{}' is not tracked, and would be overwritten", change.path));
            } else if change.stat.is_some_and(|stat| stat.changed >= scan.started) {
                reasons.push(format!("'{}' is being changed", change.path));
            }
        }
        reasons.dedup();
        if reasons.is_empty() {
            Ok(Update { site, index: index.with_changes(&outside) })
        } else {
            Err(busy(&scan.root, reasons))
        }
    }

    fn sparse_patterns(&self) -> Result<Option<Patterns>> {
        let location = &self.repo.location;
        if !location.config()?.flag("core.sparsecheckout", false)? {
            return Ok(None);
        }
        let text = fs::read(location.git_dir.join("info/sparse-checkout"))?;
        text.map(|text| Patterns::parse(&text, case_of(location)?)).transpose()
    }

    /// A file that git calls clean can hold bytes that no checkout gives back. No git command would clear that, so it is saved.
    fn save_unchecked_bytes(&self, operation: &Operation, site: &Site) -> Result<()> {
        for path in
            &self.scan.unchecked(&self.repo, site.changes.iter().filter(|it| it.was_file()).map(|it| &it.path))?
        {
            let (session, duplicate) = (operation.session, operation.scratch()?.join("unchecked"));
            copy::verified_tree(&self.scan.root.join(path), &duplicate)?;
            session.store.save_late(&operation.id, &duplicate, path.as_ref())?;
            session
                .reporter
                .warn(&format!("saved to archive entry {} the bytes that '{path}' had", operation.id), None);
        }
        Ok(())
    }

    /// Adds the steps, which hold git's lock on the index from the first file until the plan has committed.
    pub fn add_steps(
        &self,
        operation: &mut Operation,
        Update { site, mut index }: Update,
        plan: &mut Plan,
    ) -> Result<()> {
        let (location, scan) = (&self.repo.location, &self.scan);
        let (index_path, lock) = (location.git_dir.join("index"), location.git_dir.join("index.lock"));
        if fs::exists(&lock)? {
            let message = format!("a git command holds '{}'", lock.display());
            return Err(Error::busy("changed", &message).blockers(vec![Blocker::new("trunk-busy", message)]));
        }
        self.save_unchecked_bytes(operation, &site)?;
        steps::lock_index(operation, &lock, plan)?;
        let staging = Staging::new(operation, &scan.root, None)?;
        let is_written = |path: &[u8]| {
            site.changes
                .binary_search_by(|it| it.path.as_bytes().cmp(path))
                .is_ok_and(|at| site.changes[at].will_be_file())
        };
        let mut written = index.only(|path| is_written(path) || path.ends_with(b".gitattributes"));
        let positions: Vec<usize> =
            (0..written.entries().len()).filter(|&at| is_written(written.path_at(at))).collect();
        let conversions = Conversions::load(&self.repo, &staging.new, &written, [].iter())?;
        operation.staging_checkout(location, &staging.new)?.write(&mut written, &positions, &conversions)?;
        staging.add_steps(operation, &site, &[], plan)?;
        // The files that go may be all that is durable of trunk's last commits.
        self.repo.note_recent_commits(scan.head.commit, None, &mut operation.unsynced)?;
        index.written = scan.index.written;
        steps::replace_index(operation, &index, &index_path, self.index_identity, plan)
    }
}
