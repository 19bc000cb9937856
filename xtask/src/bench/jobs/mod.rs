//! What is measured. A job is one file and one entry in [`ALL`]; it starts from the repository as it was built.

mod acquire;
pub mod checkpoint;
mod checkpoint_history;
mod clean;
mod crowd;
mod history;
mod land;
mod ledger;
mod list;
mod lookup;
mod memory;
mod node_modules;
mod queue;
mod release;
mod scaling;
mod spare;
mod streaming;

use anyhow::Result;

use super::Bench;
use super::report::Row;

pub struct Job {
    pub name: &'static str,
    pub run: fn(&Bench) -> Result<Vec<Row>>,
}

pub const ALL: &[Job] = &[
    Job { name: "acquire", run: acquire::run },
    Job { name: "spare", run: spare::run },
    Job { name: "release", run: release::run },
    Job { name: "list", run: list::run },
    Job { name: "checkpoint", run: checkpoint::run },
    Job { name: "checkpoint-history", run: checkpoint_history::run },
    Job { name: "lookup", run: lookup::run },
    Job { name: "crowd", run: crowd::run },
    Job { name: "history", run: history::run },
    Job { name: "memory", run: memory::run },
    Job { name: "streaming", run: streaming::run },
    Job { name: "scaling", run: scaling::run },
    Job { name: "node-modules", run: node_modules::run },
    Job { name: "clean", run: clean::run },
    Job { name: "land", run: land::run },
    Job { name: "queue", run: queue::run },
    Job { name: "ledger", run: ledger::run },
];

/// The jobs that `names` selects; no names select them all.
pub fn named(names: &[String]) -> impl Iterator<Item = &'static Job> {
    ALL.iter().filter(|job| names.is_empty() || names.iter().any(|name| name == job.name))
}
