//! The archive as people see it: what each entry holds, whether that exists anywhere else, and whether it is whole.

use std::{cell::OnceCell, collections::HashSet, path::Path, time::SystemTime};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::Entry;
use crate::{
    base::{Error, Hint, RelPath, Result, ShortId, text},
    git::{ObjectId, Repo, Trunk, mode},
    journal::Session,
    os::{Stat, copy, fs, usage::Usage},
    snapshot::{Bytes, Content, Saved, Snapshot},
    store::{Area, Owner, Store},
    workdir::{Found, rebuildable::patched},
};

const NO_SUCH_ENTRY: &str = "no-such-entry";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Worktree,
    /// What a clean saved, or what was found late.
    Files,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Listed {
    pub id: ShortId,
    pub name: String,
    /// Whose work it is. Null if that is not known.
    pub owner: Option<Owner>,
    pub kind: Kind,
    #[schemars(with = "String")]
    pub created: Timestamp,
    /// In bytes, without what is in git objects.
    pub size: u64,
    /// The work in it that exists nowhere else.
    pub unique: Vec<String>,
    pub damaged: Option<String>,
    /// What it holds beside commits.
    pub paths: Vec<String>,
    /// Whether all of it has been brought back.
    #[serde(skip)]
    pub is_spent: bool,
}

pub struct Catalog<'a> {
    repo: &'a Repo,
    store: &'a Store,
    trunk: Option<Trunk>,
    /// Those of the entries' commits that trunk holds.
    on_trunk: HashSet<ObjectId>,
    /// The commits of every branch and tag.
    anchors: OnceCell<Vec<ObjectId>>,
}

pub fn ids(store: &Store) -> Result<Vec<ShortId>> {
    fs::parsed_names(&store.area(Area::Archive))
}

/// What [`select_exactly`] gives, or else the entry whose id starts with `selector`.
pub fn select(session: &Session, selector: &str) -> Result<ShortId> {
    select_exactly(session, selector).or_else(|error| {
        let is_prefix = error.code == NO_SUCH_ENTRY && selector.parse::<ShortId>().is_err();
        if is_prefix { ShortId::complete(selector, || ids(&session.store))?.ok_or(error) } else { Err(error) }
    })
}

/// The entry of that id, or the latest of the worktree of that name. The caller's own come before others'.
pub fn select_exactly(session: &Session, selector: &str) -> Result<ShortId> {
    let store = &session.store;
    if let Ok(id) = selector.parse()
        && fs::exists(Entry::directory(store, &id)?)?
    {
        return Ok(id);
    }
    let (mut named, mut unreadable) = (Vec::new(), Vec::new());
    for id in &ids(store)? {
        match Entry::read(store, id) {
            Ok(Some(entry)) if entry.name == selector && !entry.is_empty(store)? => named.push(entry),
            Ok(_) => {}
            Err(damage) => unreadable.push((last_change(&Entry::directory(store, id)?)?, damage)),
        }
    }
    let (caller, refusal) =
        (session.owner()?, |code, message| Error::refused(code, message).hint(Hint::wt(&["archive", "list"])));
    let entry = named.into_iter().max_by_key(|entry| (entry.owner == *caller, entry.created));
    let entry =
        entry.ok_or_else(|| refusal(NO_SUCH_ENTRY, format!("no archive entry has the name or the id '{selector}'")))?;
    match unreadable.iter().find(|(time, _)| *time >= entry.created) {
        None => Ok(entry.id),
        Some((_, damage)) => Err(refusal(
            "ambiguous-name",
            format!("a later entry may be that of '{selector}', so give an id: {damage}"),
        )),
    }
}

fn last_change(directory: &Path) -> Result<Timestamp> {
    Ok(SystemTime::from(Stat::required(directory)?.modified).try_into().unwrap_or_default())
}

