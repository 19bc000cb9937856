//! The two steps that change a live worktree path by path. Neither ever acts through a symlink.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::step::Probe;
use crate::{
    base::{AbsPath, Context, Error, RelPath, Result},
    os::{Identity, Stat, fs},
};

/// A path below a root that is trusted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Place {
    pub root: AbsPath,
    pub path: RelPath,
}

impl Place {
    /// The last name of `path`, below its parent.
    pub fn of(path: &Path) -> Self {
        Self {
            root: fs::parent(path).into(),
            path: RelPath::new(path.file_name().unwrap_or_default().as_encoded_bytes()),
        }
    }

    pub fn full(&self) -> PathBuf {
        self.root.join(&self.path)
    }

    /// The file or symlink that stands where a directory above it should.
    fn obstacle(&self) -> Option<AbsPath> {
        fs::first_non_directory(&self.root, &self.path).map(Into::into)
    }
}

/// Exchanges the file or symlink at `place` with that at `aside`. Either may be absent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Swap {
    pub place: Place,
    pub aside: AbsPath,
    pub before: Option<Identity>,
    pub after: Option<Identity>,
}

impl Swap {
    /// Puts what is at `aside` now in the place of `before`.
    pub fn new(place: Place, aside: PathBuf, before: Option<Identity>) -> Result<Self> {
        Ok(Self { place, before, after: Identity::of(&aside)?, aside: aside.into() })
    }

    pub(super) fn probe(&self) -> Result<Probe> {
        let (obstacle, path) = (self.place.obstacle(), self.place.full());
        let now = if obstacle.is_some() { None } else { Identity::of(&path)? };
        // Where a file goes away, a later step may make a directory.
        let file = now.filter(|identity| !identity.is_directory());
        Ok(match obstacle {
            _ if file == self.after => Probe::After,
            Some(obstacle) if self.before.is_none() => Probe::Obstructed(obstacle),
            _ if now == self.before => Probe::Before,
            _ if now.is_some() && self.before.is_none() => Probe::Obstructed(path.into()),
            _ => Probe::Neither,
        })
    }

    /// Whether `aside`, which is ours alone, shows that the exchange has not happened or has been taken back.
    pub(super) fn is_unspent(&self) -> Result<bool> {
        Ok(Identity::of(&self.aside)? == self.after)
    }

    pub(super) fn inverse(self) -> Self {
        Self { before: self.after, after: self.before, ..self }
    }

    pub(super) fn apply(&self) -> Result<()> {
        self.exchange()?;
        // An edit between the probe and the exchange would be thrown away with the operation's scratch.
        if self.before.is_some() && Identity::of(&self.aside)? != self.before {
            self.clone().inverse().exchange()?;
            return Err(Error::busy("changed", format!("'{}' has just been changed", self.place.full().display())));
        }
        Ok(())
    }

    fn exchange(&self) -> Result<()> {
        let path = self.place.full();
        match (self.before, self.after) {
            (Some(_), Some(_)) => fs::exchange(&path, &self.aside),
            (Some(_), None) => {
                fs::create_directories(fs::parent(&self.aside)).map(|()| fs::rename_new(&path, &self.aside))?
            }
            (None, Some(_)) => {
                fs::create_directories(fs::parent(&path)).map(|()| fs::rename_new(&self.aside, &path))?
            }
            (None, None) => Ok(()),
        }
        .cannot("replace", path)
    }
}

/// Creates a directory, removes an empty one, or changes its permissions.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Directory {
    pub place: Place,
    pub before: Option<u32>,
    pub after: Option<u32>,
}

impl Directory {
    pub(super) fn probe(&self) -> Result<Probe> {
        let (obstacle, path) = (self.place.obstacle(), self.place.full());
        let now = if obstacle.is_some() { None } else { Stat::of(&path)? };
        Ok(match (now.filter(Stat::is_directory), self.after) {
            (None, None) => Probe::After,
            (Some(_), None) => {
                fs::names(&path)?.first().map_or(Probe::Before, |name| Probe::Obstructed(path.join(name).into()))
            }
            (Some(stat), Some(after)) if stat.permissions == after => Probe::After,
            (Some(_), Some(_)) => Probe::Before,
            (None, Some(_)) => obstacle.or(now.map(|_| path.into())).map_or(Probe::Before, Probe::Obstructed),
        })
    }

    pub(super) fn inverse(self) -> Self {
        Self { before: self.after, after: self.before, ..self }
    }

    pub(super) fn apply(&self) -> Result<()> {
        let path = self.place.full();
        match self.after {
            None => std::fs::remove_dir(&path).cannot("remove", path),
            Some(permissions) => fs::create_directories(&path).and_then(|()| fs::set_permissions(&path, permissions)),
        }
    }
}
