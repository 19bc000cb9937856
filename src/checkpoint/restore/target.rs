//! What a checkpoint wants of the worktree as it is now. Only paths that differ on either side are looked at.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Request,
    changes::{Site, Wanted, has_content, look},
    steps::Staging,
};
use crate::{
    base::{Error, RelPath, Result},
    checkpoint::Checkpoint,
    git::{
        ObjectId, Repo,
        index::{Change, EntryExt, Index},
    },
    journal::Operation,
    os::{FileKind, Stat, dir::default_permissions, fs},
    snapshot::{Bytes, Content, Saved},
    workdir::{
        Conversion, Conversions, Difference, Found, Scan,
        ignore::{Rules, read_file},
        nested,
    },
};

pub struct Target<'a> {
    repo: &'a Repo,
    scan: &'a Scan,
    checkpoint: &'a Checkpoint,
    request: &'a Request,
    /// The checkpoint's index. `None` while that is the present one.
    index: Option<Index>,
    /// The paths in reach whose index entries differ.
    pub restaged: Vec<RelPath>,
    touched: BTreeSet<&'a RelPath>,
}

impl<'a> Target<'a> {
    pub fn new(repo: &'a Repo, scan: &'a Scan, checkpoint: &'a Checkpoint, request: &'a Request) -> Result<Self> {
        let snapshot = &checkpoint.snapshot;
        let mut target = Self {
            repo,
            scan,
            checkpoint,
            request,
            index: None,
            restaged: Vec::new(),
            touched: checkpoint.touched.iter().collect(),
        };
        if (snapshot.tree, &snapshot.staged) != (scan.tree, &scan.staged) {
            let index = snapshot.index(repo, Some(&scan.index))?;
            let mut paths = repo.changed_paths(snapshot.tree, scan.tree)?;
            paths.extend(snapshot.staged.iter().chain(&scan.staged).map(|change| change.path.clone()));
            paths.sort();
            paths.dedup();
            paths.retain(|path| target.is_in_reach(path) && index.staged_at(path) != scan.index.staged_at(path));
            (target.index, target.restaged) = (Some(index), paths);
        }
        let is_known = |path: &&RelPath| {
            let in_index = |index: &Index| !index.staged_at(path).is_empty() || index.has_directory(path.as_bytes());
            in_index(target.index())
                || snapshot.files.iter().any(|it| path.contains(&it.path))
                || look(&scan.root, path).is_ok_and(|it| it.is_some())
        };
        match request.paths.iter().find(|path| !is_known(path)) {
            Some(path) => Err(Error::refused(
                "no-such-path",
                format!("'{path}' is neither in checkpoint {} nor here", checkpoint.id),
            )),
            None => Ok(target),
        }
    }

    fn index(&self) -> &Index {
        self.index.as_ref().unwrap_or(&self.scan.index)
    }

    fn is_in_reach(&self, path: &RelPath) -> bool {
        let Request { paths, only_touched, .. } = self.request;
        (!only_touched || self.touched.contains(path)) && (paths.is_empty() || paths.iter().any(|it| it.contains(path)))
    }

    pub fn changes(&self) -> Result<Site> {
        let (scan, snapshot) = (self.scan, &self.checkpoint.snapshot);
        let found = scan
            .untracked
            .files
            .iter()
            .chain(&scan.untracked.directories)
            .chain(&scan.odd_directories)
            .map(|it| &it.path);
        let known = snapshot.files.iter().map(|it| &it.path).chain(scan.tracked.iter().map(|it| &it.path));
        let mut paths: BTreeSet<RelPath> =
            found.chain(known).chain(&self.restaged).chain(&self.checkpoint.touched).cloned().collect();
        for held in self.checkpoint.with.iter().filter(|held| fs::is_reachable(&scan.root, held)) {
            let mut newer = nested::repositories(&scan.root, held)?;
            newer.retain(|repository| {
                [".git", ".hg", ".jj", "HEAD"].iter().all(|it| snapshot.file(repository.join(it).as_bytes()).is_none())
            });
            let inside = Found::all_at(&scan.root, held)?.into_iter().map(|found| found.path);
            paths.extend(inside.filter(|path| newer.iter().all(|it| !it.contains(path) && !path.contains(it))));
        }
        let other_rules = (snapshot.rules != scan.conversions.digest).then(|| self.conversions()).transpose()?;
        if other_rules.is_some() {
            paths.extend(self.index().entries().iter().map(|entry| RelPath::new(self.index().path(entry))));
        }
        // The directories that deleting may empty.
        paths.extend(self.restaged.iter().flat_map(RelPath::ancestors).map(RelPath::new));
        paths.retain(|path| self.is_in_reach(path));

        let mut conversion = other_rules.as_ref().unwrap_or(&scan.conversions).lookup();
        let (mut wanted, mut surplus) = (BTreeMap::new(), Vec::new());
        for path in paths {
            let position =
                self.index().position(path.as_bytes()).filter(|&at| snapshot.is_checked_out(self.index(), at));
            let want = match (position, snapshot.file(path.as_bytes())) {
                (Some(at), saved) => self.checked_out(
                    &path,
                    at,
                    saved,
                    other_rules.is_none(),
                    conversion(path.as_bytes()).is_verbatim(),
                )?,
                (None, Some(saved)) => (!self.has(saved)?).then(|| Wanted::of(&saved.content)),
                (None, None) if self.has_directory(&path) => {
                    Some(Wanted::Directory { permissions: default_permissions(true) })
                }
                (None, None) => {
                    surplus.push(path);
                    continue;
                }
            };
            wanted.extend(want.map(|want| (path, want)));
        }
        wanted.extend(self.deletable(surplus)?.into_iter().map(|path| (path, Wanted::Absent)));
        Site::new(&scan.root, wanted)
    }

