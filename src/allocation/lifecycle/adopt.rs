//! `adopt`: a record and a marker for worktrees that were made without us. Their files are not touched.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    allocation::{Worktree, inspect::Summary, reserve::Others},
    base::{Error, Result, text},
    git::{Head, Trunk},
    journal::{Claim, Claims, Operation, Outcome, Plan, Session, Step},
    store::{Base, Marker, Name, Record, log::Receipt},
};

pub enum Which<'a> {
    One { selector: Option<&'a str>, name: Option<Name> },
    All,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Adoptions {
    pub adopted: Vec<Summary>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Skipped {
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    pub reason: String,
}

struct Candidate {
    worktree: Worktree,
    head: Head,
    name: Name,
    admin: String,
    port: u16,
    /// The record of a worktree of this name that was removed with git.
    replaces: Option<uuid::Uuid>,
}

pub fn adopt(session: &Session, which: &Which) -> Result<Outcome<Adoptions>> {
    Operation::run(
        session,
        &[],
        |claims| decide(session, which, claims),
        |operation, (candidates, skipped)| {
            let actions =
                candidates.iter().map(|it| format!("adopt '{}' as '{}'", it.worktree.path.display(), it.name));
            if let Some(preview) = operation.preview(actions.collect(), || Ok(String::new()))? {
                return Ok(Outcome::Planned(preview));
            }
            let mut plan = Plan::new(Receipt::of("adopted", candidates.iter().map(|it| it.name.to_string())));
            let (mut adopted, mut saves) = (Vec::new(), Vec::new());
            for candidate in candidates {
                let record = candidate.record(session)?;
                plan.reversible.push(Step::document(
                    &Marker::path(&candidate.worktree.require_present()?.git_dir),
                    Some(&record.marker()),
                )?);
                saves.extend(
                    candidate.replaces.map(|id| Step::remove_file(&session.store.record_path(id))).transpose()?,
                );
                saves.push(Step::save_record(&session.store, &record)?);
                adopted.push(Worktree { name: record.name.to_string(), record: Some(record), ..candidate.worktree });
            }
            plan.finishing = saves;
            if !adopted.is_empty() {
                operation.apply(plan)?;
            }
            Ok(Outcome::Done(Adoptions {
                adopted: adopted.iter().map(|it| Summary::brief(&session.repo, it)).collect(),
                skipped,
            }))
        },
    )
}

fn decide(session: &Session, which: &Which, claims: &mut Claims) -> Result<(Vec<Candidate>, Vec<Skipped>)> {
    let all = Worktree::all(session)?;
    let chosen = match which {
        Which::One { selector, .. } => vec![Worktree::select(session, *selector)?],
        Which::All => all.iter().filter(|it| it.record.is_none() && !it.is_main()).cloned().collect(),
    };
    let mut names: Vec<String> =
        all.iter().filter(|it| it.record.is_some() && it.registration.is_some()).map(|it| it.name.clone()).collect();
    let (mut candidates, mut skipped) = (Vec::new(), Vec::new());
    for worktree in chosen {
        claims.extend(worktree.claims());
        let path = worktree.path.clone();
        if worktree.record.is_some() {
            worktree.require_owner(session)?;
            skipped.push(Skipped { path, reason: format!("it is managed already, as '{}'", worktree.name) });
            continue;
        }
        match Candidate::of(session, which, worktree, &all, &names, claims) {
            Ok(candidate) => {
                names.push(candidate.name.to_string());
                candidates.push(candidate);
            }
            Err(error) if matches!(which, Which::All) => skipped.push(Skipped { path, reason: error.message }),
            Err(error) => return Err(error),
        }
    }
    Ok((candidates, skipped))
}

impl Candidate {
    fn of(
        session: &Session,
        which: &Which,
        worktree: Worktree,
        all: &[Worktree],
        taken: &[String],
        claims: &mut Claims,
    ) -> Result<Self> {
        let refuse = |code, why: &str| Error::refused(code, format!("'{}' {why}", worktree.path.display()));
        if let Some((_, damage)) = &worktree.damage {
            return Err(damage.clone());
        }
        if worktree.is_main() {
            return Err(refuse("main-worktree", "is the main worktree"));
        }
        let admin = worktree.require_present()?.git_dir.file_name().and_then(|name| name.to_str()).map(str::to_owned);
        let admin = admin.ok_or_else(|| refuse("invalid-name", "has an admin directory whose name is not UTF-8"))?;
        let head = worktree.head(&session.repo)?;
        let wanted: Vec<String> = match which {
            Which::All if head.branch.is_none() => {
                return Err(refuse("detached", "is detached, and may belong to another tool's pool"));
            }
            Which::One { name: Some(name), .. } => vec![name.to_string()],
            _ => head.branch.iter().map(ToString::to_string).chain(unique_tails(&worktree, all)).collect(),
        };
        let name = wanted.iter().filter(|name| !taken.contains(name)).find_map(|name| Name::parse(name).ok());
        let name = name.ok_or_else(|| refuse("name-taken", "has no name that is free: give one with --name"))?;
        claims.take(Claim::Name(name.to_string()));
        let port = Others::than(name.as_str(), all).ports(session, None, claims)?;
        let replaces = all.iter().filter_map(|it| it.record.as_ref()).find(|it| it.name == name).map(|it| it.id);
        Ok(Self { worktree, head, name, admin, port, replaces })
    }

    fn record(&self, session: &Session) -> Result<Record> {
        let repo = &session.repo;
        let trunk = repo.trunk()?.map(|trunk| trunk.start(repo)).transpose()?;
        let base = match (trunk, self.head.commit) {
            (Some((name, tip)), Some(commit)) => Base { name, commit: repo.merge_base(tip, commit)?.unwrap_or(commit) },
            (Some((name, commit)), None) => Base { name, commit },
            (None, Some(commit)) => Base { name: "HEAD".to_owned(), commit },
            (None, None) => return Err(Trunk::unknown()),
        };
        let record = Record::new(
            self.name.clone(),
            session.owner()?.clone(),
            self.admin.clone(),
            &self.worktree.path,
            base,
            self.port,
        );
        Ok(Record { branch: self.head.branch.clone(), ..record })
    }
}

/// The ends of its path that no other worktree's has, shortest first: `a/app`, if there is a `b/app`.
fn unique_tails(worktree: &Worktree, all: &[Worktree]) -> Vec<String> {
    let parts: Vec<_> = worktree.path.iter().skip(1).collect();
    let tails = (0..parts.len()).rev().map(|first| &parts[first..]);
    let is_unique =
        |tail: &&[_]| all.iter().filter(|other| other.path.ends_with(tail.iter().collect::<PathBuf>())).count() == 1;
    let plain = |part: &&std::ffi::OsStr| part.to_string_lossy().trim_start_matches(['.', '-']).to_owned();
    tails.filter(is_unique).map(|tail| tail.iter().map(plain).collect::<Vec<_>>().join("/")).collect()
}
