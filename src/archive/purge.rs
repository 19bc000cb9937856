//! Deleting leftovers, in the background. Repositories and edited files are saved first, and a mount stops it.

use std::path::Path;

use super::{Entry, Held, Leftover, Swept};
use crate::{
    base::{Error, Hint, Result, ShortId},
    git::Repo,
    os::{
        FileKind, Stat, Time, durable, fs,
        mounts::Mounts,
        remove::{self, Guard},
        users,
    },
    store::Store,
    workdir::rebuildable::{self, patched},
};

/// What of the pool a purge leaves.
#[derive(Clone, Copy)]
pub struct Keep {
    /// This many of the newest.
    pub spares: usize,
    pub slots: bool,
    /// Only what was released after this.
    pub since: Time,
}

impl Keep {
    pub fn pool(spares: usize) -> Self {
        Self { spares, slots: true, since: Time::default() }
    }

    /// The leftovers that are to go.
    pub fn surplus(self, store: &Store) -> Result<Vec<Leftover>> {
        let (mut all, mut spares) = (Leftover::all(store)?, 0);
        all.retain(|leftover| {
            spares += usize::from(leftover.is_spare());
            let is_wanted =
                if leftover.is_spare() { spares <= self.spares } else { leftover.slot().is_some() && self.slots };
            !is_wanted || leftover.since < self.since
        });
        Ok(all)
    }
}

/// Purges every leftover that is not to be kept. Returns why any had to stay.
pub fn all(repo: &Repo, store: &Store, keep: Keep, wait: bool) -> Result<Vec<Error>> {
    let (surplus, mut problems) = (keep.surplus(store)?, Vec::new());
    for leftover in Leftover::all(store)? {
        let is_kept = leftover.is_reusable() && surplus.iter().all(|it| it.id != leftover.id);
        problems.extend(Entry::seal(store, &leftover.entry, wait).err());
        // Holding one that stays would keep an acquire from taking it.
        if !is_kept || leftover.is_being_deleted(store)? || !fs::exists(&leftover.directory)? {
            problems.extend(leftover.hold(store, wait)?.and_then(|held| delete(held, repo, store).err()));
        }
    }
    problems.extend(store.delete_spent().err());
    Ok(problems)
}

/// Makes sure that `entry` has everything that its leftovers held. What has to stay is left to a later purge.
pub fn settle(repo: &Repo, store: &Store, entry: &ShortId) -> Result<()> {
    if Entry::is_unfinished(store, entry)? {
        let message = format!("the operation that makes archive entry {entry} has not ended");
        return Err(Error::busy("operation-running", message).hint(Hint::wt(&["recover"])));
    }
    for leftover in Leftover::all_for_certain(store)?.into_iter().filter(|leftover| leftover.entry == *entry) {
        let Some(held) = leftover.hold(store, true)? else { continue };
        if fs::exists(&held.leftover.directory)? {
            save_unaccounted(&held, repo, store)?;
        }
    }
    Ok(())
}

/// Deletes the leftovers of `entry`, spares included, which cannot outlive it.
pub fn finish(repo: &Repo, store: &Store, entry: &ShortId) -> Result<()> {
    let own = Leftover::all_for_certain(store)?.into_iter().filter(|leftover| leftover.entry == *entry);
    own.filter_map(|leftover| leftover.hold(store, true).transpose()).try_for_each(|held| delete(held?, repo, store))
}

fn delete(held: Held, repo: &Repo, store: &Store) -> Result<()> {
    let root = held.leftover.directory.to_path_buf();
    if !fs::exists(&root)? {
        // On a disk that is not mounted, it is unknown and not absent.
        return if fs::exists(fs::parent(&root))? { held.forget() } else { Ok(()) };
    }
    if let Some(user) = users::at_work_in(&root)?.first() {
        return Err(Error::busy("in-use", format!("'{}' is in use by {user}", root.display())));
    }
    let looked = Time::now();
    save_unaccounted(&held, repo, store)?;
    held.begin_deleting(store)?;
    let whole = Swept { at: Default::default(), was: Default::default(), is_saved: true };
    remove::guarded_tree(
        &root,
        &Newer { store, leftover: &held.leftover, swept: &whole, since: looked, trusts_directories: false },
    )?;
    held.forget()
}

/// Empties the swept paths and examines the checkout, so that what remains can all go.
fn save_unaccounted(held: &Held, repo: &Repo, store: &Store) -> Result<()> {
    let leftover = &held.leftover;
    if let Some(mount) = Mounts::ours()?.within(&leftover.directory).first() {
        return Err(Error::refused("mount-point", format!("'{}' is a mount point", mount.display())));
    }
    if leftover.checkout.is_some() {
        held.examine(repo, store, &held.recorded(repo, store)?)?;
    }
    if !leftover.swept.is_empty() {
        let trusts_directories = !held.begin_deleting(store)?;
        for swept in &leftover.swept {
            let guard = Newer { store, leftover, swept, since: leftover.since, trusts_directories };
            remove::guarded_tree(&swept.at.below(&leftover.directory), &guard)?;
        }
    }
    Ok(())
}

/// Saves repositories, edits in installed packages, and whatever was written or moved in after `since`.
struct Newer<'a> {
    store: &'a Store,
    leftover: &'a Leftover,
    swept: &'a Swept,
    since: Time,
    /// False once our own deleting has changed the times of directories.
    trusts_directories: bool,
}

impl Guard for Newer<'_> {
    fn rescue(&self, path: &Path, stat: &Stat, parent: Option<&Stat>, children: &[(Vec<u8>, Stat)]) -> Result<bool> {
        // A time in the future proves no write: the change time, which nobody can set, must be new as well.
        let is_written = !stat.is_directory() && stat.modified >= self.since;
        let is_moved_in = self.trusts_directories && parent.is_some_and(|parent| parent.modified >= self.since);
        let is_newer = stat.changed >= self.since && (is_written || is_moved_in) && stat.kind != FileKind::Special;
        let is_repository =
            !self.swept.is_saved && rebuildable::is_repository(children.iter().map(|(name, _)| &name[..]));
        let was = || {
            let top = self.swept.at.below(&self.leftover.directory);
            Path::join(self.swept.was.as_ref(), path.strip_prefix(top).unwrap_or(path))
        };
        let save = |from: &Path, name: &Path| self.store.save_late(&self.leftover.entry, from, name);
        if is_newer || is_repository {
            // It may have been saved as an edit, when its directory was listed.
            return if fs::exists(path)? { save(path, &was()).map(|_| true) } else { Ok(true) };
        } else if stat.is_directory() && !self.swept.is_saved {
            for name in patched::among(children, path, &was())?.into_iter().map(fs::name) {
                let mut mark = save(&path.join(name), &was().join(name))?.into_os_string();
                mark.push(patched::MARK);
                fs::write(&mark, "").and_then(|()| durable::sync(mark.as_ref()))?;
            }
        }
        Ok(false)
    }
}
