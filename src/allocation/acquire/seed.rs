//! Starting a new worktree with uncommitted state in it: a checkpoint's, or that of the caller's worktree.

use std::path::Path;

use crate::{
    base::{Error, RelPath, Result},
    checkpoint::{Selector, Timeline, once_ignored},
    git::{Repo, index::Index},
    journal::{Operation, Session},
    os::{Stat, fs, remove},
    snapshot::{Capture, Content, Snapshot},
    store::Base,
    workdir::{Depth, Scan, checkout::Checkout},
};

#[derive(Debug, Clone)]
pub enum Seed {
    Checkpoint(Selector),
    /// The source keeps its own.
    Carry,
}

impl Seed {
    /// The commit that the state is on top of.
    pub fn base(&self, session: &Session) -> Result<Base> {
        let (name, commit) = match self {
            Self::Carry => ("HEAD".to_owned(), session.repo.head()?.commit),
            Self::Checkpoint(selector) => {
                let checkpoint = Timeline::select(&session.store, &session.repo.location.git_dir, selector)?;
                (format!("checkpoint {}", checkpoint.id), checkpoint.snapshot.head.commit)
            }
        };
        Ok(Base { commit: commit.ok_or_else(|| Error::refused("no-commit", format!("{name} is on no commit")))?, name })
    }

    /// Turns the fresh checkout of `base` at `root` into the state. Returns the paths that it changed.
    pub fn plant(&self, operation: &mut Operation, staged: &Repo, root: &Path, base: &Base) -> Result<Vec<RelPath>> {
        let (session, snapshot) = (operation.session, self.snapshot(operation)?);
        if snapshot.head.commit != Some(base.commit) {
            return Err(Error::busy("changed", format!("{} has just moved", base.name)));
        }
        let (paths, index_path) = (snapshot.differing_paths(), staged.location.git_dir.join("index"));
        let mut index = snapshot.index(staged, Some(&Index::read(staged, &index_path)?))?;
        for &path in paths.iter().filter(|path| fs::is_reachable(root, path)) {
            let stays =
                matches!(snapshot.file(path.as_bytes()).map(|it| &it.content), Some(Content::Directory { .. }) | None)
                    && index.has_directory(path.as_bytes());
            if !stays || !Stat::of(root.join(path))?.is_some_and(|stat| stat.is_directory()) {
                remove::tree(&root.join(path))?;
            }
            index.position(path.as_bytes()).into_iter().for_each(|position| index.set_stat(position, None));
        }
        for directory in paths.iter().rev().flat_map(|path| path.ancestors().rev()) {
            // It fails unless the directory is empty now.
            let _ = std::fs::remove_dir(root.join(fs::name(directory)));
        }
        let checkout = Checkout::new(&staged.location, root, session.reporter);
        snapshot.materialize(staged, &session.store, &checkout, &mut index, |path| {
            paths.binary_search_by(|it| it.as_bytes().cmp(path)).is_ok()
        })?;
        snapshot.apply_permissions(root)?;
        once_ignored::pass_on(once_ignored::held_by(&snapshot), &staged.location.git_dir)?;
        operation.unsynced.file(&index_path);
        paths.iter().try_for_each(|path| operation.unsynced.tree(&root.join(path)))?;
        Ok(paths.into_iter().cloned().collect())
    }

    fn snapshot(&self, operation: &mut Operation) -> Result<Snapshot> {
        let Session { repo, store, .. } = operation.session;
        if let Self::Checkpoint(selector) = self {
            return Ok(Timeline::select(store, &repo.location.git_dir, selector)?.snapshot);
        }
        let (scan, mut objects, scratch) =
            (Scan::take(repo, Depth::Exact)?, operation.objects(repo)?, operation.scratch()?.to_owned());
        for nested in &scan.untracked.repositories {
            operation.session.reporter.warn(&format!("the nested repository '{nested}' is not carried"), None);
        }
        let snapshot = Capture {
            objects: &mut objects,
            store: Some((store, &scratch)),
            unsynced: &mut operation.unsynced,
            previous: None,
        }
        .snapshot(&scan, &[], &once_ignored::of_worktree(store, &repo.location.git_dir)?)?;
        objects.finish().map(|()| snapshot)
    }
}
