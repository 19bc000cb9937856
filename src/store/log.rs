//! The append-only log of finished operations. It is read from its end, so its length costs nothing.

use std::{fs::File, io::Write, os::unix::fs::FileExt, path::PathBuf};

use bstr::ByteSlice;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Owner, Store, document};
use crate::{
    base::{Context, Error, Result, ShortId, optional, text},
    os::{Lock, durable, fs},
};

/// What was asked for, and by whom.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    pub command: String,
    /// The words after `git wt`.
    pub arguments: Vec<String>,
    pub owner: Owner,
    /// Whether the owner check was overridden.
    pub any_owner: bool,
    /// The operation that it is to reverse.
    pub undoes: Option<ShortId>,
}

/// What an operation did.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    /// The kind of event, such as `acquired` or `lease-taken`.
    pub event: String,
    pub summary: String,
    /// The names of the worktrees concerned.
    pub worktrees: Vec<String>,
    pub reversal: Option<Reversal>,
}

impl Receipt {
    pub fn new(event: &str, summary: String, worktrees: impl IntoIterator<Item = String>) -> Self {
        Self { event: event.to_owned(), summary, worktrees: worktrees.into_iter().collect(), reversal: None }
    }

    /// For an event that is a verb, and says it all: "released 'a', 'b'".
    pub fn of(event: &str, worktrees: impl IntoIterator<Item = String>) -> Self {
        let receipt = Self::new(event, String::new(), worktrees);
        Self {
            summary: format!("{event} {}", text::some_of(receipt.worktrees.iter().map(|name| format!("'{name}'")))),
            ..receipt
        }
    }
}

/// What `undo` restores to reverse an operation.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reversal {
    /// From these archive entries.
    Worktrees(Vec<ShortId>),
    /// Trunk and the tasks, as they were before this entry of the queue.
    Landing(ShortId),
    /// The numbers before this repair, in the worktree with this admin directory.
    Repair {
        id: String,
        git_dir: String,
    },
    /// Of a clean.
    Files(Vec<ShortId>),
    Checkpoint {
        timeline: ShortId,
        safety: ShortId,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Counts from 1, without gaps.
    pub seq: u64,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub operation: ShortId,
    pub request: Request,
    pub receipt: Receipt,
}

impl Store {
    fn log_path(&self) -> PathBuf {
        self.root.join("log")
    }

    /// The events, newest first. A torn last line is no event.
    pub fn events(&self) -> Result<Backwards> {
        let path = self.log_path();
        let file = optional(fs::open_no_follow(&path)).cannot("open", &path)?;
        let length = file.as_ref().map_or(Ok(0), |file| file.metadata().map(|it| it.len())).cannot("open", &path)?;
        let mut events = Backwards { path, file, unread: length, buffer: Vec::new() };
        events.pop_line()?;
        Ok(events)
    }

    /// The same without the damaged ones.
    pub fn sound_events(&self) -> Result<impl Iterator<Item = Result<Event>>> {
        Ok(self.events()?.filter(|event| !event.as_ref().is_err_and(Error::is_damage)))
    }

    /// The number of the latest readable event, counting any damaged ones after it.
    pub fn last_seq(&self) -> Result<u64> {
        let mut damaged = 0;
        for event in self.events()? {
            match event {
                Ok(event) => return Ok(event.seq + damaged),
                Err(error) if error.is_damage() => damaged += 1,
                Err(error) => return Err(error),
            }
        }
        Ok(damaged)
    }

    /// The last `most` events after `seq` that are `wanted`, oldest first.
    pub fn events_after(&self, seq: u64, most: usize, wanted: impl Fn(&Event) -> bool) -> Result<Vec<Event>> {
        let newer = self.events()?.take_while(|event| event.as_ref().map_or(true, |event| event.seq > seq));
        let mut events: Vec<Event> =
            newer.filter(|event| event.as_ref().map_or(true, &wanted)).take(most).collect::<Result<_>>()?;
        events.reverse();
        Ok(events)
    }

    /// Whether `operation`, which began after event `seq`, is in the log.
    pub fn has_logged(&self, operation: &ShortId, seq: u64) -> Result<bool> {
        for event in self.sound_events()? {
            match event? {
                event if event.seq <= seq => break,
                event if event.operation == *operation => return Ok(true),
                _ => {}
            }
        }
        Ok(false)
    }

    /// Drops the events at its start that are no later than `through` and older than `age`. Returns how many.
    pub fn compact_log(&self, _held: &Lock, through: u64, age: std::time::Duration) -> Result<usize> {
        let (path, now) = (self.log_path(), Timestamp::now());
        let text = fs::read_no_follow(&path)?.unwrap_or_default();
        let is_old =
            |event: Event| event.seq <= through && now.duration_since(event.time).as_secs() >= age.as_secs() as i64;
        let old: Vec<&[u8]> =
            text.lines_with_terminator().take_while(|line| document::decode(&path, line).is_ok_and(is_old)).collect();
        if !old.is_empty() {
            self.replace(&path, &text[old.iter().map(|line| line.len()).sum()..])?;
        }
        Ok(old.len())
    }

    /// Appends an event durably.
    pub fn log(&self, _held: &Lock, operation: &ShortId, request: &Request, receipt: &Receipt) -> Result<()> {
        let (path, intact) = (self.log_path(), self.events()?.position());
        let (operation, request, receipt) = (operation.clone(), request.clone(), receipt.clone());
        let event = Event { seq: self.last_seq()? + 1, time: Timestamp::now(), operation, request, receipt };
        let (mut file, line) = (self.open_for_append(&path)?, document::encode(&event)?);
        if file.metadata().cannot("open", &path)?.len() != intact {
            file.set_len(intact).cannot("write", &path)?;
        }
        file.write_all(line.as_bytes()).and_then(|()| file.sync_data()).cannot("write", &path)?;
        if intact == 0 { durable::sync(&self.root) } else { Ok(()) }
    }
}

pub struct Backwards {
    path: PathBuf,
    file: Option<File>,
    /// The length of the part of the file before `buffer`.
    unread: u64,
    buffer: Vec<u8>,
}

impl Backwards {
    const BLOCK: u64 = 4096;

    /// Where the events that have not been returned end.
    fn position(&self) -> u64 {
        self.unread + self.buffer.len() as u64
    }

    /// Removes and returns what follows the last newline.
    fn pop_line(&mut self) -> Result<Vec<u8>> {
        loop {
            match (self.buffer.rfind_byte(b'\n'), &self.file) {
                (Some(newline), _) => return Ok(self.buffer.split_off(newline + 1)),
                (None, Some(file)) if self.unread > 0 => {
                    let mut block = vec![0; self.unread.min(Self::BLOCK.max(self.buffer.len() as u64)) as usize];
                    self.unread -= block.len() as u64;
                    file.read_exact_at(&mut block, self.unread).cannot("read", &self.path)?;
                    block.append(&mut self.buffer);
                    self.buffer = block;
                }
                (None, _) => return Ok(std::mem::take(&mut self.buffer)),
            }
        }
    }
}

impl Iterator for Backwards {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        self.buffer.pop()?;
        Some(self.pop_line().and_then(|line| document::decode(&self.path, &line)))
    }
}
