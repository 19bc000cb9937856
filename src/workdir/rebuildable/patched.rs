//! Edits by hand in installed packages, which no installer would make again.
//!
//! An installer fills a directory in one go. A source file that was written well after that is someone's work.

use std::{collections::BTreeSet, ffi::OsStr, path::Path};

use super::venv::PACKAGES;
use crate::{
    base::Result,
    os::{FileKind, Stat, fs},
};

/// The end of the name of an empty file beside a saved patch. Once both are back, their times would show nothing.
pub const MARK: &str = ".git-wt-patch";
pub(super) const LONGEST_PAUSE_SECONDS: i64 = 5;
const SOURCES: &[&str] =
    &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "vue", "svelte", "json", "css", "html", "py", "pyi"];

/// The names of the edited files among the `children` of `directory`, whose path in its worktree `was` that.
pub fn among<'a>(children: &'a [(Vec<u8>, Stat)], directory: &Path, was: &Path) -> Result<BTreeSet<&'a [u8]>> {
    let mut inside = was.iter().skip_while(|&name| name != "node_modules" && name != PACKAGES).peekable();
    // Tools keep their caches and what they generate under hidden names, and pnpm the packages.
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".") && name != ".pnpm";
    // What lies in `site-packages` itself came with many installs, and is judged by their records.
    if inside.peek().is_none() || was.ends_with(PACKAGES) || inside.any(is_hidden) {
        return Ok(BTreeSet::new());
    }
    // Nobody can set the change time, so a date in the future proves nothing.
    let written = |stat: &Stat| stat.modified.min(stat.changed);
    let mut files: Vec<_> = children.iter().filter(|(_, stat)| stat.kind == FileKind::File).collect();
    files.sort_by_key(|(_, stat)| written(stat));

    // Where the file system keeps no birth times, saving a file by rename makes its directory look new.
    let mut filled = files.iter().map(|(_, stat)| stat.changed).fold(Stat::birth(directory)?, Ord::min);
    // npm makes the directories of all packages before it downloads the first.
    if files.iter().any(|(name, _)| name == b"package.json") {
        filled = filled.max(written(&files[0].1));
    }
    let late = files.into_iter().skip_while(|(_, stat)| {
        let is_installed = written(stat) <= filled.plus_seconds(LONGEST_PAUSE_SECONDS);
        filled = filled.max(written(stat));
        is_installed
    });
    let is_source = |name: &&[u8]| {
        let name = Path::new(fs::name(name));
        name.extension().is_some_and(|it| SOURCES.iter().any(|source| it == *source)) && !is_hidden(name.as_os_str())
    };
    let mut edits: BTreeSet<&[u8]> = late.map(|(name, _)| &name[..]).filter(is_source).collect();
    let marked = children.iter().filter_map(|(name, _)| name.strip_suffix(MARK.as_bytes()));
    edits.extend(marked.filter(|marked| children.iter().any(|(name, _)| name == marked)));
    Ok(edits)
}
