use super::{
    console::{BOLD, Console, DIM, PLAIN, RED},
    list,
    options::Target,
    respond::Run,
    table::{self, Cell},
};
use crate::{
    allocation::{
        Worktree,
        inspect::{self, Details, LeaseSummary},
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
    #[command(flatten)]
    target: Target,
}

impl Run for Args {
    type Result = Details;

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Details>> {
        inspect::show(session, &Worktree::select(session, self.target.selector())?).map(Outcome::Done)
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
            ("frozen at", plain(it.frozen.clone())),
            ("authority", plain(it.authority.as_ref().map(ToString::to_string))),
            (if it.exclusive { "exclusive" } else { "scope" }, paths(&it.scope)),
            ("labels", (PLAIN, text::some_of(it.labels.iter().map(|(key, value)| format!("{key}={value}"))))),
            ("port", plain(it.port.map(|port| port.to_string()))),
            ("lease", plain(it.lease.as_ref().map(lease))),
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

fn lease(LeaseSummary { pid, host, epoch, liveness, expires, .. }: &LeaseSummary) -> String {
    let until = expires.map(|time| format!(", until {time:.0}")).unwrap_or_default();
    format!("epoch {epoch}, pid {pid} on {host}, {}{until}", text::word(liveness))
}
