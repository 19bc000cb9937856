//! Edits by hand in installed packages, which no installer would make again.
//!
//! An installer fills a directory in one go. A source file that was written well after that is someone's work.

use std::{ffi::OsStr, path::Path};

use super::venv::PACKAGES;
use crate::{
    base::Result,
    os::{FileKind, Stat, Time, fs},
};

const LONGEST_PAUSE_SECONDS: i64 = 5;
/// More late files than this in one directory are a tool's.
const MOST_EDITS: usize = 20;
const SOURCES: &[&str] =
    &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "vue", "svelte", "json", "css", "html", "py", "pyi"];

/// The names of the edited files among the `children` of `directory`, whose path in its worktree `was` that.
pub fn among<'a>(children: &'a [(Vec<u8>, Stat)], directory: &Path, was: &Path) -> Result<Vec<&'a [u8]>> {
    let mut inside = was.iter().skip_while(|&name| name != "node_modules" && name != PACKAGES).peekable();
    // Tools keep their caches and what they generate under hidden names, and pnpm the packages.
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".") && name != ".pnpm";
    if inside.peek().is_none() || inside.any(is_hidden) {
        return Ok(Vec::new());
    }
    // Nobody can set the change time, so a date in the future proves nothing.
    let written = |stat: &Stat| stat.modified.min(stat.changed);
    let mut files: Vec<_> = children.iter().filter(|(_, stat)| stat.kind == FileKind::File).collect();
    files.sort_by_key(|(_, stat)| written(stat));
    let is_near = |earlier: Time, later: Time| later <= earlier.plus_seconds(LONGEST_PAUSE_SECONDS);
    let mut filled = Stat::birth(directory)?;
    let late = files.into_iter().skip_while(|(_, stat)| {
        let is_installed = is_near(filled, written(stat));
        filled = filled.max(written(stat));
        is_installed
    });
    // pip adds single modules to a directory that is there already, each with a note of its own.
    let notes: Vec<Time> = children.iter().filter(|it| it.0.ends_with(b".dist-info")).map(|it| it.1.modified).collect();
    let is_edit = |(name, stat): &&(Vec<u8>, Stat)| {
        let (name, time) = (Path::new(fs::name(name)), written(stat));
        name.extension().is_some_and(|extension| SOURCES.iter().any(|source| extension == *source))
            && !is_hidden(name.as_os_str())
            && !notes.iter().any(|&note| is_near(note, time) && is_near(time, note))
    };
    let edits: Vec<&[u8]> = late.filter(is_edit).map(|(name, _)| &name[..]).collect();
    Ok(if edits.len() > MOST_EDITS { Vec::new() } else { edits })
}
