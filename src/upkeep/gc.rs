//! `gc`: the one tidy-up. Each part is an operation of its own, and one that fails holds up no other.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    archiving::{self, Consent},
    file_store,
};
use crate::{
    allocation::{
        Standing, Worktree, inspect,
        lease::{self, Writer},
        lifecycle, pool,
        release::{self, assess::Assessment},
        tombstone::Tombstone,
    },
    archive::{Entry, Leftover, catalog, purge},
    base::{Error, Kind, Result, ShortId, text},
    git,
    journal::{Claim, Effect, Operation, Outcome, Plan, Preview, Session, Step, recover},
    os::{Stat, Time, fs, process::Liveness, usage::Usage},
    settings,
    store::{State, log::Receipt},
};

/// The log keeps at least this many events, and all that are younger than this or not acknowledged.
const FEWEST_EVENTS: u64 = 10_000;
const LOG_AGE: Duration = Duration::from_secs(90 * 86400);

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Report {
    pub done: Vec<Item>,
    pub left: Vec<Item>,
    /// In bytes. It is a lower bound.
    pub freed: u64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Item {
    /// `worktree`, `branch`, `pool`, `archive`, `file-store` or `log`.
    pub kind: &'static str,
    pub subject: String,
    pub message: String,
}

struct Collector<'a> {
    session: &'a Session<'a>,
    expiry: Duration,
    /// Whether to only say what would be done.
    is_rehearsal: bool,
    report: Report,
    /// What was left because something failed, and not for a reason.
    failures: Vec<Error>,
}

pub fn gc(session: &Session, expiry: Duration) -> Result<Outcome<Report>> {
    session.require_version_checked()?;
    if session.mode.dry_run || session.mode.expect.is_some() {
        let Report { done, left, .. } = Collector::new(session, expiry, true).run()?;
        let actions = done
            .into_iter()
            .map(|item| item.message)
            .chain(left.into_iter().map(|item| format!("leave {}", item.message)));
        if let Some(preview) = Preview::check(session, actions.collect(), || Ok(String::new()))? {
            return Ok(Outcome::Planned(preview));
        }
        session.forget_expectations();
    }
    session.make_room()?;
    Collector::new(session, expiry, false).run().map(Outcome::Done)
}

impl<'a> Collector<'a> {
    fn new(session: &'a Session<'a>, expiry: Duration, is_rehearsal: bool) -> Self {
        Self { session, expiry, is_rehearsal, report: Report::default(), failures: Vec::new() }
    }

