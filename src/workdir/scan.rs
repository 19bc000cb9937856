//! The one scanner: all that sets a worktree apart from a checkout of its `HEAD`.
//!
//! No setting or cache makes it see less: not `assume-unchanged`, `status.showUntrackedFiles` or an fsmonitor.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Baseline, Conversions, Difference, Found, Listings,
    compare::{Comparison, Proof, Suspect},
    survey::{self, Survey},
    untracked::Untracked,
};
use crate::{
    base::{Blocker, Digest, Error, RelPath, Result, text},
    git::{
        Head, ObjectId, Repo,
        index::{Change, EntryExt, Index},
    },
    os::{Stat, Time, fs, threads},
};

const MOST_READ_AHEAD: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Enough to say what counts as uncommitted work.
    Status,
    /// Enough to give every byte back.
    Exact,
}

/// A tracked path that differs from its entry.
#[derive(Debug, Clone)]
pub struct Tracked {
    pub path: RelPath,
    /// `None` if it has been deleted.
    pub stat: Option<Stat>,
    pub difference: Difference,
}

/// A submodule's directory with anything in it.
#[derive(Debug, Clone)]
pub struct Submodule {
    pub directory: Found,
    /// Whether it has uncommitted work, or another commit than the index names.
    pub is_modified: bool,
}

pub struct Scan {
    pub root: PathBuf,
    pub started: Time,
    pub head: Head,
    pub tree: ObjectId,
    pub index: Index,
    pub conversions: Conversions,
    pub staged: Vec<Change>,
    pub tracked: Vec<Tracked>,
    pub submodules: Vec<Submodule>,
    pub odd_directories: Vec<Found>,
    pub untracked: Untracked,
    pub listings: Listings,
}

/// A scan as lists of paths. A directory that stands for all that is in it ends in a slash.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Status {
    pub staged: Vec<String>,
    /// Changed or deleted, and not staged.
    pub modified: Vec<String>,
    pub conflicted: Vec<String>,
    pub untracked: Vec<String>,
    pub ignored: Vec<String>,
}

impl Status {
    /// The unfinished work in the worktree `name`, as reasons to refuse.
    pub fn blockers(&self, name: &str, in_progress: Option<&str>) -> Vec<Blocker> {
        let (changed, untracked) = (self.changed(), &self.untracked);
        let reasons = [
            (
                "uncommitted-changes",
                (!changed.is_empty()).then(|| format!("has uncommitted changes: {}", text::some_of(changed))),
            ),
            (
                "untracked-files",
                (!untracked.is_empty()).then(|| format!("has untracked files: {}", text::some_of(untracked))),
            ),
            ("operation-in-progress", in_progress.map(|command| format!("is in the middle of a git {command}"))),
        ];
        reasons
            .into_iter()
            .filter_map(|(code, reason)| Some(Blocker::new(code, format!("'{name}' {}", reason?))))
            .collect()
    }

    /// The tracked paths with uncommitted work, each once.
    pub fn changed(&self) -> std::collections::BTreeSet<&String> {
        self.staged.iter().chain(&self.modified).chain(&self.conflicted).collect()
    }

    pub fn is_clean(&self) -> bool {
        [&self.staged, &self.modified, &self.conflicted, &self.untracked].iter().all(|paths| paths.is_empty())
    }
}

