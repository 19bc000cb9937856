//! The paths that stay out of git's objects although their ignore rule is gone, since we have seen them ignored.

use std::path::{Path, PathBuf};

use super::{Checkpoint, Timeline};
use crate::{
    base::{RelPath, Result},
    os::FileKind,
    snapshot::Snapshot,
    store::{Store, document},
};

/// For the worktree with the admin directory `git_dir`. After damage any path may be one, and so it is the root.
pub fn of_worktree(store: &Store, git_dir: &Path) -> Result<Vec<RelPath>> {
    let read = || match Timeline::of(store, git_dir)?.map(|timeline| timeline.newest()).transpose()?.flatten() {
        Some(checkpoint) => Ok(of_checkpoint(&checkpoint)),
        None => document::read(&inherited(git_dir)).map(Option::unwrap_or_default),
    };
    read().or_else(|error| if error.is_damage() { Ok(vec![RelPath::default()]) } else { Err(error) })
}

pub(super) fn of_checkpoint(checkpoint: &Checkpoint) -> Vec<RelPath> {
    checkpoint.omitted.iter().chain(held_by(&checkpoint.snapshot)).cloned().collect()
}

/// Adds `paths` for a new worktree, which has no checkpoint yet. The caller syncs `git_dir`.
pub fn pass_on<'a>(paths: impl IntoIterator<Item = &'a RelPath>, git_dir: &Path) -> Result<()> {
    let mut all: Vec<RelPath> = document::read(&inherited(git_dir))?.unwrap_or_default();
    all.extend(paths.into_iter().cloned());
    if all.is_empty() { Ok(()) } else { document::write_new(&inherited(git_dir), &all) }
}

pub fn held_by(snapshot: &Snapshot) -> impl Iterator<Item = &RelPath> {
    let files = snapshot.files.iter().filter(|saved| saved.content.kind() != Some(FileKind::Directory));
    files.filter(|saved| saved.is_ignored).map(|saved| &saved.path)
}

fn inherited(git_dir: &Path) -> PathBuf {
    git_dir.join("git-wt-once-ignored")
}
