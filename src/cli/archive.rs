use std::{path::PathBuf, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    console::{BOLD, Console, DIM, PLAIN, RED, YELLOW},
    options::Changing,
    respond::Run,
    table::{self, Cell},
    undo::Elsewhere,
    values,
};
use crate::{
    allocation::{
        release::{self, Releases},
        revive::Revived,
    },
    archive::catalog::{self, Listed},
    base::{Error, Reporter, Result, ShortId, text},
    journal::{Mode, Outcome, Session},
    upkeep::archiving::{self, Consent},
};

const EXAMPLES: &str = r#"Examples:
  Put a task away, and later take one file from it:
      $ echo draft > "$(git wt acquire spike)/notes.txt"
      $ git wt archive create spike
      $ git wt archive restore spike --path ../rescued -- notes.txt

  Destroy what is more than a year old:
      $ git wt archive delete --older-than 365d --yes"#;

/// Put worktrees away, and look into, restore or delete what has been saved
///
/// The archive holds everything that release and clean saved. An entry belongs to the owner of its task. It is named
/// by its id, or by the name of its worktree, which means your latest. One with work that exists nowhere else never
/// expires; any other goes with the first `git wt gc` after 30 days.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Put whole worktrees away with their uncommitted work, checkpoints and records: all of them, or none
    ///
    /// They must be out of use. Their branches stay.
    Create {
        /// Names, paths or checked-out branches
        #[arg(value_name = "name", required_unless_present_any = ["idle", "merged"], conflicts_with_all = ["idle", "merged"])]
        names: Vec<String>,
        /// Your tasks in which nothing has changed for this long
        #[arg(long, value_name = "duration", value_parser = text::duration)]
        idle: Option<Duration>,
        /// Your tasks that are merged
        #[arg(long)]
        merged: bool,
        #[command(flatten)]
        changing: Changing,
    },
    /// List the entries with their sizes, and say which hold work that exists nowhere else
    List,
    /// Verify one entry, and show what it holds
    Show {
        /// An id, or a worktree's name
        #[arg(value_name = "entry")]
        entry: String,
    },
    /// Bring back an entry, or copies of single files; nothing is overwritten
    ///
    /// Single files go into the worktree of the entry's name, or into `--path`.
    Restore {
        /// An id, or a worktree's name
        #[arg(value_name = "entry")]
        entry: String,
        #[command(flatten)]
        elsewhere: Elsewhere,
        #[command(flatten)]
        changing: Changing,
        /// Only these files and directories, from the root
        #[arg(value_name = "path", last = true)]
        paths: Vec<PathBuf>,
    },
    /// Destroy entries, with their checkpoints; it names the unique work that would go, and asks
    Delete {
        /// Whole ids, or worktrees' names
        #[arg(value_name = "entry", required_unless_present = "older_than", conflicts_with = "older_than")]
        entries: Vec<String>,
        /// Your entries that are older than this
        #[arg(long, value_name = "duration", value_parser = text::duration)]
        older_than: Option<Duration>,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
        #[command(flatten)]
        changing: Changing,
    },
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer {
    Created(Releases),
    Listed { entries: Vec<Listed> },
    Shown(Listed),
    Restored { operation: ShortId, restored: Vec<Revived> },
    Deleted { deleted: Vec<Listed> },
}

impl Run for Args {
    type Result = Answer;

    fn mode(&self) -> Result<Mode> {
        match &self.action {
            Action::Create { changing, .. } | Action::Restore { changing, .. } | Action::Delete { changing, .. } => {
                changing.mode()
            }
            Action::List | Action::Show { .. } => Ok(Mode::default()),
        }
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Answer>> {
        let select = |entry: &String| catalog::select(session, entry);
        Ok(match &self.action {
            Action::List => Outcome::Done(Answer::Listed { entries: archiving::list(session)? }),
            Action::Show { entry } => {
                let gone = || Error::refused("no-such-entry", format!("'{entry}' has just been deleted"));
                Outcome::Done(Answer::Shown(
                    archiving::describe(session, &[select(entry)?], true)?.pop().ok_or_else(gone)?,
                ))
            }
            Action::Create { names, idle, merged, .. } => {
                let selectors =
                    if names.is_empty() { archiving::choose(session, *idle, *merged)? } else { names.clone() };
                if selectors.is_empty() {
                    return Ok(Outcome::Done(Answer::Created(Releases::default())));
                }
                release::release(
                    session,
                    &release::Request { selectors, archive: true, keep_branch: true, ..Default::default() },
                )?
                .map(Answer::Created)
            }
            Action::Restore { entry, elsewhere, paths, .. } => {
                let (id, options, paths) = (select(entry)?, elsewhere.options()?, values::paths_from_root(paths)?);
                archiving::restore(session, id, &paths, &options)?
                    .map(|(operation, restored)| Answer::Restored { operation, restored })
            }
            Action::Delete { entries, older_than, yes, .. } => {
                let mut ids = match *older_than {
                    Some(age) => archiving::older_than(session, age)?,
                    None => {
                        entries.iter().map(|it| catalog::select_exactly(session, it)).collect::<Result<Vec<_>>>()?
                    }
                };
                ids.sort();
                ids.dedup();
                archiving::delete(session, &ids, if *yes { Consent::Given } else { Consent::Ask })?
                    .map(|deleted| Answer::Deleted { deleted })
            }
        })
    }

    fn show(&self, answer: &Answer, session: &Session, console: &Console) {
        let print = |entries: &[Listed]| {
            table::print(
                console,
                &["ID", "NAME", "OWNER", "KIND", "AGE", "SIZE", "UNIQUE WORK"],
                entries.iter().map(row).collect(),
            )
        };
        match answer {
            Answer::Created(releases) if releases.operation.is_none() => console.note("Nothing to archive"),
            Answer::Created(releases) => super::release::report(releases, session, console),
            Answer::Listed { entries } if entries.is_empty() => console.note("The archive is empty"),
            Answer::Listed { entries } => print(entries),
            Answer::Shown(entry) => {
                print(std::slice::from_ref(entry));
                entry.damaged.iter().for_each(|damage| console.styled(&[(RED, damage)]));
                entry.unique.iter().for_each(|work| console.styled(&[(YELLOW, "unique  "), (PLAIN, work)]));
                entry.paths.iter().for_each(|path| console.styled(&[(DIM, "path    "), (PLAIN, path)]));
            }
            Answer::Restored { restored, .. } => restored.iter().for_each(|it| console.path(&it.path)),
            Answer::Deleted { deleted } => {
                let size = text::size(deleted.iter().map(|it| it.size).sum());
                deleted.iter().for_each(|it| console.note(&format!("Deleted {} of '{}'", it.id, it.name)));
                console.note(&format!("Deleted {}, {size}", text::count(deleted.len(), "archive entry")));
            }
        }
    }
}

fn row(it: &Listed) -> Vec<Cell> {
    let unique = if it.damaged.is_some() { (RED, "damaged".to_owned()) } else { (YELLOW, it.unique.join("; ")) };
    vec![
        (YELLOW, it.id.to_string()),
        (BOLD, it.name.clone()),
        (PLAIN, it.owner.as_ref().map(ToString::to_string).unwrap_or_default()),
        (PLAIN, text::word(&it.kind)),
        (DIM, table::age(it.created)),
        (PLAIN, text::size(it.size)),
        unique,
    ]
}
