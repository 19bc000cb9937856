//! Carrying a journaled plan forward or back. A live operation and recovery run the very same code.

use super::{
    Effect, Plan, Session, Step, Swap,
    file::{Journal, Line},
    step::Probe,
};
use crate::{
    base::{Error, Hint, Kind, Result},
    git::{Repo, hooks},
    os::{Time, durable::Unsynced, fault, fs, interrupt, process::Boot},
};

pub(super) struct Runner<'a> {
    session: &'a Session<'a>,
    journal: &'a Journal,
    repo: &'a Repo,
    /// Whether to save what is in a step's way, and go on.
    force: bool,
    unsynced: Unsynced,
}

impl<'a> Runner<'a> {
    pub fn new(session: &'a Session<'a>, journal: &'a Journal, force: bool) -> Result<Self> {
        Ok(Self { session, journal, repo: session.common()?, force, unsynced: Unsynced::default() })
    }

    /// Whether the commit point has been passed, even if the journal does not say so yet.
    pub fn is_committed(repo: &Repo, plan: &Plan, history: &super::file::History) -> Result<bool> {
        let Some(commit_step) = plan.reversible.last().filter(|_| !history.committed) else { return Ok(true) };
        let is_reached = history.reached >= plan.reversible.len() || history.begin.boot != *Boot::current();
        Ok(is_reached && !matches!(commit_step.probe(repo)?, Probe::Before | Probe::Obstructed(_) | Probe::Overtaken))
    }

    /// Applies the steps up to the commit point. For a live operation, one that has happened already is someone
    /// else's doing, and a conflict.
    pub fn advance(&mut self, plan: &Plan, is_recovery: bool) -> Result<()> {
        for (position, step) in plan.reversible.iter().enumerate() {
            if !is_recovery {
                interrupt::check()?;
                if step.probe(self.repo)? != Probe::Before {
                    return Err(Error::busy("changed", format!("cannot {step}: someone else has just changed it")));
                }
            }
            let reached = self.journal.history(|history| history.reached);
            self.journal.note(Line::Reached { steps: reached.max(position + 1) })?;
            if let Err(error) = self.ensure(step) {
                // A ref that someone else created first must not be taken for ours, and deleted.
                if !is_recovery && !error.is_io() && matches!(step, Step::Ref { .. }) {
                    self.journal.note(Line::Reached { steps: position })?;
                }
                return Err(error);
            }
        }
        self.commit(plan)
    }

    /// For a plan whose last reversible step is found to have happened. People may have worked on its results since,
    /// so only a step that a power cut took back is applied again.
    pub fn catch_up(&mut self, plan: &Plan) -> Result<()> {
        let has_rebooted = self.journal.history(|history| history.begin.boot != *Boot::current());
        for step in plan.reversible.iter().filter(|step| !matches!(step, Step::Expect { .. })) {
            if (has_rebooted || matches!(step, Step::Keep { .. })) && step.probe(self.repo)? == Probe::Before {
                self.ensure(step)?;
            }
            step.note_targets(self.repo, &mut self.unsynced)?;
            // It may have had to create the directory that it moved something into.
            if let Step::Move { to, .. } = step {
                self.unsynced.name(fs::parent(to));
            }
        }
        self.commit(plan)
    }

    fn commit(&mut self, plan: &Plan) -> Result<()> {
        self.unsynced.sync()?;
        // Without reversible steps the plan itself says so, and without others nothing relies on the line.
        if plan.reversible.is_empty() || plan.finishing.is_empty() {
            self.journal.note(Line::Committed)
        } else {
            self.journal.record(Line::Committed)
        }
    }

    /// Applies the steps after the commit point.
    pub fn finish_plan(&mut self, plan: &Plan) -> Result<()> {
        for step in &plan.finishing {
            match self.ensure(step) {
                Err(error) if step.is_optional() && self.is_for_good(&error)? => {
                    self.session.reporter.warn(&format!("could not {step}: {error}"), None)
                }
                result => result?,
            }
        }
        self.unsynced.sync()?;
        self.session.note_effect(Effect::Changed);
        self.journal.note(Line::Applied)
    }

    /// Whether to give up on a step that failed so. After a full or broken disk, recovery is to try again.
    fn is_for_good(&self, error: &Error) -> Result<bool> {
        Ok(self.force
            || error.kind == Kind::Busy
            || (error.code == "git" && hooks::exists(&self.repo.location, "reference-transaction")?))
    }

