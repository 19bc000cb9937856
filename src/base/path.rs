//! Paths are bytes until they are displayed, and survive a round trip through JSON.

use std::{
    borrow::Borrow,
    ffi::{OsStr, OsString},
    fmt,
    ops::Deref,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::bytes::Encoded;

/// A path in the file system as it is stored: absolute, unless it is the target of a symlink.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Encoded", into = "Encoded")]
pub struct AbsPath(PathBuf);

impl From<Encoded> for AbsPath {
    fn from(encoded: Encoded) -> Self {
        Self(OsString::from_vec(encoded.into_bytes()).into())
    }
}

impl From<AbsPath> for Encoded {
    fn from(path: AbsPath) -> Self {
        Self::new(path.0.into_os_string().into_vec())
    }
}

impl From<PathBuf> for AbsPath {
    fn from(path: PathBuf) -> Self {
        Self(path)
    }
}

impl From<&Path> for AbsPath {
    fn from(path: &Path) -> Self {
        Self(path.to_owned())
    }
}

impl Deref for AbsPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for AbsPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl fmt::Display for AbsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

/// A slash-separated path below the root of a worktree. The root itself is the empty path.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Encoded", into = "Encoded")]
pub struct RelPath(Vec<u8>);

impl RelPath {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self(bytes.as_ref().to_vec())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_os_str(&self) -> &OsStr {
        OsStr::from_bytes(&self.0)
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn join(&self, name: impl AsRef<[u8]>) -> Self {
        if self.is_root() { Self::new(name) } else { Self([&self.0, &b"/"[..], name.as_ref()].concat()) }
    }

    /// Like `root.join(self)`, but the empty path gives `root` without a slash at its end.
    pub fn below(&self, root: &Path) -> PathBuf {
        if self.is_root() { root.to_owned() } else { root.join(self) }
    }

    /// Whether it stays below its root.
    pub fn is_plain(&self) -> bool {
        self.is_root() || !self.0.split_str("/").any(|part| matches!(part, b"" | b"." | b".."))
    }

    pub fn name(&self) -> &[u8] {
        self.0.rsplit_once_str("/").map_or(&self.0, |(_, name)| name)
    }

    pub fn parent(&self) -> Self {
        self.0.rsplit_once_str("/").map_or_else(Self::default, |(parent, _)| Self::new(parent))
    }

    /// Whether `other` is this path or lies below it.
    pub fn contains(&self, other: &RelPath) -> bool {
        self.is_root() || other.0.strip_prefix(&self.0[..]).is_some_and(|rest| rest.is_empty() || rest[0] == b'/')
    }

    /// The directories above this path, outermost first, without the root.
    pub fn ancestors(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        (0..self.0.len()).filter(|&at| self.0[at] == b'/').map(|slash| &self.0[..slash])
    }
}

impl TryFrom<Encoded> for RelPath {
    type Error = String;

    fn try_from(encoded: Encoded) -> Result<Self, String> {
        let path = Self(encoded.into_bytes());
        if path.is_plain() { Ok(path) } else { Err(format!("'{path}' is not a path within a worktree")) }
    }
}

impl From<RelPath> for Encoded {
    fn from(path: RelPath) -> Self {
        Self::new(path.0)
    }
}

impl AsRef<Path> for RelPath {
    fn as_ref(&self) -> &Path {
        Path::new(self.as_os_str())
    }
}

impl Borrow<[u8]> for RelPath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() { f.write_str(".") } else { self.0.as_bstr().fmt(f) }
    }
}
