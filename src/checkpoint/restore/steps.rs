//! The steps of a restore: removals deepest first, then creations from the top down.

use std::path::{Path, PathBuf};

use super::changes::{OPEN, Site, Wanted};
use crate::{
    base::{Context, RelPath, Result, ShortId},
    git::index::Index,
    journal::{Directory, Operation, Place, Plan, Step, Swap},
    os::{FileKind, Identity, Stat, attributes, fs, interrupt, mounts::Mounts},
    snapshot::Saved,
};

/// Where new files wait, and old ones end up. It is on the file system of the files that it serves.
pub struct Staging {
    /// Holds the file of each change by its number, so that a path can be a file on one side and not on the other.
    base: PathBuf,
    /// Where a checkout writes.
    pub new: PathBuf,
}

impl Staging {
    /// For changes below `root`. If the store is elsewhere, it goes beside `neighbour`, or else into `root`.
    pub fn new(operation: &mut Operation, root: &Path, neighbour: Option<&Path>) -> Result<Self> {
        let scratch = operation.scratch()?.to_owned();
        let base = if fs::exists(root)? && Mounts::ours()?.can_rename(&scratch, root)? {
            scratch.join(ShortId::random().as_str())
        } else {
            operation.scratch_beside(neighbour.unwrap_or(&root.join(".git")))?
        };
        let staging = Self { new: base.join("new"), base };
        operation.unsynced.create_directories(&staging.new)?;
        Ok(staging)
    }

    fn aside(&self, number: usize) -> PathBuf {
        self.base.join(number.to_string())
    }

    /// Writes those of the new files whose content is among `files`.
    pub fn write_saved(&self, operation: &Operation, site: &Site, files: &[Saved]) -> Result<()> {
        for (number, change) in site.changes.iter().enumerate().filter(|(_, it)| it.will_be_file()) {
            interrupt::check()?;
            if let Some(saved) = Saved::find(files, change.path.as_bytes()) {
                saved.write(&operation.session.repo, &operation.session.store, &self.aside(number))?;
            }
        }
        Ok(())
    }

    /// The new files get the attributes that they have in `files`.
    pub fn add_steps(&self, operation: &mut Operation, site: &Site, files: &[Saved], plan: &mut Plan) -> Result<()> {
        let place = |path: &RelPath| Place { root: site.root.clone().into(), path: path.clone() };
        let directory = |path, before, after| {
            (before != after).then(|| Step::Directory(Directory { place: place(path), before, after }))
        };
        for (change, stat) in site.changes.iter().filter_map(|it| Some((it, it.stat.filter(Stat::is_directory)?))) {
            plan.reversible.extend(directory(&change.path, Some(stat.permissions), Some(stat.permissions | OPEN)));
        }
        for (number, change) in site.changes.iter().enumerate().rev() {
            match (change.stat, change.wanted) {
                (Some(stat), Wanted::Absent | Wanted::File { .. }) if stat.is_directory() => {
                    plan.reversible.extend(directory(&change.path, Some(stat.permissions | OPEN), None));
                }
                _ if change.was_file() && !change.will_be_file() => {
                    plan.reversible.push(Step::Swap(Swap::new(
                        place(&change.path),
                        self.aside(number),
                        change.identity,
                    )?));
                }
                _ => {}
            }
        }
        let mut locked_down = Vec::new();
        for (number, change) in site.changes.iter().enumerate() {
            match change.wanted {
                Wanted::Absent => {}
                Wanted::Directory { permissions } => {
                    // It must take its files before it can be made read-only.
                    let (before, open) = (
                        change.stat.filter(|it| it.is_directory()).map(|it| it.permissions | OPEN),
                        permissions | OPEN,
                    );
                    plan.reversible.extend(directory(&change.path, before, Some(open)));
                    locked_down.extend(directory(&change.path, Some(open), Some(permissions)));
                }
                Wanted::File { permissions } => {
                    let (checked_out, aside) = (self.new.join(&change.path), self.aside(number));
                    if !fs::exists(&aside)? {
                        fs::rename_new(&checked_out, &aside).cannot("move", checked_out)?;
                    }
                    let kind = Stat::required(&aside)?.kind;
                    if let Some(permissions) = permissions.filter(|_| kind != FileKind::Symlink) {
                        let saved = Saved::find(files, change.path.as_bytes());
                        attributes::write(&aside, saved.map_or(&[], |it| &it.attributes), permissions)?;
                    }
                    operation.unsynced.tree(&aside)?;
                    plan.reversible.push(Step::Swap(Swap::new(place(&change.path), aside, change.identity)?));
                }
            }
        }
        plan.reversible.extend(locked_down.into_iter().rev());
        Ok(())
    }
}

/// Takes git's lock on the index by moving a file there, whose identity then proves to recovery that it is ours.
pub fn lock_index(operation: &mut Operation, lock: &Path, plan: &mut Plan) -> Result<()> {
    let ours = operation.scratch()?.join("our-lock");
    fs::write(&ours, "")?;
    operation.unsynced.name(&ours);
    let take = Step::moving(&ours, lock)?;
    plan.finishing.extend(take.inverse());
    plan.reversible.push(take);
    Ok(())
}

pub fn replace_index(
    operation: &mut Operation,
    index: &Index,
    path: &Path,
    before: Option<Identity>,
    plan: &mut Plan,
) -> Result<()> {
    let aside = operation.scratch()?.join("index");
    index.write_copy(&aside)?;
    operation.session.store.share(&aside)?;
    operation.unsynced.file(&aside);

    // Straight after the lock, so that an index that git has just rewritten stops the restore before any file changes.
    plan.reversible.insert(1, Step::Swap(Swap::new(Place::of(path), aside, before)?));
    Ok(())
}
