//! The process that deletes what operations have left, and that outlives the command.
//!
//! It is started while we wait for the disk, and does nothing until it is told that the operation has ended.

use std::{
    io::{Read, Write},
    path::Path,
    process::ChildStdin,
};

use crate::{git::run, os::child};

/// The hidden command that it runs.
pub const PURGE_COMMAND: &str = "purge-leftovers";

/// If it is dropped, the process ends. Then, or if it cannot be started, the next purge or recovery does the work.
pub(super) struct Background(Option<ChildStdin>);

impl Background {
    pub fn start(common_dir: &Path) -> Self {
        let started = std::env::current_exe().and_then(|program| {
            child::spawn_detached(run::command(program, common_dir).env("GIT_DIR", common_dir).arg(PURGE_COMMAND))
        });
        Self(started.ok().and_then(|child| child.stdin))
    }

    pub fn begin(self) {
        let _ = self.0.map(|mut pipe| pipe.write_all(b"\n"));
    }
}

/// In that process: whether it is to work.
pub fn is_told_to_begin() -> bool {
    std::io::stdin().read_exact(&mut [0]).is_ok()
}
