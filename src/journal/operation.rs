//! An operation from its claims to its receipt.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{
    Bin, Claim, Claims, Effect, Plan, Preview, Session,
    background::Background,
    closing,
    file::{Begin, FILE_NAME, History, Journal, Line, Unsettled},
    recover,
    runner::Runner,
};
use crate::{
    base::{Error, Hint, Kind, Result, ShortId, text},
    git::{self, Location, ObjectWriter, Repo},
    os::{Time, child, durable::Unsynced, fault, fs, interrupt, process::Boot, threads},
    store::{Area, document},
    workdir::checkout::Checkout,
};

/// How long another owner's operation is waited for. One's own is waited for until it ends.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Operation<'a> {
    pub session: &'a Session<'a>,
    pub id: ShortId,
    /// What has been prepared. It is made durable before a plan is journaled.
    pub unsynced: Unsynced,
    /// Whether it leaves work to the background.
    pub needs_purge: bool,
    background: Option<Background>,
    /// A dry run has none.
    journal: Option<Journal>,
}

impl<'a> Operation<'a> {
    /// Runs one operation.
    ///
    /// `decide` is called under the store's lock once `subjects` are free: it must be quick and start no child.
    /// `act` follows without the lock. If it fails, what it has not committed is rolled back.
    pub fn run<T, R>(
        session: &'a Session<'a>,
        subjects: &[Claim],
        decide: impl FnMut(&mut Claims) -> Result<T>,
        act: impl FnOnce(&mut Self, T) -> Result<R>,
    ) -> Result<R> {
        let (mut operation, decision) = Self::begin(session, subjects, decide)?;
        let Some(journal) = operation.journal.clone() else { return act(&mut operation, decision) };
        let _sponsorship = journal.sponsor();
        fault::point("begun");
        let result = act(&mut operation, decision);
        match operation.settle(&journal) {
            Ok(()) => result,
            Err(obstacle) => {
                session.note_effect(Effect::Unknown);
                let cause = result.err().unwrap_or(obstacle);
                let hint = cause.hint.clone().filter(|_| cause.kind == Kind::Unfinished);
                let message = format!("operation {} is unfinished: {cause}", journal.id);
                Err(Error::unfinished("unfinished", message).hint(hint.unwrap_or(Hint::wt(&["recover"]))))
            }
        }
    }

    /// Runs an operation whose claims are known beforehand.
    pub fn holding<R>(
        session: &'a Session<'a>,
        claims: &[Claim],
        act: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        Self::run(session, claims, |_| Ok(()), |operation, ()| act(operation))
    }

    fn begin<T>(
        session: &'a Session<'a>,
        subjects: &[Claim],
        mut decide: impl FnMut(&mut Claims) -> Result<T>,
    ) -> Result<(Self, T)> {
        let (request, store, dry_run) = (session.request()?, &session.store, session.mode.dry_run);
        // Settings are loaded by a child, so that must happen before the lock is taken.
        session.repo.config()?;
        if !dry_run {
            // A request that is refused leaves a repository that we have never written to as it is.
            if !store.exists()? {
                let refusal = decide(&mut Claims::default()).err();
                if let Some(refusal) = refusal
                    && !fs::exists(store.area(Area::Operations))?
                {
                    return Err(refusal);
                }
            }
            store.create()?;
        }
        let enclosing = child::enclosing_operations();
        loop {
            let lock = (!dry_run).then(|| store.lock()).transpose()?;
            let mut others = Unsettled::all(store)?;
            others.retain(|other| !enclosing.iter().any(|id| id == other.id.as_str()));
            // What a journal that cannot be read has claimed is unknown.
            if let Some(error) = others.iter().filter_map(|other| other.history.as_ref().err()).find(|it| it.is_io()) {
                return Err(error.clone());
            }
            let held = others.iter().flat_map(claims_of).cloned().collect();
            let mut claims = Claims { wanted: subjects.to_vec(), held };
            let decision = rival(&others, subjects).is_none().then(|| decide(&mut claims));
            if let Some((other, history, claim)) = rival(&others, &claims.wanted) {
                drop(lock);
                wait_for(session, other, history, claim)?;
            } else if let Some(decision) = decision {
                let (decision, id) = (decision?, ShortId::random());
                let mut operation = Self {
                    session,
                    id: id.clone(),
                    unsynced: Unsynced::default(),
                    needs_purge: false,
                    background: None,
                    journal: None,
                };
                if let Some(lock) = &lock {
                    interrupt::defer();
                    let (boot, after_seq) = (Boot::current().clone(), store.last_seq()?);
                    let journal =
                        Journal::create(store, lock, id, Begin { request, claims: claims.wanted, boot, after_seq })?;
                    operation.unsynced.name(&journal.directory);
                    operation.unsynced.file(&journal.directory.join(FILE_NAME));
                    operation.journal = Some(journal);
                }
                return Ok((operation, decision));
            }
        }
    }

