//! After a reboot: mending a checkout that had not reached the disk.
//!
//! Only files that nobody has touched since the checkout are considered, so none holds work. What is replaced is
//! kept all the same, where one rename can do that.

use std::path::Path;

use rayon::prelude::*;

use super::Worktree;
use crate::{
    base::{RelPath, Result, text},
    git::{
        ObjectId, Repo,
        index::{EntryExt, Index},
    },
    journal::{Operation, Plan, Session, Step},
    os::{FileKind, Stat, copy, durable, fs, process::Boot},
    store::{CheckedOut, Record, log::Receipt},
    workdir::Conversions,
};

/// Verifies every checkout that was made before the last boot and is not known to have been synced.
pub fn mend_all(session: &Session) -> Result<()> {
    for worktree in Worktree::all(session)?.iter().filter(|it| in_doubt(it).is_some() && it.require_present().is_ok()) {
        let select = |_: &mut _| Worktree::select(session, Some(&worktree.name));
        Operation::run(session, &worktree.claims().collect::<Vec<_>>(), select, |operation, it| mend(operation, &it))?;
    }
    Ok(())
}

fn in_doubt(worktree: &Worktree) -> Option<&CheckedOut> {
    worktree.record.as_ref()?.unsynced.as_ref().filter(|checked_out| checked_out.boot != *Boot::current())
}

pub fn mend(operation: &mut Operation, worktree: &Worktree) -> Result<()> {
    let (Some(record), Some(checked_out)) = (&worktree.record, in_doubt(worktree)) else { return Ok(()) };
    let (session, root) = (operation.session, &worktree.path);
    let repo = worktree.open(&session.repo)?;
    let work_dir = operation.scratch_beside(root)?;
    fs::create_directories(&work_dir)?;

    let mut index = Index::of_tree(&repo, checked_out.tree, None)?;
    let mut replacements = Vec::new();
    let index_path = repo.location.git_dir.join("index");
    let is_index_torn = Stat::of(&index_path)?.is_none_or(|stat| stat.modified <= checked_out.finished)
        && !Index::is_whole(&repo, &index_path);
    if is_index_torn {
        let fresh = operation.scratch()?.join("index");
        index.write(&fresh)?;
        replacements.push((fresh, index_path.clone()));
    }
    let current = if is_index_torn { None } else { Some(Index::read(&repo, &index_path)?) };
    let suspects = suspects(&repo, root, &index, current.as_ref(), checked_out)?;
    let conversions = Conversions::load(&repo, &work_dir, &index, [].iter())?;
    operation.staging_checkout(&repo.location, &work_dir)?.write(&mut index, &suspects, &conversions)?;
    for path in suspects.iter().map(|&position| RelPath::new(index.path_at(position))) {
        let (good, actual) = (work_dir.join(&path), root.join(&path));
        if Stat::required(&good)?.kind == FileKind::Symlink || copy::digest(&actual).ok() != Some(copy::digest(&good)?)
        {
            replacements.push((good, actual));
        }
    }

    let summary =
        format!("verified '{}' after a reboot, and rewrote {}", record.name, text::count(replacements.len(), "file"));
    if !replacements.is_empty() {
        session.reporter.note(&summary);
    }
    let mut plan = Plan::new(Receipt::new("verified", summary, [worktree.name.clone()]));
    for (number, (good, actual)) in replacements.iter().enumerate() {
        if let Some(stat) = Stat::of(actual)? {
            let kept = session
                .store
                .late_directory(&operation.id)?
                .join(actual.strip_prefix(root).unwrap_or(Path::new("index")));
            let dropped = work_dir.join(".git").join(number.to_string());
            plan.reversible.push(Step::moving(
                actual,
                if stat.size == 0 || stat.device != Stat::required(session.store.root())?.device {
                    &dropped
                } else {
                    &kept
                },
            )?);
        }
        plan.reversible.push(Step::moving(good, actual)?);
    }
    durable::sync_file_system(root)?;
    durable::sync_file_system(&repo.location.git_dir)?;
    plan.reversible.push(Step::save_record(&session.store, &Record { unsynced: None, ..record.clone() })?);
    operation.apply(plan)
}

/// The entries whose files are as the checkout left them, and yet are not their blobs.
fn suspects(
    repo: &Repo,
    root: &Path,
    index: &Index,
    current: Option<&Index>,
    checked_out: &CheckedOut,
) -> Result<Vec<usize>> {
    let (hash, is_sparse) = (repo.hash_kind(), repo.config()?.flag("core.sparsecheckout", false)?);
    let is_suspect = |position: usize| -> Result<bool> {
        let entry = &index.entries()[position];
        let path = root.join(fs::name(index.path(entry)));
        let now = current.and_then(|it| Some(&it.entries()[it.position(index.path(entry))?]));
        // Renaming a directory puts other files here, and leaves their times alone.
        let is_replaced = |stat: &Stat| now.is_some_and(|now| now.knows_stat() && now.stat.ino != stat.inode as u32);
        Ok(match Stat::of(&path)? {
            _ if current.is_some() && now.is_none_or(|now| now.object() != entry.object()) => false,
            _ if entry.is_gitlink()
                || checked_out.except.binary_search_by(|it| it.as_bytes().cmp(index.path(entry))).is_ok() =>
            {
                false
            }
            Some(stat)
                if stat.changed > checked_out.finished || stat.kind == FileKind::Directory || is_replaced(&stat) =>
            {
                false
            }
            Some(stat) => ObjectId::of_file(hash, &path, &stat)? != entry.object(),
            None => {
                let is_wanted = now.map_or(current.is_none() && !is_sparse, |entry| !entry.skips_worktree());
                // Deleting it would have changed the nearest directory that is still there.
                let holder = path.ancestors().find_map(|above| Stat::of(above).transpose()).transpose()?;
                is_wanted && holder.is_some_and(|stat| stat.is_directory() && stat.modified <= checked_out.finished)
            }
        })
    };
    let checked = (0..index.entries().len()).into_par_iter().map(|at| Ok(is_suspect(at)?.then_some(at)));
    checked.filter_map(Result::transpose).collect()
}