impl<'a> Catalog<'a> {
    /// For describing the entries `ids`. Trunk's history is walked once for them all.
    pub fn new(repo: &'a Repo, store: &'a Store, ids: &[ShortId]) -> Self {
        let trunk = repo.trunk().ok().flatten();
        let entries = ids.iter().filter_map(|id| Entry::read(store, id).ok()?);
        let mut on_trunk: HashSet<ObjectId> = entries.flat_map(|entry| entry.anchored).collect();
        on_trunk.retain(|&tip| repo.is_commit(tip).unwrap_or(false));
        let known: Vec<ObjectId> = trunk.iter().flat_map(Trunk::tips).collect();
        match repo.commits_between(&known, &Vec::from_iter(on_trunk.iter().copied())) {
            Ok(elsewhere) => on_trunk = &on_trunk - &elsewhere.into_iter().collect(),
            // The entry with the damaged history shows when each is looked at by itself.
            Err(_) => on_trunk.clear(),
        }
        Self { repo, store, trunk, on_trunk, anchors: OnceCell::new() }
    }

    fn anchors(&self) -> Result<&[ObjectId]> {
        if let Some(anchors) = self.anchors.get() {
            return Ok(anchors);
        }
        let mut anchors = Vec::new();
        for prefix in ["refs/heads/", "refs/remotes/", "refs/tags/"] {
            anchors.extend(
                self.repo.refs_under(prefix)?.into_iter().filter_map(|(_, id)| self.repo.peel_to_commit(id).ok()?),
            );
        }
        anchors.sort();
        Ok(self.anchors.get_or_init(|| anchors))
    }

    /// A damaged entry is described as damaged, and as unique, since nobody can tell. With `deep`, content is hashed.
    pub fn describe(&self, id: &ShortId, deep: bool) -> Result<Listed> {
        let directory = Entry::directory(self.store, id)?;
        let late: Vec<Found> = Found::all_at(&self.store.late_directory(id)?, &RelPath::default())?
            .into_iter()
            .filter(|it| !it.stat.is_directory() && !it.path.as_bytes().ends_with(patched::MARK.as_bytes()))
            .collect();

        let mut listed = Listed {
            id: id.clone(),
            name: String::new(),
            owner: None,
            kind: Kind::Files,
            created: last_change(&directory)?,
            size: Usage::of(&directory).total(),
            unique: Vec::from_iter((!late.is_empty()).then(|| format!("saved late: {}", text::some_of(&late)))),
            damaged: None,
            paths: late.iter().map(Found::to_string).collect(),
            is_spent: late.is_empty(),
        };
        let has_more = fs::names(&directory)?.iter().any(|name| name != "late");
        let described = Entry::read(self.store, id).and_then(|entry| match entry {
            Some(entry) => self.add_details(&entry, &mut listed, deep),
            None if has_more => Err(Error::damaged(&directory, "its description is missing")),
            None => Ok(()),
        });
        if let Err(damage) = described {
            (listed.damaged, listed.is_spent) = (Some(damage.message), false);
            listed.unique.push("it is damaged, so what it holds is not known".to_owned());
        }
        Ok(listed)
    }

