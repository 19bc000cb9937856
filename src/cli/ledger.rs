use std::{io::Read, path::PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    console::{BOLD, Console, DIM, PLAIN},
    options::Changing,
    respond::Run,
    values,
};
use crate::{
    allocation::{
        Worktree,
        lease::{self, Writer},
    },
    base::{Context, Error, Hint, Reporter, Result, text},
    journal::{Mode, Outcome, Session},
    ledger::{
        Site,
        numbers::{self, Reserved},
        proposal::{self, Proposal},
        repair::{self, Repaired},
        request::Request,
    },
    settings,
};

const EXAMPLES: &str = "Examples:
  Number a new decision record:
      $ mkdir -p docs/adr && echo Use git. > docs/adr/0001-use-git.md
      $ git wt ledger next --dir docs/adr

  Mend two items that got the same number:
      $ mkdir backlog && git config wt.ledger backlog
      $ for id in a b; do printf -- '---\\nid: %s\\nnumber: 7\\n---\\n' $id > backlog/$id.md; done
      $ git wt ledger propose
      $ git wt ledger repair --commit";

/// Prevent and repair the duplicate numbers that parallel branches mint
///
/// A ledger is a directory of Markdown items with YAML front matter: a unique `id`, perhaps a `number`, and
/// `depends_on`, `related` and `parent`, which refer to ids. `check` and `next` also serve a directory that is numbered by
/// file name, such as 0042-use-postgres.md; its files are never renamed.
///
/// `git wt land` never publishes a new duplicate in a wt.ledger: it repairs the candidate, or refuses.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The ledger, in place of wt.ledger
    #[arg(long, value_name = "dir", global = true)]
    dir: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Report every problem with its path and field, and exit 1 if there is any
    Check,
    /// Reserve and print a number that no worktree, local branch or earlier call has
    Next(Changing),
    /// Show the duplicates and the moves that would mend them, and write nothing
    ///
    /// In each group the item that is on trunk keeps its number, or else the one with the smallest id.
    Propose,
    /// Apply the proposal, changing only the digits of each number
    Repair {
        /// Apply the request in this JSON file, or with - on standard input
        #[arg(long, value_name = "file")]
        input: Option<PathBuf>,
        /// Commit the new numbers, and nothing else that is staged or edited
        #[arg(long)]
        commit: bool,
        #[command(flatten)]
        changing: Changing,
    },
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer {
    Checked { ledgers: Vec<Checked> },
    Reserved(Reserved),
    Proposed(Proposal),
    Repaired(Repaired),
}

#[derive(Serialize, JsonSchema)]
pub struct Checked {
    dir: String,
    items: usize,
    revision: String,
}

impl Run for Args {
    type Result = Answer;

    fn mode(&self) -> Result<Mode> {
        match &self.action {
            Action::Next(changing) | Action::Repair { changing, .. } => changing.mode(),
            Action::Check | Action::Propose => Ok(Mode::default()),
        }
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Answer>> {
        let worktree = Worktree::current(session)?;
        let dirs = if self.dir.is_some() {
            values::paths_in_worktree(&session.repo, self.dir.as_slice())?
        } else {
            settings::ledgers(&session.repo)?
        };
        let sites: Vec<Site> = dirs.into_iter().map(|dir| Site { root: worktree.path.clone(), dir }).collect();
        let site = match (&sites[..], &self.action) {
            ([], _) => return Err(Error::refused("no-ledger", "no ledger is named: give --dir, or set wt.ledger")),
            (_, Action::Check) => return check(&sites).map(Outcome::Done),
            ([only], _) => only,
            _ => return Err(Error::usage("wt.ledger names several ledgers: choose one with --dir")),
        };
        Ok(match &self.action {
            Action::Next(_) => numbers::reserve(session, site)?.map(Answer::Reserved),
            Action::Repair { input, commit, .. } => {
                worktree.require_owner(session)?;
                lease::require_unopposed(&worktree, &Writer::caller())?;
                repair::repair(session, site, input.as_ref().map(read_request).transpose()?.as_ref(), *commit)?
                    .map(Answer::Repaired)
            }
            _ => Outcome::Done(Answer::Proposed(proposal::propose(session, site, &site.read()?)?)),
        })
    }

    fn show(&self, answer: &Answer, session: &Session, console: &Console) {
        match answer {
            Answer::Checked { ledgers } => ledgers
                .iter()
                .for_each(|it| console.note(&format!("'{}' is valid, with {}", it.dir, text::count(it.items, "item")))),
            Answer::Reserved(reserved) => console.line(&reserved.text),
            Answer::Proposed(Proposal { request: None, .. }) | Answer::Repaired(Repaired { repair_id: None, .. }) => {
                console.note("No number is duplicated")
            }
            Answer::Proposed(Proposal { ledger_snapshot_revision, groups, request: Some(request) }) => {
                console.styled(&[(DIM, ledger_snapshot_revision)]);
                for (group, item) in groups.iter().flat_map(|group| group.items.iter().map(move |item| (group, item))) {
                    let to = request
                        .changes
                        .iter()
                        .find(|change| change.item_id == item.id)
                        .map_or("stays".to_owned(), |it| format!("-> {}", it.replacement_number));
                    let referrers = if item.referenced_by.is_empty() {
                        String::new()
                    } else {
                        format!(", referred to by {}", text::some_of(&item.referenced_by))
                    };
                    console.styled(&[
                        (BOLD, &format!("{} {to}", group.number)),
                        (PLAIN, &format!("  {} ({}){referrers}", item.path, item.id)),
                    ]);
                }
                console.hint(&format!("to apply it: {}", Hint::wt(&["ledger", "repair"])));
            }
            Answer::Repaired(Repaired { changes, commit, repeated, .. }) => {
                changes.iter().for_each(|it| {
                    console.note(&format!(
                        "{} '{}' from {} to {}",
                        if *repeated { "Already renumbered" } else { "Renumbered" },
                        it.path,
                        it.from,
                        it.to
                    ))
                });
                commit.iter().for_each(|commit| console.note(&format!("Committed {commit:.10}")));
                console.hint(&format!("to take it back: {}", super::undo::hint(session, None, false)));
            }
        }
    }
}

fn check(sites: &[Site]) -> Result<Answer> {
    let (mut ledgers, mut problems) = (Vec::new(), Vec::new());
    for site in sites {
        let ledger = site.read()?;
        problems.extend(ledger.problems(&site.dir));
        ledgers.push(Checked { dir: site.dir.to_string(), items: ledger.items.len(), revision: ledger.revision() });
    }
    if problems.is_empty() {
        return Ok(Answer::Checked { ledgers });
    }
    Err(Error::refused("invalid-ledger", format!("the ledger has {}", text::count(problems.len(), "problem")))
        .blockers(problems))
}

fn read_request(input: &PathBuf) -> Result<Request> {
    const LARGEST: u64 = 16 << 20;
    let source: Box<dyn Read> = if input == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(input).cannot("open", input)?)
    };
    let mut json = Vec::new();
    if source.take(LARGEST).read_to_end(&mut json).cannot("read", input)? as u64 == LARGEST {
        return Err(Error::refused("invalid-request", "the request is larger than 16 MB"));
    }
    Request::parse(&json)
}
