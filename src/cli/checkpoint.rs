use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    console::{CYAN, Console, DIM, PLAIN, YELLOW},
    options::Changing,
    respond::{Run, Settings},
    table::{self, Cell},
};
use crate::{
    allocation::{Worktree, checkpoints},
    base::{Error, Reporter, Result, ShortId, text},
    checkpoint::{
        Class, Mark, Selector, Timeline,
        diff::{self, Diff},
        history::{self, Moment, What},
        take::{Request, Taken},
    },
    git::Repo,
    journal::{Mode, Outcome, Session},
};

const EXAMPLES: &str = "Examples:
  Record the state before a risky change, and see later what changed:
      $ git wt checkpoint -m 'before the refactoring'
      $ git wt checkpoint diff @1

  Record each turn of an agent:
      $ git wt checkpoint --auto --conversation 4f2a --turn 7
      $ git wt checkpoint list";

/// Record a worktree's files and index, and print the checkpoint's id
///
/// It records tracked and untracked files byte for byte, with modes and symlinks, and the index with its stages and
/// flags. It touches no file, index, HEAD or stash, and works in any worktree. If nothing has changed, it prints the
/// previous id, and adds any new message or turn to that checkpoint.
///
/// The id is that of a commit, so `git show` and `git diff` take it. Ignored, filtered and very large files are kept
/// out of git objects, in a file store that no push can publish. Nested repositories and the contents of submodules
/// are not recorded. A checkpoint is named by its id, or as @1 for the latest, @2 for the one before, and so on.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Say what it is
    #[arg(short, long, value_name = "message")]
    message: Option<String>,
    /// Also record this ignored path, or this path outside the worktree; repeatable
    #[arg(long, value_name = "path")]
    with: Vec<PathBuf>,
    /// Tag it with an agent's conversation
    #[arg(long, value_name = "id")]
    conversation: Option<String>,
    /// Tag it with a turn of that conversation
    #[arg(long, value_name = "n")]
    turn: Option<u64>,
    /// Let it go once there are 100 newer automatic ones
    #[arg(long)]
    auto: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    changing: Changing,
}

#[derive(clap::Args)]
pub struct Place {
    /// Act on this worktree, in place of the current one
    #[arg(short, long, value_name = "name")]
    pub worktree: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the timeline: checkpoints, restores and commits, oldest first
    List {
        /// Show only this conversation's checkpoints
        #[arg(long, value_name = "id")]
        conversation: Option<String>,
        #[command(flatten)]
        place: Place,
    },
    /// Show one checkpoint, with the paths that differed from its HEAD
    Show {
        #[command(flatten)]
        which: super::restore::Which,
        #[command(flatten)]
        place: Place,
    },
    /// Show the changes from one checkpoint to another, or to the present
    Diff {
        /// One checkpoint, or two
        #[arg(value_name = "checkpoint", value_parser = Selector::parse, num_args = 1..=2, required = true)]
        checkpoints: Vec<Selector>,
        /// Show only how much each file changed
        #[arg(long)]
        stat: bool,
        #[command(flatten)]
        place: Place,
    },
    /// Destroy checkpoints
    Drop {
        /// The checkpoints
        #[arg(value_name = "checkpoint", value_parser = Selector::parse, required = true)]
        checkpoints: Vec<Selector>,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        changing: Changing,
    },
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer {
    Taken(Taken),
    Timeline {
        timeline: Vec<Moment>,
    },
    Shown {
        #[serde(flatten)]
        checkpoint: Moment,
        #[serde(flatten)]
        diff: Diff,
    },
    Diff(Diff),
    Dropped {
        dropped: Vec<ShortId>,
    },
}

impl Run for Args {
    type Result = Answer;

    fn settings(&self) -> Settings {
        Settings::Personal
    }

    fn mode(&self) -> Result<Mode> {
        if let Some(Action::Drop { changing, .. }) = &self.action { changing } else { &self.changing }.mode()
    }

