//! Plans: what will be done, as data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Step;
use crate::{base::Digest, store::log::Receipt};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    /// Steps that can be reversed. The last is the commit point.
    pub reversible: Vec<Step>,
    /// Steps that follow the commit point, and only ever go forward.
    pub finishing: Vec<Step>,
    pub receipt: Receipt,
}

impl Plan {
    pub fn new(receipt: Receipt) -> Self {
        Self { reversible: Vec::new(), finishing: Vec::new(), receipt }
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
    pub(super) fn new(command: &str, actions: Vec<String>, observed: &str) -> Self {
        let parts = [command, observed].into_iter().chain(actions.iter().map(String::as_str));
        Self { id: Digest::of_parts(parts).to_string(), actions }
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
