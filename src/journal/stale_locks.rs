//! Removing the lock files of git's that a dead operation left.
//!
//! They name no owner. One is ours if the journal ends as we were about to take it, it appeared then, no process has
//! it open, and it does not go by itself.

use std::{
    ops::Range,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    Step,
    file::{FILE_NAME, History, Journal},
};
use crate::{
    base::{RelPath, Result},
    git::Repo,
    git::worktrees::Registration,
    os::{
        Stat, Time, fs,
        process::{Boot, Uptime},
        users,
    },
    workdir::Found,
};

/// How long after its last sign of life a step takes a lock, at most.
const STEP_SECONDS: i64 = 3;

pub(super) fn remove(repo: &Repo, journal: &Journal, history: &History) -> Result<()> {
    let mut seen = Vec::new();
    for (place, period) in suspects(repo, journal, history)? {
        let is_ours = |stat: &Stat| !stat.modified.is_clearly_before(period.start) && stat.modified < period.end;
        seen.extend(locks_at(&place)?.into_iter().filter(|(_, stat)| is_ours(stat)));
    }
    remove_if_idle(repo, seen)
}

/// For an admin directory that has been away. A git that held a lock in it then could not take that back.
pub(super) fn remove_abandoned(repo: &Repo, git_dir: &Path) -> Result<()> {
    let locks = locks_in_admin(git_dir)?;
    if !locks.is_empty()
        && let Some(worktree) = Registration::linked(git_dir)?
        && users::at_work_in(&worktree.path)?.is_empty()
    {
        return remove_if_idle(repo, locks);
    }
    Ok(())
}

/// git's own lock files in an admin directory. Other programs keep files there too, and may call them what they like.
pub fn locks_in_admin(git_dir: &Path) -> Result<Vec<(PathBuf, Stat)>> {
    const FILES: [&str; 6] = ["index", "config", "config.worktree", "packed-refs", "shallow", "sparse-checkout"];
    const DIRECTORIES: [&str; 6] = ["refs", "logs", "reftable", "sequencer", "rebase-merge", "rebase-apply"];
    let is_gits = |lock: &Path| {
        let locked = lock.file_stem().unwrap_or_default().to_string_lossy();
        let mut way = lock.strip_prefix(git_dir).unwrap_or(lock).iter();
        FILES.contains(&&*locked)
            || locked.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
            || way.any(|part| DIRECTORIES.iter().any(|it| part == *it))
    };
    Ok(locks_at(git_dir)?.into_iter().filter(|(lock, _)| is_gits(lock)).collect())
}

/// The lock files at and below `place`.
fn locks_at(place: &Path) -> Result<Vec<(PathBuf, Stat)>> {
    let all = Found::all_at(place, &RelPath::default())?.into_iter().map(|found| (found.path.below(place), found.stat));
    Ok(all.filter(|(path, stat)| !stat.is_directory() && path.extension().is_some_and(|it| it == "lock")).collect())
}

fn remove_if_idle(repo: &Repo, seen: Vec<(PathBuf, Stat)>) -> Result<()> {
    // git closes this one empty, and writes `packed-refs.new`.
    let [packed_lock, _] = repo.shared_ref_locks();
    let may_be_packing = |lock: &Path, stat: &Stat| lock == packed_lock && stat.size == 0;
    if !seen.is_empty() {
        // A living git would be done with it by now. Packing all refs takes longest.
        let is_slow = repo.is_being_collected()? || seen.iter().any(|(lock, stat)| may_be_packing(lock, stat));
        std::thread::sleep(Duration::from_millis(if is_slow { 2000 } else { 200 }));
    }
    for (lock, then) in seen {
        let draft = lock.with_extension("new");
        let has_draft = may_be_packing(&lock, &then) && fs::exists(&draft)?;
        if has_draft && users::is_open(&draft)? {
            continue;
        }
        if Stat::of(&lock)?.is_some_and(|stat| stat.stamp() == then.stamp()) && !users::is_open(&lock)? {
            // Left behind, the draft would stop git as the lock does.
            has_draft.then_some(draft).into_iter().chain([lock]).try_for_each(fs::remove_file)?;
        }
    }
    Ok(())
}

/// The lock files, or directories of them, that it may have taken, each with the time in which it would have.
fn suspects(repo: &Repo, journal: &Journal, history: &History) -> Result<Vec<(PathBuf, Range<Time>)>> {
    let mut refs = Vec::from_iter(history.locking.clone());
    let last_sign_of_life = Stat::required(journal.directory.join(FILE_NAME))?.modified;
    let has_rebooted = history.begin.boot != *Boot::current();
    if has_rebooted {
        // A power cut may have taken the line, and left the lock.
        let last_line = last_sign_of_life.plus_seconds(-1);
        let steps = history.plan.iter().flat_map(|plan| plan.steps());
        refs.extend(steps.filter_map(Step::locked_ref).map(|name| (name, last_line, last_line)));
    }
    let mut suspects = Vec::new();
    for (name, first, last) in refs {
        // Where git itself changes a branch for us, it also locks these.
        let with_branch = ["config.lock", "HEAD.lock"].iter().filter(|_| name.starts_with("refs/heads/"));
        let locks =
            repo.ref_lock_files(&name).into_iter().chain(with_branch.map(|it| repo.location.common_dir.join(it)));
        // Its own lock comes first. The others may follow a long wait.
        let latest = |lock: &Path| if lock == repo.own_lock(&name) { last } else { last.max(last_sign_of_life) };
        suspects.extend(locks.map(|lock| (lock.clone(), first..latest(&lock).plus_seconds(STEP_SECONDS))));
    }
    if let Some((locks, time)) = &history.delegating {
        // A power cut may have taken the journal's time too, but nobody holds a lock from before it.
        let boot = if has_rebooted { Time::ago(Uptime::now().into()) } else { Time::default() };
        let end = last_sign_of_life.plus_seconds(STEP_SECONDS).max(boot);
        suspects.extend(locks.iter().map(|lock| (Path::to_owned(lock), *time..end)));
    }
    Ok(suspects)
}
