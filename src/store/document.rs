//! The one stored format: a line of JSON that carries its format number and its own digest.
//!
//! A document is a file of one such line. A journal is many, each digest covering the one before.

use std::path::Path;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{
    base::{Digest, Error, Result},
    os::fs,
};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    format: u32,
    sha256: Digest,
    #[serde(borrow)]
    body: &'a RawValue,
}

fn digest(body: &RawValue, previous: Option<Digest>) -> Digest {
    Digest::of(previous.map(|digest| digest.to_string()).unwrap_or_default() + body.get())
}

pub fn encode_after(value: &impl Serialize, previous: Option<Digest>) -> Result<(String, Digest)> {
    let body = serde_json::value::to_raw_value(value)?;
    let sha256 = digest(&body, previous);
    Ok((serde_json::to_string(&Line { format: FORMAT, sha256, body: &body })? + "\n", sha256))
}

/// Decodes a line of the file at `path`.
pub fn decode_after<T: DeserializeOwned>(path: &Path, line: &[u8], previous: Option<Digest>) -> Result<(T, Digest)> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    let parsed = serde_json::from_slice::<Line>(line);
    let format = parsed.as_ref().map(|line| line.format).ok();
    if let Some(newer) = format.or_else(|| Some(serde_json::from_slice::<Header>(line).ok()?.format))
        && newer > FORMAT
    {
        let message = format!("'{}' has format {newer}, from a newer git-wt; this one reads {FORMAT}", path.display());
        return Err(Error::fatal("newer-format", message));
    }
    let Line { format, sha256, body } = parsed.map_err(|error| Error::damaged(path, error))?;
    if format != FORMAT || sha256 != digest(body, previous) {
        return Err(Error::damaged(path, "its content does not match its digest"));
    }
    Ok((serde_json::from_str(body.get()).map_err(|error| Error::damaged(path, error))?, sha256))
}

pub fn encode(value: &impl Serialize) -> Result<String> {
    Ok(encode_after(value, None)?.0)
}

pub fn decode<T: DeserializeOwned>(path: &Path, line: &[u8]) -> Result<T> {
    Ok(decode_after(path, line, None)?.0)
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    fs::read_no_follow(path)?.map(|bytes| decode(path, &bytes)).transpose()
}

/// For one of many, which must not hold up the others if it is damaged. Any other failure is still an error.
pub fn read_if_sound<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read(path).or_else(|error| if error.is_damage() { Ok(None) } else { Err(error) })
}

/// Writes a document where nobody can see it yet. The caller syncs it.
pub fn write_new(path: &Path, value: &impl Serialize) -> Result<()> {
    fs::write(path, encode(value)?)
}