    fn add_details(&self, entry: &Entry, listed: &mut Listed, deep: bool) -> Result<()> {
        (listed.name, listed.owner, listed.created) = (entry.name.clone(), Some(entry.owner.clone()), entry.created);
        if entry.restored_by.is_some() {
            return Ok(());
        }
        listed.is_spent = false;
        if entry.was_borrowed {
            return entry.verify(self.repo, self.store, deep);
        }
        listed.kind = if entry.record.is_some() || entry.snapshot.is_some() { Kind::Worktree } else { Kind::Files };
        listed.paths.extend(entry.moved.iter().map(|moved| moved.path.to_string()));
        listed.unique.extend(
            (!entry.moved.is_empty())
                .then(|| format!("saved whole: {}", text::some_of(entry.moved.iter().map(|it| &it.path)))),
        );
        let modules = fs::names(&Entry::directory(self.store, &entry.id)?.join(Entry::ADMIN).join("modules"))?;
        listed.unique.extend((!modules.is_empty()).then(|| "the repositories of its submodules".to_owned()));
        listed.unique.extend(entry.in_progress.iter().map(|command| format!("a git {command} in progress")));
        if let Some(snapshot) = &entry.snapshot {
            listed.paths.extend(snapshot.differing_paths().into_iter().map(RelPath::to_string));
            listed.size +=
                snapshot.stored_files().map(|digest| Usage::of(&self.store.file_path(digest)).total()).sum::<u64>();
            let unique = self.unique_files(entry, snapshot)?;
            listed
                .unique
                .extend((!unique.is_empty()).then(|| format!("uncommitted or ignored: {}", text::some_of(unique))));
            snapshot.verify(self.repo, self.store, deep)?;
        }
        let commits = self.unique_commits(entry)?;
        listed.unique.extend((commits > 0).then(|| format!("{} that no branch holds", text::count(commits, "commit"))));
        listed.paths.sort();
        entry.verify(self.repo, self.store, deep)
    }

    /// Those that only a reflog held do not count, and nor do those that trunk has by a squash or a rebase.
    fn unique_commits(&self, entry: &Entry) -> Result<usize> {
        let mut tips = Vec::new();
        for &tip in &entry.anchored {
            // The cheapest proofs come first.
            let is_held = self.on_trunk.contains(&tip)
                || !self.repo.is_commit(tip)?
                || self.anchors()?.binary_search(&tip).is_ok()
                || self.trunk.as_ref().map_or(Ok(false), |trunk| trunk.has_merged(self.repo, tip))?;
            tips.extend((!is_held).then_some(tip));
        }
        if tips.is_empty() { Ok(0) } else { Ok(self.repo.commits_between(self.anchors()?, &tips)?.len()) }
    }

    fn unique_files<'s>(&self, entry: &Entry, snapshot: &'s Snapshot) -> Result<Vec<&'s RelPath>> {
        let branch = snapshot.head.branch.as_ref().map(|branch| self.repo.branch_tip(branch)).transpose()?.flatten();
        let tips = self.trunk.iter().flat_map(Trunk::tips).chain(branch);
        let trees = tips.map(|tip| self.repo.tree_of(Some(tip))).collect::<Result<Vec<_>>>()?;
        let is_committed = |path: &RelPath, entry: Option<(u32, ObjectId)>| {
            trees.iter().any(|&tree| self.repo.tree_entry(tree, path).is_ok_and(|it| it == entry))
        };
        // Such as the copies that `.worktreeinclude` makes.
        let main = self.repo.main_worktree()?.map(|main| main.path).filter(|main| *main != *entry.path);
        let in_main = |path: &RelPath| main.as_ref().map(|main| main.join(path));
        let is_unique = |saved: &&Saved| match &saved.content {
            Content::Absent => !is_committed(&saved.path, None),
            &Content::File { bytes: Bytes::Blob(id), permissions } => {
                !is_committed(&saved.path, Some((mode::of_file(permissions), id)))
            }
            Content::File { bytes: Bytes::Stored(digest), .. } => {
                in_main(&saved.path).and_then(|it| copy::digest(&it).ok()) != Some(*digest)
            }
            Content::Symlink { target } => {
                in_main(&saved.path).and_then(|it| it.read_link().ok()).as_deref() != Some(&**target)
            }
            _ => false,
        };
        let staged = snapshot.staged.iter().filter(|change| match &change.entries[..] {
            _ if change.only_flags => false,
            [] => !is_committed(&change.path, None),
            entries => entries.iter().any(|staged| !is_committed(&change.path, Some((staged.mode, staged.id)))),
        });
        let mut paths: Vec<_> =
            snapshot.files.iter().filter(is_unique).map(|it| &it.path).chain(staged.map(|it| &it.path)).collect();
        paths.sort();
        paths.dedup();
        Ok(paths)
    }
}
