//! Worktrees as the user names them: git's registrations joined with our records.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use crate::{
    archive::Entry,
    base::{Error, Hint, Result, text},
    git::Location,
    git::{
        Head, Repo,
        worktrees::{Presence, Registration},
    },
    journal::{Claim, Operation, Session},
    os::fs,
    os::threads,
    store::{Marker, Record, State},
};

#[derive(Debug, Clone)]
pub struct Worktree {
    /// That of its allocation, or else that of its directory.
    pub name: String,
    pub path: PathBuf,
    /// Absent if git has removed the worktree and only our record is left.
    pub registration: Option<Registration>,
    pub record: Option<Record>,
    /// The record that cannot be read, and why.
    pub damage: Option<(Uuid, Error)>,
}

/// An allocation's state, or why a worktree has none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Main,
    Unmanaged,
    Missing,
    Damaged,
    #[serde(untagged)]
    Allocated(State),
}

impl Worktree {
    /// The main worktree, then the others by name.
    pub fn all(session: &Session) -> Result<Vec<Self>> {
        let mut all: Vec<Self> = session.repo.worktrees()?.into_iter().map(Self::unmanaged).collect();
        let positions: HashMap<PathBuf, usize> =
            all.iter().enumerate().filter_map(|(at, it)| Some((it.git_dir()?.to_owned(), at))).collect();
        let location = &session.repo.location;
        let join = |(id, record): (Uuid, Result<Record>)| {
            let admin = record.as_ref().ok().map(|record| location.common_dir.join("worktrees").join(&record.admin));
            (id, admin, record.and_then(|record| Self::of_record(location, record)))
        };
        for (id, admin, joined) in threads::map(session.store.records()?, join) {
            let worktree = joined.unwrap_or_else(|error| Self::damaged(&all, id, admin.as_deref(), error));
            match worktree.git_dir().and_then(|git_dir| positions.get(git_dir)) {
                Some(&registered) => all[registered] = worktree,
                None => all.push(worktree),
            }
        }
        all.sort_by(|a, b| (!a.is_main(), &a.name).cmp(&(!b.is_main(), &b.name)));
        Ok(all)
    }

    /// The worktree that `selector` names, or without one the current worktree.
    pub fn select(session: &Session, selector: Option<&str>) -> Result<Self> {
        let Some(selector) = selector else { return Self::current(session) };
        Self::find(session, selector)?.ok_or_else(|| Self::unknown(session, selector))
    }

    pub fn current(session: &Session) -> Result<Self> {
        let Some(registration) = session.repo.current_worktree()? else {
            return Err(Error::refused("no-worktree", "this is not a worktree: name one").hint(Hint::wt(&["list"])));
        };
        let marker = if registration.is_main { None } else { Marker::read(&registration.git_dir).transpose() };
        match marker.map(|marker| session.store.record(marker?.allocation)) {
            None | Some(Ok(None)) => Ok(Self::unmanaged(registration)),
            Some(Ok(Some(record))) => {
                let joined = Self::of_record(&session.repo.location, record)?;
                Ok(if joined.git_dir() == Some(&registration.git_dir) { joined } else { Self::unmanaged(registration) })
            }
            Some(Err(_)) => {
                let found = Self::all(session)?.into_iter().find(|it| it.git_dir() == Some(&registration.git_dir));
                Ok(found.unwrap_or_else(|| Self::unmanaged(registration)))
            }
        }
    }

