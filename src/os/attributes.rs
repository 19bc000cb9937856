//! The extended attributes that belong to a file's user: its access lists, and whatever programs have noted on it.
//!
//! Without its access list, the same permissions would open a file to all of its group.

use std::{
    io::{self, ErrorKind},
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::fs;
use crate::base::{Context, Result, bytes};

const ACCESS_LIST: &[u8] = b"system.posix_acl_access";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attribute {
    #[serde(with = "bytes")]
    name: Vec<u8>,
    #[serde(with = "bytes")]
    value: Vec<u8>,
}

pub fn read(path: &Path) -> Result<Vec<Attribute>> {
    let read = || {
        let mut attributes = Vec::new();
        for name in xattr::list(path)?.map(|name| name.into_encoded_bytes()) {
            if name.starts_with(b"user.") || name.starts_with(b"system.posix_acl_") {
                attributes.extend(xattr::get(path, fs::name(&name))?.map(|value| Attribute { name, value }));
            }
        }
        Ok(attributes)
    };
    where_possible(read()).cannot("read the attributes of", path)
}

/// Gives them, and then `permissions`, to a file or directory that we have just made.
///
/// If its access list cannot be set, it is open to its owner alone.
pub fn write(path: &Path, attributes: &[Attribute], mut permissions: u32) -> Result<()> {
    let (lists, notes): (Vec<_>, Vec<_>) = attributes.iter().partition(|it| it.name == ACCESS_LIST);
    // A note takes the right to write, which an access list can take away.
    if !notes.is_empty() {
        fs::set_permissions(path, 0o700)?;
    }
    for Attribute { name, value } in notes.into_iter().chain(lists) {
        let set = xattr::set(path, fs::name(name), value).map(|()| true);
        if !where_possible(set).cannot("set the attributes of", path)? && name == ACCESS_LIST {
            permissions &= !0o077;
        }
    }
    fs::set_permissions(path, permissions)
}

/// No file is held up by a file system without attributes, by a user whom a container does not know, or by having gone.
fn where_possible<T: Default>(result: io::Result<T>) -> io::Result<T> {
    result.or_else(|error| match error.kind() {
        ErrorKind::Unsupported | ErrorKind::InvalidInput | ErrorKind::NotFound => Ok(T::default()),
        _ => Err(error),
    })
}