impl Scan {
    pub fn take(repo: &Repo, depth: Depth) -> Result<Self> {
        let location = &repo.location;
        let root = location
            .work_dir
            .as_deref()
            .ok_or_else(|| Error::refused("no-worktree", "this must be run in a worktree"))?;
        let started = Time::now();
        let head = repo.head()?;
        let (index, tree) = Index::read_while(repo, &location.git_dir.join("index"), || repo.tree_of(head.commit))?;
        let tree = tree?;
        let mut conversions = Conversions::load(repo, root, &index, [].iter())?;
        let mut doubt = Doubt::new(repo, &index, &conversions, depth);
        let ignore_case = repo.config()?.flag("core.ignorecase", false)?;
        let listings = &Listings::read(&location.git_dir, root);
        let survey = |doubt: &Doubt| {
            Survey::take(root, &index, survey::Options { ignore_case, changed_since: doubt.since, listings })
        };
        let (surveyed, staged) = threads::beside(
            || survey(&doubt),
            || {
                // What differed last time most likely still does, and then a snapshot needs its trees.
                doubt.also.iter().take(MOST_READ_AHEAD).for_each(|path| drop(repo.tree_entry(tree, path)));
                index.changes_from(repo, tree)
            },
        );
        let Survey { mut noticed, extras, odd_directories, listings } = surveyed?;
        let untracked = Untracked::sort(repo, root, &index, extras)?;
        let others = || untracked.files.iter().chain(&untracked.ignored).map(|found| &found.path);
        if others().any(|path| path.name() == b".gitattributes") {
            conversions = Conversions::load(repo, root, &index, others())?;
            doubt = Doubt::new(repo, &index, &conversions, depth);
            noticed = survey(&doubt)?.noticed;
        }

        let is_submodule = |&(at, stat): &(usize, Option<Stat>)| {
            index.entries()[at].is_gitlink() && stat.is_some_and(|it| it.is_directory())
        };
        let (gitlinks, files): (Vec<_>, Vec<_>) = noticed.into_iter().partition(is_submodule);
        let suspects = doubt.suspects(root, &index, files)?;
        let differences = Comparison { repo, root, index: &index, conversions: &conversions }.run(&suspects)?;
        let tracked = suspects.iter().zip(differences).filter_map(|(suspect, difference)| {
            Some(Tracked {
                path: RelPath::new(index.path_at(suspect.position)),
                stat: suspect.stat,
                difference: difference?,
            })
        });
        let submodules =
            gitlinks.into_iter().filter_map(|(at, stat)| Submodule::scan(root, &index, at, stat?).transpose());
        Ok(Self {
            root: root.to_owned(),
            staged: staged?,
            tracked: tracked.collect(),
            submodules: submodules.collect::<Result<_>>()?,
            started,
            head,
            tree,
            index,
            conversions,
            odd_directories,
            untracked,
            listings,
        })
    }

    /// The state of a worktree whose directory is gone: its `HEAD` and its index.
    pub fn without_files(repo: &Repo) -> Result<Self> {
        let (root, head) = (repo.location.git_dir.clone(), repo.head()?);
        let (tree, index) = (repo.tree_of(head.commit)?, Index::read(repo, &root.join("index"))?);
        let (staged, conversions) =
            (index.changes_from(repo, tree)?, Conversions::load(repo, &root, &index, [].iter())?);
        let (tracked, submodules, odd_directories, untracked, listings) = Default::default();
        let started = Time::now();
        Ok(Self {
            root,
            started,
            head,
            tree,
            index,
            conversions,
            staged,
            tracked,
            submodules,
            odd_directories,
            listings,
            untracked,
        })
    }

    /// Those of the tracked `paths` that an exact scan would find to be clean, and yet not what a checkout gives.
    pub fn unchecked<'a>(&self, repo: &Repo, paths: impl Iterator<Item = &'a RelPath>) -> Result<Vec<RelPath>> {
        let doubt =
            Doubt { also: paths.cloned().collect(), ..Doubt::new(repo, &self.index, &self.conversions, Depth::Exact) };
        let suspects = doubt.suspects(&self.root, &self.index, Vec::new())?;
        let comparison = Comparison { repo, root: &self.root, index: &self.index, conversions: &self.conversions };
        let differing =
            suspects.iter().zip(comparison.run(&suspects)?).filter(|(_, it)| *it == Some(Difference::Bytes));
        Ok(differing.map(|(suspect, _)| RelPath::new(self.index.path_at(suspect.position))).collect())
    }

    /// Leaves in `git_dir` what saves the next scan work. An exact scan has proven all but the `differing` paths.
    pub fn leave_caches(&self, git_dir: &Path, differing: Vec<&RelPath>) -> Result<()> {
        let earlier = Baseline::read(git_dir).filter(|it| it.rules == self.conversions.digest).map(|it| it.time);
        let time = earlier.unwrap_or_default().max(self.started.plus_seconds(-2));
        let exceptions = differing.into_iter().cloned().collect();
        Baseline { time, tree: self.tree, rules: self.conversions.digest, exceptions }.write(git_dir)?;
        self.listings.write(git_dir)
    }

    /// Changes whenever `HEAD`, the index or any file that differs from it does.
    pub fn fingerprint(&self) -> Digest {
        let tracked = self.tracked.iter().map(|it| (&it.path, it.stat));
        let others =
            self.untracked.files.iter().chain(&self.untracked.repositories).map(|it| (&it.path, Some(it.stat)));
        let files = tracked.chain(others).map(|(path, stat)| format!("{path:?} {:?}", stat.map(|stat| stat.stamp())));
        Digest::of_parts(files.chain([format!("{:?} {:?}", self.head, self.staged)]))
    }

    pub fn status(&self) -> Status {
        let changes =
            |keep: fn(&Change) -> bool| self.staged.iter().filter(move |it| keep(it)).map(|it| it.path.to_string());
        let conflicted: Vec<String> = changes(Change::is_conflict).collect();
        let edits = self.tracked.iter().filter(|it| it.difference == Difference::Edit).map(|it| &it.path);
        let submodules = self.submodules.iter().filter(|it| it.is_modified).map(|it| &it.directory.path);
        let is_conflicted = |path: &&RelPath| self.index.position(path.as_bytes()).is_none();
        let mut untracked: Vec<_> =
            self.untracked.files.iter().chain(&self.untracked.repositories).map(Found::to_string).collect();
        untracked.sort();
        Status {
            staged: changes(Change::is_staged).collect(),
            modified: edits.chain(submodules).filter(|path| !is_conflicted(path)).map(RelPath::to_string).collect(),
            conflicted,
            untracked,
            ignored: self.untracked.ignored.iter().map(Found::to_string).collect(),
        }
    }
}

