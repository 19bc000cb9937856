//! Users' text on its way into a message.

use std::{borrow::Cow, fmt::Display};

/// `text` with control characters spelled out, so that a terminal shows them and does not obey them.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_control) {
        return text.into();
    }
    text.chars().map(|c| if is_control(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// A command line that a shell splits into exactly `words`.
pub fn shell_words(words: &[impl AsRef<str>]) -> String {
    let quote = |word: &str| shlex::try_quote(word).map_or_else(|_| format!("{word:?}"), Cow::into_owned);
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun) {
        (1, _) => format!("1 {noun}"),
        _ if noun.ends_with("ry") => format!("{number} {}ies", noun.trim_end_matches('y')),
        (_, "process" | "branch") => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// The first few `items`, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Serialises a path for output, where JSON has no way to carry bytes that are not UTF-8.
pub fn lossy_path<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

/// "1.5 GB", in the units of `df -H`.
pub fn size(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let unit = units.iter().find(|(scale, _)| bytes as f64 >= *scale);
    unit.map_or(format!("{bytes} B"), |(scale, unit)| format!("{:.1} {unit}", bytes as f64 / scale))
}

/// `text` with a capital first letter.
pub fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub fn lossy_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(bytes))
}

/// The word that JSON has for a value.
pub fn word(value: &impl serde::Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

/// `90`, `30s`, `5m`, `1h30m`, `2d`.
pub fn duration(text: &str) -> Result<std::time::Duration, String> {
    let text = text.trim().to_ascii_lowercase();
    let with_unit = if text.ends_with(|c: char| c.is_ascii_digit()) && !text.contains(':') { text + "s" } else { text };
    let span =
        with_unit.parse::<jiff::Span>().and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
    span.ok()
        .and_then(|signed| signed.try_into().ok())
        .ok_or("expected a duration, such as 30s, 5m, 2h or 7d".to_owned())
}

/// The one of `known` that was most likely meant by `typed`.
pub fn closest(typed: &str, known: impl Iterator<Item = String>) -> Option<String> {
    const LEAST_SIMILARITY: f64 = 0.8;
    let typed = format!("{typed:.200}").to_lowercase();
    let scored = known.map(|name| (strsim::jaro(&typed, &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > LEAST_SIMILARITY).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