    /// Reverses the steps that have happened, last first.
    pub fn roll_back(&mut self, plan: &Plan) -> Result<()> {
        let (reached, same_boot) = self.journal.history(|it| (it.reached, it.begin.boot == *Boot::current()));
        // A power cut may have taken the lines that say how far it got.
        let reached = if same_boot { reached.min(plan.reversible.len()) } else { plan.reversible.len() };
        for (position, step) in plan.reversible[..reached].iter().enumerate().rev() {
            // What is in a step's way shows that it has not happened, unless the journal shows that it has.
            let is_in_doubt = !same_boot || position + 1 == reached;
            let has_not_happened = match (step, step.probe(self.repo)?) {
                (Step::Swap(swap), _) => swap.is_unspent()?,
                (Step::Directory(_), Probe::Obstructed(_)) => is_in_doubt,
                (_, probe) => matches!(probe, Probe::Obstructed(_)),
            };
            if let Some(inverse) = step.inverse().filter(|_| !has_not_happened) {
                self.ensure(&inverse)?;
            }
            self.journal.note(Line::Reached { steps: position })?;
        }
        for steps in plan.reversible.windows(2).take(reached) {
            if let [Step::Move { from: git_dir, .. }, Step::Expect { .. }] = steps {
                super::stale_locks::remove_abandoned(self.repo, git_dir)?;
            }
        }
        if let Some((note, _)) = &plan.if_rolled_back {
            self.unsynced.sync()?;
            self.ensure(note)?;
        }
        self.unsynced.sync()?;
        self.journal.record(Line::RolledBack)
    }

    /// Makes a step have happened.
    fn ensure(&mut self, step: &Step) -> Result<()> {
        fault::point("step");
        let step = match step.probe(self.repo)? {
            Probe::After | Probe::Replaced(_) => return step.note_targets(self.repo, &mut self.unsynced),
            Probe::Before => step.clone(),
            Probe::Overtaken => return Err(Error::busy("changed", format!("cannot {step}: it has moved on"))),
            probe if self.force => match self.clear_the_way(step, probe)? {
                Some(step) => step,
                None => return Ok(()),
            },
            Probe::Obstructed(path) => return Err(conflict(format!("cannot {step}: '{path}' is in the way"))),
            Probe::Neither => return Err(conflict(format!("cannot {step}: it has been changed since"))),
        };
        self.session.reporter.step(&step);
        if let Some(name) = step.locked_ref() {
            self.journal.note(Line::Locking { name, time: Time::now() })?;
        }
        let reason = self.journal.history(|history| format!("git wt {}", history.begin.request.command));
        let mut apply =
            || step.apply(self.repo, &self.session.store, &self.journal.directory, &reason, &mut self.unsynced);
        // That may take its last lock only after a long wait for a git that is packing the refs.
        if step.deletes_ref() { self.journal.showing_life(apply) } else { apply() }?;
        fault::point("stepped");
        Ok(())
    }

    /// Saves what someone else has put at a step's target. Returns the step as it can be applied now, if at all.
    fn clear_the_way(&mut self, step: &Step, probe: Probe) -> Result<Option<Step>> {
        let Session { store, reporter, .. } = self.session;
        let save = |path: &std::path::Path| -> Result<()> {
            let saved = store.save_late(&self.journal.id, path, path)?;
            reporter.warn(&format!("saved '{}' as '{}'", path.display(), saved.display()), None);
            Ok(())
        };
        Ok(match (step.clone(), probe) {
            (step, Probe::Obstructed(path)) => {
                save(&path)?;
                // A directory can have more than one thing in it.
                match step.probe(self.repo)? {
                    probe @ Probe::Obstructed(_) => self.clear_the_way(&step, probe)?,
                    _ => Some(step),
                }
            }
            (Step::Swap(swap), _) => {
                let in_the_way =
                    fs::first_non_directory(&swap.place.root, &swap.place.path).unwrap_or(swap.place.full());
                if fs::exists(&in_the_way)? {
                    save(&in_the_way)?;
                }
                Some(Step::Swap(Swap { before: None, ..swap }))
            }
            (Step::Write { path, after, .. }, _) if fs::exists(fs::parent(&path))? => {
                if fs::exists(&path)? {
                    save(&path)?;
                }
                Some(Step::Write { path, before: None, after })
            }
            (Step::Ref { name, after, .. }, _) => {
                let before = self.repo.find_ref(&name)?;
                if let Some(commit) = before {
                    let saved = format!("refs/git-wt/rescued/{commit}");
                    self.repo.keep(&saved, commit, &self.journal.directory, &mut self.unsynced)?;
                    self.unsynced.sync()?;
                    reporter.warn(&format!("saved {name} as {saved}"), None);
                }
                (before != after).then_some(Step::Ref { name, before, after })
            }
            // A file that was edited is still the one to move.
            (Step::Move { from, to, .. }, _) if fs::is_file(&from)? && !fs::exists(&to)? => {
                Some(Step::moving(&from, &to)?)
            }
            _ => {
                reporter.warn(&format!("did not {step}: it is no longer there"), None);
                None
            }
        })
    }
}

fn conflict(message: String) -> Error {
    Error::unfinished("target-changed", message).hint(Hint::wt(&["recover", "--force"]))
}
