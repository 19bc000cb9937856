use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    console::{Console, DIM, PLAIN, YELLOW},
    respond::{Run, Settings},
    table, values,
};
use crate::{
    allocation::Worktree,
    base::Result,
    journal::{Effect, Outcome, Session},
    store::{Tag, log::Event},
};

const EXAMPLES: &str = "Examples:
  Handle each event once, across restarts:
      $ git wt acquire billing
      $ git wt log --consumer dashboard --json
      $ git wt log --consumer dashboard --ack 1";

/// Show the history of operations, oldest first
///
/// Each finished operation is one event, with its request and its receipt. Sequence numbers have no gaps, and no crash
/// loses or doubles an event. Released worktrees stay in the history.
#[derive(clap::Args)]
#[command(after_long_help = EXAMPLES)]
pub struct Args {
    /// Show only the events of this worktree
    #[arg(value_name = "name")]
    name: Option<String>,
    /// Show only the events after this one
    #[arg(long, value_name = "seq", default_value_t = 0, hide_default_value = true)]
    since: u64,
    /// Show only the latest so many
    #[arg(short = 'n', long, value_name = "n")]
    max_count: Option<usize>,
    /// Go on printing events as they happen, one JSON object a line
    #[arg(short, long)]
    follow: bool,
    /// Show only what this consumer has not acknowledged
    #[arg(long, value_name = "consumer", value_parser = values::tag)]
    consumer: Option<Tag>,
    /// Acknowledge for the consumer every event up to this one, and show none; repeating it is harmless
    #[arg(long, value_name = "seq", requires = "consumer", conflicts_with = "follow")]
    ack: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct History {
    events: Vec<Event>,
    /// How far the consumer has acknowledged.
    acknowledged: Option<u64>,
}

impl Run for Args {
    type Result = History;

    fn settings(&self) -> Settings {
        Settings::None
    }

    fn run(&self, session: &Session, console: &Console) -> Result<Outcome<History>> {
        let store = &session.store;
        if let Some((consumer, seq)) = self.consumer.as_ref().zip(self.ack) {
            if store.acknowledge(consumer, seq)? {
                session.note_effect(Effect::Changed);
            }
            return Ok(Outcome::Done(History {
                events: Vec::new(),
                acknowledged: Some(store.acknowledged(consumer)?),
            }));
        }
        let acknowledged = self.consumer.as_ref().map(|consumer| store.acknowledged(consumer)).transpose()?;
        let live =
            self.name.as_deref().and_then(|name| Worktree::find(session, name).ok()?).map(|worktree| worktree.name);
        let is_wanted = |event: &Event| {
            self.name.is_none() || self.name.iter().chain(&live).any(|it| event.receipt.worktrees.contains(it))
        };
        let (mut seen, mut most) = (self.since.max(acknowledged.unwrap_or(0)), self.max_count.unwrap_or(usize::MAX));
        if !self.follow {
            return Ok(Outcome::Done(History { events: store.events_after(seen, most, is_wanted)?, acknowledged }));
        }
        loop {
            let last = store.last_seq()?;
            store
                .events_after(seen, most, |event| event.seq <= last && is_wanted(event))?
                .iter()
                .for_each(|it| console.json(it));
            (seen, most) = (seen.max(last), usize::MAX);
            if !console.is_read_for(Duration::from_millis(50)) {
                return Ok(Outcome::Done(History { events: Vec::new(), acknowledged }));
            }
        }
    }

    fn show(&self, History { events, .. }: &History, _: &Session, console: &Console) {
        let row = |Event { seq, time, operation, request, receipt }: &Event| {
            let owner = format!("{}{}", request.owner, if request.any_owner { " (--any-owner)" } else { "" });
            vec![
                (DIM, seq.to_string()),
                (DIM, format!("{time:.0}")),
                (YELLOW, operation.to_string()),
                (PLAIN, owner),
                (PLAIN, receipt.summary.clone()),
            ]
        };
        table::print(console, &["SEQ", "TIME", "OPERATION", "OWNER", "EVENT"], events.iter().map(row).collect());
    }
}
