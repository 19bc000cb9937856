//! `land -n`: what would conflict, found without a checkout and without writing an object.

use super::Entry;
use crate::{
    allocation::Worktree,
    base::{Result, text},
    git::Trunk,
    journal::Session,
    os::fs,
};

pub fn actions(session: &Session, entry: &Entry) -> Result<Vec<String>> {
    let (repo, route) = (&session.repo, &entry.route);
    let objects = fs::temporary_directory()?;
    let (trunk, tip) = repo.trunk()?.ok_or_else(Trunk::unknown)?.start(repo)?;
    let mut rivals = vec![(format!("trunk '{trunk}'"), tip)];
    for other in Worktree::all(session)?.iter().filter(|it| it.record.is_some()) {
        if let Some(commit) = other.head(repo)?.commit.filter(|&commit| !repo.contains(tip, commit).unwrap_or(true)) {
            rivals.push((format!("the task '{}'", other.name), commit));
        }
    }
    let mut actions = Vec::new();
    for source in &entry.sources {
        actions.push(format!("hand off '{}' at {}", source.name, source.commit.short()));
        for (rival, commit) in rivals.iter().filter(|(_, commit)| *commit != source.commit) {
            if repo.contains(source.commit, *commit)? {
                continue;
            }
            let Ok(Err(mut paths)) = repo.merge(*commit, source.commit, Some(objects.path())) else { continue };
            if *commit != tip {
                // What a task merely has from trunk is trunk's conflict.
                let own =
                    repo.changed_paths(repo.tree_of(repo.merge_base(tip, *commit)?)?, repo.tree_of(Some(*commit))?)?;
                paths.retain(|path| own.contains(path));
            }
            if !paths.is_empty() {
                actions.push(format!("conflict: '{}' with {rival}, in {}", source.name, text::some_of(paths)));
            }
        }
    }
    actions.extend(route.check.iter().map(|command| format!("check with: {command}")));
    actions.push(
        route
            .remote
            .as_ref()
            .map_or(format!("move '{}'", route.trunk), |remote| format!("push '{}' to '{remote}'", route.trunk)),
    );
    actions.extend((!entry.keep).then(|| format!("release {}", entry.title())));
    Ok(actions)
}
