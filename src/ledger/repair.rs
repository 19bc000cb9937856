//! Applying a repair, and taking it back. Both only go forward once they are journaled.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Ledger, Site, commit, files::File, item, model::revision, proposal, request::Request};
use crate::{
    base::{AbsPath, Error, Hint, RelPath, Result, ShortId, text},
    git::{Branch, Location, ObjectId, Repo},
    journal::{
        Claim, Operation, Outcome, Plan, Session, Step,
        recover::{self, Phase, Settled},
    },
    os::{FileKind, Stat, fs},
    store::{
        Area, Store, document,
        log::{self, Receipt, Reversal},
    },
};

/// What is remembered of a repair, under its id.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub id: String,
    pub operation: ShortId,
    pub request: log::Request,
    pub root: AbsPath,
    pub git_dir: AbsPath,
    pub dir: RelPath,
    pub moves: Vec<Move>,
    pub revision: String,
    /// Whether a commit was asked for, and has not been made yet.
    pub owes_commit: bool,
    /// The branch that it is owed to.
    pub branch: Option<Branch>,
    pub commit: Option<ObjectId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Move {
    pub item_id: String,
    /// From the root of the worktree.
    pub path: RelPath,
    /// As it was written.
    pub from: String,
    pub to: u64,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Repaired {
    /// Null if there was nothing to repair.
    pub repair_id: Option<String>,
    pub changes: Vec<Renumbered>,
    /// The ledger's revision after the repair.
    pub ledger_snapshot_revision: String,
    pub commit: Option<String>,
    /// Whether this is the result of an earlier request with the same id.
    pub repeated: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Renumbered {
    pub item_id: String,
    pub path: String,
    pub from: u64,
    pub to: u64,
}

impl Move {
    /// Whether `bytes` are its item, with the new number.
    pub fn is_done_in(&self, bytes: &[u8]) -> bool {
        item::Fields::parse(bytes)
            .and_then(Result::ok)
            .is_some_and(|it| it.id().as_ref() == Some(&self.item_id) && it.number() == Ok(Some(self.to)))
    }
}

impl Record {
    pub fn path(store: &Store, id: &str) -> PathBuf {
        store.area(Area::Ledgers).join(id)
    }

    /// `None` also if its worktree is gone.
    fn read_if_live(path: &Path) -> Result<Option<Self>> {
        let Some(record) = document::read::<Self>(path)? else { return Ok(None) };
        Ok(fs::exists(&record.git_dir)?.then_some(record))
    }

    pub fn save(&self, store: &Store) -> Result<Step> {
        Step::document(&Self::path(store, &self.id), Some(self))
    }

    pub fn open(&self, caller: &Location) -> Result<Repo> {
        caller.sibling(&self.git_dir, Some(&self.root))?.open()
    }

    /// The bytes of the file of `one`, if that is still the item with its new number.
    pub fn moved_file(&self, one: &Move) -> Result<Option<Vec<u8>>> {
        let path = self.root.join(&one.path);
        if !fs::is_reachable(&self.root, &one.path) || Stat::of(&path)?.is_none_or(|it| it.kind != FileKind::File) {
            return Ok(None);
        }
        Ok(fs::read_no_follow(&path)?.filter(|bytes| one.is_done_in(bytes)))
    }

    /// Whether it is what `request` asks for in the worktree of `git_dir`.
    fn answers(&self, request: &Request, git_dir: &Path) -> bool {
        let asked = request.changes.iter().map(|it| (&it.item_id, it.replacement_number));
        *self.git_dir == *git_dir && self.moves.iter().map(|it| (&it.item_id, it.to)).eq(asked)
    }

    fn report(&self, repeated: bool) -> Repaired {
        let change = |it: &Move| Renumbered {
            item_id: it.item_id.clone(),
            path: it.path.to_string(),
            from: it.from.parse().unwrap_or(0),
            to: it.to,
        };
        let (changes, commit) = (self.moves.iter().map(change).collect(), self.commit.map(String::from));
        Repaired {
            repair_id: Some(self.id.clone()),
            changes,
            ledger_snapshot_revision: self.revision.clone(),
            commit,
            repeated,
        }
    }
}

pub(super) fn free_id(store: &Store, date: &str) -> Result<String> {
    let taken = fs::names(&store.area(Area::Ledgers))?;
    let mut ids = (1..).map(|serial: u32| format!("nr_{}_{serial:04}", date.replace('-', "")));
    Ok(ids.find(|id| taken.binary_search(&id.into()).is_err()).unwrap_or_default())
}

/// Applies `given`, or else the proposal.
pub fn repair(session: &Session, site: &Site, given: Option<&Request>, with_commit: bool) -> Result<Outcome<Repaired>> {
    let (repo, store) = (&session.repo, &session.store);
    let claims = [Claim::admin(&repo.location.git_dir), Claim::Entry("ledger repairs".to_owned())];
    Operation::holding(session, &claims, |operation| {
        if let Some(given) = given
            && let Some(earlier) = document::read::<Record>(&Record::path(store, &given.repair_id))?
        {
            if !earlier.answers(given, &repo.location.git_dir) {
                let message = format!("{} is the id of another repair, in '{}'", earlier.id, earlier.root);
                return Err(Error::refused("id-taken", message).hint(Hint::wt(&["ledger", "propose"])));
            }
            let earlier = if session.mode.dry_run { earlier } else { commit::finish(operation, earlier, None)? };
            return Ok(Outcome::Done(earlier.report(true)));
        }
        let ledger = site.read()?;
        ledger.require_repairable(&site.dir)?;
        let Some(request) = given
            .cloned()
            .map_or_else(|| Ok::<_, Error>(proposal::propose(session, site, &ledger)?.request), |it| Ok(Some(it)))?
        else {
            return Ok(Outcome::Done(Repaired { ledger_snapshot_revision: ledger.revision(), ..Repaired::default() }));
        };
        if let Some(command) = repo.command_in_progress()?.filter(|_| with_commit) {
            return Err(Error::refused(
                "operation-in-progress",
                format!("--commit cannot be used in the middle of a git {command}"),
            ));
        }
        let (record, writes) = rehearse(operation, site, &ledger, &request, with_commit)?;
        if with_commit {
            commit::require_unmoved(repo, &record)?;
        }
        let actions = record.moves.iter().map(|it| format!("renumber '{}' from {} to {}", it.path, it.from, it.to));
        if let Some(preview) = operation.preview(actions.collect(), || Ok(ledger.revision()))? {
            return Ok(Outcome::Planned(preview));
        }
        let summary =
            format!("renumbered {} in '{}', as {}", text::count(record.moves.len(), "item"), site.dir, record.id);
        let reversal = Reversal::Repair { id: record.id.clone(), git_dir: record.git_dir.to_string() };
        let receipt = Receipt { reversal: Some(reversal), ..Receipt::new("ledger-repaired", summary, []) };
        let mut plan = Plan::new(receipt.clone());
        plan.finishing = writes;
        plan.finishing.push(record.save(store)?);
        operation.apply(plan)?;
        if site.read()?.revision() != record.revision {
            session
                .reporter
                .warn("the ledger has been changed while it was repaired", Some(Hint::wt(&["ledger", "check"])));
        }
        Ok(Outcome::Done(commit::finish(operation, record, Some(receipt))?.report(false)))
    })
}

/// Makes the whole result in memory and validates it. Returns the steps that write it.
fn rehearse(
    operation: &Operation,
    site: &Site,
    ledger: &Ledger,
    request: &Request,
    owes_commit: bool,
) -> Result<(Record, Vec<Step>)> {
    let mut files: Vec<File> = ledger
        .items
        .iter()
        .map(|it| File { path: it.path.clone(), is_symlink: false, bytes: it.bytes.clone() })
        .collect();
    let (mut moves, mut writes) = (Vec::new(), Vec::new());
    for (item, change) in request.items_in(ledger)?.into_iter().zip(&request.changes) {
        let (path, to) = (site.dir.join(item.path.as_bytes()), change.replacement_number);
        let (bytes, from) = item::renumber(&item.bytes, &to.to_string()).ok_or_else(|| proposal::unwritable(&path))?;
        files.iter_mut().filter(|file| file.path == item.path).for_each(|file| file.bytes.clone_from(&bytes));
        writes.push(Step::write(&site.path_of(&item.path), Some(item.bytes.clone()), Some(bytes)));
        moves.push(Move { item_id: item.id.clone(), path, from, to });
    }
    let result = Ledger::of(files);
    if let problems @ [_, ..] = &result.problems(&site.dir)[..] {
        return Err(
            Error::refused("invalid-ledger", "the repair would not leave a valid ledger").blockers(problems.to_vec())
        );
    }
    let (root, git_dir) = (site.root.clone().into(), operation.session.repo.location.git_dir.clone().into());
    Ok((
        Record {
            id: request.repair_id.clone(),
            operation: operation.id.clone(),
            request: operation.session.request()?,
            root,
            git_dir,
            dir: site.dir.clone(),
            moves,
            revision: result.revision(),
            owes_commit,
            branch: operation.session.repo.head()?.branch,
            commit: None,
        },
        writes,
    ))
}

/// Makes the commits that repairs still owe.
pub fn finish_commits(session: &Session) -> Result<Vec<Settled>> {
    let (area, mut settled) = (session.store.area(Area::Ledgers), Vec::new());
    for name in fs::names(&area)?
        .iter()
        .filter(|name| name.as_encoded_bytes().starts_with(b"nr_") && !name.as_encoded_bytes().contains(&b'.'))
    {
        let owing = || Ok(Record::read_if_live(&area.join(name))?.filter(|it| it.owes_commit));
        let Some(record) = owing()? else { continue };
        let is_void = commit::why_void(&record.open(&session.repo.location)?, &record)?.is_some();
        let actions =
            vec![format!("{} the repair {}", if is_void { "give up committing" } else { "commit" }, record.id)];
        settled.push(Settled {
            id: record.operation,
            request: record.request,
            phase: Phase::AfterCommit,
            outcome: recover::Outcome::Finished,
            actions,
        });
        if !session.mode.dry_run {
            Operation::run(
                session,
                &[Claim::admin(&record.git_dir)],
                |_| owing(),
                |operation, record| record.map(|it| commit::finish(operation, it, None)).transpose(),
            )?;
        }
    }
    Ok(settled)
}

pub fn is_undoable(store: &Store, id: &str) -> Result<bool> {
    Ok(Record::read_if_live(&Record::path(store, id))?.is_some())
}

/// Gives the items their old numbers, and keeps any other edit. The repair's commit goes too if it is still the latest.
pub fn undo(session: &Session, id: &str) -> Result<Outcome<()>> {
    let path = Record::path(&session.store, id);
    let record: Record = document::read(&path)?
        .ok_or_else(|| Error::refused("nothing-to-undo", format!("repair {id} has been undone already")))?;
    Operation::holding(session, &[Claim::admin(&record.git_dir)], |operation| {
        let (mut writes, mut observed) = (Vec::new(), String::new());
        for one @ Move { path, from, to, .. } in &record.moves {
            let changed =
                || Error::refused("target-changed", format!("'{path}' is no longer the item that was given {to}"));
            let now = record.moved_file(one)?.ok_or_else(changed)?;
            let (old, _) = item::renumber(&now, from).ok_or_else(changed)?;
            observed += &revision(&now);
            writes.push(Step::write(&record.root.join(path), Some(now), Some(old)));
        }
        let actions = record.moves.iter().map(|it| format!("renumber '{}' back to {}", it.path, it.from));
        if let Some(preview) = operation.preview(actions.collect(), || Ok(observed))? {
            return Ok(Outcome::Planned(preview));
        }
        let mut plan =
            Plan::new(Receipt::new("ledger-repair-undone", format!("took back {id} in '{}'", record.dir), []));
        commit::add_reversal(operation, &record, &mut plan)?;
        plan.finishing.extend(writes);
        plan.finishing.push(Step::remove_file(&path)?);
        operation.apply(plan).map(Outcome::Done)
    })
}
