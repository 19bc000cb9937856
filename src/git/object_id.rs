use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result};

/// The SHA-1 or SHA-256 name of a git object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ObjectId(pub(super) gix_hash::ObjectId);

impl ObjectId {
    pub fn from_hex(hex: &[u8]) -> Option<Self> {
        gix_hash::ObjectId::from_hex(hex).ok().map(Self)
    }

    /// An id that git has printed.
    pub fn of_output(output: &[u8]) -> Result<Self> {
        let unreadable = || Error::fatal("git", format!("git printed '{}' for an object's id", output.escape_ascii()));
        Self::from_hex(output.trim_ascii()).ok_or_else(unreadable)
    }

    pub fn short(&self) -> String {
        self.0.to_hex_with_len(10).to_string()
    }

    /// The id of no object, in the same hash.
    pub fn null(&self) -> Self {
        Self(self.0.kind().null())
    }

    pub(super) fn raw(&self) -> git2::Oid {
        git2::Oid::from_bytes(self.0.as_slice()).expect("libgit2 takes both lengths of id")
    }
}

impl From<git2::Oid> for ObjectId {
    fn from(id: git2::Oid) -> Self {
        Self(gix_hash::ObjectId::from_bytes_or_panic(id.as_bytes()))
    }
}

impl From<gix_hash::ObjectId> for ObjectId {
    fn from(id: gix_hash::ObjectId) -> Self {
        Self(id)
    }
}

impl TryFrom<String> for ObjectId {
    type Error = String;

    fn try_from(hex: String) -> Result<Self, String> {
        Self::from_hex(hex.as_bytes()).ok_or_else(|| format!("'{hex}' is not an object id"))
    }
}

impl From<ObjectId> for String {
    fn from(id: ObjectId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