    /// Whether the checkpoint has a directory that it does not list, because a checkout makes it.
    fn has_directory(&self, path: &RelPath) -> bool {
        let index = self.index();
        index.range_of_directory(path.as_bytes()).any(|at| self.checkpoint.snapshot.is_checked_out(index, at))
    }

    fn has(&self, saved: &Saved) -> Result<bool> {
        let file = look(&self.scan.root, &saved.path)?.filter(|stat| !stat.is_directory());
        if let (Some(now), Some(then), Content::File { .. }) = (file, saved.stamp, &saved.content)
            && now.size != then.size
        {
            return Ok(false);
        }
        let is_untouched = file.is_some_and(|stat| saved.is_untouched(&stat, self.checkpoint.snapshot.taken));
        Ok(is_untouched || has_content(&self.scan.root, &saved.path, &saved.content, self.repo.hash_kind())?)
    }

    /// What is wanted where the checkpoint had what a checkout gives, unless that is there.
    fn checked_out(
        &self,
        path: &RelPath,
        position: usize,
        saved: Option<&Saved>,
        same_rules: bool,
        is_verbatim: bool,
    ) -> Result<Option<Wanted>> {
        let (scan, entry) = (self.scan, &self.index().entries()[position]);
        let stat = look(&scan.root, path)?;
        if entry.is_gitlink() {
            return Ok((!stat.is_some_and(|stat| stat.is_directory()))
                .then_some(Wanted::Directory { permissions: default_permissions(true) }));
        }
        let permissions = match saved.map(|saved| &saved.content) {
            Some(&Content::File { permissions, .. }) => Some(permissions),
            _ => (!entry.is_symlink()).then(|| default_permissions(entry.is_executable())),
        };
        let is_there = |stat: &Stat| -> Result<bool> {
            let difference =
                scan.tracked.binary_search_by(|it| it.path.cmp(path)).ok().map(|at| scan.tracked[at].difference);
            let has_same_entry = self.index().staged_at(path) == scan.index.staged_at(path);
            Ok(match difference {
                None | Some(Difference::Permissions) if same_rules && has_same_entry => true,
                Some(Difference::Edit) if same_rules && has_same_entry => false,
                _ => {
                    (is_verbatim || entry.is_symlink())
                        && ObjectId::of_file(self.repo.hash_kind(), &scan.root.join(path), stat)? == entry.object()
                }
            })
        };
        let looks_right = |stat: &Stat| match permissions {
            Some(permissions) => stat.kind == FileKind::File && stat.permissions == permissions,
            None => stat.kind == FileKind::Symlink,
        };
        let is_there = stat.filter(looks_right).as_ref().map_or(Ok(false), is_there)?;
        Ok((!is_there).then_some(Wanted::File { permissions }))
    }

    /// Of the paths that the checkpoint does not hold, those that it would have held had they been there.
    fn deletable(&self, mut surplus: Vec<RelPath>) -> Result<Vec<RelPath>> {
        let Checkpoint { with, omitted, .. } = self.checkpoint;
        let is_held = |path: &RelPath| self.touched.contains(path) || with.iter().any(|held| held.contains(path));
        if surplus.iter().all(is_held) {
            return Ok(surplus);
        }
        let omitted: BTreeSet<&[u8]> = omitted.iter().map(RelPath::as_bytes).collect();
        let read = |file: &RelPath| self.ignore_file(file);
        let rules = Rules::for_parents_of(&self.repo.location, &self.scan.root, &read, surplus.iter())?;
        surplus.retain(|path| {
            let is_directory =
                Stat::of(self.scan.root.join(path)).map_or(true, |stat| stat.is_some_and(|it| it.is_directory()));
            let was_omitted = path.ancestors().chain([path.as_bytes()]).any(|it| omitted.contains(it));
            is_held(path) || !(was_omitted || rules[&path.parent()].ignores(path, is_directory))
        });
        Ok(surplus)
    }

