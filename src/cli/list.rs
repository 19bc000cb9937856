use std::os::unix::ffi::OsStrExt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    console::{BOLD, CYAN, Console, DIM, GREEN, PLAIN, RED, YELLOW},
    respond::Run,
    table::{self, Cell},
};
use crate::{
    allocation::{
        Standing,
        inspect::{self, Changes, Size, Summary},
    },
    base::{Hint, Reporter, Result, text},
    journal::{Outcome, Session, recover},
    os::process::Liveness,
    store::State,
};

const EXAMPLES: &str = "Examples:
  See what every worktree holds:
      $ git wt list

  Give a script the names and paths alone:
      $ git wt list --no-status --porcelain -z";

/// List the worktrees
///
/// Worktrees that git wt does not manage are listed too, as main or unmanaged. A star marks the current one.
///
/// CHANGES counts staged (+), modified (~), untracked (?) and conflicted (!) paths. TRUNK counts the commits ahead
/// of trunk and behind it, and says merged if trunk has all of a task's commits, by ancestry, squash or rebase.
#[derive(clap::Args, Default)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// Look at no files and no history
    #[arg(long)]
    no_status: bool,
    /// Also measure the disk use of each, in all and by class of ignored content
    #[arg(long)]
    size: bool,
    /// Print lines of key and value, with an empty line after each worktree
    #[arg(long, conflicts_with = "json")]
    porcelain: bool,
    /// With --porcelain, end each line with NUL, and escape nothing
    #[arg(short = 'z', requires = "porcelain")]
    nul: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    worktrees: Vec<Summary>,
}

impl Run for Args {
    type Result = Listing;

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Listing>> {
        let worktrees = inspect::list(session, !self.no_status, self.size)?;
        for (_, request) in recover::interrupted(session)? {
            let message = request.map_or_else(
                |damage| damage.message,
                |it| format!("`git wt {}` was interrupted", text::shell_words(&it.arguments)),
            );
            session.reporter.warn(&message, Some(Hint::wt(&["recover"])));
        }
        Ok(Outcome::Done(Listing { worktrees }))
    }

    fn show(&self, Listing { worktrees }: &Listing, _: &Session, console: &Console) {
        for (worktree, problem) in worktrees.iter().filter_map(|it| Some((it, it.problem.as_ref()?))) {
            console.warn(&format!("'{}': {problem}", worktree.name), None);
        }
        if self.porcelain {
            return worktrees.iter().for_each(|worktree| self.print_porcelain(worktree, console));
        }
        let headings =
            ["", "NAME", "BRANCH", "OWNER", "STATE", "CHANGES", "TRUNK", "AGE", "SIZE", "REBUILDABLE", "PRECIOUS"];
        table::print(console, &headings, worktrees.iter().map(row).collect());
    }
}

impl Args {
    fn print_porcelain(&self, it: &Summary, console: &Console) {
        let print = |key: &str, value: &[u8]| {
            let line = [key.as_bytes(), if value.is_empty() { b"" } else { b" " }, value].concat();
            if self.nul {
                console.bytes(&[&line[..], b"\0"].concat())
            } else {
                console.line(String::from_utf8_lossy(&line))
            }
        };
        print("worktree", it.path.as_os_str().as_bytes());
        let number = |number: Option<usize>| number.map(|number| number.to_string());
        let fields = [
            ("name", Some(it.name.clone())),
            ("HEAD", it.head.clone()),
            ("branch", it.branch.as_ref().map(|branch| branch.full_name())),
            ("detached", (it.branch.is_none() && it.head.is_some()).then(String::new)),
            ("state", Some(text::word(&it.state))),
            ("owner", it.owner.as_ref().map(ToString::to_string)),
            ("authority", it.authority.as_ref().map(ToString::to_string)),
            ("port", it.port.map(|port| port.to_string())),
            ("lease", it.lease.as_ref().map(|lease| format!("{} {}", lease.epoch, lease.pid))),
            ("frozen", it.frozen.clone()),
            ("drift", it.drift.then(String::new)),
            ("staged", number(it.changes.map(|it| it.staged))),
            ("modified", number(it.changes.map(|it| it.modified))),
            ("untracked", number(it.changes.map(|it| it.untracked))),
            ("conflicted", number(it.changes.map(|it| it.conflicted))),
            ("size", it.size.map(|it| format!("{} {} {}", it.total, it.rebuildable, it.precious))),
            ("ahead", number(it.ahead)),
            ("behind", number(it.behind)),
            ("merged", (it.merged == Some(true)).then(String::new)),
        ];
        fields
            .iter()
            .filter_map(|(key, value)| Some((key, value.as_ref()?)))
            .for_each(|(key, value)| print(key, value.as_bytes()));
        it.scope.iter().for_each(|path| print("scope", path.as_bytes()));
        it.labels.iter().for_each(|(key, value)| print("label", format!("{key}={value}").as_bytes()));
        print("", b"");
    }
}

