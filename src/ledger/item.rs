//! One item: Markdown with YAML front matter. Only five fields are ours, and every other byte is kept.

use std::ops::Range;

use bstr::ByteSlice;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;

const LARGEST_FRONT_MATTER: usize = 64 << 10;
const MOST_DEPTH: usize = 32;
const MOST_ALIASES: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    id: Value,
    number: Option<Spanned<Value>>,
    depends_on: Value,
    related: Value,
    parent: Value,
}

/// Where the YAML is, if the file starts with a line of three dashes.
pub fn front_matter(bytes: &[u8]) -> Option<Result<Range<usize>, String>> {
    let mut position = if bytes.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    if bytes[position..].strip_prefix(b"---\r").is_some_and(|rest| !rest.starts_with(b"\n")) {
        return Some(Err("its lines end in a carriage return alone".to_owned()));
    }
    let mut lines = bytes[position..].lines_with_terminator();
    position += lines.next().filter(|first| first.trim_end() == b"---")?.len();
    let start = position;
    for line in lines {
        if position - start > LARGEST_FRONT_MATTER {
            return Some(Err("it is larger than 64 kB".to_owned()));
        } else if [b"---", b"..."].iter().any(|end| line.trim_end() == *end) {
            return Some(Ok(start..position));
        }
        position += line.len();
    }
    Some(Err("no line of three dashes ends it".to_owned()))
}

impl Fields {
    /// `None` if the file has no front matter, and so is no item.
    pub fn parse(bytes: &[u8]) -> Option<Result<Self, String>> {
        Some(front_matter(bytes)?.and_then(|range| {
            let yaml = std::str::from_utf8(&bytes[range]).map_err(|_| "it is not UTF-8")?;
            let options = serde_saphyr::options! {
                budget: serde_saphyr::budget! { max_depth: MOST_DEPTH, max_aliases: MOST_ALIASES, enforce_alias_anchor_ratio: false },
                with_snippet: false,
                strict_booleans: true,
            };
            serde_saphyr::from_str_with_options::<Option<Self>>(yaml, options)
                .map(Option::unwrap_or_default)
                .map_err(|error| error.to_string())
        }))
    }

    pub fn id(&self) -> Option<String> {
        text(&self.id)
    }

    pub fn number(&self) -> Result<Option<u64>, String> {
        let Some(value) = self.number.as_ref().map(|number| &number.value).filter(|value| !value.is_null()) else {
            return Ok(None);
        };
        let digits = text(value).filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
        let number = digits.and_then(|digits| digits.parse::<i64>().ok()).filter(|&number| number > 0);
        number.map(|number| Some(number as u64)).ok_or_else(|| format!("{value} is not a positive integer"))
    }

    /// Each field that refers to an item, with the id, or `None` if that is no id.
    pub fn references(&self) -> Vec<(&'static str, Option<String>)> {
        let fields = [("depends_on", &self.depends_on), ("related", &self.related), ("parent", &self.parent)];
        let ids = |value: &Value| {
            value
                .as_array()
                .map_or(vec![value], |list| list.iter().collect())
                .into_iter()
                .filter(|it| !it.is_null())
                .map(text)
                .collect::<Vec<_>>()
        };
        fields.into_iter().flat_map(|(field, value)| ids(value).into_iter().map(move |id| (field, id))).collect()
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The item with the digits of its `number` replaced, and the digits that it had.
///
/// The same digits may stand in a title, a comment or a nested mapping, so the parser says which run is the field.
pub fn renumber(bytes: &[u8], digits: &str) -> Option<(Vec<u8>, String)> {
    let (range, fields) = (front_matter(bytes)?.ok()?, Fields::parse(bytes)?.ok()?);
    let (old, new) = (fields.number().ok()??, digits.parse::<u64>().ok()?);
    // An alias has its digits in another field.
    fields.number.as_ref().filter(|number| number.referenced == number.defined)?;
    let mut position = range.start;
    bytes[range].chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).find_map(|run| {
        position += run.len();
        let run = run.to_str().ok().filter(|run| run.parse() == Ok(old))?;
        let changed = [&bytes[..position - run.len()], digits.as_bytes(), &bytes[position..]].concat();
        let after = Fields::parse(&changed)?.ok()?;
        (after.number() == Ok(Some(new)) && after.id() == fields.id()).then(|| (changed, run.to_owned()))
    })
}
