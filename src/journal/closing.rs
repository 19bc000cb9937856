//! The end of a settled operation: its receipt and its scratch.

use super::{
    Session,
    file::{FILE_NAME, Journal},
};
use crate::{
    base::Result,
    os::{fault, fs, remove},
};

/// Logs the operation, once, and removes its scratch and its journal.
pub(super) fn close(session: &Session, journal: &Journal) -> Result<()> {
    log_and_clear_outside(session, journal)?;
    delete(journal)
}

/// The same for an operation that has just done its work, and whose user is waiting. Says whether a purge is due.
pub(super) fn close_quickly(session: &Session, journal: &Journal) -> Result<bool> {
    // It only fills a cache.
    let _ = session.repo.location.confirm_settings();
    log_and_clear_outside(session, journal)?;
    if !session.is_making_room() && session.store.add_spent(&journal.directory)? {
        Ok(session.store.has_much_spent(journal.id.as_str()).unwrap_or(true))
    } else {
        delete(journal).map(|()| false)
    }
}

fn log_and_clear_outside(session: &Session, journal: &Journal) -> Result<()> {
    let (begin, receipt, scratch) = journal.history(|it| (it.begin.clone(), it.receipt.clone(), it.scratch.clone()));
    if let Some(receipt) = receipt {
        fault::point("logging");
        let lock = session.store.lock()?;
        if !session.store.has_logged(&journal.id, begin.after_seq)? {
            session.store.log(&lock, &journal.id, &begin.request, &receipt)?;
        }
    }
    fault::point("closing");
    scratch.iter().try_for_each(|path| remove::tree(path))
}

/// The journal goes last, since it is what accounts for the rest.
fn delete(journal: &Journal) -> Result<()> {
    for name in fs::names(&journal.directory)?.iter().filter(|name| *name != FILE_NAME) {
        remove::tree(&journal.directory.join(name))?;
    }
    remove::tree(&journal.directory)
}
