//! A warm worktree that the driver borrows, for a check or for git's hooks. If the driver dies, recovery gives it back.

use crate::{
    allocation::{Worktree, acquire, release},
    base::{Result, ShortId},
    git::ObjectId,
    journal::{Outcome, Session},
    store::Name,
};

/// What was done in the worktree.
pub struct Used<T> {
    pub result: T,
    /// Whether what is in the worktree now is work that must be kept.
    pub holds_work: bool,
}

/// Runs `act` in a worktree at `commit` that is set up like any other. Also returns the archive entry of its release.
pub fn with<T>(
    session: &Session,
    commit: ObjectId,
    act: impl FnOnce(&Worktree) -> Result<Used<T>>,
) -> Result<(T, Option<ShortId>)> {
    let name = format!("land-{}", ShortId::random());
    let request = acquire::Request {
        name: Some(Name::parse(&name)?),
        base: Some(commit.to_string()),
        detach: true,
        fetch: Some(false),
        warm: Some(true),
        borrowed: true,
        ..Default::default()
    };
    let used = acquire::acquire(session, &request).and_then(|_| act(&Worktree::select(session, Some(&name))?));
    let mut entry = None;
    if Worktree::find(session, &name)?.is_some() {
        let borrowed = !used.as_ref().is_ok_and(|used| used.holds_work);
        let request = release::Request { borrowed, ..release::Request::giving_back(name) };
        // After Ctrl-C this fails too, and the next driver or recovery does it.
        if let Outcome::Done(mut releases) = release::release(session, &request)? {
            entry = releases.released.pop().map(|released| released.entry);
        }
    }
    Ok((used?.result, entry))
}
