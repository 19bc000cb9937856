//! Ignore rules, as a chain from a directory up to the repository-wide files.

use std::{collections::HashMap, path::Path, sync::Arc};

use bstr::ByteSlice;
use gix_glob::pattern::Case;
use gix_ignore::Search;

use crate::{
    base::{Context, RelPath, Result, optional},
    git::Location,
    os::{FileKind, Stat, fs},
};

const FILE: &str = ".gitignore";

/// Gives the content of an ignore file in the worktree.
pub type ReadFile<'a> = &'a dyn Fn(&RelPath) -> Result<Option<Vec<u8>>>;

/// Patterns in gitignore syntax.
pub struct Patterns {
    search: Search,
    case: Case,
}

impl Patterns {
    pub fn parse(text: &[u8], case: Case) -> Result<Self> {
        let mut search = Search::default();
        search.add_patterns_buffer(text, "", None, Default::default()).cannot("parse", "ignore rules")?;
        Ok(Self { search, case })
    }

    /// Whether the last pattern that matches `path` selects it, if any matches.
    pub fn verdict(&self, path: &[u8], is_directory: bool) -> Option<bool> {
        let found = self.search.pattern_matching_relative_path(path.as_bstr(), Some(is_directory), self.case)?;
        Some(!found.pattern.is_negative())
    }

    /// Whether `path` or a directory above it is selected.
    pub fn selects(&self, path: &RelPath, is_directory: bool) -> bool {
        path.ancestors().any(|above| self.verdict(above, true) == Some(true))
            || self.verdict(path.as_bytes(), is_directory) == Some(true)
    }

    /// The same for a file by the rules of a sparse checkout, where the nearest match decides.
    pub fn includes(&self, file: &RelPath) -> bool {
        let above = || file.ancestors().rev().find_map(|directory| self.verdict(directory, true));
        self.verdict(file.as_bytes(), false).or_else(above).unwrap_or(false)
    }

    pub fn iter(&self) -> impl Iterator<Item = &gix_glob::Pattern> {
        self.search.patterns.iter().flat_map(|list| &list.patterns).map(|mapping| &mapping.pattern)
    }
}

pub fn case_of(location: &Location) -> Result<Case> {
    Ok(if location.config()?.flag("core.ignorecase", false)? { Case::Fold } else { Case::Sensitive })
}

/// The rules that hold inside one directory.
pub struct Rules {
    patterns: Patterns,
    /// How much of a path from the root is the directory of `patterns`.
    offset: usize,
    weaker: Option<Arc<Rules>>,
    /// Nothing below an ignored directory can be taken back.
    ignores_all: bool,
}

impl Rules {
    /// The rules at the root of the worktree `root`.
    pub fn at_root(location: &Location, root: &Path, read: ReadFile) -> Result<Arc<Self>> {
        let case = case_of(location)?;
        let personal = location.config()?.user_file("core.excludesfile", "ignore").map(|file| root.join(file));
        let mut weaker = None;
        for text in
            [personal.map(read_outside).transpose()?.flatten(), fs::read(location.common_dir.join("info/exclude"))?]
        {
            let patterns = Patterns::parse(&text.unwrap_or_default(), case)?;
            weaker = Some(Arc::new(Self { patterns, offset: 0, weaker, ignores_all: false }));
        }
        let patterns = Patterns::parse(&read(&RelPath::new(FILE))?.unwrap_or_default(), case)?;
        Ok(Arc::new(Self { patterns, offset: 0, weaker, ignores_all: false }))
    }

    /// The rules inside each directory that holds one of `paths`.
    pub fn for_parents_of<'a>(
        location: &Location,
        root: &Path,
        read: ReadFile,
        paths: impl Iterator<Item = &'a RelPath>,
    ) -> Result<HashMap<RelPath, Arc<Self>>> {
        let mut rules = HashMap::from([(RelPath::default(), Self::at_root(location, root, read)?)]);
        for directory in paths.flat_map(RelPath::ancestors) {
            if !rules.contains_key(directory) {
                let directory = RelPath::new(directory);
                let inside = rules[&directory.parent()].enter(read, &directory)?;
                rules.insert(directory, inside);
            }
        }
        Ok(rules)
    }

    /// The rules inside `directory`, a child of the one that these are for.
    pub fn enter(self: &Arc<Self>, read: ReadFile, directory: &RelPath) -> Result<Arc<Self>> {
        let ignores_all = self.ignores(directory, true);
        let text = if ignores_all { Some(Vec::new()) } else { read(&directory.join(FILE))? };
        let Some(text) = text else { return Ok(self.clone()) };
        let (patterns, offset) = (Patterns::parse(&text, self.patterns.case)?, directory.as_bytes().len() + 1);
        Ok(Arc::new(Self { patterns, offset, weaker: Some(self.clone()), ignores_all }))
    }

    pub fn ignores(&self, path: &RelPath, is_directory: bool) -> bool {
        let mut chain = std::iter::successors(Some(self), |rules| rules.weaker.as_deref());
        let verdict = |rules: &Self| rules.patterns.verdict(&path.as_bytes()[rules.offset..], is_directory);
        self.ignores_all || chain.find_map(verdict).unwrap_or(false)
    }
}

/// A file of rules from outside the repository. Under `sudo` or in a container, the home directory may be closed.
pub(super) fn read_outside(file: std::path::PathBuf) -> Result<Option<Vec<u8>>> {
    match optional(file.metadata()) {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => Ok(None),
        found => match found.cannot("examine", &file)? {
            Some(metadata) if metadata.is_file() => fs::read(file),
            _ => Ok(None),
        },
    }
}

/// git does not follow a `.gitignore` that is a symlink.
pub fn read_file(root: &Path, file: &RelPath) -> Result<Option<Vec<u8>>> {
    let file = root.join(file);
    if Stat::of(&file)?.is_some_and(|stat| stat.kind == FileKind::File) { fs::read(file) } else { Ok(None) }
}
