//! What one command works with.

use std::cell::{Cell, OnceCell};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{Error, Hint, Reporter, Result, ShortId},
    git::Repo,
    os::threads,
    store::{Owner, Store, log::Request},
};

/// What a command has done to the repository so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Unchanged,
    Changed,
    /// An operation is unfinished, and recovery will decide.
    Unknown,
}

/// How the caller wants changes made.
#[derive(Debug, Clone, Default)]
pub struct Mode {
    pub command: String,
    pub arguments: Vec<String>,
    pub owner: Option<Owner>,
    pub any_owner: bool,
    pub dry_run: bool,
    /// The id that the plan must have.
    pub expect: Option<String>,
    /// The version that the record must have.
    pub if_version: Option<u64>,
}

pub struct Session<'a> {
    pub repo: Repo,
    pub store: Store,
    pub reporter: &'a dyn Reporter,
    pub mode: Mode,
    common: OnceCell<Repo>,
    owner: OnceCell<Owner>,
    effect: Cell<Effect>,
    has_committed: Cell<bool>,
    has_checked_version: Cell<bool>,
    undoes: OnceCell<ShortId>,
    is_making_room: Cell<bool>,
}

impl<'a> Session<'a> {
    /// Opens the repository of the current directory.
    pub fn open(reporter: &'a dyn Reporter, mode: Mode, needs_settings: bool) -> Result<Self> {
        Ok(Self::of(Repo::discover(needs_settings)?, reporter, mode))
    }

    fn of(repo: Repo, reporter: &'a dyn Reporter, mode: Mode) -> Self {
        let store = Store::at(&repo.location);
        Self {
            repo,
            store,
            reporter,
            mode,
            common: OnceCell::new(),
            owner: OnceCell::new(),
            effect: Cell::new(Effect::Unchanged),
            has_committed: Cell::new(false),
            has_checked_version: Cell::new(false),
            undoes: OnceCell::new(),
            is_making_room: Cell::new(false),
        }
    }

    /// Runs `act` as `owner`.
    pub fn on_behalf_of<T>(&self, owner: Owner, act: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let Mode { command, arguments, .. } = self.mode.clone();
        let mode = Mode { command, arguments, owner: Some(owner), ..Mode::default() };
        let other = Self::of(
            self.repo.location.clone().open().or_else(|_| self.repo.location.common().open())?,
            self.reporter,
            mode,
        );
        other.is_making_room.set(self.is_making_room());
        let result = act(&other);

        self.note_effect(other.effect());
        result
    }

    /// The repository as a whole. Unlike `repo`, it stays usable when the caller's worktree is released.
    pub fn common(&self) -> Result<&Repo> {
        let location = &self.repo.location;
        match self.common.get() {
            Some(common) => Ok(common),
            None if location.git_dir == location.common_dir => Ok(&self.repo),
            None => location.common().open().map(|common| self.common.get_or_init(|| common)),
        }
    }

    /// Has the pool get [`Self::common`] ready.
    pub fn open_common_while<R>(&self, meanwhile: impl FnOnce() -> R) -> R {
        let location = &self.repo.location;
        if location.git_dir == location.common_dir || self.common.get().is_some() {
            return meanwhile();
        }
        let (common, result) = threads::beside(|| location.common().open().inspect(|it| drop(it.head())), meanwhile);
        common.into_iter().for_each(|common| drop(self.common.set(common)));
        result
    }

    pub fn owner(&self) -> Result<&Owner> {
        if let Some(owner) = self.mode.owner.as_ref().or(self.owner.get()) {
            return Ok(owner);
        }
        let owner = Owner::of_caller(|| self.repo.config())?;
        Ok(self.owner.get_or_init(|| owner))
    }

    pub fn may_act_for(&self, owner: &Owner) -> Result<bool> {
        Ok(self.mode.any_owner || self.owner()? == owner)
    }

    /// Fails unless the caller may act for `owner`, to whom `what` belongs.
    pub fn require_owner(&self, owner: &Owner, what: &str) -> Result<()> {
        if self.may_act_for(owner)? {
            return Ok(());
        }
        Err(Error::refused("other-owner", format!("{what} belongs to {owner}")).hint(self.again_with(&["--any-owner"])))
    }

    /// This command once more, with more options.
    pub fn again_with(&self, options: &[&str]) -> Hint {
        let words: Vec<&str> = self.mode.arguments.iter().map(String::as_str).collect();
        let (before, after) = words.split_at(words.iter().position(|word| *word == "--").unwrap_or(words.len()));
        Hint::wt(&[before, options, after].concat())
    }

    pub fn request(&self) -> Result<Request> {
        let Mode { command, arguments, any_owner, .. } = self.mode.clone();
        Ok(Request { command, arguments, owner: self.owner()?.clone(), any_owner, undoes: self.undoes.get().cloned() })
    }

    /// What the caller expects holds for the first operation of a command, which then makes it untrue.
    pub fn expecting<T>(&self, expectation: Option<T>) -> Option<T> {
        expectation.filter(|_| !self.has_committed.get())
    }

    /// The version that the caller expects, for whoever is about to compare it with a record's.
    pub fn check_version(&self) -> Option<u64> {
        self.has_checked_version.set(true);
        self.expecting(self.mode.if_version)
    }

    /// A condition that nothing has tested must not pass for one that holds.
    pub fn require_version_checked(&self) -> Result<()> {
        match self.expecting(self.mode.if_version).filter(|_| !self.has_checked_version.get()) {
            Some(_) => Err(Error::usage("--if-version needs a worktree's record, and this changes none: use --expect")),
            None => Ok(()),
        }
    }

    pub fn has_committed(&self) -> bool {
        self.has_committed.get()
    }

    /// Marks what follows as the reversal of `operation`.
    pub fn undoing(&self, operation: &ShortId) {
        self.undoes.get_or_init(|| operation.clone());
    }

    pub fn forget_expectations(&self) {
        self.has_committed.set(true);
    }

    /// For a command that frees space or destroys something. It must be able to on a full disk, and leaves no copy.
    pub fn make_room(&self) -> Result<()> {
        if self.mode.dry_run {
            return Ok(());
        }
        self.is_making_room.set(true);
        if let Err(error) = self.store.delete_spent() {
            self.reporter.warn(&format!("left for a later purge: {error}"), None);
        }
        self.store.spend_reserve()
    }

    pub(super) fn is_making_room(&self) -> bool {
        self.is_making_room.get()
    }

    pub fn effect(&self) -> Effect {
        self.effect.get()
    }

    pub fn note_effect(&self, effect: Effect) {
        self.effect.set(self.effect.get().max(effect));
    }
}
