//! Which items should move, and to where. It writes nothing, but for the objects of a candidate's repair.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Ledger, Site, files, item,
    model::{Item, revision},
    numbers, repair,
    request::{Change, Request},
};
use crate::{
    base::{Error, RelPath, Result, text},
    git::{ObjectId, ObjectWriter, TreeEdit, mode},
    journal::Session,
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Proposal {
    pub ledger_snapshot_revision: String,
    pub groups: Vec<Group>,
    /// Null if there is nothing to repair.
    pub request: Option<Request>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Group {
    pub number: u64,
    pub items: Vec<Member>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Member {
    pub id: String,
    pub path: String,
    pub keeps: bool,
    /// The ids of the items that refer to it.
    pub referenced_by: Vec<String>,
}

fn is_on(trunk: &Ledger, item: &Item) -> bool {
    trunk.items.iter().any(|it| it.number == item.number && it.id == item.id)
}

/// The item that is on trunk keeps its number, or else the one with the smallest id.
fn keeper<'a>(group: &[&'a Item], trunk: &Ledger) -> &'a Item {
    group.iter().find(|item| is_on(trunk, item)).unwrap_or(&group[0])
}

/// The next free numbers, for `movers` in the order of their ids.
fn moves<'a>(
    session: &Session,
    dir: &RelPath,
    ledger: &Ledger,
    mut movers: Vec<&'a Item>,
) -> Result<Vec<(&'a Item, u64)>> {
    movers.sort_by_key(|item| &item.id);
    let highest = if movers.is_empty() { 0 } else { numbers::highest(session, dir)?.max(ledger.highest()) };
    Ok(movers.into_iter().zip(highest + 1..).collect())
}

pub fn propose(session: &Session, site: &Site, ledger: &Ledger) -> Result<Proposal> {
    ledger.require_repairable(&site.dir)?;
    let (repo, duplicates) = (&session.repo, ledger.duplicates());
    let start = repo.trunk()?.filter(|_| !duplicates.is_empty()).map(|trunk| trunk.start(repo)).transpose()?;
    let trunk = start.map_or(Ok(Ledger::of(Vec::new())), |(_, commit)| Ledger::at(repo, commit, &site.dir))?;
    let (mut groups, mut movers) = (Vec::new(), Vec::new());
    for (number, group) in &duplicates {
        let keeper = keeper(group, &trunk);
        movers.extend(group.iter().filter(|item| item.id != keeper.id));
        let member = |item: &&Item| {
            let referrers = ledger.items.iter().filter(|other| other.references.iter().any(|(_, id)| *id == item.id));
            Member {
                id: item.id.clone(),
                path: site.dir.join(item.path.as_bytes()).to_string(),
                keeps: item.id == keeper.id,
                referenced_by: referrers.map(|it| it.id.clone()).collect(),
            }
        };
        groups.push(Group { number: *number, items: group.iter().map(member).collect() });
    }
    let change = |(item, to): (&Item, u64)| Change {
        item_id: item.id.clone(),
        expected_revision: revision(&item.bytes),
        expected_number: item.number.unwrap_or(0),
        replacement_number: to,
    };
    let changes: Vec<Change> = moves(session, &site.dir, ledger, movers)?.into_iter().map(change).collect();
    let date = jiff::Timestamp::now().strftime("%Y-%m-%d").to_string();
    let request = Request {
        repair_id: repair::free_id(&session.store, &date)?,
        ledger_snapshot_revision: ledger.revision(),
        date,
        changes,
    };
    Ok(Proposal {
        ledger_snapshot_revision: ledger.revision(),
        groups,
        request: Some(request).filter(|it| !it.changes.is_empty()),
    })
}

/// The tree of `candidate` without the duplicates that it adds to `base`, and a message for it. `None` if it adds none.
pub fn for_candidate(
    session: &Session,
    objects: &mut ObjectWriter,
    dir: &RelPath,
    base: ObjectId,
    candidate: ObjectId,
) -> Result<Option<(ObjectId, String)>> {
    let repo = &session.repo;
    if files::subtree(repo, base, dir)? == files::subtree(repo, candidate, dir)? {
        return Ok(None);
    }
    let (ledger, trunk) = (Ledger::at(repo, candidate, dir)?, Ledger::at(repo, base, dir)?);
    ledger.require_no_hidden_duplicate(&trunk, dir)?;
    let duplicates = ledger.duplicates();
    let movers = duplicates.iter().flat_map(|(_, group)| {
        group.iter().filter(|item| item.path != keeper(group, &trunk).path && !is_on(&trunk, item))
    });
    let moves = moves(session, dir, &ledger, movers.copied().collect())?;
    if moves.is_empty() {
        return Ok(None);
    }
    ledger.require_repairable(dir)?;
    let (tree, mut edits) = (repo.tree_of(Some(candidate))?, Vec::new());
    for (item, to) in &moves {
        let path = dir.join(item.path.as_bytes());
        let (bytes, _) = item::renumber(&item.bytes, &to.to_string()).ok_or_else(|| unwritable(&path))?;
        edits.push((repo.tree_entry(tree, &path)?.map_or(mode::FILE, |entry| entry.0), objects.blob(&bytes)?, path));
    }
    let edits: Vec<TreeEdit> = edits.iter().map(|(mode, id, path)| (path.as_bytes(), Some((*mode, *id)))).collect();
    let lines = moves.iter().map(|(item, to)| (item.id.as_str(), item.number.unwrap_or(0), *to));
    Ok(Some((objects.edit_tree(tree, &edits)?, message(dir, lines))))
}

pub(super) fn message<'a>(dir: &RelPath, moves: impl ExactSizeIterator<Item = (&'a str, u64, u64)>) -> String {
    let subject = format!("Renumber {} in {dir}\n\n", text::count(moves.len(), "duplicate"));
    moves.fold(subject, |message, (id, from, to)| message + &format!("{}: {from} -> {to}\n", text::printable(id)))
}

pub(super) fn unwritable(path: &RelPath) -> Error {
    Error::refused("bad-number", format!("{path}: number: it is not written in plain digits, so it cannot be changed"))
}
