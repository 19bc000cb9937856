//! Handing out numbers that nobody in this repository has.

use std::{collections::BTreeSet, path::PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Ledger, Site, files};
use crate::{
    base::{Digest, RelPath, Result},
    journal::{Claim, Operation, Outcome, Plan, Session, Step},
    os::fs,
    store::{Area, Store, document, log::Receipt},
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Reserved {
    pub number: u64,
    /// As it is written in this ledger.
    pub text: String,
}

fn reservation(store: &Store, dir: &RelPath) -> PathBuf {
    store.area(Area::Ledgers).join(format!("{}.last", Digest::of(dir.as_bytes())))
}

/// The highest number in any worktree, on any local branch or trunk's upstream, or handed out before.
pub fn highest(session: &Session, dir: &RelPath) -> Result<u64> {
    let repo = &session.repo;
    let mut highest = document::read(&reservation(&session.store, dir))?.unwrap_or(0);
    for worktree in repo.worktrees()? {
        match (Site { root: worktree.path.clone(), dir: dir.clone() }).read() {
            // It has no such ledger, or has been released meanwhile.
            Err(_) if !fs::is_directory(dir.below(&worktree.path))? => {}
            read => highest = highest.max(read?.highest()),
        }
    }
    let tips = repo
        .refs_under("refs/heads/")?
        .into_iter()
        .map(|(_, tip)| tip)
        .chain(repo.trunk()?.into_iter().flat_map(|trunk| trunk.tips()));
    let trees: BTreeSet<_> =
        tips.filter_map(|tip| files::subtree(repo, tip, dir).transpose()).collect::<Result<_>>()?;
    let read = |known, tree| files::in_tree(repo, known, Some(tree)).map(Ledger::of);
    let Some(&first) = trees.first() else { return Ok(highest) };
    let shared = read(None, first)?;
    // Branches share most of their items, so only what each adds to the first is read.
    for &tree in trees.iter().skip(1) {
        let added = read(Some(first), tree)?;
        // A few files without front matter do not show that a ledger is numbered by name.
        let is_in_doubt = added.name_width.is_some() && shared.name_width.is_none();
        highest = highest.max(if is_in_doubt { read(None, tree)? } else { added }.highest());
    }
    Ok(highest.max(shared.highest()))
}

pub fn reserve(session: &Session, site: &Site) -> Result<Outcome<Reserved>> {
    let (seen, path) = (highest(session, &site.dir)?, reservation(&session.store, &site.dir));
    let width = site.read().ok().and_then(|ledger| ledger.name_width).unwrap_or(0);
    Operation::holding(session, &[Claim::path(&path)], |operation| {
        let number = seen.max(document::read(&path)?.unwrap_or(0)).saturating_add(1);
        if let Some(preview) =
            operation.preview(vec![format!("reserve {number} in '{}'", site.dir)], || Ok(String::new()))?
        {
            return Ok(Outcome::Planned(preview));
        }
        let mut plan = Plan::new(Receipt::new("number-reserved", format!("reserved {number} in '{}'", site.dir), []));
        plan.reversible.push(Step::document(&path, Some(&number))?);
        operation.apply(plan).map(|()| Outcome::Done(Reserved { number, text: format!("{number:0width$}") }))
    })
}
