//! The difference between two checkpoints, or between one and the present. It writes nothing to the repository.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::Checkpoint;
use crate::{
    base::{RelPath, Result, text},
    git::{ObjectId, ObjectWriter, Repo},
    os::{durable::Unsynced, fs},
    snapshot::{Capture, Snapshot},
    workdir::{Depth, Found, Scan},
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Diff {
    /// What `git diff` prints for the content that is in git objects.
    #[serde(serialize_with = "text::lossy_bytes")]
    #[schemars(with = "String")]
    pub patch: Vec<u8>,
    /// The paths that differ and whose content is in the file store, where git cannot show it.
    pub stored: Vec<String>,
}

/// `options` are `git diff`'s.
pub fn between(repo: &Repo, old: &Checkpoint, new: Option<&Checkpoint>, options: &[&str]) -> Result<Diff> {
    let git_diff = |old: ObjectId, new: ObjectId| {
        repo.location.git().arg("diff").args(options).args([old, new].map(String::from)).arg("--")
    };
    if let Some(new) = new {
        return Ok(Diff {
            patch: git_diff(old.commit, new.commit).run()?,
            stored: stored(&old.snapshot, &new.snapshot),
        });
    }
    let scan = Scan::take(repo, Depth::Exact)?;
    let ignored = old.with.iter().map(|path| Found::all_at(&scan.root, path)).collect::<Result<Vec<_>>>()?.concat();
    let elsewhere = fs::temporary_directory()?;
    let (mut objects, mut unsynced) = (ObjectWriter::new(repo, elsewhere.path())?, Unsynced::default());
    let now = Capture { objects: &mut objects, store: None, unsynced: &mut unsynced, previous: Some(&old.snapshot) }
        .snapshot(&scan, &ignored, &super::once_ignored::of_checkpoint(old))?;
    let commit = now.commit(&mut objects, &[], "the present")?;
    objects.finish()?;
    let patch = git_diff(old.commit, commit).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", elsewhere.path()).run()?;
    Ok(Diff { patch, stored: stored(&old.snapshot, &now) })
}

/// What the checkpoint had that its `HEAD` had not.
pub fn from_head(repo: &Repo, checkpoint: &Checkpoint, options: &[&str]) -> Result<Diff> {
    let ends = [checkpoint.snapshot.tree, checkpoint.commit].map(String::from);
    let clean = Snapshot { files: Vec::new(), ..checkpoint.snapshot.clone() };
    Ok(Diff {
        patch: repo.location.git().arg("diff").args(options).args(ends).arg("--").run()?,
        stored: stored(&clean, &checkpoint.snapshot),
    })
}

fn stored(old: &Snapshot, new: &Snapshot) -> Vec<String> {
    let in_store = old.files.iter().chain(&new.files).filter(|it| it.stored().is_some());
    let paths: BTreeSet<&RelPath> = in_store.map(|saved| &saved.path).collect();
    let differs = |path: &&RelPath| {
        old.file(path.as_bytes()).map(|it| &it.content) != new.file(path.as_bytes()).map(|it| &it.content)
    };
    paths.into_iter().filter(differs).map(RelPath::to_string).collect()
}
