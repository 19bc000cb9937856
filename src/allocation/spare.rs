//! Choosing a spare or a slot for a new worktree, and making sure that nobody's work is in it.

use std::path::Path;

use crate::{
    archive::{Examined, Held, Leftover, Recorded},
    base::{Context, Result, text},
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

/// A released checkout that we hold, and that no process points into.
pub struct Spare {
    pub held: Held,
    pub recorded: Recorded,
    /// The index of the tree that is wanted, if it had to be built and could be.
    pub wanted: Option<Index>,
}

impl Spare {
    /// Those that can be renamed to `path`, where they are to hold `tree`. Each is looked at when it is asked for.
    pub fn candidates<'a>(
        session: &'a Session<'a>,
        path: &Path,
        tree: ObjectId,
        reuse: Reuse,
    ) -> Result<impl Iterator<Item = Result<Self>> + use<'a>> {
        let may_take_spare = reuse.spare && settings::spares(&session.repo)? > 0;
        let mut candidates = Leftover::all(&session.store)?;
        candidates.retain(|it| it.is_reusable() && fs::parent(&it.directory) == fs::parent(path));
        candidates.retain(|it| it.slot().map_or(may_take_spare, |slot| reuse.slot && slot == path));
        candidates.sort_by_key(|it| it.slot().is_none());
        Ok(candidates.into_iter().filter_map(move |leftover| Self::of(session, leftover, tree).transpose()))
    }

    fn of(session: &Session, leftover: Leftover, tree: ObjectId) -> Result<Option<Self>> {
        let Session { repo, store, .. } = session;
        let Some(held) = leftover.hold(store, false)? else { return Ok(None) };
        let directory = &held.leftover.directory;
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

        let (users, indexes) = threads::beside(|| users::of(directory), read_indexes);
        let is_unused = users?.is_empty();
        Ok(indexes.filter(|_| is_unused).map(|(wanted, recorded)| Self { held, recorded, wanted }))
    }

    /// Saves what anyone has written there, and renames it to `root`. One that cannot be examined stays as it is.
    pub fn take(&self, session: &Session, root: &Path) -> Result<Option<Examined>> {
        let (Session { repo, store, reporter, .. }, Leftover { directory, entry, .. }) = (session, &self.held.leftover);
        let Ok(examined) = self.held.examine(repo, store, &self.recorded) else { return Ok(None) };
        let Ok(repositories) = self.held.save_cached_repositories(store) else { return Ok(None) };
        for (what, paths) in
            [("what was written after its release", &examined.saved), ("the repositories in its caches", &repositories)]
        {
            if !paths.is_empty() {
                session.note_effect(Effect::Changed);
                reporter.warn(&format!("saved to archive entry {entry} {what}: {}", text::some_of(paths)), None);
            }
        }
        fs::rename_new(directory, root).cannot("move", directory)?;
        Ok(Some(examined))
    }
}
