use super::{
    console::Console,
    options::Changing,
    respond::{Run, Settings},
};
use crate::{
    base::{Reporter, Result},
    journal::{Mode, Outcome, Session},
    settings::team::{self, Trusted},
};

const EXAMPLES: &str = "Examples:
  Share a setting, read what would be approved, and approve it:
      $ git config --file .wtconfig wt.shared Cargo.lock
      $ git add .wtconfig && git commit -m 'Share the lock file'
      $ git wt trust --dry-run
      $ git wt trust";

/// Approve the team's settings in trunk's .wtconfig
///
/// That file can run commands and mark files for deletion. So it is read from trunk's commit, without includes, and is
/// ignored until you have approved its exact content. Any change needs a new approval. Personal settings override it.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// Withdraw the approval
    #[arg(long)]
    revoke: bool,
    #[command(flatten)]
    changing: Changing,
}

impl Run for Args {
    type Result = Trusted;

    fn settings(&self) -> Settings {
        Settings::Personal
    }

    fn mode(&self) -> Result<Mode> {
        self.changing.mode()
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Trusted>> {
        if self.revoke { team::revoke(session) } else { team::trust(session) }
    }

    fn show(&self, trusted: &Trusted, _: &Session, console: &Console) {
        console.note(if trusted.digest.is_some() { "Trunk's .wtconfig is trusted" } else { "No .wtconfig is trusted" });
        trusted.changes.iter().for_each(|change| console.note(&format!("  {change}")));
    }
}
