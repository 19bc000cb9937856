use super::{
    console::{Console, DIM, GREEN, PLAIN, YELLOW},
    respond::{Run, Settings},
};
use crate::{
    base::{Blocker, Error, Result, text},
    journal::{Mode, Outcome, Session},
    upkeep::doctor::{self, Diagnosis, Finding, Verdict},
};

const EXAMPLES: &str = "Examples:
  Check everything, and mend what is safe to mend:
      $ git wt doctor --deep --fix";

/// Check the environment and all of git wt's state, and say how to mend what is wrong
///
/// It only reads, and ends in pass, degraded, or fail with exit status 1. It checks the environment first, then lock
/// files, records against markers and registrations, drift, duplicate claims, unfinished operations and their journals,
/// the archive, checkpoints and the file store, missing refs, leftovers, and other programs of the same name.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// Also hash all saved content
    #[arg(long)]
    deep: bool,
    /// Apply the fixes that are safe, each with a receipt in the log
    #[arg(long)]
    fix: bool,
    /// With --fix, change nothing after all
    #[arg(short = 'n', long)]
    dry_run: bool,
}

impl Run for Args {
    type Result = Diagnosis;
    const NEEDS_SOUND_STORE: bool = false;

    fn settings(&self) -> Settings {
        Settings::Personal
    }

    fn mode(&self) -> Result<Mode> {
        Ok(Mode { any_owner: self.fix, ..Mode::default() })
    }

    fn run(&self, session: &Session, _: &Console) -> Result<Outcome<Diagnosis>> {
        let diagnosis = doctor::diagnose(session, self.deep, self.fix && !self.dry_run);
        if diagnosis.verdict != Verdict::Fail {
            return Ok(Outcome::Done(diagnosis));
        }
        let open = diagnosis.findings.into_iter().filter(|finding| !finding.fixed);
        Err(Error::refused("fail", "the verdict is fail")
            .blockers(open.map(|Finding { code, message, hint, .. }| Blocker { code, message, hint }).collect()))
    }

    fn show(&self, Diagnosis { verdict, findings }: &Diagnosis, _: &Session, console: &Console) {
        for Finding { message, hint, fixed, .. } in findings {
            console.styled(&[if *fixed { (GREEN, "fixed: ") } else { (YELLOW, "found: ") }, (PLAIN, message)]);
            hint.iter().filter(|_| !fixed).for_each(|hint| console.styled(&[(DIM, &format!("       {hint}"))]));
        }
        console.styled(&[(if *verdict == Verdict::Pass { GREEN } else { YELLOW }, &text::word(verdict))]);
    }
}
