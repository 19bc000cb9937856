//! A name for those who do not bring one.

use uuid::Uuid;

use crate::{base::Result, store::Name};

const ADJECTIVES: [&str; 16] = [
    "amber", "brisk", "calm", "dusky", "eager", "fair", "glad", "hardy", "keen", "lucid", "mellow", "nimble", "quiet",
    "rapid", "sunny", "vivid",
];
const TREES: [&str; 16] = [
    "alder", "aspen", "beech", "birch", "cedar", "elm", "fir", "hazel", "larch", "linden", "maple", "oak", "pine",
    "rowan", "willow", "yew",
];

/// Easy to say, and with a suffix that keeps a fleet's names apart.
pub fn name() -> Result<Name> {
    let [words, a, b, c, ..] = Uuid::new_v4().into_bytes();
    let (adjective, tree) = (ADJECTIVES[usize::from(words >> 4)], TREES[usize::from(words & 15)]);
    Name::parse(&format!("{adjective}-{tree}-{a:02x}{b:02x}{c:02x}"))
}
