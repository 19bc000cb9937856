//! Our state in `<common dir>/git-wt/`: records, markers, the log, the file store and the store's lock.
//!
//! Opening the store creates nothing. [`Store::create`] does, for the commands that write.

mod consumer;
pub mod document;
mod files;
mod late;
mod lease;

pub mod log;
mod name;
mod record;
mod reserve;
mod scope;
mod spent;

use std::path::{Path, PathBuf};

pub use lease::{Lease, Term};

pub use name::{Name, Owner, Tag};
pub use record::{Base, CheckedOut, Marker, Preparation, Record, State};
pub use scope::Scope;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    base::{Context, Error, Result},
    git::Location,
    os::{
        FileKind, Lock, Stat,
        durable::{self, Unsynced},
        fs,
    },
};

/// The directories of the store.
#[derive(Debug, Clone, Copy)]
pub enum Area {
    Records,
    Operations,
    Archive,
    Files,
    Leftovers,
    Released,
    Trust,
    Consumers,
    Checkpoints,
    Queue,
    Landed,
    Ledgers,
    Spent,
}

impl Area {
    const ALL: [Self; 13] = [
        Self::Records,
        Self::Operations,
        Self::Archive,
        Self::Files,
        Self::Leftovers,
        Self::Released,
        Self::Trust,
        Self::Consumers,
        Self::Checkpoints,
        Self::Queue,
        Self::Landed,
        Self::Ledgers,
        Self::Spent,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Records => "records",
            Self::Operations => "operations",
            Self::Archive => "archive",
            Self::Files => "files",
            Self::Leftovers => "leftovers",
            Self::Released => "released",
            Self::Trust => "trust",
            Self::Consumers => "consumers",
            Self::Checkpoints => "checkpoints",
            Self::Queue => "queue",
            Self::Landed => "landed",
            Self::Ledgers => "ledgers",
            Self::Spent => "spent",
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Identity {
    /// Tells this repository from its clones.
    repository: Uuid,
}

#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
    location: Location,
}

impl Store {
    pub fn at(location: &Location) -> Self {
        Self { root: location.common_dir.join("git-wt"), location: location.clone() }
    }

    /// Fails if it is of a newer format, or has a symlink for one of its directories.
    pub fn check(&self) -> Result<()> {
        [self.root.clone()]
            .into_iter()
            .chain(Area::ALL.map(|area| self.area(area)))
            .try_for_each(|it| refuse_unless_directory(&it))?;
        document::read::<Identity>(&self.identity_path()).map(drop)
    }

    pub fn exists(&self) -> Result<bool> {
        fs::exists(self.identity_path())
    }

    pub fn create(&self) -> Result<()> {
        if self.exists()? && Area::ALL.iter().all(|&area| fs::is_directory(self.area(area)).unwrap_or(false)) {
            self.fill_reserve();
            return Ok(());
        }
        fs::create_directories(&self.root)?;
        let _lock = self.lock()?;
        for area in Area::ALL {
            self.create_directory(&self.area(area))?;
        }
        if !self.exists()? {
            fs::set_permissions(&self.root, 0o700)?;
            self.share(&self.root)?;
            self.replace_document(&self.identity_path(), &Identity { repository: Uuid::new_v4() })?;
        }
        self.fill_reserve();
        durable::sync(&self.root)?;
        durable::sync(&self.location.common_dir)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn area(&self, area: Area) -> PathBuf {
        self.root.join(area.name())
    }

    /// The directory of one thing in an area. A symlink in its place is refused.
    pub fn directory(&self, area: Area, id: impl ToString) -> Result<PathBuf> {
        let directory = self.area(area).join(id.to_string());
        refuse_unless_directory(&directory).map(|()| directory)
    }

    /// Takes the repository-wide lock. It is never held across slow work or a child process.
    pub fn lock(&self) -> Result<Lock> {
        let path = self.root.join("lock");
        let file = self.open_for_append(&path)?;
        Lock::wait(file).cannot("lock", path)
    }

    pub fn create_directory(&self, path: &Path) -> Result<()> {
        fs::create_directories(path)?;
        self.share(path)
    }

    /// Creates a directory and those above it, each with the permissions of the store's own.
    pub fn create_directories(&self, path: &Path, unsynced: &mut Unsynced) -> Result<()> {
        unsynced.create_directories(path)?.into_iter().try_for_each(|new| self.share(new))
    }

    /// Opens a file for reading and appending, and creates it if need be.
    pub fn open_for_append(&self, path: &Path) -> Result<std::fs::File> {
        use std::os::unix::fs::OpenOptionsExt;
        let mut options = std::fs::File::options();
        let file = options.read(true).append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(path);
        file.cannot("open", path).and_then(|file| self.share(path).map(|()| file))
    }

    /// Replaces a file atomically and durably. It is for those that no operation relies on: a step writes the others.
    fn replace(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        durable::replace(path, &path.with_extension("new"), bytes, |draft| self.share(draft))?;
        durable::sync(fs::parent(path))
    }

    pub fn replace_document(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        self.replace(path, document::encode(value)?.as_bytes())
    }

    /// Gives a file or directory of ours the permissions that `core.sharedRepository` asks for.
    pub fn share(&self, path: &Path) -> Result<()> {
        let Some(shared) = self.location.config()?.shared_permissions() else { return Ok(()) };
        let stat = Stat::required(path)?;
        let added = if stat.is_directory() { 0o2000 | shared | (shared & 0o444) >> 2 } else { shared };
        if stat.kind == FileKind::Symlink || stat.user != fs::current_user() || stat.permissions & added == added {
            return Ok(());
        }
        fs::set_permissions(path, stat.permissions | added)
    }

    pub fn share_tree(&self, path: &Path) -> Result<()> {
        if self.location.config()?.shared_permissions().is_some() && Stat::required(path)?.is_directory() {
            fs::names(path)?.iter().try_for_each(|name| self.share_tree(&path.join(name)))?;
        }
        self.share(path)
    }

    fn identity_path(&self) -> PathBuf {
        self.root.join("identity")
    }
}

fn refuse_unless_directory(path: &Path) -> Result<()> {
    match Stat::of(path)?.map(|stat| stat.kind) {
        None | Some(FileKind::Directory) => Ok(()),
        Some(FileKind::Symlink) => Err(Error::damaged(path, "it is a symlink, and none in the store is followed")),
        Some(_) => Err(Error::damaged(path, "it is not a directory")),
    }
}
