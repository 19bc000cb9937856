use super::{console::Console, options::Changing, respond::Run};
use crate::{
    base::{Reporter, Result, text},
    journal::{Mode, Outcome, Session},
    land::{
        Landing, Strategy,
        submit::{self, Request},
    },
};

const EXAMPLES: &str = "Examples:
  Land a task as one commit, if the tests pass:
      $ git config wt.check 'test -f README.md'
      $ git wt run --create docs -- sh -c 'echo Read on >> README.md && git commit -qam wip'
      $ git wt land --dry-run docs
      $ git wt land --squash -m 'Extend the README' docs";

/// Put finished tasks on trunk, publishing exactly the commit that was checked
///
/// It hands the tasks off, queues their frozen commits, and waits for the result. Several tasks land together or not at
/// all. Whoever is waiting drives the queue: it builds a candidate on trunk, runs wt.check on it in a warm worktree,
/// moves trunk by compare-and-swap or by a push that is never forced, and releases the tasks. Waiting entries are checked
/// as a batch, and a batch that fails is bisected.
///
/// After a conflict or a failed check the task goes back to its owner, with the paths or the log. Where trunk is checked
/// out, unrelated edits stay, and anything in the way makes the land busy. With `--dry-run` it predicts conflicts with
/// trunk and with the other tasks.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// Names, paths or checked-out branches; by default the current worktree
    #[arg(value_name = "name")]
    names: Vec<String>,
    /// Make one commit of each task
    #[arg(long, conflicts_with = "rebase")]
    squash: bool,
    /// Replay each task's commits on trunk
    #[arg(long)]
    rebase: bool,
    /// The message of the squashed or the merge commit
    #[arg(short, long, value_name = "message", conflicts_with = "rebase", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    message: Option<String>,
    /// Keep the worktrees
    #[arg(long)]
    keep: bool,
    /// Only queue them
    #[arg(long)]
    no_wait: bool,
    /// Move only the local trunk, although it has an upstream
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    changing: Changing,
}

impl Run for Args {
    type Result = Landing;

    fn mode(&self) -> Result<Mode> {
        self.changing.mode()
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Landing>> {
        let strategy = if self.squash {
            Strategy::Squash
        } else if self.rebase {
            Strategy::Rebase
        } else {
            Strategy::Merge
        };
        let Self { keep, no_wait, local, .. } = *self;
        submit::land(
            session,
            &Request { selectors: self.names.clone(), strategy, message: self.message.clone(), keep, no_wait, local },
        )
    }

    fn show(&self, landing: &Landing, session: &Session, console: &Console) {
        report(landing, console);
        let is_local = self.local || session.repo.config().is_ok_and(|config| config.string("wt.remote").is_none());
        if is_local && landing.commit != landing.before {
            let location = &session.repo.location;
            let undo = super::undo::hint(session, None, location.git_dir != location.common_dir);
            console.hint(&format!("to take it back: {undo}"));
        }
    }
}

pub fn report(Landing { entry, trunk, before, commit, check, failure, sources, .. }: &Landing, console: &Console) {
    let names = text::some_of(sources.iter().map(|source| format!("'{}'", source.name)));
    let Some(commit) = commit else {
        return console.note(
            &failure
                .as_ref()
                .map_or(format!("Queued {names} as {entry}"), |why| format!("Did not land {names}: {why}")),
        );
    };
    let verdict = if check.is_some() { "the check passed" } else { "no check ran" };
    console.note(&match before {
        Some(before) if before == commit => format!("Nothing to land: '{trunk}' has all of {names}"),
        _ => format!("Landed {names} on '{trunk}' at {commit:.10}; {verdict}"),
    });
    for source in sources {
        let fate = source.kept_because.as_ref().map_or("released".to_owned(), |why| format!("kept: {why}"));
        console.note(&format!(
            "  '{}': {}, {fate}",
            source.name,
            source.how.map(|how| text::word(&how)).unwrap_or_default()
        ));
    }
}