    /// Looks for an allocation's name, then a path, then the branch that a `HEAD` names, then a directory's name.
    pub fn find(session: &Session, selector: &str) -> Result<Option<Self>> {
        if selector == "." {
            return Self::current(session).map(Some);
        }
        // Most allocations have an admin directory of their own name, which saves reading the other records.
        let guessed = session.repo.location.common_dir.join("worktrees").join(super::placement::admin_stem(selector));
        let likely =
            Marker::read(&guessed).ok().flatten().and_then(|marker| session.store.record(marker.allocation).ok()?);
        if let Some(Ok(named)) =
            likely.filter(|it| it.name.as_str() == selector).map(|it| Self::of_record(&session.repo.location, it))
        {
            return Ok(Some(named));
        }
        let mut records = session.store.records()?.into_iter().filter_map(|(_, record)| record.ok());
        if let Some(Ok(named)) =
            records.find(|it| it.name.as_str() == selector).map(|it| Self::of_record(&session.repo.location, it))
        {
            return Ok(Some(named));
        }
        let (all, path) = (Self::all(session)?, fs::real_path(Path::new(selector)).ok());
        let has_branch =
            |it: &Self| it.head(&session.repo).is_ok_and(|it| it.branch.is_some_and(|it| it.as_str() == selector));
        let has_path = |it: &Self| !selector.is_empty() && Some(&it.path) == path.as_ref();
        let tests: [&dyn Fn(&Self) -> bool; 4] =
            [&|it| has_path(it) && it.registration.is_some(), &has_path, &has_branch, &|it| it.name == selector];
        for test in tests {
            match all.iter().filter(|it| test(it)).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok(Some(only.clone())),
                ref several => {
                    let paths = text::some_of(several.iter().map(|it| it.path.display()));
                    return Err(Error::refused("ambiguous-name", format!("'{selector}' could be any of {paths}")));
                }
            }
        }
        Ok(None)
    }

    pub fn unknown(session: &Session, selector: &str) -> Error {
        let names = Self::all(session).unwrap_or_default().into_iter().map(|it| it.name);
        let guess = text::closest(selector, names).map(|name| format!("; did you mean '{name}'?")).unwrap_or_default();
        Error::refused("no-such-worktree", format!("there is no worktree '{selector}'{guess}"))
            .hint(Hint::wt(&["list"]))
    }

    /// The selectors of a command that takes several, and with none means the current worktree.
    pub fn selectors(given: &[String]) -> Vec<Option<&str>> {
        if given.is_empty() { vec![None] } else { given.iter().map(|selector| Some(selector.as_str())).collect() }
    }

    /// What an operation must hold before it can trust what `selector` names.
    pub fn subjects(session: &Session, selector: Option<&str>) -> Vec<Claim> {
        match selector.filter(|&selector| selector != ".") {
            None => vec![Claim::admin(&session.repo.location.git_dir)],
            Some(selector) => {
                let path = fs::real_path(Path::new(selector)).ok().filter(|_| selector.contains('/'));
                [Claim::Name(selector.to_owned())].into_iter().chain(path.map(|path| Claim::path(&path))).collect()
            }
        }
    }

    /// What keeps other operations away from it.
    pub fn claims(&self) -> impl Iterator<Item = Claim> {
        self.git_dir().map(Claim::admin).into_iter().chain(self.record.as_ref().map(|_| Claim::Name(self.name.clone())))
    }

    fn unmanaged(registration: Registration) -> Self {
        let name = registration.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { name, path: registration.path.clone(), registration: Some(registration), record: None, damage: None }
    }

    pub(super) fn of_record(caller: &Location, record: Record) -> Result<Self> {
        let git_dir = caller.common_dir.join("worktrees").join(&record.admin);
        let is_marked = Marker::read(&git_dir)? == Some(record.marker());
        let registration = match is_marked.then(|| Registration::linked(&git_dir)).transpose()? {
            // A `git worktree move` that stalls or dies leaves that file empty. That is no removal.
            Some(None) if fs::exists(git_dir.join("gitdir"))? => {
                Some(Registration { git_dir, path: record.path.to_path_buf(), is_main: false })
            }
            linked => linked.flatten(),
        };
        let path = registration.as_ref().map_or(record.path.to_path_buf(), |registration| registration.path.clone());
        Ok(Self { name: record.name.to_string(), path, registration, record: Some(record), damage: None })
    }

    /// `admin` is the directory that its record names, if that can be read.
    fn damaged(all: &[Self], id: Uuid, admin: Option<&Path>, error: Error) -> Self {
        let is_its = |it: &&Self| {
            it.git_dir().is_some_and(|dir| match Marker::read(dir) {
                Ok(marker) => marker.is_some_and(|marker| marker.allocation == id),
                Err(_) => admin == Some(dir),
            })
        };
        let orphan =
            || Self { name: id.to_string(), path: PathBuf::new(), registration: None, record: None, damage: None };
        Self { damage: Some((id, error)), ..all.iter().find(is_its).cloned().unwrap_or_else(orphan) }
    }

    pub fn git_dir(&self) -> Option<&Path> {
        self.registration.as_ref().map(|registration| &*registration.git_dir)
    }

    pub fn is_main(&self) -> bool {
        self.registration.as_ref().is_some_and(|registration| registration.is_main)
    }

    pub fn presence(&self) -> Result<Presence> {
        self.registration.as_ref().map_or(Ok(Presence::Missing), Registration::presence)
    }

    pub fn standing(&self) -> Result<Standing> {
        Ok(match &self.record {
            _ if self.damage.is_some() => Standing::Damaged,
            _ if self.presence()? != Presence::Present => Standing::Missing,
            _ if self.is_main() => Standing::Main,
            Some(record) => Standing::Allocated(record.state),
            None => Standing::Unmanaged,
        })
    }

    pub fn head(&self, repo: &Repo) -> Result<Head> {
        self.git_dir().map_or(Ok(Head::default()), |git_dir| repo.head_at(git_dir))
    }

    /// How a command that is pasted should name it.
    pub fn selector(&self) -> String {
        if self.record.is_some() || self.registration.is_none() {
            self.name.clone()
        } else {
            self.path.to_string_lossy().into()
        }
    }

    /// Fails unless its directory is there and is provably this worktree.
    pub fn require_present(&self) -> Result<&Registration> {
        let (name, path) = (&self.name, self.path.display());
        let close = Hint::wt(&["release", "--force", &self.selector()]);
        match (&self.registration, self.presence()?) {
            (Some(registration), Presence::Present) => Ok(registration),
            (None, _) => {
                Err(Error::refused("worktree-missing", format!("'{name}' has been removed with git")).hint(close))
            }
            (_, Presence::Missing) => {
                let message =
                    format!("'{path}' is missing; if it was moved, run `git worktree repair` in its new place");
                Err(Error::refused("worktree-missing", message).hint(close))
            }
            (_, _) => {
                let message =
                    format!("'{path}' does not link back to this repository, so it may not be '{name}' any more");
                Err(Error::refused("foreign-directory", message).hint(close))
            }
        }
    }

    pub fn require_record(&self) -> Result<&Record> {
        match (&self.record, &self.damage) {
            (Some(record), _) => Ok(record),
            (None, Some((_, damage))) => Err(damage.clone()),
            (None, None) if self.is_main() => {
                Err(Error::refused("main-worktree", format!("'{}' is the main worktree, and no task", self.name)))
            }
            (None, None) => Err(Error::refused("unmanaged", format!("'{}' is not managed by git wt", self.name))
                .hint(Hint::wt(&["adopt", &self.selector()]))),
        }
    }

    /// The same worktree, with its record as it is now.
    pub fn reloaded(&self, session: &Session) -> Result<Self> {
        let record = self.record.as_ref().map(|record| session.store.record(record.id)).transpose()?.flatten();
        record
            .map_or(Ok(Self { record: None, ..self.clone() }), |record| Self::of_record(&session.repo.location, record))
    }

    pub fn open(&self, repo: &Repo) -> Result<Repo> {
        let registration = self.require_present()?;
        repo.location.sibling(&registration.git_dir, Some(&registration.path))?.open()
    }

    /// Fails unless it is at the version that the caller expects.
    pub fn require_version(&self, session: &Session) -> Result<()> {
        let version = self.record.as_ref().map(|record| record.version);
        if let Some(expected) = session.check_version().filter(|&expected| Some(expected) != version) {
            let actual = version.map_or("has no record".to_owned(), |version| format!("is at version {version}"));
            return Err(Error::refused("version-changed", format!("'{}' {actual}, not {expected}", self.name)));
        }
        Ok(())
    }

    /// An archive entry for what `operation` takes from `path`. It is the task's owner's, whoever acts.
    pub fn new_entry(&self, operation: &Operation, path: &Path) -> Result<Entry> {
        let owner = self.record.as_ref().map_or_else(|| operation.session.owner(), |record| Ok(&record.owner))?;
        Ok(Entry::new(&operation.id, owner, &self.name, path))
    }

    /// Why a record that may be intact cannot be read. Unlike a damaged one, it still holds what it held.
    pub fn out_of_reach(&self) -> Option<&Error> {
        self.damage.as_ref().map(|(_, why)| why).filter(|why| !why.is_damage())
    }

    /// Fails unless the caller may change it as it is.
    pub fn require_owner(&self, session: &Session) -> Result<()> {
        self.require_version(session)?;
        if let Some(newer) = self.out_of_reach().filter(|why| !why.is_io()) {
            return Err(newer.clone());
        }
        if let Some((_, why)) = self.damage.as_ref().filter(|_| !session.mode.any_owner) {
            let message = format!("the owner of '{}' is not known: {why}", self.name);
            return Err(Error { message, ..why.clone() }.hint(session.again_with(&["--any-owner"])));
        }
        self.record.iter().try_for_each(|record| session.require_owner(&record.owner, &format!("'{}'", self.name)))
    }
}
