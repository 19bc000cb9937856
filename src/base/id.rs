use std::{collections::BTreeSet, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, Result, text};

/// Twelve random hex digits: the name of an operation or an archive entry, short enough to type.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct ShortId(String);

impl ShortId {
    const LENGTH: usize = 12;
    pub const SHORTEST_PREFIX: usize = 4;

    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().simple().to_string()[..Self::LENGTH].to_owned())
    }

    /// Whether `typed` is enough of its start, in either case.
    fn starts_with(&self, typed: &str) -> bool {
        typed.len() >= Self::SHORTEST_PREFIX
            && self.0.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed))
    }

    /// The id that `typed` is, or the one of `known` that it is the start of. It refuses to choose between several.
    pub fn complete<I: IntoIterator<Item = Self>>(
        typed: &str,
        known: impl FnOnce() -> Result<I>,
    ) -> Result<Option<Self>> {
        if let Ok(whole) = typed.parse() {
            return Ok(Some(whole));
        }
        let mut meant: BTreeSet<Self> = known()?.into_iter().filter(|id| id.starts_with(typed)).collect();
        if meant.len() > 1 {
            return Err(Error::refused("ambiguous-id", format!("'{typed}' could be any of {}", text::some_of(meant))));
        }
        Ok(meant.pop_first())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ShortId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() == Self::LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Ok(Self(text.to_ascii_lowercase()))
        } else {
            Err(format!("an id has {} hex digits", Self::LENGTH))
        }
    }
}

impl TryFrom<String> for ShortId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for ShortId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