    fn run(mut self) -> Result<Report> {
        pool::finish_abandoned(self.session)?;
        for worktree in Worktree::all(self.session)?.iter().filter(|it| it.record.is_some() || it.damage.is_some()) {
            match self.worktree(worktree) {
                // Its owner has just released it.
                Err(error)
                    if error.kind == Kind::Fatal
                        && worktree.require_present().is_err()
                        && worktree.record.is_some()
                        && worktree.registration.is_some() => {}
                result => result.or_else(|error| self.leave("worktree", &worktree.name, error))?,
            }
        }
        type Part<'c> = fn(&mut Collector<'c>) -> Result<()>;
        let parts: [(_, Part); 5] = [
            ("branch", Self::branches),
            ("pool", Self::pool),
            ("archive", Self::archive),
            ("file-store", Self::file_store),
            ("log", Self::log),
        ];
        for (kind, part) in parts {
            part(&mut self).or_else(|error| self.leave(kind, kind, error))?;
        }
        let Some(first) = self.failures.first() else { return Ok(self.report) };
        let error = Error::new(first.kind, first.code, "gc did the rest, but failed at this");
        Err(error.blockers(self.failures.into_iter().map(Into::into).collect()))
    }

    fn act<T>(
        &mut self,
        kind: &'static str,
        subject: &str,
        message: String,
        action: impl FnOnce() -> Result<T>,
    ) -> Result<()> {
        if !self.is_rehearsal {
            action()?;
        }
        self.report.done.push(Item { kind, subject: subject.to_owned(), message });
        Ok(())
    }

    fn leave(&mut self, kind: &'static str, subject: &str, why: Error) -> Result<()> {
        if why.kind == Kind::Interrupted {
            return Err(why);
        }
        let message = format!("'{subject}': {}", why.reason());
        if !self.is_rehearsal && (why.kind == Kind::Unfinished || ["io", "git", git::run::KILLED].contains(&why.code)) {
            self.failures.push(Error { message: message.clone(), ..why });
        }
        self.report.left.push(Item { kind, subject: subject.to_owned(), message });
        Ok(())
    }

    fn worktree(&mut self, worktree: &Worktree) -> Result<()> {
        let (session, name, record) = (self.session, &worktree.name, worktree.require_record()?);
        let release =
            || release::release(session, &release::Request { selectors: vec![name.clone()], ..Default::default() });
        if worktree.registration.is_none() {
            return self.act(
                "worktree",
                name,
                format!("close the record of '{name}', which was removed with git"),
                release,
            );
        }
        worktree.require_present()?;
        if record.lease.as_ref().is_some_and(|lease| lease.holder.liveness() == Liveness::Dead) {
            lease::require_unopposed(worktree, &Writer::caller())?;
            // A dead writer is not a finished task, so one that was at work is only parked.
            let is_active = record.state == State::Active;
            return self.act(
                "worktree",
                name,
                format!("{} '{name}', whose writer has died", if is_active { "park" } else { "drop the lease of" }),
                || {
                    is_active.then(|| lifecycle::park(session, Some(name))).transpose()?;
                    lease::give_up(session, Some(name), &Writer::caller(), false)
                },
            );
        }
        if !inspect::is_merged(session, worktree)? || worktree.standing()? == Standing::Allocated(State::Quarantined) {
            return Ok(());
        }
        let assessment = Assessment::of(session, worktree, &Writer::caller())?;
        let mut reasons: Vec<String> = assessment.blockers(false).map(|blocker| blocker.message.clone()).collect();
        reasons.extend(assessment.found.iter().flat_map(|found| &found.users).map(|user| format!("{user} is in it")));
        reasons.extend(record.lease.iter().map(|lease| format!("it is leased to {}", lease.holder)));
        match reasons.first() {
            Some(reason) => Err(Error::refused("in-use", format!("it is merged, but {reason}"))),
            None => self.act("worktree", name, format!("release '{name}', which is merged"), release),
        }
    }

    fn branches(&mut self) -> Result<()> {
        let (session, repo) = (self.session, &self.session.repo);
        let (trunk, worktrees, mut seen) = (repo.trunk()?, repo.worktrees()?, Vec::new());
        for (path, tombstone) in Tombstone::all(&session.store)? {
            let left =
                tombstone.branch.filter(|left| repo.branch_tip(&left.name).is_ok_and(|tip| tip == Some(left.tip)));
            let Some((left, trunk)) = left.zip(trunk.as_ref()) else {
                if !self.is_rehearsal
                    && Stat::required(&path).is_ok_and(|stat| self.has_expired(stat.modified))
                    && trunk.is_some()
                {
                    fs::remove_file(path)?;
                }
                continue;
            };
            if seen.contains(&left.name) || left.name == trunk.branch || !trunk.has_merged(repo, left.tip)? {
                continue;
            }
            seen.push(left.name.clone());
            if let Some(user) = repo.worktree_using(&left.name, &worktrees)? {
                self.leave(
                    "branch",
                    left.name.as_str(),
                    Error::refused("branch-in-use", format!("it is merged, but in use at '{}'", user.path.display())),
                )?;
                continue;
            }
            self.act("branch", left.name.as_str(), format!("delete the merged branch '{}'", left.name), || {
                Operation::holding(session, &[Claim::branch(&left.name)], |operation| {
                    let mut plan = Plan::new(Receipt::new(
                        "branch-retired",
                        format!("deleted the merged branch '{}', at {}", left.name, left.tip),
                        [],
                    ));
                    plan.finishing.push(Step::RetireBranch { branch: left.name.clone(), tip: left.tip });
                    operation.apply(plan)
                })
            })?;
        }
        Ok(())
    }

    fn has_expired(&self, time: Time) -> bool {
        time <= Time::ago(self.expiry)
    }

    fn pool(&mut self) -> Result<()> {
        let Session { repo, store, .. } = self.session;
        let keep = purge::Keep { spares: settings::spares(repo)?, slots: true, since: Time::ago(self.expiry) };
        let doomed: Vec<(Leftover, u64)> = keep
            .surplus(store)?
            .into_iter()
            .map(|it| (Usage::of(&it.directory).freeable(), it))
            .map(|(size, it)| (it, size))
            .collect();
        for problem in if self.is_rehearsal { Vec::new() } else { purge::all(repo, store, keep, true)? } {
            // It can wait, and may be another user's to delete.
            self.leave("pool", "leftover", Error::refused("leftover", problem.message))?;
        }
        for (leftover, size) in doomed
            .iter()
            .filter(|(it, _)| self.is_rehearsal || !fs::exists(&it.directory).unwrap_or(true))
            .collect::<Vec<_>>()
        {
            let what = if leftover.is_reusable() { "the idle checkout" } else { "what was set aside at" };
            self.report.freed += size;
            self.act(
                "pool",
                &leftover.directory.to_string(),
                format!("delete {what} '{}'", leftover.directory),
                || Ok(()),
            )?;
            self.session.note_effect(if self.is_rehearsal { Effect::Unchanged } else { Effect::Changed });
        }
        Ok(())
    }

    fn archive(&mut self) -> Result<()> {
        let session = self.session;
        let in_pool: Vec<_> =
            Leftover::all_for_certain(&session.store)?.into_iter().map(|leftover| leftover.entry).collect();
        let reflog_expiry = session.repo.reflog_expiry()?;
        let may_go = |id: &ShortId| {
            // Finding out what is unique in an entry is slow, so those that are too young are not described.
            let is_young = |entry: Entry| {
                let stands_for_reflog = entry.kept.is_some() && reflog_expiry.is_some_and(|it| entry.created > it);
                entry.restored_by.is_none() && (stands_for_reflog || !archiving::is_older(entry.created, self.expiry))
            };
            !in_pool.contains(id)
                && Entry::read_if_sound(&session.store, id).is_ok_and(|entry| !entry.is_some_and(is_young))
                && !Entry::is_unfinished(&session.store, id).unwrap_or(true)
        };
        let ids: Vec<ShortId> = catalog::ids(&session.store)?.into_iter().filter(may_go).collect();
        let mut expired = archiving::describe(session, &ids, false)?;
        expired.retain(|it| it.is_spent || archiving::is_older(it.created, self.expiry));
        for kept in expired.extract_if(.., |it| !it.unique.is_empty()).collect::<Vec<_>>() {
            let why = kept
                .damaged
                .unwrap_or_else(|| format!("it holds work that exists nowhere else: {}", kept.unique.join("; ")));
            self.leave("archive", kept.id.as_str(), Error::refused("unique-work", why))?;
        }
        if expired.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = expired.iter().map(|listed| listed.id.clone()).collect();
        self.act(
            "archive",
            &text::some_of(&ids),
            format!("expire {}", text::count(ids.len(), "archive entry")),
            || archiving::delete(session, &ids, Consent::Expiry),
        )?;
        self.report.freed += expired.iter().map(|listed| listed.size).sum::<u64>();
        Ok(())
    }

    fn file_store(&mut self) -> Result<()> {
        let freed =
            if self.is_rehearsal && !self.session.mode.dry_run { 0 } else { file_store::compact(self.session)? };
        self.report.freed += freed;
        if freed == 0 || self.is_rehearsal {
            Ok(())
        } else {
            self.act("file-store", "file store", "remove unused files from the file store".to_owned(), || Ok(()))
        }
    }

    fn log(&mut self) -> Result<()> {
        let store = &self.session.store;
        let through = store.last_seq()?.saturating_sub(FEWEST_EVENTS).min(store.acknowledged_by_all()?);
        if through == 0 || self.is_rehearsal {
            return Ok(());
        }
        let lock = store.lock()?;
        let dropped =
            if recover::any_unsettled(self.session)? { 0 } else { store.compact_log(&lock, through, LOG_AGE)? };
        if dropped == 0 {
            return Ok(());
        }
        self.session.note_effect(Effect::Changed);
        self.act("log", "log", format!("drop {} from the log", text::count(dropped, "old event")), || Ok(()))
    }
}
