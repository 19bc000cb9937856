//! `repair --commit`: a commit of the new numbers alone.
//!
//! `HEAD`, the index and the file may each have another version of an item. Each gets the new number, and keeps the rest.

use bstr::ByteSlice;

use super::{
    Ledger, item, proposal,
    repair::{Move, Record},
};
use crate::{
    base::{Context, Error, Hint, Result},
    checkpoint::restore::steps,
    git::{
        ObjectId, Repo, TreeEdit,
        index::{Change, EntryExt, Index},
        mode, run,
    },
    journal::{Operation, Plan, Step},
    os::{Identity, child, fs},
    store::log::Receipt,
};

/// Makes the commit if it is still owed. It can be repeated after any failure: `HEAD` shows whether it was made.
pub(super) fn finish(operation: &mut Operation, record: Record, receipt: Option<Receipt>) -> Result<Record> {
    if !record.owes_commit {
        return Ok(record);
    }
    let session = operation.session;
    let repo = record.open(&session.repo.location)?;
    if let Some(why) = why_void(&repo, &record)? {
        let summary = format!("the repair {} is left uncommitted: {why}", record.id);
        session.reporter.warn(&summary, None);
        let mut plan = Plan::new(receipt.unwrap_or_else(|| Receipt::new("ledger-commit-dropped", summary, [])));
        let record = Record { owes_commit: false, ..record };
        plan.finishing.push(record.save(&session.store)?);
        return operation.apply(plan).map(|()| record);
    }
    let receipt = receipt.unwrap_or_else(|| Receipt::new("ledger-committed", format!("committed {}", record.id), []));
    let unfinished = |why: String| {
        Error::unfinished("commit-failed", format!("the files are repaired, but not committed: {why}"))
            .hint(Hint::wt(&["recover"]))
    };
    let make = |operation: &mut Operation| {
        let mut staging = Plan::new(receipt.clone());
        add_restaging(operation, &repo, &record, |it| it.to.to_string(), &mut staging)?;
        if !staging.reversible.is_empty() {
            operation.apply(staging)?;
        }
        commit(operation, &repo, &record)
    };
    let commit = make(operation).map_err(|error: Error| unfinished(error.message))?;
    let (record, mut plan) = (Record { owes_commit: false, commit, ..record }, Plan::new(receipt));
    repo.note_new_objects(record.commit.as_slice(), &mut operation.unsynced)?;
    plan.finishing.push(record.save(&session.store)?);
    operation.apply(plan).map(|()| record)
}

/// Why a commit that failed earlier must not be made now.
pub(super) fn why_void(repo: &Repo, record: &Record) -> Result<Option<String>> {
    if repo.head()?.branch != record.branch {
        let was = record.branch.as_ref().map_or("its detached HEAD".to_owned(), |branch| format!("'{branch}'"));
        return Ok(Some(format!("{was} is no longer checked out")));
    }
    for one in &record.moves {
        if record.moved_file(one)?.is_none() {
            return Ok(Some(format!("'{}' is no longer the item that was given {}", one.path, one.to)));
        }
    }
    Ok(None)
}

/// Refuses an item that `HEAD` has under another name, where committing it whole would give it a twin.
pub(super) fn require_unmoved(repo: &Repo, record: &Record) -> Result<()> {
    let committed = Ledger::in_tree(repo, repo.tree_of(repo.head()?.commit)?, &record.dir)?;
    for Move { item_id, path, .. } in &record.moves {
        let namesakes = committed.items.iter().filter(|item| item.id == *item_id);
        let paths: Vec<_> = namesakes.map(|item| record.dir.join(item.path.as_bytes())).collect();
        if let Some(old) = paths.first().filter(|_| !paths.contains(path)) {
            return Err(Error::refused(
                "uncommitted-changes",
                format!("'{old}' has been renamed to '{path}': commit that first"),
            ));
        }
    }
    Ok(())
}

/// A version of an item with `digits` as its number. Where git has none, it is the file.
fn renumbered(repo: &Repo, record: &Record, one: &Move, version: Option<ObjectId>, digits: &str) -> Result<Vec<u8>> {
    match version.map(|id| repo.blob(id)).transpose()? {
        Some(bytes) => Ok(item::renumber(&bytes, digits).map_or(bytes, |(renumbered, _)| renumbered)),
        None => {
            let hash = repo.location.git().args(["hash-object", "-w", "--"]).arg(record.root.join(&one.path)).run()?;
            repo.blob(ObjectId::of_output(&hash)?)
        }
    }
}

