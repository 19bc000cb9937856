//! Which files git converts on their way in or out. We only recognise those; git does the converting.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gix_attributes::{
    Search, StateRef,
    search::{MetadataCollection, Outcome},
};
use gix_glob::pattern::Case;
use serde::{Deserialize, Serialize};

use super::ignore::{case_of, read_outside};
use crate::{
    base::{Context, Digest, RelPath, Result},
    git::{
        Config, Repo,
        index::{EntryExt, Index},
    },
    os::{FileKind, Stat, fs},
};

const ATTRIBUTES: [&str; 6] = ["text", "crlf", "eol", "ident", "filter", "working-tree-encoding"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    None,
    /// CRLF becomes LF on the way in, and nothing changes on the way out.
    ToLf,
    /// CRLF line ends, `ident` or another encoding.
    Other,
    /// A filter driver. What it leaves on disk may be secret or huge.
    Filter,
}

impl Conversion {
    /// Whether a checkout writes the blob as it is.
    pub fn is_verbatim(self) -> bool {
        matches!(self, Self::None | Self::ToLf)
    }
}

/// What `core.autocrlf` and `core.eol` come to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineEnds {
    /// Whether every file is a candidate.
    automatic: bool,
    native_crlf: bool,
}

impl LineEnds {
    fn of(config: &Config) -> Result<Self> {
        let is = |key: &str, value: &str| config.string(key).is_some_and(|it| it.eq_ignore_ascii_case(value));
        let input = is("core.autocrlf", "input");
        let autocrlf = !input && config.flag("core.autocrlf", false)?;
        Ok(Self { automatic: input || autocrlf, native_crlf: autocrlf || (is("core.eol", "crlf") && !input) })
    }

    /// The arguments that make git follow them.
    pub fn as_git_arguments(self) -> [&'static str; 4] {
        let autocrlf = match (self.automatic, self.native_crlf) {
            (true, true) => "core.autocrlf=true",
            (true, false) => "core.autocrlf=input",
            (false, _) => "core.autocrlf=false",
        };
        ["-c", autocrlf, "-c", if self.native_crlf { "core.eol=crlf" } else { "core.eol=lf" }]
    }
}

pub struct Conversions {
    search: Search,
    names: MetadataCollection,
    case: Case,
    pub line_ends: LineEnds,
    /// Attributes come from a tree that we do not read, so only git can tell.
    elsewhere: bool,
    pub has_filters: bool,
    /// Identifies the rules. `None` if they convert nothing.
    pub digest: Option<Digest>,
}

impl Conversions {
    /// The rules in the worktree `root`. Like git, it falls back on the index for a file that is not on disk.
    pub fn load<'a>(
        repo: &Repo,
        root: &Path,
        index: &Index,
        others: impl Iterator<Item = &'a RelPath>,
    ) -> Result<Self> {
        Self::load_with(LineEnds::of(repo.config()?)?, repo, root, index, others)
    }

    /// With the settings for line ends as they were at another time.
    pub fn load_with<'a>(
        line_ends: LineEnds,
        repo: &Repo,
        root: &Path,
        index: &Index,
        others: impl Iterator<Item = &'a RelPath>,
    ) -> Result<Self> {
        let config = repo.config()?;
        let LineEnds { automatic, native_crlf } = line_ends;
        let elsewhere = config.string("attr.tree").is_some() || std::env::var_os("GIT_ATTR_SOURCE").is_some();

        let sources = sources(repo, root, index, others)?;
        let mut names = MetadataCollection::default();
        let mut search = Search::new_globals([] as [PathBuf; 0], &mut Vec::new(), &mut names).cannot("read", root)?;
        let mut parts = vec![vec![automatic.into(), native_crlf.into(), elsewhere.into()]];
        for (file, text) in &sources {
            let path: &Path = file.as_ref();
            let (base, has_macros) = ((!file.is_root()).then_some(Path::new("")), file.parent().is_root());
            search.add_patterns_buffer(text, path.to_owned(), base, &mut names, has_macros).cannot("parse", file)?;
            parts.extend([file.as_bytes().to_vec(), text.clone()]);
        }
        parts.extend(config.under("filter.").map(|(key, value)| [key.as_bytes(), b"=", value].concat()));
        let converts = automatic || elsewhere || sources.iter().any(|(_, text)| turns_on_conversion(text));
        let has_filters = elsewhere || sources.iter().any(|(_, text)| text.contains_str("filter="));
        let digest = converts.then(|| Digest::of_parts(parts));
        Ok(Self { search, names, case: case_of(&repo.location)?, line_ends, elsewhere, has_filters, digest })
    }

    /// For rules that cannot be known, so that no file is taken to be what its blob is.
    pub fn assume_all_converted(&mut self) {
        (self.elsewhere, self.digest) = (true, Some(Digest::of("")));
    }

    /// A function from a path to its conversion, for one thread.
    pub fn lookup(&self) -> impl FnMut(&[u8]) -> Conversion {
        let mut outcome = Outcome::default();
        outcome.initialize_with_selection(&self.names, ATTRIBUTES);
        move |path| {
            if self.digest.is_none() {
                return Conversion::None;
            }
            outcome.reset();
            self.search.pattern_matching_relative_path(path.as_bstr(), self.case, Some(false), &mut outcome);
            let mut states = outcome.iter_selected().map(|found| found.assignment.state);
            self.decide(ATTRIBUTES.map(|_| states.next().unwrap_or(StateRef::Unspecified)))
        }
    }

    fn decide(&self, [text, crlf, eol, ident, filter, encoding]: [StateRef; 6]) -> Conversion {
        let text = if text.is_unspecified() { crlf } else { text };
        let is = |state: &StateRef, value: &str| state.as_bstr().is_some_and(|it| it == value);
        if self.elsewhere || filter.as_bstr().is_some() {
            Conversion::Filter
        } else if ident.is_set() || encoding.as_bstr().is_some() {
            Conversion::Other
        } else if text.is_unset() || (text.is_unspecified() && eol.as_bstr().is_none() && !self.line_ends.automatic) {
            Conversion::None
        } else if is(&eol, "crlf") || (self.line_ends.native_crlf && !is(&eol, "lf")) {
            Conversion::Other
        } else {
            Conversion::ToLf
        }
    }
}

