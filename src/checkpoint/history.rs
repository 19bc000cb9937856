//! A timeline as people read it: checkpoints, restores and commits, in order.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Checkpoint, Class, Mark, Timeline};
use crate::{
    base::{RelPath, Result, ShortId},
    git::{ObjectId, Repo},
    journal::recover::Outcome,
    os::FileKind,
    store::Store,
};

/// After a rebase or a merge, only the latest of the new commits are shown.
const MOST_COMMITS_BETWEEN: usize = 20;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Moment {
    pub id: String,
    #[schemars(with = "String")]
    pub time: Timestamp,
    #[serde(flatten)]
    pub what: What,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum What {
    Checkpoint {
        /// 1 for the latest. A safety checkpoint has none.
        nth: Option<usize>,
        class: Class,
        marks: Vec<Mark>,
        head: Option<String>,
        /// The number of paths that differed from `HEAD`.
        changes: usize,
        /// What it holds of ignored and outside content.
        with: Vec<String>,
        /// What a restore would not bring back.
        omitted: Vec<String>,
    },
    Restore {
        checkpoint: ShortId,
        safety: ShortId,
        outcome: Outcome,
    },
    Commit {
        subject: String,
    },
}

impl Moment {
    pub fn of(checkpoint: &Checkpoint, nth: Option<usize>) -> Self {
        let Checkpoint { id, created, class, marks, snapshot, with, external, omitted, .. } = checkpoint;
        let is_file = |path: &&&RelPath| {
            snapshot.file(path.as_bytes()).is_none_or(|it| it.content.kind() != Some(FileKind::Directory))
        };
        let what = What::Checkpoint {
            nth,
            class: *class,
            marks: marks.clone(),
            head: snapshot.head.commit.map(String::from),
            changes: snapshot.differing_paths().iter().filter(is_file).count(),
            with: with.iter().map(ToString::to_string).chain(external.iter().map(|it| it.path.to_string())).collect(),
            omitted: omitted.iter().map(ToString::to_string).collect(),
        };
        Self { id: id.to_string(), time: *created, what }
    }
}

/// Oldest first. With a `conversation`, only its checkpoints.
pub fn list(repo: &Repo, store: &Store, conversation: Option<&str>) -> Result<Vec<Moment>> {
    let Some(timeline) = Timeline::of(store, &repo.location.git_dir)? else { return Ok(Vec::new()) };
    let (checkpoints, mut restorations) = (timeline.checkpoints()?, timeline.restorations()?);
    restorations.sort_by_key(|it| it.seq);
    let mut restorations = restorations.into_iter().peekable();
    let mut restores_before = |seq: u64, moments: &mut Vec<Moment>| {
        while let Some(it) = restorations.next_if(|it| it.seq < seq) {
            let what = What::Restore { checkpoint: it.checkpoint, safety: it.safety, outcome: it.outcome };
            moments.push(Moment { id: it.operation.to_string(), time: it.time, what });
        }
    };
    let mut nth = checkpoints.iter().filter(|it| it.class != Class::Safety).count() + 1;
    let (mut moments, mut heads) = (Vec::new(), Vec::new());
    for checkpoint in &checkpoints {
        restores_before(checkpoint.seq, &mut moments);
        moments.extend(new_commits(repo, &mut heads, checkpoint.snapshot.head.commit)?);
        nth -= usize::from(checkpoint.class != Class::Safety);
        if conversation.is_none() || checkpoint.marks.iter().any(|mark| mark.conversation.as_deref() == conversation) {
            moments.push(Moment::of(checkpoint, (checkpoint.class != Class::Safety).then_some(nth)));
        }
    }
    restores_before(u64::MAX, &mut moments);
    moments.extend(new_commits(repo, &mut heads, repo.head()?.commit)?);
    Ok(moments)
}

/// The commits by which `head` is past the `seen` ones, which it then joins.
fn new_commits(repo: &Repo, seen: &mut Vec<ObjectId>, head: Option<ObjectId>) -> Result<Vec<Moment>> {
    let Some(head) = head.filter(|head| !seen.contains(head)) else { return Ok(Vec::new()) };
    let commits = if seen.is_empty() { Vec::new() } else { repo.commits_between(seen, &[head])? };
    seen.push(head);
    let moment = |&commit: &ObjectId| {
        let (time, subject) = repo.time_and_subject(commit)?;
        Ok(Moment { id: format!("{:.12}", commit.to_string()), time, what: What::Commit { subject } })
    };
    commits.iter().take(MOST_COMMITS_BETWEEN).rev().map(moment).collect()
}
