//! Filling a hidden directory with a checkout: from a spare where there is one, else from nothing.

use std::path::Path;

use rayon::prelude::*;

use super::spare::Spare;
use crate::{
    archive::{Examined, Held, Recorded},
    base::{Context, Digest, RelPath, Result, optional},
    git::{
        ObjectId, Repo,
        index::{EntryExt, Index},
    },
    journal::Operation,
    os::{Stat, dir::default_permissions, fs, process::Boot, remove},
    workdir::{
        Conversions, Listings,
        checkout::{self, Checkout},
    },
};

pub struct Filled {
    pub from_spare: bool,
    /// The digest of the conversion rules that the files follow.
    pub rules: Option<Digest>,
}

/// Creates `root`, the worktree of `staged`, as a checkout of `commit`, and writes its index.
pub fn fill(
    operation: &Operation,
    staged: &Repo,
    root: &Path,
    commit: ObjectId,
    spares: impl Iterator<Item = Result<Spare>>,
) -> Result<Filled> {
    let (session, location) = (operation.session, &staged.location);
    let by_git = checkout::needs_git(&session.repo)?.then_some(commit);
    let tree = session.repo.tree_of(Some(commit))?;
    for spare in spares {
        let spare = spare?;
        let Some(Examined { stale, listings, .. }) = spare.take(session, root)? else { continue };
        listings.write(&location.git_dir)?;
        let Spare { held, recorded, wanted } = spare;
        let update = Update { operation, staged, root, tree, by_git, held: &held, recorded, stale };
        let rules = without_caches(root, &held, || update.run(wanted));
        held.forget_into(&operation.bin()?)?;
        match rules {
            // A partial clone can lack even the trees that say what differs.
            Err(_) if by_git.is_some() => {
                [root, &location.git_dir.join("index")].into_iter().try_for_each(remove::tree)?;
                break;
            }
            rules => return Ok(Filled { from_spare: true, rules: rules? }),
        }
    }
    fs::create_directories(root)?;
    if by_git.is_some() {
        checkout::with_git(location, commit)?;
        let index = Index::read(staged, &location.git_dir.join("index"))?;
        return Ok(Filled { from_spare: false, rules: Conversions::load(staged, root, &index, [].iter())?.digest });
    }
    let mut index = Index::of_tree(staged, tree, None)?;
    let conversions = Conversions::load(staged, root, &index, [].iter())?;
    let all: Vec<usize> = (0..index.entries().len()).collect();
    Checkout::new(location, root, session.reporter).write(&mut index, &all, &conversions)?;
    // A filter may have left files of its own.
    if !conversions.has_filters {
        Listings::of_fresh_checkout(root, &index).write(&location.git_dir)?;
    }
    Ok(Filled { from_spare: false, rules: conversions.digest })
}

/// Runs `update` with the caches of a slot out of its way, and then puts back those whose places are still free.
fn without_caches<T>(root: &Path, slot: &Held, update: impl FnOnce() -> Result<T>) -> Result<T> {
    let caches = &slot.leftover.swept;
    if caches.is_empty() {
        return update();
    }
    // Where the link to the repository will be, no checkout writes.
    let holder = root.join(".git");
    fs::remove_file(&holder)?;
    fs::create_directories(&holder)?;
    let held = |number: usize| holder.join(number.to_string());
    for (number, cache) in caches.iter().enumerate().filter(|(_, cache)| fs::is_reachable(root, &cache.at)) {
        optional(fs::rename_new(&root.join(&cache.at), &held(number))).cannot("move", root.join(&cache.at))?;
    }
    let result = update()?;
    for (number, cache) in caches.iter().enumerate() {
        let place = root.join(&cache.at);
        if fs::exists(held(number))? && fs::is_reachable(root, &cache.at) && !fs::exists(&place)? {
            fs::create_directories(fs::parent(&place))?;
            fs::rename_new(&held(number), &place).cannot("move", place)?;
        }
    }
    remove::tree(&holder).map(|()| result)
}

/// Writing only what differs between a spare, which is at `root` now, and a fresh checkout of `tree`.
struct Update<'a> {
    operation: &'a Operation<'a>,
    staged: &'a Repo,
    root: &'a Path,
    tree: ObjectId,
    /// The commit, if only git can check it out.
    by_git: Option<ObjectId>,
    held: &'a Held,
    recorded: Recorded,
    stale: Vec<RelPath>,
}

