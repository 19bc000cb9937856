//! `.wtconfig`: the settings that a team shares.
//!
//! It can run commands and mark files for deletion. So it is read from trunk's commit, never from a worktree, without
//! includes, and it counts only once this user has approved its exact content.

use std::path::PathBuf;

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{Digest, Error, Hint, RelPath, Result},
    git::{Config, ObjectId, Repo, mode},
    journal::{Claim, Operation, Outcome, Plan, Session, Step},
    os::{Stat, fs},
    store::{Area, Store, document, log::Receipt},
};

const FILE: &str = ".wtconfig";
const LARGEST: u64 = 1 << 20;

/// A version of the file that has been approved, with what git read in it.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Approval {
    digest: Digest,
    settings: Vec<(String, String)>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Trusted {
    /// The SHA-256 of the approved file, or null if none is approved now.
    pub digest: Option<String>,
    /// The settings that came (`+`) and went (`-`).
    pub changes: Vec<String>,
}

/// Puts the team's settings beneath the personal ones if they are approved, and says whether all is in order.
pub fn load(session: &Session) -> Result<bool> {
    let digest = match on_trunk(&session.repo) {
        Ok(None) => return Ok(true),
        Ok(Some((_, digest))) => digest,

        // What cannot be read may be there, and cannot have been approved. `trust` says why.
        Err(_) => return Ok(false),
    };
    let approval = approved(&session.store)?.filter(|approval| approval.digest == digest);
    if let Some(approval) = &approval {
        session.repo.config()?.add_defaults(&approval.settings);
    }
    Ok(approval.is_some())
}

/// Like [`load`], but a person is shown what is not approved and asked, and anyone else is warned.
pub fn load_or_ask(session: &Session) -> Result<()> {
    if load(session)? {
        return Ok(());
    }
    if let Ok(Some(offered)) = offered(&session.repo)
        && !session.mode.dry_run
    {
        let mut details = vec![format!("Trunk's {FILE} can run commands, and is not approved as it stands:")];
        details.extend(changes(approved(&session.store)?.as_ref(), Some(&offered)));
        if session.reporter.confirm(&details, "Trust it?") {
            record(session, Some(offered))?;
            return load(session).map(drop);
        }
    }
    session.reporter.warn(&format!("trunk's {FILE} is not trusted, so it is ignored"), Some(Hint::wt(&["trust"])));
    Ok(())
}

pub fn trust(session: &Session) -> Result<Outcome<Trusted>> {
    let absent = || Error::refused("no-wtconfig", format!("trunk has no {FILE} to trust"));
    record(session, Some(offered(&session.repo)?.ok_or_else(absent)?))
}

pub fn revoke(session: &Session) -> Result<Outcome<Trusted>> {
    record(session, None)
}

fn record(session: &Session, new: Option<Approval>) -> Result<Outcome<Trusted>> {
    let claim = Claim::path(&path(&session.store));
    Operation::holding(session, &[claim], |operation| {
        let old = approved(&session.store).ok().flatten();
        let trusted = Trusted {
            digest: new.as_ref().map(|it| it.digest.to_string()),
            changes: changes(old.as_ref(), new.as_ref()),
        };
        let actions = trusted.changes.iter().map(|change| format!("approve: {change}")).collect();
        if let Some(preview) = operation.preview(actions, || Ok(format!("{:?}", trusted.digest)))? {
            return Ok(Outcome::Planned(preview));
        }
        if old.map(|it| it.digest) != new.as_ref().map(|it| it.digest) {
            let mut plan = Plan::new(match &trusted.digest {
                Some(digest) => Receipt::new("trusted", format!("trusted {FILE} with digest {digest}"), []),
                None => Receipt::new("distrusted", format!("revoked trust in {FILE}"), []),
            });
            plan.reversible.push(Step::document(&path(&session.store), new.as_ref())?);
            operation.apply(plan)?;
        }
        Ok(Outcome::Done(trusted))
    })
}

/// In a shared repository, each user approves for themselves.
fn path(store: &Store) -> PathBuf {
    store.area(Area::Trust).join(fs::current_user().to_string())
}

fn approved(store: &Store) -> Result<Option<Approval>> {
    let is_own = Stat::of(path(store))?.is_some_and(|stat| stat.user == fs::current_user());
    if is_own { document::read(&path(store)) } else { Ok(None) }
}

fn on_trunk(repo: &Repo) -> Result<Option<(ObjectId, Digest)>> {
    match repo.trunk().and_then(|trunk| trunk.map(|it| it.start(repo)).transpose()) {
        Ok(Some((_, commit))) => in_commit(repo, commit),
        Err(error) if error.is_io() || error.code == "git" => Err(error),
        // A command that needs a trunk says itself that there is none.
        _ => Ok(None),
    }
}

/// The digest of trunk's file, if it has one.
pub fn digest(repo: &Repo) -> Result<Option<Digest>> {
    Ok(on_trunk(repo)?.map(|(_, digest)| digest))
}

/// Whether `commit` has a file other than that with the digest `known`.
pub fn is_new_in(repo: &Repo, commit: ObjectId, known: Option<Digest>) -> bool {
    in_commit(repo, commit).map_or(true, |found| found.is_some_and(|(_, digest)| Some(digest) != known))
}

fn in_commit(repo: &Repo, commit: ObjectId) -> Result<Option<(ObjectId, Digest)>> {
    let tree = repo.tree_of(Some(commit))?;
    let entry = repo.tree_entry(tree, &RelPath::new(FILE)).or_else(|_| {
        // A partial clone may lack the tree, and git fetches it.
        repo.location.git().args(["cat-file", "-s", &tree.to_string()]).run()?;
        repo.tree_entry(tree, &RelPath::new(FILE))
    });
    let blob = match entry? {
        None => return Ok(None),
        Some((mode::FILE | mode::EXECUTABLE, blob)) => blob,
        Some(_) => return Err(Error::refused("bad-wtconfig", format!("trunk's {FILE} is not a regular file"))),
    };
    if repo.blob_size(blob).is_ok_and(|size| size > LARGEST) {
        return Err(Error::refused("bad-wtconfig", format!("trunk's {FILE} is larger than 1 MB")));
    }
    Ok(Some((blob, Digest::of(repo.blob(blob)?))))
}

fn offered(repo: &Repo) -> Result<Option<Approval>> {
    let Some((blob, digest)) = on_trunk(repo)? else { return Ok(None) };
    let config = Config::of_text(&repo.location, &repo.blob(blob)?);
    let config =
        config.map_err(|error| Error::refused("bad-setting", format!("trunk's {FILE} cannot be read: {error}")))?;
    let settings = config.under("wt.").map(|(key, value)| (format!("wt.{key}"), value.to_str_lossy().into_owned()));
    Ok(Some(Approval { digest, settings: settings.collect() }))
}

fn changes(old: Option<&Approval>, new: Option<&Approval>) -> Vec<String> {
    let only_in = |sign: char, one: Option<&Approval>, other: Option<&Approval>| -> Vec<String> {
        let settings =
            one.iter().flat_map(|it| &it.settings).filter(|it| other.is_none_or(|other| !other.settings.contains(it)));
        settings.map(|(key, value)| format!("{sign} {key} = {value}")).collect()
    };
    [only_in('-', old, new), only_in('+', new, old)].concat()
}