    /// Shows what will be done, on the strength of `observed`. In a dry run it returns the preview, and the
    /// operation must end there.
    pub fn preview(&self, actions: Vec<String>, observed: impl FnOnce() -> Result<String>) -> Result<Option<Preview>> {
        Preview::check(self.session, actions, observed)
    }

    /// A directory in the store for whatever this operation prepares. What is left in it goes with the operation.
    pub fn scratch(&self) -> Result<&Path> {
        Ok(&self.journal()?.directory)
    }

    /// A place for what is no longer needed, which any thread can use.
    pub fn bin(&self) -> Result<Bin> {
        Ok(Bin(self.scratch()?.to_owned()))
    }

    /// A free, hidden path beside `neighbour` that is this operation's alone. What is left there goes with it.
    pub fn scratch_beside(&mut self, neighbour: &Path) -> Result<PathBuf> {
        self.scratch_beside_while(neighbour, || ()).map(|(path, ())| path)
    }

    /// The same, with something else to do while the disk takes note of it.
    pub fn scratch_beside_while<R>(&mut self, neighbour: &Path, meanwhile: impl FnOnce() -> R) -> Result<(PathBuf, R)> {
        let path = hidden_beside(neighbour, &ShortId::random());
        self.session.store.create_directories(fs::parent(&path), &mut self.unsynced)?;
        self.announce(Line::Scratch(path.as_path().into()), meanwhile).map(|result| (path, result))
    }

    /// Makes durable, in one round, all that has been prepared and a line that does not rely on it.
    fn announce<R>(&mut self, line: Line, meanwhile: impl FnOnce() -> R) -> Result<R> {
        fault::point("recording");
        self.journal()?.note(line)?;
        self.unsynced.file(&self.scratch()?.join(FILE_NAME));
        let (synced, result) = threads::beside(|| self.unsynced.sync(), meanwhile);
        synced.map(|()| result)
    }

    /// Gets ready to apply a plan, and syncs what has been prepared so far, while `prepare` does the rest.
    pub fn getting_ready<R>(&mut self, prepare: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let (session, mut so_far) = (self.session, std::mem::take(&mut self.unsynced));
        let (synced, result) = threads::beside(|| so_far.sync(), || session.open_common_while(|| prepare(self)));
        synced.and(result)
    }

    /// Runs a child git that may take these lock files, or any in these directories. They go if it is killed.
    pub fn delegate<R>(
        &mut self,
        locks: impl IntoIterator<Item = PathBuf>,
        run: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        self.announce(
            Line::Delegating { locks: locks.into_iter().map(Into::into).collect(), time: Time::now() },
            || (),
        )?;
        let journal = self.journal()?;
        let result = journal.showing_life(run);
        if result.as_ref().is_err_and(|error| error.code == git::run::KILLED) {
            super::stale_locks::remove(&self.session.repo, journal, &journal.history(History::clone))?;
        }
        result
    }

    /// Runs a fetch or a push as an operation of its own.
    pub fn with_remote<R>(
        session: &'a Session<'a>,
        claims: &[Claim],
        remote: &str,
        talk: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let shared = session.repo.shared_ref_locks();
        let refs = session.repo.location.common_dir.join("refs");
        let locks = [refs.join("remotes").join(remote), refs.join("tags")].into_iter().chain(shared);
        Self::holding(session, claims, |operation| operation.delegate(locks, talk))
    }

