//! Deleting a ref from git's files.
//!
//! libgit2 reads `packed-refs` before it locks it, and so would drop every branch that a `git gc` packs in between.

use std::{
    io::Write,
    path::Path,
    time::{Duration, Instant},
};

use bstr::ByteSlice;

use super::{
    ObjectId, Repo,
    refs::{LOCK_PATIENCE, failure_to_lock},
};
use crate::{
    base::{Context, Error, Result},
    os::{Stat, Time, durable, fs},
};

impl Repo {
    pub(super) fn delete_ref(&self, name: &str, old: Option<ObjectId>) -> Result<()> {
        let find_unmoved = || match self.raw.find_reference(name)? {
            reference if reference.target().map(ObjectId::from) == old => Ok(reference),
            _ => Err(Error::busy("changed", format!("'{name}' has moved"))),
        };
        if self.uses_reftable()? {
            return Ok(find_unmoved()?.delete()?);
        }
        let (loose, packed) = (self.location.common_dir.join(name), self.packed_refs());
        let ([lock, packed_lock, _], mut transaction) = (self.ref_lock_files(name), self.raw.transaction()?);
        transaction.lock_ref(name).map_err(failure_to_lock)?;
        // libgit2 does not notice if it fails to remove its lock. While that is open, no later one can be mistaken for it.
        let held = fs::open_no_follow(&lock).ok();
        find_unmoved()?;
        let as_read = self.stamp_of_packed_refs()?;
        let unpacking = Unpacking::if_needed(&packed, name)?;
        self.raw.reflog_delete(name)?;
        // A packed value may be an older one, which must never show.
        unpacking.map_or(Ok(()), Unpacking::finish)?;
        fs::remove_file(&loose)?;
        // A git that is packing now may have read the loose one.
        outwait(&packed_lock)?;
        if self.stamp_of_packed_refs()? != as_read {
            Unpacking::if_needed(&packed, name)?.map_or(Ok(()), Unpacking::finish)?;
        }

        drop(transaction);
        if held.is_some_and(|held| Stat::of_open(held).is_ok_and(|stat| stat.links > 0)) {
            fs::remove_file(lock)?;
        }
        let depth = name.strip_prefix("refs/heads/").map_or(0, |branch| branch.matches('/').count());
        let _ = loose.ancestors().skip(1).take(depth).try_for_each(std::fs::remove_dir);
        Ok(())
    }
}

/// The lock of `packed-refs`, taken to remove one ref from it.
struct Unpacking {
    lock: gix_lock::File,
    line_end: String,
}

impl Unpacking {
    fn if_needed(packed: &Path, name: &str) -> Result<Option<Self>> {
        let line_end = format!(" {name}\n");
        if !fs::read(packed)?.is_some_and(|refs| refs.contains_str(&line_end)) {
            return Ok(None);
        }
        match gix_lock::File::acquire(packed, LOCK_PATIENCE.into(), None, Default::default(), None) {
            Err(error) if error.is_retryable() => {
                Err(Error::busy("git", format!("'{}.lock' exists: another git may be at work", packed.display())))
            }
            lock => Ok(Some(Self { lock: lock.cannot("lock", packed)?, line_end })),
        }
    }

    fn finish(mut self) -> Result<()> {
        let path = self.lock.resource_path();
        let (refs, mut is_doomed) = (fs::read(&path)?.unwrap_or_default(), false);
        let others = bstr::concat(refs.lines_with_terminator().filter(|line| {
            // Such a line says what the ref before it peels to.
            is_doomed = if line.starts_with(b"^") { is_doomed } else { line.ends_with_str(&self.line_end) };
            !is_doomed
        }));
        self.lock.with_mut(|file| file.write_all(&others).and_then(|()| file.sync_all())).cannot("write", &path)?;
        self.lock.commit().map_err(|failure| failure.error).cannot("write", &path)?;
        durable::sync(fs::parent(&path))
    }
}

/// Waits for `lock` to go, unless it is so old that nobody is likely to hold it.
fn outwait(lock: &Path) -> Result<()> {
    const LONGEST: Duration = Duration::from_secs(10);
    let started = Instant::now();
    while started.elapsed() < LONGEST && Stat::of(lock)?.is_some_and(|it| it.modified > Time::ago(LONGEST)) {
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}
