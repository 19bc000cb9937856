//! The head of a pull or merge request, fetched through git and with no forge's API.

use bstr::ByteSlice;

use super::start;
use crate::{
    base::{Error, Result},
    git::ObjectId,
    journal::{Operation, Session},
    store::Base,
};

#[derive(Debug, Clone, Copy)]
pub struct Pull {
    pub number: u32,
    /// Whether the user has asked to treat its code as their own.
    pub is_trusted: bool,
}

impl Pull {
    /// No ref is written: the new branch is what keeps the commits.
    pub(super) fn fetch(self, session: &Session) -> Result<Base> {
        let (repo, number) = (&session.repo, self.number);
        let remote = start::usual_remote(repo)?
            .ok_or_else(|| Error::refused("no-remote", "there is no remote to fetch from"))?;
        let names = [format!("refs/pull/{number}/head"), format!("refs/merge-requests/{number}/head")];
        let listing = repo.location.git().args(["ls-remote", "--", &remote]).args(&names).run()?;
        let listing = listing.to_str_lossy();
        let mut offered = listing.lines().filter_map(|line| line.split_once('\t'));
        let Some((commit, name)) = offered.find(|(_, name)| names.iter().any(|wanted| wanted == name)) else {
            return Err(Error::refused("no-such-pull", format!("'{remote}' has no pull or merge request {number}")));
        };
        if !session.mode.dry_run {
            Operation::with_remote(session, &[], &remote, || repo.fetch(&remote, &[name]))?;
            let moved = || Error::busy("changed", format!("{name} has just been rewritten"));
            repo.resolve_commit(commit)?.ok_or_else(moved)?;
        }
        Ok(Base { name: name.to_owned(), commit: ObjectId::of_output(commit.as_bytes())? })
    }
}
