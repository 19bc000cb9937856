//! The live values of an argument, chosen by the name of its placeholder. Where there are none, shells offer files.

use clap::Arg;

use super::complete::{Candidate, Position};
use crate::{
    allocation::Worktree,
    archive::{Entry, catalog},
    base::{Reporter, Result, text},
    checkpoint::{Class, Timeline},
    cli::table,
    journal::{Mode, Session},
};

struct Silence;

impl Reporter for Silence {}

pub fn of(argument: &Arg, at: &Position) -> Vec<Candidate> {
    let fixed = argument.get_possible_values();
    if argument.get_action().takes_values() && !fixed.is_empty() {
        return fixed.iter().map(|value| Candidate::new(value.get_name(), "")).collect();
    }
    let placeholder = argument.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str());
    let live = |session: Session| match (placeholder, at.family()) {
        ("name", _) if argument.get_long() == Some("name") => Ok(Vec::new()),
        ("name", "acquire") => {
            let mut tasks = worktrees(&session, at, true)?;
            let others: Vec<_> = refs(&session, &[LOCAL])?
                .into_iter()
                .filter(|it| tasks.iter().all(|task| task.value != it.value))
                .collect();
            tasks.extend(others);
            Ok(tasks)
        }
        ("name", family) => worktrees(&session, at, ["land", "park", "resume", "handoff"].contains(&family)),
        ("entry", "queue") => worktrees(&session, at, true),
        ("entry", _) => entries(&session),
        ("branch", _) => refs(&session, &[LOCAL]),
        ("rev", _) => refs(&session, &[LOCAL, ("refs/remotes/", "remote branch"), ("refs/tags/", "tag")]),
        ("checkpoint", _) => checkpoints(&session, at),
        _ => Ok(Vec::new()),
    };
    Session::open(&Silence, Mode::default(), false).and_then(live).unwrap_or_default()
}

const LOCAL: (&str, &str) = ("refs/heads/", "branch");

fn worktrees(session: &Session, at: &Position, only_tasks: bool) -> Result<Vec<Candidate>> {
    let all = Worktree::all(session)?.into_iter().filter(|it| it.record.is_some() || !only_tasks);
    // The word may be `--worktree=<start>`.
    let all = all.filter(|it| it.name.starts_with(at.word) || at.word.contains('='));
    all.map(|it| Ok(Candidate::new(&it.name, text::word(&it.standing()?)))).collect()
}

fn refs(session: &Session, kinds: &[(&str, &str)]) -> Result<Vec<Candidate>> {
    let mut found = Vec::new();
    for (prefix, kind) in kinds {
        let names = session.repo.refs_under(prefix)?.into_iter().map(|(name, _)| name);
        found.extend(names.map(|name| Candidate::new(name.strip_prefix(prefix).unwrap_or(&name), kind)));
    }
    Ok(found)
}

fn entries(session: &Session) -> Result<Vec<Candidate>> {
    let mut found = Vec::new();
    for entry in catalog::ids(&session.store)?.iter().filter_map(|id| Entry::read(&session.store, id).ok()?) {
        let age = table::age(entry.created);
        found.push(Candidate::new(&entry.id, format!("{}, {age} ago", entry.name)));
        if entry.restored_by.is_none() && found.iter().all(|it| it.value != entry.name) {
            found.push(Candidate::new(&entry.name, "its latest entry"));
        }
    }
    Ok(found)
}

fn checkpoints(session: &Session, at: &Position) -> Result<Vec<Candidate>> {
    let worktree = Worktree::select(session, at.worktree)?;
    let Some(timeline) = Timeline::of(&session.store, &worktree.require_present()?.git_dir)? else {
        return Ok(Vec::new());
    };
    let is_counted = at.word.contains('@');
    let latest_first = timeline.checkpoints()?.into_iter().rev().filter(|it| !is_counted || it.class != Class::Safety);
    let candidates = latest_first.zip(1..).map(|(it, nth)| {
        let value = if is_counted { format!("@{nth}") } else { it.id.to_string() };
        let message = it.marks.iter().rev().find_map(|mark| mark.message.clone());
        Candidate::new(value, format!("{}, {} ago", message.unwrap_or(text::word(&it.class)), table::age(it.created)))
    });
    Ok(candidates.collect())
}
