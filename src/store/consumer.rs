//! Named readers of the log, and how far each has acknowledged it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Area, Store, Tag, document};
use crate::{
    base::{Digest, Error, Result},
    os::fs,
};

#[derive(Serialize, Deserialize)]
struct Consumer {
    name: Tag,
    acknowledged: u64,
}

impl Store {
    fn consumer_path(&self, name: &Tag) -> PathBuf {
        self.area(Area::Consumers).join(Digest::of(name.as_str()).to_string())
    }

    pub fn acknowledged(&self, name: &Tag) -> Result<u64> {
        Ok(document::read::<Consumer>(&self.consumer_path(name))?.map_or(0, |consumer| consumer.acknowledged))
    }

    /// How far the consumer that is furthest behind has got.
    pub fn acknowledged_by_all(&self) -> Result<u64> {
        let area = self.area(Area::Consumers);
        let consumers =
            fs::names(&area)?.into_iter().filter_map(|name| document::read::<Consumer>(&area.join(name)).transpose());
        consumers
            .map(|consumer| Ok(consumer?.acknowledged))
            .try_fold(u64::MAX, |least, seq: Result<u64>| Ok(least.min(seq?)))
    }

    /// Acknowledges every event up to `seq`, and says whether that is news. It never goes back.
    pub fn acknowledge(&self, name: &Tag, seq: u64) -> Result<bool> {
        let last = self.last_seq()?;
        if seq > last {
            return Err(Error::refused("no-such-event", format!("there is no event {seq}: the last is {last}")));
        }
        if seq <= self.acknowledged(name)? {
            return Ok(false);
        }
        self.create()?;
        let (_lock, path) = (self.lock()?, self.consumer_path(name));
        let consumer = Consumer { name: name.clone(), acknowledged: seq.max(self.acknowledged(name)?) };
        self.replace_document(&path, &consumer).map(|()| true)
    }
}
