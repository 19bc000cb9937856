use super::{
    console::{BOLD, Console, DIM, PLAIN, RED},
    list,
    respond::Run,
    table::{self, Cell},
};
use crate::{
    allocation::{
        Worktree,
        inspect::{self, Details},
    },
    base::{Result, text},
    journal::{Outcome, Session},
};

const EXAMPLES: &str = "Examples:
  Ask what stands between a task and its release:
      $ git wt acquire fix-login
      $ git wt show fix-login";

/// Show one worktree in full, with what would block its release
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// A name, a path or a checked-out branch; by default the current worktree
    #[arg(value_name = "name")]
    name: Option<String>,
}

impl Run for Args {
    type Result = Details;

    fn run(&self, session: &Session) -> Result<Outcome<Details>> {
        inspect::show(session, &Worktree::select(session, self.name.as_deref())?).map(Outcome::Done)
    }

    fn show(&self, Details { summary: it, files, blockers, next }: &Details, _: &Session, console: &Console) {
        let plain = |text: Option<String>| (PLAIN, text.unwrap_or_default());
        let paths = |paths: &[String]| (PLAIN, text::some_of(paths));
        let mut fields: Vec<(&str, Cell)> = vec![
            ("name", (BOLD, it.name.clone())),
            ("path", plain(Some(it.path.to_string_lossy().into()))),
            ("branch", list::branch(it)),
            ("head", plain(it.head.clone())),
            ("base", plain(it.base.as_ref().map(|base| format!("{} at {}", base.name, base.commit.short())))),
            ("owner", plain(it.owner.as_ref().map(ToString::to_string))),
            ("state", list::state(it)),
            ("version", plain(it.version.map(|version| version.to_string()))),
            ("created", plain(it.created.map(|time| format!("{time:.0} ({} ago)", table::age(time))))),
            ("trunk", list::trunk(it)),
            ("changes", list::changes(it)),
            ("staged", paths(&files.staged)),
            ("modified", paths(&files.modified)),
            ("conflicted", paths(&files.conflicted)),
            ("untracked", paths(&files.untracked)),
            ("ignored", paths(&files.ignored)),
        ];
        fields.extend(blockers.iter().map(|blocker| ("blocker", (RED, blocker.message.clone()))));
        fields.push(("next", plain(next.as_ref().map(ToString::to_string))));
        for (label, (style, value)) in fields.iter().filter(|(_, (_, value))| !value.is_empty()) {
            console.styled(&[(DIM, &format!("{label:<12}")), (*style, value)]);
        }
    }
}