    /// A `.gitignore` as it will be after the restore.
    fn ignore_file(&self, file: &RelPath) -> Result<Option<Vec<u8>>> {
        let entry = self
            .index()
            .position(file.as_bytes())
            .map(|at| &self.index().entries()[at])
            .filter(|entry| !entry.is_symlink());
        match (self.checkpoint.snapshot.file(file.as_bytes()).map(|saved| &saved.content), entry) {
            (Some(Content::File { bytes: Bytes::Blob(id), .. }), _) => self.repo.blob(*id).map(Some),
            (Some(Content::File { bytes: Bytes::CheckedOut, .. }) | None, Some(entry)) => {
                self.repo.blob(entry.object()).map(Some)
            }
            (Some(Content::File { .. }), _) => read_file(&self.scan.root, file),
            (None, None) if self.checkpoint.omitted.contains(file) => read_file(&self.scan.root, file),
            _ => Ok(None),
        }
    }

    /// The checkpoint's rules, as far as its index shows them. Below a file, no attributes file can be found on disk.
    fn conversions(&self) -> Result<Conversions> {
        let mut conversions = Conversions::load_with(
            self.checkpoint.snapshot.line_ends,
            self.repo,
            &self.repo.location.common_dir.join("HEAD"),
            self.index(),
            [].iter(),
        )?;
        if conversions.digest != self.checkpoint.snapshot.rules {
            conversions.assume_all_converted();
        }
        Ok(conversions)
    }

    /// Writes the new files of `site` out of sight.
    pub fn stage(&self, operation: &Operation, staging: &Staging, site: &Site) -> Result<()> {
        let (snapshot, session) = (&self.checkpoint.snapshot, operation.session);
        staging.write_saved(operation, site, &snapshot.files)?;
        let is_checked_out = |path: &&RelPath| {
            self.index().position(path.as_bytes()).is_some_and(|at| snapshot.is_checked_out(self.index(), at))
        };
        let files: Vec<&RelPath> =
            site.changes.iter().filter(|it| it.will_be_file()).map(|it| &it.path).filter(is_checked_out).collect();
        if files.is_empty() {
            return Ok(());
        }
        let mut index = self.index().only(|path| {
            path.ends_with(b".gitattributes") || files.binary_search_by(|it| it.as_bytes().cmp(path)).is_ok()
        });
        let checkout = operation.staging_checkout(&self.repo.location, &staging.new)?;
        snapshot.materialize(self.repo, &session.store, &checkout, &mut index, |path| {
            files.binary_search_by(|it| it.as_bytes().cmp(path)).is_ok()
        })
    }

    /// The present index, with the checkpoint's entries at the paths in reach. `None` if it can stay as it is.
    pub fn new_index(mut self, site: &Site) -> Result<Option<Index>> {
        // git takes a file for modified if only its size is not the one it remembers, which a conversion can explain.
        let mut conversion = self.scan.conversions.lookup();
        let files = site.changes.iter().filter(|it| it.will_be_file()).map(|it| it.path.as_bytes());
        let converted: Vec<&[u8]> = files
            .filter(|path| conversion(path) != Conversion::None && self.index().position(path).is_some())
            .collect();
        if self.restaged.is_empty() && converted.is_empty() {
            return Ok(None);
        }

        let mut index = match self.index.take() {
            Some(index) if self.request.paths.is_empty() && !self.request.only_touched => index,
            whole => {
                let whole = whole.as_ref().unwrap_or(&self.scan.index);
                let change =
                    |path: &RelPath| Change { path: path.clone(), entries: whole.staged_at(path), only_flags: false };
                let changes: Vec<Change> = self.restaged.iter().map(change).collect();
                let now =
                    Index::of_tree(self.repo, self.scan.tree, Some(&self.scan.index))?.with_changes(&self.scan.staged);
                now.with_changes(&changes).without_collisions(&self.restaged)
            }
        };
        // The stat data that it takes over vouches for no more than it did.
        index.written = self.scan.index.written;
        for position in converted.iter().filter_map(|path| index.position(path)).collect::<Vec<_>>() {
            index.set_stat(position, None);
        }
        Ok(Some(index))
    }
}