/// Returns the repair's own commit, unless `HEAD` needed none.
fn commit(operation: &mut Operation, repo: &Repo, record: &Record) -> Result<Option<ObjectId>> {
    if let Some(command) = repo.command_in_progress()? {
        return Err(Error::refused("operation-in-progress", format!("a git {command} is in progress")));
    }
    let parent = repo.head()?.commit;
    let (tree, mut objects, mut edits) = (repo.tree_of(parent)?, operation.objects(repo)?, Vec::<TreeEdit>::new());
    for one in &record.moves {
        let entry = repo.tree_entry(tree, &one.path)?;
        let blob = objects.blob(&renumbered(repo, record, one, entry.map(|it| it.1), &one.to.to_string())?)?;
        edits.push((one.path.as_bytes(), Some((entry.map_or(mode::FILE, |it| it.0), blob))));
    }
    let repaired = objects.edit_tree(tree, &edits)?;
    let message = proposal::message(
        &record.dir,
        record.moves.iter().map(|it| (it.item_id.as_str(), it.from.parse().unwrap_or(0), it.to)),
    );
    if repaired == tree {
        return earlier_commit(repo, record, &message);
    }
    objects.finish()?;
    // git commits an index of its own, so that hooks and signing apply and what the user has staged stays out.
    let index = operation.scratch()?.join("commit-index");
    Index::of_tree(repo, repaired, Some(&Index::read(repo, &record.git_dir.join("index"))?))?.write(&index)?;

    let branch = repo.head()?.branch.into_iter().flat_map(|branch| repo.ref_lock_files(&branch.full_name()));
    let own = ["HEAD", "AUTO_MERGE", "CHERRY_PICK_HEAD", "REVERT_HEAD"]
        .map(|name| record.git_dir.join(name).with_extension("lock"));
    let mut git = run::command("git", &record.root);
    git.env("GIT_INDEX_FILE", index).args(run::DURABLY).args(["-c", "maintenance.auto=false"]);
    git.args(["commit", "--quiet", "-m", &message]);
    operation.delegate(branch.chain(own), || match child::run_aside(&mut git).cannot("run", "git")? {
        status if status.success() => Ok(()),
        status => Err(run::failure(status, format!("git commit failed with {status}"))),
    })?;
    // A post-commit hook may have made more.
    for commit in repo.commits_between(parent.as_slice(), repo.head()?.commit.as_slice())? {
        if repo.parents(commit)? == parent.as_slice() {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

/// `HEAD`, if an attempt that was cut short made it. `undo` takes it off the branch, so it must not be the user's.
fn earlier_commit(repo: &Repo, record: &Record, message: &str) -> Result<Option<ObjectId>> {
    let Some(head) = repo.head()?.commit else { return Ok(None) };
    let changed = repo.changed_paths(repo.tree_of(repo.parents(head)?.first().copied())?, repo.tree_of(Some(head))?)?;
    let is_ours = repo.message(head)?.contains_str(message.trim_end())
        && changed.iter().all(|path| record.moves.iter().any(|it| it.path == *path));
    Ok(is_ours.then_some(head))
}

/// Adds the steps that give the staged versions these `digits`, if any has others.
fn add_restaging(
    operation: &mut Operation,
    repo: &Repo,
    record: &Record,
    digits: impl Fn(&Move) -> String,
    plan: &mut Plan,
) -> Result<()> {
    let path = record.git_dir.join("index");
    let (identity, index, mut objects) = (Identity::of(&path)?, Index::read(repo, &path)?, operation.objects(repo)?);
    let mut changes = Vec::new();
    for one in &record.moves {
        let staged = index
            .position(one.path.as_bytes())
            .map(|at| &index.entries()[at])
            .filter(|it| !it.is_intent_to_add())
            .map(EntryExt::object);
        let blob = objects.blob(&renumbered(repo, record, one, staged, &digits(one))?)?;
        changes.extend((Some(blob) != staged).then(|| Change::staging(&one.path, &index, blob)));
    }
    if changes.is_empty() {
        return Ok(());
    } else if fs::exists(path.with_extension("lock"))? {
        return Err(Error::busy("index-locked", format!("a git command holds '{}.lock'", path.display())));
    }
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    objects.finish()?;
    steps::lock_index(operation, &path.with_extension("lock"), plan)?;
    steps::replace_index(operation, &index.with_changes(&changes), &path, identity, plan)
}

/// Adds the steps that take the repair out of the index and off its branch, unless more has been committed since.
pub(super) fn add_reversal(operation: &mut Operation, record: &Record, plan: &mut Plan) -> Result<()> {
    let repo = record.open(&operation.session.repo.location)?;
    let head = repo.head()?;
    let latest = head.branch.zip(record.commit.filter(|&commit| Some(commit) == head.commit));
    if record.owes_commit || latest.is_some() {
        add_restaging(operation, &repo, record, |it| it.from.clone(), plan)?;
    } else {
        let staged = Record { moves: only_staged(&repo, record)?, ..record.clone() };
        add_restaging(operation, &repo, &staged, |it| it.from.clone(), plan)?;
    }
    if let Some((branch, commit)) = latest {
        plan.reversible.push(Step::Ref {
            name: branch.full_name(),
            before: Some(commit),
            after: repo.parents(commit)?.first().copied(),
        });
    } else if let Some(commit) = record.commit {
        operation
            .session
            .reporter
            .warn(&format!("commit {} stays, and the old numbers are uncommitted changes", commit.short()), None);
    }
    Ok(())
}

/// The moves whose new number is in the index and not in `HEAD`, and that the next commit would so bring back.
fn only_staged(repo: &Repo, record: &Record) -> Result<Vec<Move>> {
    let (tree, index) = (repo.tree_of(repo.head()?.commit)?, Index::read(repo, &record.git_dir.join("index"))?);
    let mut moves = Vec::new();
    for one in &record.moves {
        let is_in = |blob: Option<ObjectId>| {
            Ok::<_, Error>(blob.map(|id| repo.blob(id)).transpose()?.is_some_and(|it| one.is_done_in(&it)))
        };
        let staged = index.position(one.path.as_bytes()).map(|at| index.entries()[at].object());
        if is_in(staged)? && !is_in(repo.tree_entry(tree, &one.path)?.map(|entry| entry.1))? {
            moves.push(one.clone());
        }
    }
    Ok(moves)
}
