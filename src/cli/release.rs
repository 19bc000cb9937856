use super::{console::Console, options::Changing, respond::Run};
use crate::{
    allocation::{
        lease::Writer,
        release::{self, Released, Releases, Request},
    },
    base::{Hint, Reporter, Result, text},
    journal::{Mode, Outcome, Session},
};

const EXAMPLES: &str = r#"Examples:
  Preview a release, then drop a task with its unfinished work saved:
      $ echo draft > "$(git wt acquire fix-login)/notes.txt"
      $ git wt release --force --dry-run fix-login
      $ git wt release --force fix-login"#;

/// Take worktrees back, saving whatever cannot be rebuilt
///
/// It refuses, and lists every blocker, if a worktree has uncommitted or hidden edits, untracked files or a git
/// command in progress, or if a process is using it. The caller and idle shells do not count. Several worktrees are
/// released together or not at all.
///
/// Precious ignored files and commits that no branch holds never block: they are always saved, and `git wt undo`
/// brings them back. Rebuildable content is deleted in the background. The branch stays, unless git wt created it
/// and it is merged or never changed.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// Names, paths or checked-out branches; by default the current worktree
    #[arg(value_name = "name")]
    names: Vec<String>,
    /// Save uncommitted work, pass over processes, and go on
    ///
    /// It does not pass git's own lock, another owner, a lease, a binding, the main worktree, or a mount or a worktree inside this one.
    #[arg(short, long)]
    force: bool,
    /// Keep the branch even if it is merged
    #[arg(long)]
    keep_branch: bool,
    /// End the processes that block it, with TERM and then KILL, having named them
    #[arg(long)]
    kill: bool,
    /// Refuse if a lease has been granted since the one with this epoch
    #[arg(long, value_name = "n")]
    epoch: Option<u64>,
    #[command(flatten)]
    changing: Changing,
}

impl Run for Args {
    type Result = Releases;

    fn mode(&self) -> Result<Mode> {
        self.changing.mode()
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Releases>> {
        release::release(
            session,
            &Request {
                selectors: self.names.clone(),
                force: self.force,
                keep_branch: self.keep_branch,
                kill: self.kill,
                writer: Writer { pid: None, epoch: self.epoch },
                archive: false,
                borrowed: false,
            },
        )
    }

    fn show(&self, releases: &Releases, session: &Session, console: &Console) {
        report(releases, session, console);
    }
}

pub fn report(releases: &Releases, session: &Session, console: &Console) {
    releases.already_released.iter().for_each(|name| console.note(&format!("'{name}' was already released")));
    releases.released.iter().for_each(|released| report_one(released, console));
    let Some(operation) = &releases.operation else { return };
    let is_gone =
        releases.released.iter().any(|released| session.repo.location.work_dir.as_ref() == Some(&released.path));
    console.hint(&format!("to bring it back: {}", super::undo::hint(session, Some(operation), is_gone)));
}

fn report_one(Released { name, branch, branch_deleted, saved, discarded, cached, .. }: &Released, console: &Console) {
    console.note(&match branch {
        Some(branch) => {
            format!("Released '{name}' and {} branch '{branch}'", if *branch_deleted { "deleted" } else { "kept" })
        }
        None => format!("Released '{name}'"),
    });
    let lines = [
        (saved.uncommitted > 0).then(|| format!("saved {}", text::count(saved.uncommitted, "uncommitted path"))),
        saved.in_progress.map(|command| format!("saved the {command} in progress")),
        (saved.commits > 0).then(|| format!("saved {} from outside its branch", text::count(saved.commits, "commit"))),
        (!saved.ignored.is_empty()).then(|| format!("saved ignored: {}", text::some_of(&saved.ignored))),
        (!cached.is_empty()).then(|| format!("left in its slot: {}", text::some_of(cached))),
        (!discarded.is_empty()).then(|| format!("discarded as rebuildable: {}", text::some_of(discarded))),
    ];
    lines.iter().flatten().for_each(|line| console.note(&format!("  {line}")));
    for path in &saved.large {
        let pattern: String =
            path.chars().flat_map(|c| "*?[\\".contains(c).then_some('\\').into_iter().chain([c])).collect();
        let setting = Hint::new(&["git", "config", "--add", "wt.disposable", &format!("/{pattern}")]);
        console.hint(&format!("'{path}' is large; if it can be rebuilt, skip it from now on: {setting}"));
    }
}
