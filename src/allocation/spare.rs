//! Choosing a spare or a slot for a new worktree, and making sure that nobody's work is in it.

use std::path::Path;

use crate::{
    archive::{Examined, Held, Leftover, Recorded},
    base::{Result, text},
    git::{ObjectId, index::Index},
    journal::{Effect, Session},
    os::{Stat, fs, mounts::Mounts, threads, users},
    settings,
};

/// What may be taken from the pool.
#[derive(Clone, Copy)]
pub struct Reuse {
    /// The slot that is meant for the path, with its caches.
    pub slot: bool,
    pub spare: bool,
}

/// A released checkout that no process points into, once what anyone wrote there has been saved.
pub struct Spare {
    pub held: Held,
    pub recorded: Recorded,
    pub examined: Examined,
    /// The index of the tree that is wanted, if it had to be built and could be.
    pub wanted: Option<Index>,
}

impl Spare {
    /// One that can be renamed to `path`, where it is to hold `tree`.
    pub fn find(session: &Session, path: &Path, tree: ObjectId, reuse: Reuse) -> Result<Option<Self>> {
        let may_take_spare = reuse.spare && settings::spares(&session.repo)? > 0;
        let mut candidates = Leftover::all(&session.store)?;
        candidates.retain(|it| it.is_reusable() && fs::parent(&it.directory) == fs::parent(path));
        candidates.retain(|it| it.slot().map_or(may_take_spare, |slot| reuse.slot && slot == path));
        candidates.sort_by_key(|it| it.slot().is_none());
        candidates.into_iter().find_map(|leftover| Self::of(session, leftover, tree).transpose()).transpose()
    }

    /// One that cannot be examined stays as it is, and a fresh checkout does as well.
    fn of(session: &Session, leftover: Leftover, tree: ObjectId) -> Result<Option<Self>> {
        let Session { repo, store, reporter, .. } = session;
        let Some(held) = leftover.hold(store, false)? else { return Ok(None) };
        let Leftover { directory, entry, .. } = &held.leftover;
        if !Stat::of(directory)?.is_some_and(|stat| stat.is_directory() && stat.user == fs::current_user())
            || held.leftover.is_being_deleted(store)?
            || !Mounts::ours()?.within(directory).is_empty()
        {
            return Ok(None);
        }
        let read_indexes = || {
            let recorded = held.recorded(repo, store).ok()?;
            let differs = !recorded.index.is_exactly(tree);
            Some((differs.then(|| Index::of_tree(repo, tree, Some(&recorded.index)).ok()).flatten(), recorded))
        };
        // The files are looked at only after the processes, so that a writer shows in one or the other.
        let (users, indexes) = threads::beside(|| users::of(directory), read_indexes);
        let (true, Some((wanted, recorded))) = (users?.is_empty(), indexes) else { return Ok(None) };
        let Ok(examined) = held.examine(repo, store, &recorded) else { return Ok(None) };
        let Ok(repositories) = held.save_cached_repositories(store) else { return Ok(None) };
        for (what, paths) in
            [("what was written after its release", &examined.saved), ("the repositories in its caches", &repositories)]
        {
            if !paths.is_empty() {
                session.note_effect(Effect::Changed);
                reporter.warn(&format!("saved to archive entry {entry} {what}: {}", text::some_of(paths)), None);
            }
        }
        Ok(Some(Self { held, recorded, examined, wanted }))
    }
}
