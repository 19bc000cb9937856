//! The paths that a task may change.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{RelPath, text};

/// Files and directory prefixes. With none, a task claims nothing and may change anything.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    pub paths: Vec<RelPath>,
    /// Whether no other task's scope may overlap it.
    pub exclusive: bool,
}

impl Scope {
    pub fn new(mut paths: Vec<RelPath>, exclusive: bool) -> Self {
        paths.sort();
        paths.dedup();
        Self { paths, exclusive }
    }

    /// `shared` paths are in every scope.
    pub fn allows(&self, path: &RelPath, shared: &[RelPath]) -> bool {
        self.paths.is_empty() || self.paths.iter().chain(shared).any(|prefix| prefix.contains(path))
    }

    /// What both scopes cover. `shared` paths never overlap.
    pub fn overlap<'a>(&'a self, other: &'a Self, shared: &[RelPath]) -> Vec<&'a RelPath> {
        let within = |inner: &'a Self, outer: &'a Self| {
            inner.paths.iter().filter(|path| outer.paths.iter().any(|it| it.contains(path)))
        };
        let mut both: Vec<_> = within(self, other).chain(within(other, self)).collect();
        both.retain(|path| !shared.iter().any(|prefix| prefix.contains(path)));
        both.sort();
        both.dedup();
        both
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::some_of(&self.paths))
    }
}