    fn run(&self, session: &Session, console: &Console) -> Result<Outcome<Answer>> {
        let open = |place: &Place| Worktree::select(session, place.worktree.as_deref())?.open(&session.repo);
        let select = |repo: &Repo, which: &Selector| Timeline::select(&session.store, &repo.location.git_dir, which);
        let color = if console.is_colored() { "--color=always" } else { "--color=never" };
        Ok(Outcome::Done(match &self.action {
            None => {
                return Ok(
                    checkpoints::take(session, self.place.worktree.as_deref(), &self.request()?)?.map(Answer::Taken)
                );
            }
            Some(Action::Drop { checkpoints, place, .. }) => {
                return Ok(checkpoints::drop(session, place.worktree.as_deref(), checkpoints)?
                    .map(|dropped| Answer::Dropped { dropped }));
            }
            Some(Action::List { conversation, place }) => {
                Answer::Timeline { timeline: history::list(&open(place)?, &session.store, conversation.as_deref())? }
            }
            Some(Action::Show { which, place }) => {
                let repo = open(place)?;
                let checkpoint = select(&repo, &which.selector()?)?;
                Answer::Shown {
                    diff: diff::from_head(&repo, &checkpoint, &[color, "--stat", "--summary"])?,
                    checkpoint: Moment::of(&checkpoint, None),
                }
            }
            Some(Action::Diff { checkpoints, stat, place }) => {
                let repo = open(place)?;
                let ends = checkpoints.iter().map(|which| select(&repo, which)).collect::<Result<Vec<_>>>()?;
                Answer::Diff(diff::between(
                    &repo,
                    &ends[0],
                    ends.get(1),
                    &[color, if *stat { "--stat" } else { "--patch" }],
                )?)
            }
        }))
    }

    fn show(&self, answer: &Answer, _: &Session, console: &Console) {
        let print_diff = |Diff { patch, stored }: &Diff| {
            console.bytes(patch);
            stored.iter().for_each(|path| console.line(format!("Stored file {path} differs")));
        };
        let print_timeline = |moments: &[Moment]| {
            table::print(
                console,
                &["", "ID", "AGE", "KIND", "TURN", "WHAT", "NOT HELD"],
                moments.iter().map(row).collect(),
            );
        };
        match answer {
            Answer::Taken(Taken { id, created }) => {
                if !created {
                    console.note("Nothing has changed since the previous checkpoint");
                }
                console.line(id.as_str());
            }
            Answer::Timeline { timeline } if timeline.is_empty() => console.note("There is no checkpoint here"),
            Answer::Timeline { timeline } => print_timeline(timeline),
            Answer::Shown { checkpoint, diff } => {
                print_timeline(std::slice::from_ref(checkpoint));
                print_diff(diff);
            }
            Answer::Diff(diff) => print_diff(diff),
            Answer::Dropped { dropped } => console.note(&format!("Dropped {}", text::some_of(dropped))),
        }
    }
}

impl Args {
    fn request(&self) -> Result<Request> {
        const LONGEST: usize = 64 << 10;
        if self.message.iter().chain(&self.conversation).any(|text| text.len() > LONGEST) {
            return Err(Error::usage("a message or a conversation's id has at most 64 kB"));
        }
        let mark = Mark { message: self.message.clone(), conversation: self.conversation.clone(), turn: self.turn };
        Ok(Request { class: if self.auto { Class::Auto } else { Class::Manual }, mark, with: self.with.clone() })
    }
}

fn row(Moment { id, time, what }: &Moment) -> Vec<Cell> {
    let (style, nth, kind, turns, summary, omitted) = match what {
        What::Commit { subject } => (DIM, None, "commit".to_owned(), String::new(), subject.clone(), String::new()),
        What::Restore { checkpoint, outcome, .. } => {
            (CYAN, None, "restore".to_owned(), String::new(), format!("of {checkpoint}, {outcome}"), String::new())
        }
        What::Checkpoint { nth, class, marks, changes, with, omitted, .. } => {
            let turn = |mark: &Mark| {
                mark.conversation
                    .iter()
                    .cloned()
                    .chain(mark.turn.map(|turn| format!("#{turn}")))
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            let turns = text::some_of(marks.iter().map(turn).filter(|turn| !turn.is_empty()));
            let messages = marks.iter().filter_map(|mark| Some(mark.message.as_ref()?.lines().next()?.to_owned()));
            let held =
                [text::count(*changes, "change")].into_iter().chain(with.iter().map(|path| format!("with {path}")));
            (
                YELLOW,
                *nth,
                text::word(class),
                turns,
                messages.chain(held).collect::<Vec<_>>().join(", "),
                text::some_of(omitted),
            )
        }
    };
    let nth = nth.map(|nth| format!("@{nth}")).unwrap_or_default();
    vec![
        (PLAIN, nth),
        (style, id.clone()),
        (DIM, table::age(*time)),
        (style, kind),
        (PLAIN, turns),
        (PLAIN, summary),
        (DIM, omitted),
    ]
}