fn row(it: &Summary) -> Vec<Cell> {
    let size = |part: fn(Size) -> u64| it.size.map(|size| text::size(part(size))).unwrap_or_default();
    vec![
        (GREEN, if it.current { "*" } else { "" }.to_owned()),
        (if it.managed { BOLD } else { DIM }, it.name.clone()),
        branch(it),
        (PLAIN, it.owner.as_ref().map(ToString::to_string).unwrap_or_default()),
        state(it),
        changes(it),
        trunk(it),
        (DIM, it.created.map(table::age).unwrap_or_default()),
        (PLAIN, size(|it| it.total)),
        (GREEN, size(|it| it.rebuildable)),
        (YELLOW, size(|it| it.precious)),
    ]
}

pub fn branch(it: &Summary) -> Cell {
    match (&it.branch, &it.head) {
        (Some(branch), _) => (CYAN, branch.to_string()),
        (None, Some(head)) => (YELLOW, format!("({head:.10})")),
        (None, None) => (PLAIN, String::new()),
    }
}

pub fn state(it: &Summary) -> Cell {
    let style = match it.state {
        Standing::Allocated(State::Active) => GREEN,
        Standing::Allocated(State::Ready) => CYAN,
        Standing::Allocated(State::Parked) => YELLOW,
        Standing::Allocated(State::Quarantined) | Standing::Missing | Standing::Damaged => RED,
        Standing::Main | Standing::Unmanaged => DIM,
    };
    let lease = it.lease.as_ref().map(|lease| match lease.liveness {
        Liveness::Dead => "writer died",
        _ if lease.expired => "lease expired",
        _ => "leased",
    });
    let notes = [it.drift.then_some("drifted"), lease, (!it.bindings.is_empty()).then_some("bound")];
    let words: Vec<String> =
        [text::word(&it.state)].into_iter().chain(notes.into_iter().flatten().map(str::to_owned)).collect();
    (if it.drift { RED } else { style }, words.join(", "))
}

pub fn changes(it: &Summary) -> Cell {
    let Some(Changes { staged, modified, untracked, conflicted }) = it.changes else {
        return (RED, if it.problem.is_some() { "unknown" } else { "" }.to_owned());
    };
    let mut parts = counts(&[("+", staged), ("~", modified), ("?", untracked), ("!", conflicted)]);
    parts.extend(it.in_progress.map(str::to_owned));
    match conflicted {
        _ if parts.is_empty() => (DIM, "clean".to_owned()),
        0 => (YELLOW, parts.join(" ")),
        _ => (RED, parts.join(" ")),
    }
}

pub fn trunk(it: &Summary) -> Cell {
    match it.ahead.zip(it.behind) {
        _ if it.merged == Some(true) => (GREEN, "merged".to_owned()),
        None => (PLAIN, String::new()),
        Some((0, 0)) => (DIM, "even".to_owned()),
        Some((ahead, behind)) => (PLAIN, counts(&[("↑", ahead), ("↓", behind)]).join(" ")),
    }
}

fn counts(counts: &[(&str, usize)]) -> Vec<String> {
    counts.iter().filter(|(_, count)| *count > 0).map(|(sign, count)| format!("{sign}{count}")).collect()
}
