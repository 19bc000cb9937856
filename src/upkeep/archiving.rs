//! The archive as a whole: choosing what to put away, listing it, restoring, and the one way to destroy it.

use std::time::Duration;

use jiff::Timestamp;

use super::file_store;
use crate::{
    allocation::{
        Worktree,
        checkpoints::archived_timeline,
        extract, inspect,
        revive::{self, Revived},
    },
    archive::{
        Entry,
        catalog::{self, Catalog, Listed},
        purge,
    },
    base::{Blocker, Error, RelPath, Result, ShortId, text},
    checkpoint::{Checkpoint, Class},
    journal::{Claim, Operation, Outcome, Plan, Session, Step},
    os::{Stat, Time, fs},
    store::log::Receipt,
    workdir::{Depth, Found, Scan},
};

/// The caller's tasks that are merged, if asked, and have been idle for so long, if asked.
pub fn choose(session: &Session, idle: Option<Duration>, merged: bool) -> Result<Vec<String>> {
    let mut chosen = Vec::new();
    for worktree in Worktree::all(session)?.iter().filter(|it| it.require_present().is_ok()) {
        let Some(record) = &worktree.record else { continue };

        if session.may_act_for(&record.owner)?
            && (!merged || inspect::is_merged(session, worktree)?)
            && idle.map_or(Ok(true), |idle| is_idle(session, worktree, Time::ago(idle)))?
        {
            chosen.push(worktree.name.clone());
        }
    }
    Ok(chosen)
}

/// Whether its record, its `HEAD` and all files that differ from a checkout have been left alone `since` then.
fn is_idle(session: &Session, worktree: &Worktree, since: Time) -> Result<bool> {
    let repo = worktree.open(&session.repo)?;
    let (scan, git_dir) = (Scan::take(&repo, Depth::Status)?, &repo.location.git_dir);
    let own = ["HEAD", "logs/HEAD", "reftable"]
        .map(|name| git_dir.join(name))
        .into_iter()
        .chain(worktree.record.iter().map(|it| session.store.record_path(it.id)));
    let mut stats: Vec<Stat> = own.filter_map(|path| Stat::of(path).transpose()).collect::<Result<_>>()?;
    // A deletion shows in the nearest directory that is left.
    for path in scan.tracked.iter().map(|it| &it.path).chain(scan.staged.iter().map(|it| &it.path)) {
        stats.extend(scan.root.join(path).ancestors().find_map(|it| Stat::of(it).transpose()).transpose()?);
    }
    stats.extend(scan.untracked.files.iter().map(|it| it.stat));
    let is_old = |stat: &Stat| stat.modified <= since;
    let submodules = scan.submodules.iter().map(|it| &it.directory);
    let mut wholes = scan.untracked.ignored.iter().chain(&scan.untracked.repositories).chain(submodules);
    // What cannot be listed may be in use.
    let is_all_old =
        |whole: &Found| Found::all_at(&scan.root, &whole.path).is_ok_and(|all| all.iter().all(|it| is_old(&it.stat)));
    Ok(stats.iter().all(is_old) && wholes.all(is_all_old))
}

/// Oldest first, without those that have just been deleted.
pub fn describe(session: &Session, ids: &[ShortId], deep: bool) -> Result<Vec<Listed>> {
    let catalog = Catalog::new(&session.repo, &session.store, ids);
    let describe = |id: &ShortId| -> Result<Listed> {
        let mut listed = catalog.describe(id, deep)?;
        match archived_timeline(session, id).and_then(|timeline| timeline.map_or(Ok(Vec::new()), |it| it.checkpoints()))
        {
            Ok(checkpoints) => {
                let kept = checkpoints.iter().filter(|checkpoint| checkpoint.class != Class::Auto).count();
                listed.unique.extend((kept > 0).then(|| text::count(kept, "checkpoint")));
            }
            Err(damage) => {
                listed.unique.push("checkpoints that cannot be read".to_owned());
                listed.damaged.get_or_insert(damage.message);
            }
        }
        Ok(listed)
    };
    let mut all = Vec::new();
    for id in ids {
        let listed = describe(id);
        if fs::exists(Entry::directory(&session.store, id)?)? {
            all.push(listed?);
        }
    }
    all.sort_by_key(|listed| listed.created);
    Ok(all)
}

/// Without those that have been brought back whole, or never held anything.
pub fn list(session: &Session) -> Result<Vec<Listed>> {
    let mut all = describe(session, &catalog::ids(&session.store)?, false)?;
    all.retain(|it| !it.is_spent && (it.kind == catalog::Kind::Worktree || !it.unique.is_empty()));
    Ok(all)
}

/// The caller's entries that are older than `age`. Others' are left, and mentioned.
pub fn older_than(session: &Session, age: Duration) -> Result<Vec<ShortId>> {
    let (mut own, mut others) = (Vec::new(), 0);
    for listed in list(session)?.into_iter().filter(|it| is_older(it.created, age)) {
        let is_own = match &listed.owner {
            Some(owner) => session.may_act_for(owner)?,
            None => listed.damaged.is_none() || session.mode.any_owner,
        };
        if is_own { own.push(listed.id) } else { others += 1 }
    }
    if others > 0 {
        let message = format!("leaving {} of other or unknown owners", text::count(others, "archive entry"));
        session.reporter.warn(&message, Some(session.again_with(&["--any-owner"])));
    }
    Ok(own)
}