impl Submodule {
    fn scan(root: &Path, index: &Index, position: usize, stat: Stat) -> Result<Option<Self>> {
        let directory = Found { path: RelPath::new(index.path_at(position)), stat };
        let path = root.join(&directory.path);
        if fs::names(&path)?.is_empty() {
            return Ok(None);
        }
        // Files that belong to no repository are work too.
        let Ok(repo) = Repo::of_work_dir(&path) else { return Ok(Some(Self { directory, is_modified: true })) };
        let scan = Scan::take(&repo, Depth::Status)?;
        let is_modified = scan.head.commit != Some(index.entries()[position].object())
            || !scan.status().is_clean()
            || repo.command_in_progress()?.is_some();
        Ok(Some(Self { directory, is_modified }))
    }
}

/// Which files that git calls clean may still not be what a checkout gives.
struct Doubt {
    proof: Proof,
    since: Option<Time>,
    also: Vec<RelPath>,
}

impl Doubt {
    fn new(repo: &Repo, index: &Index, conversions: &Conversions, depth: Depth) -> Self {
        let everything = |proof| Self { proof, since: Some(Time::default()), also: Vec::new() };
        let baseline = (depth == Depth::Exact).then(|| Baseline::read(&repo.location.git_dir)).flatten();
        match baseline.filter(|it| it.rules.is_some() || conversions.digest.is_none()) {
            Some(Baseline { rules: None, time, exceptions, .. }) => {
                Self { proof: Proof::Size, since: Some(time), also: exceptions }
            }
            Some(baseline) if baseline.rules != conversions.digest => everything(Proof::Always),
            Some(Baseline { time, tree, mut exceptions, .. }) => match index.changes_from(repo, tree) {
                Ok(changes) => {
                    exceptions.extend(changes.into_iter().map(|change| change.path));
                    Self { proof: Proof::IfConverted, since: Some(time), also: exceptions }
                }
                Err(_) => everything(Proof::IfConverted),
            },
            None if depth == Depth::Exact && conversions.digest.is_some() => everything(Proof::IfConverted),
            None => Self { proof: Proof::None, since: None, also: Vec::new() },
        }
    }

    fn suspects(&self, root: &Path, index: &Index, noticed: Vec<(usize, Option<Stat>)>) -> Result<Vec<Suspect>> {
        let mut all: std::collections::BTreeMap<_, _> = noticed.into_iter().collect();
        for (path, position) in self.also.iter().filter_map(|path| Some((path, index.position(path.as_bytes())?))) {
            if !index.entries()[position].is_gitlink() && !all.contains_key(&position) {
                all.insert(position, Stat::of(root.join(path))?);
            }
        }
        Ok(all.into_iter().map(|(position, stat)| Suspect { position, stat, proof: self.proof }).collect())
    }
}
