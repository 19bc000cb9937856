//! Plans: what will be done, as data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Mode, Session, Step};
use crate::{
    base::{Digest, Error, Result},
    store::log::Receipt,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    /// Steps that can be reversed. The last is the commit point.
    pub reversible: Vec<Step>,
    /// Steps that follow the commit point, and only ever go forward.
    pub finishing: Vec<Step>,
    pub receipt: Receipt,
    /// For an operation whose rollback is itself worth remembering: a last step, and its receipt.
    pub if_rolled_back: Option<(Step, Receipt)>,
}

impl Plan {
    pub fn new(receipt: Receipt) -> Self {
        Self { reversible: Vec::new(), finishing: Vec::new(), receipt, if_rolled_back: None }
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.reversible.iter().chain(&self.finishing)
    }
}

/// A plan as a dry run shows it, before anything has been prepared.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Preview {
    /// The SHA-256 of the request and of what was observed. It holds no generated id and no time.
    pub id: String,
    pub actions: Vec<String>,
}

impl Preview {
    /// Holds the plan against `--expect`, and returns it if this is a dry run.
    pub fn check(
        session: &Session,
        actions: Vec<String>,
        observed: impl FnOnce() -> Result<String>,
    ) -> Result<Option<Self>> {
        session.require_version_checked()?;
        Self::check_for(
            &Mode { expect: session.expecting(session.mode.expect.clone()), ..session.mode.clone() },
            actions,
            observed,
        )
    }

    /// The same for a command that has no repository.
    pub fn check_for(
        mode: &Mode,
        actions: Vec<String>,
        observed: impl FnOnce() -> Result<String>,
    ) -> Result<Option<Self>> {
        const SHORTEST_ID: usize = 8;
        let expected = mode.expect.as_ref();
        if !mode.dry_run && expected.is_none() {
            return Ok(None);
        }
        let id = Digest::of_parts([&mode.command, &observed()?].into_iter().chain(&actions)).to_string();
        match expected {
            Some(expected) if expected.len() < SHORTEST_ID || !id.starts_with(&expected.to_ascii_lowercase()) => {
                Err(Error::refused(
                    "plan-changed",
                    format!("things have changed since plan {expected} was made; the plan is now {id}"),
                ))
            }
            _ => Ok(mode.dry_run.then_some(Self { id, actions })),
        }
    }
}

pub enum Outcome<T> {
    Done(T),
    /// It was a dry run.
    Planned(Preview),
}

impl<T> Outcome<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Outcome<U> {
        match self {
            Self::Done(done) => Outcome::Done(convert(done)),
            Self::Planned(preview) => Outcome::Planned(preview),
        }
    }
}
