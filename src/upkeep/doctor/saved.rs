//! Saved state: the archive, checkpoints, the file store, leftovers and the log.

use super::{Finding, Remedy};
use crate::{
    archive::{Entry, Leftover, catalog, purge},
    base::{Hint, Result, ShortId},
    checkpoint::{Checkpoint, Timeline},
    git::ObjectId,
    journal::{Session, recover},
    land::drive,
    os::fs,
    settings,
    store::{Area, document},
    upkeep::archiving,
};

pub fn archive(session: &Session, deep: bool) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for listed in archiving::describe(session, &catalog::ids(&session.store)?, deep)? {
        let id = listed.id.as_str();
        match listed.damaged {
            // Its parts may still be on their way, but its description came whole.
            Some(_)
                if Entry::read(&session.store, &listed.id).is_ok()
                    && Entry::is_unfinished(&session.store, &listed.id)? => {}
            Some(damage) => findings.push(Finding::fail(
                "damaged-state",
                format!("archive entry {id}: {damage}"),
                Hint::wt(&["archive", "show", id]),
            )),
            None => findings.extend(missing_ref(
                session,
                Entry::keeping_ref(&listed.id),
                Entry::read(&session.store, &listed.id)?.and_then(|it| it.kept),
            )?),
        }
    }
    Ok(findings)
}

pub fn checkpoints(session: &Session, deep: bool) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for timeline in Timeline::all(&session.store)? {
        for id in timeline.ids()? {
            match timeline.checkpoint(&id).and_then(|found| {
                found.map(|it| it.verify(&session.repo, &session.store, deep).map(|()| it.commit)).transpose()
            }) {
                Ok(commit) => findings.extend(missing_ref(session, Checkpoint::keeping_ref(&id), commit)?),
                Err(damage) => findings.push(Finding::fail(
                    damage.code,
                    format!("checkpoint {id}: {damage}"),
                    Hint::wt(&["checkpoint", "drop", id.as_str()]),
                )),
            }
        }
    }
    Ok(findings)
}

/// In a mirror every fetch removes our refs, and a kept pack does their work.
fn missing_ref(session: &Session, name: String, commit: Option<ObjectId>) -> Result<Option<Finding>> {
    let Some(commit) = commit.filter(|_| !session.repo.config().is_ok_and(|config| config.is_mirror())) else {
        return Ok(None);
    };
    let message = format!("the ref {name} is missing, so git's gc may destroy saved work");
    let finding = Finding::fail("missing-ref", message, Hint::wt(&["doctor", "--fix"]));
    Ok((session.repo.find_ref(&name)? != Some(commit)).then(|| finding.remedy(Remedy::Keep { name, commit })))
}

pub fn leftovers(session: &Session) -> Result<Vec<Finding>> {
    let (store, mut findings) = (&session.store, Vec::new());
    for leftover in purge::Keep::pool(settings::spares(&session.repo)?).surplus(store)? {
        let message = format!("'{}' is waiting to be deleted", leftover.directory);
        if !leftover.is_held(store)? {
            findings.push(Finding::degraded("leftover", message, Hint::wt(&["gc"])).remedy(Remedy::Purge));
        }
    }
    if recover::any_unsettled(session)? {
        return Ok(findings);
    }
    let known: Vec<_> = Leftover::all(store)?.into_iter().map(|leftover| leftover.directory.to_path_buf()).collect();
    let mut strays = Vec::new();
    for directory in [settings::root(&session.repo)?, store.area(Area::Leftovers)] {
        let hidden = fs::names(&directory)?.into_iter().filter(|name| name.as_encoded_bytes().starts_with(b".git-wt-"));
        strays.extend(hidden.map(|name| directory.join(name)).filter(|path| !known.contains(path)));
    }
    // The scratch of an operation whose journal is lost.
    strays.extend(fs::names(&store.area(Area::Operations))?.iter().map(|name| store.area(Area::Operations).join(name)));
    for path in strays {
        let message = format!("nothing in this repository accounts for '{}', so it is never deleted", path.display());
        findings.push(Finding::degraded("stray", message, Hint::new(&["ls", "-a", &path.to_string_lossy()])));
    }
    Ok(findings)
}

pub fn log(session: &Session, deep: bool) -> Result<Vec<Finding>> {
    const RECENT: usize = 1000;
    let damage = session.store.events()?.take(if deep { usize::MAX } else { RECENT }).find_map(Result::err);
    Ok(damage.map(|it| Finding::fail(it.code, it.message, Hint::wt(&["archive", "list"]))).into_iter().collect())
}

/// The damaged documents that other commands pass over, so that one holds up nothing else.
pub fn documents(session: &Session) -> Result<Vec<Finding>> {
    let (store, mut paths) = (&session.store, Vec::new());
    for area in [Area::Queue, Area::Landed, Area::Released, Area::Consumers, Area::Ledgers] {
        let names = fs::names(&store.area(area))?.into_iter().map(|name| store.area(area).join(name));
        paths.extend(
            names.filter(|path| path.extension().is_none_or(|it| it == "last") && !path.ends_with(drive::LEASE)),
        );
    }
    for id in fs::parsed_names::<ShortId>(&store.area(Area::Leftovers))? {
        paths.push(store.directory(Area::Leftovers, id)?.join(Leftover::DOCUMENT));
    }
    for timeline in Timeline::all(store)? {
        paths.extend(timeline.restoration_paths()?.into_iter().chain([timeline.head_path()]));
    }
    paths.extend(session.repo.worktrees()?.iter().map(|worktree| Timeline::link(&worktree.git_dir)));
    let finding = |path: &std::path::PathBuf| {
        let damage = document::read::<serde::de::IgnoredAny>(path).err()?;
        Some(Finding::fail(damage.code, damage.message, Hint::new(&["ls", "-l", &path.to_string_lossy()])))
    };
    Ok(paths.iter().filter_map(finding).collect())
}
