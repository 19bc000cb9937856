//! Removing from the file store what no archive entry and no checkpoint holds.

use std::{collections::HashSet, path::PathBuf};

use crate::{
    archive::{Entry, Leftover, catalog},
    base::{Context, Digest, Error, Result},
    checkpoint::Timeline,
    journal::{Effect, Session, Step, recover},
    os::{fs, usage::Usage},
    store::{Area, Store},
};

/// Returns the bytes freed. If anything cannot be read, or an operation runs meanwhile, nothing goes.
pub fn compact(session: &Session) -> Result<u64> {
    let (store, files) = (&session.store, session.store.area(Area::Files));
    let mut stored = Vec::new();
    for directory in fs::names(&files)?.iter().map(|name| files.join(name)) {
        stored.extend(fs::names(&directory)?.iter().map(|name| directory.join(name)));
    }
    if stored.is_empty() {
        return Ok(0);
    }
    let seq = store.last_seq()?;
    let held: HashSet<_> = held(store)?.into_iter().map(|digest| store.file_path(digest)).collect();
    stored.retain(|path| !held.contains(path));
    let freed = stored.iter().map(|path| Usage::of(path).freeable()).sum();
    if session.mode.dry_run || stored.is_empty() {
        return Ok(freed);
    }
    {
        // No operation can begin under the lock, and so none can come to rely on these.
        let _lock = store.lock()?;
        if store.last_seq()? != seq || recover::any_unsettled(session)? {
            return Err(Error::busy("operation-running", "an operation is under way"));
        }
        for path in &mut stored {
            let aside = path.with_extension("unused");
            std::fs::rename(&*path, &aside).cannot("remove", &*path)?;
            *path = aside;
        }
    }
    session.note_effect(Effect::Changed);
    stored.iter().try_for_each(fs::remove_file).map(|()| freed)
}

/// A file that says that something has been deleted, and its content may still be in the file store.
fn debt(store: &Store) -> PathBuf {
    store.root().join("compaction-owed")
}

/// The step with which a deletion makes sure that [`finish_deletions`] comes, if need be in a recovery.
pub fn owe_compaction(store: &Store) -> Step {
    Step::write(&debt(store), None, Some(Vec::new()))
}

pub fn finish_deletions(session: &Session) {
    let debt = debt(&session.store);
    let pay = || if fs::exists(&debt)? { compact(session).and_then(|_| fs::remove_file(&debt)) } else { Ok(()) };
    if let Err(error) = pay() {
        session
            .reporter
            .warn(&format!("unused files stay in the file store until the next recover or gc: {error}"), None);
    }
}

fn held(store: &Store) -> Result<Vec<Digest>> {
    // A spare is still compared with its entry after that has been brought back.
    let (mut held, leftovers) = (Vec::new(), Leftover::all_for_certain(store)?);
    for id in catalog::ids(store)? {
        let entry = Entry::read(store, &id)?;
        if entry.is_none() && fs::exists(Entry::directory(store, &id)?.join(Entry::ADMIN))? {
            return Err(Error::damaged(&Entry::directory(store, &id)?, "its description is missing"));
        }
        held.extend(
            entry
                .iter()
                .filter(|it| it.restored_by.is_none() || leftovers.iter().any(|leftover| leftover.entry == id))
                .flat_map(|it| &it.snapshot)
                .flat_map(|it| it.stored_files()),
        );
    }
    for timeline in Timeline::all(store)? {
        held.extend(timeline.checkpoints()?.iter().flat_map(|checkpoint| checkpoint.stored_files()));
    }
    Ok(held)
}