    /// A writer of new objects, which gc leaves alone until this operation has ended.
    pub fn objects<'r>(&self, repo: &'r Repo) -> Result<ObjectWriter<'r>> {
        let (writer, journal) = (ObjectWriter::new(repo, &repo.location.common_dir.join("objects"))?, self.journal()?);
        writer.pack.temporary_files().into_iter().try_for_each(|path| journal.note(Line::Scratch(path.into())))?;
        Ok(writer)
    }

    /// A checkout of files that steps will move out of `root`. The index that it writes goes with the operation.
    pub fn staging_checkout<'c>(&self, location: &'c Location, root: &'c Path) -> Result<Checkout<'c>>
    where
        'a: 'c,
    {
        Ok(Checkout {
            location,
            root,
            index_path: self.scratch()?.join("staging-index"),
            reporter: self.session.reporter,
        })
    }

    /// Writes a document in the scratch directory, for a step to move into place.
    pub fn stage_document(&mut self, name: &str, value: &impl serde::Serialize) -> Result<PathBuf> {
        let path = self.scratch()?.join(name);
        document::write_new(&path, value)?;
        self.session.store.share(&path)?;
        self.unsynced.file(&path);
        Ok(path)
    }

    /// Completes, with its document, a directory in the scratch that a step will move into the store.
    pub fn stage_directory(&mut self, directory: &Path, name: &str, value: &impl serde::Serialize) -> Result<()> {
        fs::create_directories(directory)?;
        document::write_new(&directory.join(name), value)?;
        [directory, &directory.join(name)].into_iter().try_for_each(|path| self.session.store.share(path))?;
        self.unsynced.tree(directory)
    }

    /// Journals `plan` and applies it.
    pub fn apply(&mut self, plan: Plan) -> Result<()> {
        interrupt::check()?;
        let (repo, scratch) = (self.session.common()?, self.scratch()?.to_owned());
        plan.steps().try_for_each(|step| step.prepare(repo, &self.session.store, &scratch, &mut self.unsynced))?;
        fault::at("prepared");
        if self.needs_purge && self.background.is_none() {
            let common_dir = &repo.location.common_dir;
            let (background, synced) = threads::beside(|| Ok(Background::start(common_dir)), || self.unsynced.sync());
            self.background = Some(synced.and(background)?);
        }
        self.unsynced.sync()?;
        let journal = self.journal()?;
        journal.record(Line::Plan(plan.clone().into()))?;
        fault::point("planned");
        let mut runner = Runner::new(self.session, journal, false)?;
        runner.advance(&plan, false)?;
        self.session.forget_expectations();
        runner.finish_plan(&plan)
    }

    pub fn has_applied(&self) -> bool {
        self.journal.as_ref().is_some_and(|journal| journal.history(|history| history.receipt.is_some()))
    }

    fn journal(&self) -> Result<&Journal> {
        self.journal.as_ref().ok_or_else(|| Error::fatal("internal", "a dry run tried to write"))
    }

    fn settle(&mut self, journal: &Journal) -> Result<()> {
        let history = journal.history(History::clone);
        if let Some(plan) = &history.plan {
            if Runner::is_committed(&self.session.repo, plan, &history)? {
                return Err(Error::unfinished("unfinished", "it failed after its commit point"));
            }
            Runner::new(self.session, journal, false)?.roll_back(plan)?;
        }
        if !self.has_applied() {
            return closing::close(self.session, journal);
        }
        if closing::close_quickly(self.session, journal)? || self.needs_purge {
            self.background.take().unwrap_or_else(|| Background::start(&self.session.repo.location.common_dir)).begin();
        }
        Ok(())
    }
}

/// Where a directory is set aside, or built, so that one rename within its parent hides or shows it.
pub fn hidden_beside(neighbour: &Path, id: &ShortId) -> PathBuf {
    neighbour.with_file_name(format!(".git-wt-{id}"))
}

fn claims_of(other: &Unsettled) -> impl Iterator<Item = &Claim> {
    let history = other.history.iter().flatten();
    history.flat_map(|it| it.begin.claims.iter().filter(|claim| it.receipt.is_none() || !claim.is_reservation()))
}

fn rival<'a>(others: &'a [Unsettled], wanted: &'a [Claim]) -> Option<(&'a Unsettled, &'a History, &'a Claim)> {
    others.iter().find_map(|other| {
        let claim = wanted.iter().find(|claim| claims_of(other).any(|held| held.conflicts_with(claim)))?;
        Some((other, other.history.as_ref().ok()?.as_ref()?, claim))
    })
}

/// Returns once `other` has ended, settling it if it died.
fn wait_for(session: &Session, other: &Unsettled, history: &History, claim: &Claim) -> Result<()> {
    let request = &history.begin.request;
    let holder = format!("`git wt {}` of {}", text::shell_words(&request.arguments), request.owner);
    let (started, mut has_said) = (Instant::now(), false);
    while other.is_alive()? {
        interrupt::check()?;
        if started.elapsed() > PATIENCE && !has_said {
            if request.owner != *session.owner()? {
                return Err(Error::busy("operation-running", format!("{claim} is held by {holder}, which is running")));
            }
            session.reporter.note(&format!("Waiting for {holder}"));
            has_said = true;
        }
        std::thread::sleep((started.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
    if session.mode.dry_run && fs::exists(other.directory.join(FILE_NAME))? {
        let message = format!("{claim} is held by {holder}, which was interrupted");
        return Err(Error::unfinished("unfinished", message).hint(Hint::wt(&["recover"])));
    }
    if let Some(settled) = recover::settle(session, other, recover::Options::default())? {
        session.reporter.note(&format!("Recovered the interrupted {holder}: {}", settled.outcome));
    }
    Ok(())
}
