//! Sorting what the index does not have into untracked and ignored.

use std::{collections::HashMap, path::Path, sync::Arc};

use rayon::prelude::*;

use super::{
    Found,
    ignore::{Rules, read_file},
};
use crate::{
    base::{Context, RelPath, Result},
    git::{
        Repo,
        index::{EntryExt, Index},
    },
    os::{FileKind, dir::Dir},
};

type Read<'a> = &'a (dyn Fn(&RelPath) -> Result<Option<Vec<u8>>> + Sync);

#[derive(Default)]
pub struct Untracked {
    /// Files and symlinks.
    pub files: Vec<Found>,
    /// Nested repositories, which are never entered.
    pub repositories: Vec<Found>,
    /// The directories that hold them, and empty ones.
    pub directories: Vec<Found>,
    /// Ignored files, and whole directories in which everything is ignored.
    pub ignored: Vec<Found>,
}

impl Untracked {
    pub fn sort(repo: &Repo, root: &Path, index: &Index, extras: Vec<Found>) -> Result<Self> {
        if extras.is_empty() {
            return Ok(Self::default());
        }
        // Like git, take from the index the ignore files that a sparse checkout leaves out.
        let left_out =
            index.entries().iter().filter(|it| it.skips_worktree() && index.path(it).ends_with(b".gitignore"));
        let left_out: HashMap<&[u8], Result<Vec<u8>>> =
            left_out.map(|it| (index.path(it), repo.blob(it.object()))).collect();
        let read: Read =
            &|file| read_file(root, file)?.map(Ok).or_else(|| left_out.get(file.as_bytes()).cloned()).transpose();
        let rules = Rules::for_parents_of(&repo.location, root, read, extras.iter().map(|it| &it.path))?;
        let parts = extras.into_par_iter().map(|extra| Self::of(root, read, &rules[&extra.path.parent()], extra));
        let mut all = parts.try_reduce(Self::default, Self::merge)?;
        for list in [&mut all.files, &mut all.repositories, &mut all.directories, &mut all.ignored] {
            list.sort_by(|a, b| a.path.cmp(&b.path));
        }
        Ok(all)
    }

    fn of(root: &Path, read: Read, rules: &Arc<Rules>, found: Found) -> Result<Self> {
        let mut sorted = Self::default();
        match found.stat.kind {
            FileKind::Special => {}
            // git passes over a `.git` anywhere, so it is as invisible as ignored content, and as precious.
            _ if found.path.name() == b".git" || rules.ignores(&found.path, found.stat.is_directory()) => {
                sorted.ignored.push(found);
            }
            FileKind::File | FileKind::Symlink => sorted.files.push(found),
            FileKind::Directory => return Self::of_directory(root, read, rules, found),
        }
        Ok(sorted)
    }

    fn of_directory(root: &Path, read: Read, rules: &Arc<Rules>, directory: Found) -> Result<Self> {
        let path = root.join(&directory.path);
        let children = Dir::open(&path).and_then(|open| open.entries()).cannot("list", &path)?;
        if children.iter().any(|(name, _)| name == b".git") {
            return Ok(Self { repositories: vec![directory], ..Self::default() });
        }
        let rules = rules.enter(read, &directory.path)?;
        let child =
            |(name, stat): (Vec<u8>, _)| Self::of(root, read, &rules, Found { path: directory.path.join(name), stat });
        let mut inside = children.into_par_iter().map(child).try_reduce(Self::default, Self::merge)?;
        if inside.files.is_empty() && inside.repositories.is_empty() && !inside.ignored.is_empty() {
            return Ok(Self { ignored: vec![directory], ..Self::default() });
        }
        inside.directories.push(directory);
        Ok(inside)
    }

    fn merge(mut self, other: Self) -> Result<Self> {
        self.files.extend(other.files);
        self.repositories.extend(other.repositories);
        self.directories.extend(other.directories);
        self.ignored.extend(other.ignored);
        Ok(self)
    }
}
