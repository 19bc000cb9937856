//! The file of a cache that only says whether it has seen something: a list of hashes. A damaged one only misses.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
};

use super::fs;
use crate::base::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u64);

impl Key {
    pub fn of(facts: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        facts.hash(&mut hasher);
        Self(hasher.finish())
    }
}

pub fn read(path: &Path) -> Vec<Key> {
    let bytes = fs::read_no_follow(path).ok().flatten().unwrap_or_default();
    bytes.as_chunks().0.iter().map(|&key| Key(u64::from_le_bytes(key))).collect()
}

pub fn write(path: &Path, keys: &[Key]) -> Result<()> {
    fs::overwrite(path, &keys.iter().flat_map(|key| key.0.to_le_bytes()).collect::<Vec<_>>())
}