impl Update<'_> {
    /// `wanted` is the index of the tree, if it has been built already. Returns the digest of the conversion rules.
    fn run(&self, wanted: Option<Index>) -> Result<Option<Digest>> {
        let &Self { operation, staged, root, tree, by_git, held, .. } = self;
        let (Recorded { snapshot, index: old }, index_path) = (&self.recorded, staged.location.git_dir.join("index"));
        let is_trusted = |conversions: &Conversions| {
            conversions.digest == snapshot.rules
                && held.leftover.checkout.as_ref().is_some_and(|it| it.boot == *Boot::current() && !it.is_unverified)
        };
        reset_permissions(root)?;
        if by_git.is_none() && self.stale.is_empty() && old.is_plain && old.is_exactly(tree) {
            let conversions = Conversions::load(staged, root, old, [].iter())?;
            if is_trusted(&conversions) {
                fs::rename_new(&held.index_path(), &index_path).cannot("move", held.index_path())?;
                return Ok(conversions.digest);
            }
        }
        let mut new = wanted.map_or_else(|| Index::of_tree(staged, tree, Some(old)), Ok)?;
        self.clear_the_way(&mut new)?;
        let conversions = Conversions::load(staged, root, &new, [].iter())?;
        if !is_trusted(&conversions) {
            for position in unproven(root, &new, &conversions, staged.hash_kind())? {
                fs::remove_file(root.join(fs::name(new.path_at(position))))?;
                new.set_stat(position, None);
            }
        }
        if let Some(commit) = by_git {
            new.write(&index_path)?;
            return checkout::with_git(&staged.location, commit).map(|()| conversions.digest);
        }
        let missing: Vec<usize> = (0..new.entries().len()).filter(|&at| !new.entries()[at].knows_stat()).collect();
        Checkout::new(&staged.location, root, operation.session.reporter).write(&mut new, &missing, &conversions)?;
        Ok(conversions.digest)
    }

    /// Removes what `new` does not take over. Overwriting would be quicker, but after a power cut such a file can have its
    /// old content and its new stat data, and look clean.
    fn clear_the_way(&self, new: &mut Index) -> Result<()> {
        let Self { operation, root, stale, recorded: Recorded { index: old, .. }, .. } = self;
        for path in stale {
            new.position(path.as_bytes()).into_iter().for_each(|position| new.set_stat(position, None));
            if old.has_directory(path.as_bytes()) && Stat::of(root.join(path))?.is_some_and(|stat| stat.is_directory())
            {
                reset_permissions(&root.join(path))?;
            } else {
                remove::tree(&root.join(path))?;
            }
        }
        let mut unwanted: Vec<RelPath> = outdated(old, new).collect();
        operation.bin()?.throw_all(&unwanted.iter().map(|path| root.join(path)).collect::<Vec<_>>())?;
        unwanted.extend_from_slice(stale);
        unwanted.sort();
        for directory in unwanted.iter().rev().flat_map(|path| path.ancestors().rev()) {
            if !new.has_directory(directory) {
                // It fails while something else is still in it, and is tried again after that.
                let directory = root.join(fs::name(directory));
                match optional(std::fs::remove_dir(&directory)) {
                    Err(error) if error.kind() == std::io::ErrorKind::DirectoryNotEmpty => {}
                    removed => removed.map(drop).cannot("remove", directory)?,
                }
            }
        }
        Ok(())
    }
}

/// The paths of `old` whose files `new` does not take over.
fn outdated<'a>(old: &'a Index, new: &'a Index) -> impl Iterator<Item = RelPath> {
    let mut kept = new.entries().iter().filter(|entry| entry.knows_stat()).map(|entry| new.path(entry)).peekable();
    old.entries()
        .iter()
        .map(|entry| old.path(entry))
        .filter(move |path| kept.next_if_eq(path).is_none())
        .map(RelPath::new)
}

/// The files taken over that are not, by their content, what a checkout gives now.
fn unproven(root: &Path, index: &Index, conversions: &Conversions, hash: gix_hash::Kind) -> Result<Vec<usize>> {
    let kept = index.entries().par_iter().enumerate().filter(|(_, entry)| entry.knows_stat() && !entry.is_gitlink());
    let checked = kept.map_init(
        || conversions.lookup(),
        |conversion, (position, entry)| {
            let path = root.join(fs::name(index.path(entry)));
            let is_proven = conversion(index.path(entry)).is_verbatim()
                && ObjectId::of_file(hash, &path, &Stat::required(&path)?)? == entry.object();
            Ok((!is_proven).then_some(position))
        },
    );
    checked.filter_map(Result::transpose).collect()
}

fn reset_permissions(directory: &Path) -> Result<()> {
    let inherited = Stat::required(fs::parent(directory))?.permissions & 0o2000;
    fs::set_permissions(directory, default_permissions(true) | inherited)
}
