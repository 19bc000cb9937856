//! Which ignored content a tool can make again. Only evidence counts: all the rest is precious.

pub mod patched;
mod tools;
mod venv;

use std::path::Path;

use super::{
    Found,
    ignore::{Patterns, case_of},
};
use crate::{
    base::{RelPath, Result},
    git::Location,
    os::{Stat, dir::Dir, fs},
};

const CACHEDIR_SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";

pub const CACHE: &str = "wt.cache";
pub const BYTECODE: &str = "Python bytecode";

/// How far into an ignored directory rebuildable parts are looked for, as in `packages/old/node_modules`.
const MOST_DEPTH: usize = 3;

#[derive(Debug, Default)]
pub struct Classes {
    /// Each with the evidence for it.
    pub rebuildable: Vec<(Found, &'static str)>,
    pub precious: Vec<Found>,
}

impl Classes {
    /// Sorts the `ignored` content of the worktree `root`. `disposable` and `caches` are patterns from the settings.
    pub fn of(
        location: &Location,
        root: &Path,
        ignored: &[Found],
        disposable: &[&[u8]],
        caches: &[&[u8]],
    ) -> Result<Self> {
        let classifier = Classifier {
            root,
            disposable: Patterns::parse(&disposable.join(&b'\n'), case_of(location)?)?,
            caches: Patterns::parse(&caches.join(&b'\n'), case_of(location)?)?,
            environments: venv::Environments { root, installed: Default::default() },
        };
        let mut classes = Self::default();
        ignored.iter().try_for_each(|found| classifier.sort(found, 0, &mut classes))?;
        Ok(classes)
    }
}

/// Whether a directory with these `names` in it is a repository, bare or not.
pub fn is_repository<'a>(names: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
    let has = |wanted: &str| names.clone().any(|name| name == wanted.as_bytes());
    has(".git") || has(".hg") || has(".jj") || (has("HEAD") && has("objects") && has("refs"))
}

struct Classifier<'a> {
    root: &'a Path,
    disposable: Patterns,
    caches: Patterns,
    environments: venv::Environments<'a>,
}

impl Classifier<'_> {
    fn sort(&self, found: &Found, depth: usize, classes: &mut Classes) -> Result<()> {
        if let Some(evidence) = self.evidence(found)? {
            classes.rebuildable.push((found.clone(), evidence));
            return Ok(());
        }
        let mut inside = Classes::default();
        let children =
            if found.stat.is_directory() && (depth < MOST_DEPTH || found.path.name() == venv::PACKAGES.as_bytes()) {
                self.children(&found.path)?
            } else {
                Vec::new()
            };
        if !is_repository(children.iter().map(|child| child.path.name())) {
            children.iter().try_for_each(|child| self.sort(child, depth + 1, &mut inside))?;
        }
        match inside.rebuildable.iter().min_by_key(|it| it.1 == BYTECODE) {
            None => classes.precious.push(found.clone()),
            Some(&(_, evidence))
                if inside.precious.is_empty()
                    && inside.rebuildable.iter().all(|it| (it.1 == CACHE) == (evidence == CACHE)) =>
            {
                classes.rebuildable.push((found.clone(), evidence))
            }
            Some(_) => {
                classes.rebuildable.extend(inside.rebuildable);
                classes.precious.extend(inside.precious);
            }
        }
        Ok(())
    }

    /// What is in `directory`, or nothing if it is too large or cannot be read: then it is saved whole.
    fn children(&self, directory: &RelPath) -> Result<Vec<Found>> {
        const MOST_CHILDREN: usize = 500;
        let path = self.root.join(directory);
        let Ok(listing) = Dir::open(&path).and_then(|open| open.kinds()) else { return Ok(Vec::new()) };
        if listing.len() > MOST_CHILDREN && ![b"__pycache__", venv::PACKAGES.as_bytes()].contains(&directory.name()) {
            return Ok(Vec::new());
        }
        let child = |(name, _): (Vec<u8>, _)| {
            let path = directory.join(name);
            Stat::of(self.root.join(&path)).map(|stat| Some(Found { stat: stat?, path })).transpose()
        };
        listing.into_iter().filter_map(child).collect()
    }

    fn evidence(&self, found: &Found) -> Result<Option<&'static str>> {
        let (name, path) = (found.path.name(), self.root.join(&found.path));
        let is_directory = found.stat.is_directory();
        Ok(if name == b".git" {
            None
        } else if self.caches.selects(&found.path, is_directory) {
            Some(CACHE)
        } else if self.disposable.selects(&found.path, is_directory) {
            Some("wt.disposable")
        } else if let Some(evidence) = tools::evidence(&path) {
            Some(evidence)
        } else if name.ends_with(b".pyc") && found.path.parent().name() == b"__pycache__" {
            Some(BYTECODE)
        } else if is_directory && has_cache_tag(&path) && !fs::exists(path.join("pyvenv.cfg"))? {
            Some("CACHEDIR.TAG")
        } else {
            self.environments.has_made(found)?.then_some("part of a Python virtual environment")
        })
    }
}

fn has_cache_tag(directory: &Path) -> bool {
    fs::read_no_follow(&directory.join("CACHEDIR.TAG"))
        .ok()
        .flatten()
        .is_some_and(|tag| tag.starts_with(CACHEDIR_SIGNATURE))
}
