//! Where other programs call us: git's hooks, Claude Code's hooks, and the files that man and the shells read.

pub mod claude;
pub mod git_hooks;
pub mod hook_files;
pub mod install;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::text;

/// What has become of the files of an installation.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Files {
    pub files: Vec<File>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct File {
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    pub change: Change,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Written,
    Removed,
    Unchanged,
}

impl Files {
    /// What a dry run shows, with the words for a file that is written and for one that is removed.
    fn actions(&self, write: &str, remove: &str) -> Vec<String> {
        let action = |file: &File| {
            format!("{} '{}'", if file.change == Change::Written { write } else { remove }, file.path.display())
        };
        self.changed().map(action).collect()
    }

    pub fn changed(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| file.change != Change::Unchanged)
    }
}
