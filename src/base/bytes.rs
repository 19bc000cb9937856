//! Arbitrary bytes in JSON, for `#[serde(with)]`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Bytes as JSON: a string where they are UTF-8, else `{"hex": ...}`.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Encoded {
    Text(String),
    Bytes {
        #[serde(with = "hex")]
        hex: Vec<u8>,
    },
}

impl Encoded {
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Bytes { hex: error.into_bytes() }, Self::Text)
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.into_bytes(),
            Self::Bytes { hex } => hex,
        }
    }
}

pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    Encoded::new(bytes.to_vec()).serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    Encoded::deserialize(deserializer).map(Encoded::into_bytes)
}
