use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    pub fn is_meant_by(&self, typed: &str) -> bool {
        typed.len() >= Self::SHORTEST_PREFIX
            && self.0.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed))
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