pub fn is_older(time: Timestamp, age: Duration) -> bool {
    Timestamp::now().duration_since(time).try_into().is_ok_and(|since: Duration| since >= age)
}

/// Brings back the entry `id`, or copies of `paths` alone, which leave it as it is and so are anyone's to take.
pub fn restore(
    session: &Session,
    id: ShortId,
    paths: &[RelPath],
    options: &revive::Options,
) -> Result<Outcome<(ShortId, Vec<Revived>)>> {
    if let Some(entry) = Entry::read(&session.store, &id)?.filter(|_| paths.is_empty()) {
        entry.require_owner(session)?;
        if entry.snapshot.is_some() && entry.restored_by.is_none() {
            return revive::revive(session, &[id], options);
        }
    }
    extract::extract(session, &[id], paths, options.path.as_deref())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    Given,
    /// A person is shown the unique work, and asked.
    Ask,
    /// Only entries without unique work go.
    Expiry,
}

/// Destroys entries with their checkpoints. The deletion commits first, so recovery finishes the purge.
pub fn delete(session: &Session, ids: &[ShortId], consent: Consent) -> Result<Outcome<Vec<Listed>>> {
    session.make_room()?;
    let claims: Vec<Claim> = ids.iter().map(|id| Claim::Entry(id.to_string())).collect();
    let outcome = Operation::holding(session, &claims, |operation| {
        // What their leftovers still hold is theirs, and must be known before anyone agrees.
        ids.iter()
            .filter(|_| !session.mode.dry_run)
            .try_for_each(|id| purge::settle(&session.repo, &session.store, id))?;
        let mut doomed = describe(session, ids, false)?;
        if consent == Consent::Expiry {
            doomed.retain(|listed| listed.unique.is_empty());
        } else {
            // A damaged one has no known owner, and only its id selects it.
            for id in ids {
                Entry::read_if_sound(&session.store, id)?.iter().try_for_each(|it| it.require_owner(session))?;
            }
        }
        let losses: Vec<String> = doomed
            .iter()
            .flat_map(|it| it.unique.iter().map(move |work| format!("{} of '{}' holds {work}", it.id, it.name)))
            .collect();
        let actions = doomed
            .iter()
            .map(|it| format!("delete archive entry {} of '{}'", it.id, it.name))
            .chain(losses.iter().map(|loss| format!("destroy work: {loss}")));
        if let Some(preview) = operation.preview(actions.collect(), || Ok(String::new()))? {
            return Ok(Outcome::Planned(preview));
        }
        let what = text::count(doomed.len(), "archive entry");
        if consent == Consent::Ask
            && !doomed.is_empty()
            && !session.reporter.confirm(&losses, &format!("Delete {what} for good?"))
        {
            let blockers = losses.into_iter().map(|loss| Blocker::new("unique-work", loss)).collect();
            return Err(Error::refused("needs-consent", format!("deleting {what} cannot be undone"))
                .blockers(blockers)
                .hint(session.again_with(&["--yes"])));
        }
        let summary = format!("deleted archive entry {}", text::some_of(doomed.iter().map(|it| &it.id)));
        let mut plan = Plan::new(Receipt::new(
            if consent == Consent::Expiry { "expired" } else { "deleted" },
            summary,
            doomed.iter().map(|it| it.name.clone()),
        ));
        for Listed { id, .. } in &doomed {
            purge::finish(&session.repo, &session.store, id)?;
            add_deletion(operation, id, &mut plan)?;
        }
        if !doomed.is_empty() {
            plan.finishing.extend((consent != Consent::Expiry).then(|| file_store::owe_compaction(&session.store)));
            operation.apply(plan)?;
        }
        Ok(Outcome::Done(doomed))
    })?;
    if session.has_committed() && consent != Consent::Expiry {
        file_store::finish_deletions(session);
    }
    Ok(outcome)
}

fn add_deletion(operation: &Operation, id: &ShortId, plan: &mut Plan) -> Result<()> {
    let (session, scratch) = (operation.session, operation.scratch()?);
    let timeline = archived_timeline(session, id).or_else(|why| if why.is_damage() { Ok(None) } else { Err(why) })?;
    if let Some(timeline) = timeline
        && fs::exists(timeline.directory())?
    {
        plan.reversible.push(Step::moving(timeline.directory(), &scratch.join(timeline.id.as_str()))?);
        plan.finishing.extend(timeline.ids()?.iter().map(|id| Step::Forget { name: Checkpoint::keeping_ref(id) }));
    }
    plan.reversible.push(Step::moving(&Entry::directory(&session.store, id)?, &scratch.join(id.as_str()))?);
    plan.finishing.push(Step::Forget { name: Entry::keeping_ref(id) });
    Ok(())
}