fn turns_on_conversion(text: &[u8]) -> bool {
    let converts = |it: gix_attributes::AssignmentRef| {
        ATTRIBUTES.contains(&it.name.as_str()) && !it.state.is_unset() && !it.state.is_unspecified()
    };
    gix_attributes::parse(text).flatten().any(|(_, assignments, _)| assignments.flatten().any(converts))
}

/// Every attributes file with its path in the worktree, weakest first. Those outside it have the empty path.
fn sources<'a>(
    repo: &Repo,
    root: &Path,
    index: &Index,
    others: impl Iterator<Item = &'a RelPath>,
) -> Result<Vec<(RelPath, Vec<u8>)>> {
    let outside = |text| (RelPath::default(), text);
    let prefix = std::env::var_os("GIT_EXEC_PATH").map(|it| Path::new(&it).join("../../etc/gitattributes"));
    let system = [Some(PathBuf::from("/etc/gitattributes")), prefix].into_iter().flatten();
    let system = system.filter(|_| std::env::var_os("GIT_ATTR_NOSYSTEM").is_none());
    let personal = repo.config()?.user_file("core.attributesfile", "attributes").map(|file| root.join(file));
    let texts = system.chain(personal).filter_map(|file| read_outside(file).transpose());
    let mut sources = texts.map(|text| text.map(outside)).collect::<Result<Vec<_>>>()?;

    let tracked = index.entries().iter().map(|entry| index.path(entry));
    let is_attributes = |path: &&[u8]| *path == b".gitattributes" || path.ends_with(b"/.gitattributes");
    let mut files: Vec<_> = tracked.filter(is_attributes).map(RelPath::new).collect();
    files.extend(others.filter(|path| is_attributes(&path.as_bytes())).cloned());
    files.sort_by_key(|file| (file.as_bytes().len(), file.clone()));
    files.dedup();
    for file in files {
        let entry = index.position(file.as_bytes()).map(|at| &index.entries()[at]).filter(|it| !it.is_symlink());
        let text = match (Stat::of(root.join(&file))?, entry) {
            (Some(stat), _) if stat.kind == FileKind::File => fs::read(root.join(&file))?,
            // A partial clone would fetch it, and nothing that it rules is on disk.
            (_, Some(entry)) if entry.skips_worktree() => repo.with_blob(entry.object(), <[u8]>::to_vec).ok(),
            (_, Some(entry)) => Some(repo.blob(entry.object())?),
            _ => None,
        };
        sources.extend(text.map(|text| (file, text)));
    }
    sources.extend(fs::read(repo.location.common_dir.join("info/attributes"))?.map(outside));
    Ok(sources)
}
