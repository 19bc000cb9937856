//! Options that several commands share.

use crate::{base::Result, journal::Mode, store::Owner};

#[derive(Debug, Clone, Copy, Default, clap::Args)]
#[command(next_help_heading = "Output", about = None, long_about = None)]
pub struct Output {
    /// Print exactly one JSON object, for failures too
    #[arg(long, global = true)]
    pub json: bool,
    /// Print only results, warnings and errors
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Also print each step as it is taken
    #[arg(short, long, global = true, overrides_with = "quiet")]
    pub verbose: bool,
    /// Show progress even if standard error is no terminal
    #[arg(long, global = true, overrides_with = "no_progress")]
    pub progress: bool,
    /// Show no progress
    #[arg(long, global = true)]
    pub no_progress: bool,
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Previewing {
    /// Print the plan and its id, and write nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Refuse unless the plan still has this id
    #[arg(long, value_name = "plan")]
    expect: Option<String>,
}

impl Previewing {
    pub fn mode(&self) -> Mode {
        Mode { dry_run: self.dry_run, expect: self.expect.clone(), ..Mode::default() }
    }
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Planning {
    #[command(flatten)]
    previewing: Previewing,
    /// Refuse unless the worktree's record is at this version
    #[arg(long, value_name = "n")]
    if_version: Option<u64>,
    /// Act on another owner's worktree; this is logged
    #[arg(long)]
    any_owner: bool,
}

impl Planning {
    pub fn mode(&self) -> Mode {
        Mode { if_version: self.if_version, any_owner: self.any_owner, ..self.previewing.mode() }
    }
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Changing {
    /// Act as this owner, in place of GIT_WT_OWNER or git's user
    #[arg(long, value_name = "owner")]
    owner: Option<String>,
    #[command(flatten)]
    planning: Planning,
}

impl Changing {
    pub fn mode(&self) -> Result<Mode> {
        Ok(Mode { owner: self.owner.as_deref().map(Owner::parse).transpose()?, ..self.planning.mode() })
    }
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Target {
    /// A name, a path or a checked-out branch; by default the current worktree
    #[arg(value_name = "name")]
    name: Option<String>,
}

impl Target {
    pub fn selector(&self) -> Option<&str> {
        self.name.as_deref()
    }
}
