//! One worktree's checkpoints on disk. Taking one reads only the timeline's head, however long it has grown.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Checkpoint, Class, Restoration};
use crate::{
    base::{Error, Hint, Result, ShortId},
    journal::Step,
    os::fs,
    store::{Area, Store, document},
};

const HEAD: &str = "head";
const RESTORATION: &str = "restore";

pub struct Timeline {
    pub id: ShortId,
    directory: PathBuf,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Head {
    pub last_seq: u64,
    pub latest: Option<ShortId>,
    /// Oldest first.
    pub automatic: Vec<ShortId>,
}

#[derive(Debug, Clone)]
pub enum Selector {
    /// The first digits of an id.
    Id(String),
    /// 1 is the latest. Safety checkpoints are not counted.
    Latest(usize),
    Turn {
        conversation: Option<String>,
        turn: u64,
    },
}

impl Selector {
    pub fn parse(text: &str) -> Result<Self, String> {
        match text.strip_prefix('@').map(str::parse) {
            Some(Ok(nth @ 1..)) => Ok(Self::Latest(nth)),
            None if text.len() >= ShortId::SHORTEST_PREFIX && text.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                Ok(Self::Id(format!("{text:.12}").to_ascii_lowercase()))
            }
            _ => Err("expected a checkpoint's id, or @1 for the latest, @2 for the one before".to_owned()),
        }
    }
}

impl Timeline {
    /// That of the worktree with the admin directory `git_dir`, if it has ever had a checkpoint.
    pub fn of(store: &Store, git_dir: &Path) -> Result<Option<Self>> {
        document::read(&Self::link(git_dir))?.map(|id| Self::named(store, id)).transpose()
    }

    /// The document in which a worktree names its timeline.
    pub fn link(git_dir: &Path) -> PathBuf {
        git_dir.join("git-wt-timeline")
    }

    pub fn named(store: &Store, id: ShortId) -> Result<Self> {
        Ok(Self { directory: store.directory(Area::Checkpoints, &id)?, id })
    }

    pub fn all(store: &Store) -> Result<Vec<Self>> {
        fs::parsed_names(&store.area(Area::Checkpoints))?.into_iter().map(|id| Self::named(store, id)).collect()
    }

    /// A new timeline, and the step that gives it to a worktree.
    pub(super) fn begin(store: &Store, git_dir: &Path) -> Result<(Self, Step)> {
        let id = ShortId::random();
        Ok((Self::named(store, id.clone())?, Step::document(&Self::link(git_dir), Some(&id))?))
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn head_path(&self) -> PathBuf {
        self.directory.join(HEAD)
    }

    pub(super) fn head(&self) -> Result<Head> {
        Ok(document::read(&self.head_path())?.unwrap_or_default())
    }

    pub(super) fn path_of(&self, id: &ShortId) -> PathBuf {
        self.directory.join(id.as_str())
    }

    pub(super) fn restoration_path(&self, operation: &ShortId) -> PathBuf {
        self.path_of(operation).with_extension(RESTORATION)
    }

    pub fn checkpoint(&self, id: &ShortId) -> Result<Option<Checkpoint>> {
        document::read(&self.path_of(id))
    }

    pub fn ids(&self) -> Result<Vec<ShortId>> {
        fs::parsed_names(&self.directory)
    }

    /// Oldest first.
    pub fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        let mut all =
            self.ids()?.iter().filter_map(|id| self.checkpoint(id).transpose()).collect::<Result<Vec<_>>>()?;
        all.sort_by_key(|checkpoint| checkpoint.seq);
        Ok(all)
    }

    pub fn restorations(&self) -> Result<Vec<Restoration>> {
        self.restoration_paths()?.iter().filter_map(|path| document::read(path).transpose()).collect()
    }

    pub fn restoration_paths(&self) -> Result<Vec<PathBuf>> {
        let paths = fs::names(&self.directory)?.into_iter().map(|name| self.directory.join(name));
        Ok(paths.filter(|path| path.extension().is_some_and(|it| it == RESTORATION)).collect())
    }

    /// The checkpoint that `selector` names in the worktree of `git_dir`. An id may also be any other worktree's.
    pub fn select(store: &Store, git_dir: &Path, selector: &Selector) -> Result<Checkpoint> {
        let own = Self::of(store, git_dir)?;
        let found = match (selector, &own) {
            (Selector::Id(prefix), _) => match Self::find(own.iter(), prefix)? {
                None => Self::find(Self::all(store)?.iter(), prefix)?,
                found => found,
            },
            (Selector::Latest(nth), Some(own)) => own.nth_latest(*nth)?,
            (Selector::Turn { conversation, turn }, Some(own)) => own.at_turn(conversation.as_ref(), *turn)?,
            (_, None) => None,
        };
        let what = match selector {
            Selector::Id(prefix) => prefix.clone(),
            Selector::Latest(nth) => format!("@{nth}"),
            Selector::Turn { turn, .. } => format!("for turn {turn}"),
        };
        found.ok_or_else(|| {
            Error::refused("no-such-checkpoint", format!("there is no checkpoint {what}"))
                .hint(Hint::wt(&["checkpoint", "list"]))
        })
    }

    fn find<'a>(timelines: impl Iterator<Item = &'a Self>, prefix: &str) -> Result<Option<Checkpoint>> {
        let timelines: Vec<&Self> = timelines.collect();
        let known = || Ok(timelines.iter().map(|it| it.ids()).collect::<Result<Vec<_>>>()?.concat());
        let Some(id) = ShortId::complete(prefix, known)? else { return Ok(None) };
        timelines.iter().find_map(|timeline| timeline.checkpoint(&id).transpose()).transpose()
    }

    /// Of any class.
    pub(super) fn newest(&self) -> Result<Option<Checkpoint>> {
        match self.head()?.latest {
            Some(id) => self.checkpoint(&id),
            None => Ok(self.checkpoints()?.pop()),
        }
    }

    fn nth_latest(&self, nth: usize) -> Result<Option<Checkpoint>> {
        let latest = self.head()?.latest.filter(|_| nth == 1).map(|id| self.checkpoint(&id)).transpose()?.flatten();
        match latest.filter(|latest| latest.class != Class::Safety) {
            None => Ok(self.checkpoints()?.into_iter().rev().filter(|it| it.class != Class::Safety).nth(nth - 1)),
            latest => Ok(latest),
        }
    }

    /// The latest for that turn, if only one conversation has had it.
    fn at_turn(&self, conversation: Option<&String>, turn: u64) -> Result<Option<Checkpoint>> {
        let is_meant = |mark: &&super::Mark| {
            mark.turn == Some(turn) && conversation.is_none_or(|it| mark.conversation.as_ref() == Some(it))
        };
        let mut all = self.checkpoints()?;
        all.retain(|checkpoint| checkpoint.marks.iter().any(|mark| is_meant(&mark)));
        let conversations: std::collections::BTreeSet<_> =
            all.iter().flat_map(|it| it.marks.iter().filter(is_meant)).map(|it| &it.conversation).collect();
        if all.len() > 1 && conversations.len() > 1 {
            return Err(Error::refused(
                "ambiguous-checkpoint",
                format!("several conversations have a turn {turn}: give --conversation"),
            ));
        }
        Ok(all.pop())
    }
}
