//! Arguments that need more than to be a string.

use std::path::{Path, PathBuf};

use crate::{
    base::{Error, RelPath, Result},
    git::Repo,
    os::fs,
    store::Tag,
};

/// Stands for the root where there is no worktree.
const NO_ROOT: &str = "/dev/null/worktree";

pub fn label(text: &str) -> Result<(Tag, String), String> {
    const LONGEST: usize = 4096;
    let (key, value) = text.split_once('=').ok_or("expected <key>=<value>")?;
    if value.len() > LONGEST {
        return Err(format!("a label's value has at most {LONGEST} bytes"));
    }
    Ok((tag(key)?, value.to_owned()))
}

pub fn tag(text: &str) -> Result<Tag, String> {
    Tag::parse(text).map_err(|error| error.message)
}

/// Paths as git takes them: from the current directory if that is in a worktree, and after `:/` from the root.
pub fn paths_in_worktree(repo: &Repo, paths: &[PathBuf]) -> Result<Vec<RelPath>> {
    let root = repo.location.work_dir.clone().unwrap_or_else(|| PathBuf::from(NO_ROOT));
    let here = fs::real_path(Path::new(".")).ok().filter(|here| here.starts_with(&root)).unwrap_or(root.clone());
    resolve_all(paths, &root, &here)
}

pub fn paths_from_root(paths: &[PathBuf]) -> Result<Vec<RelPath>> {
    resolve_all(paths, Path::new(NO_ROOT), Path::new(NO_ROOT))
}

fn resolve_all(paths: &[PathBuf], root: &Path, here: &Path) -> Result<Vec<RelPath>> {
    let resolve = |path: &PathBuf| {
        let bytes = path.as_os_str().as_encoded_bytes();
        let refuse = |why: &str| Error::refused("invalid-path", format!("'{}' {why}", path.display()));
        if bytes.is_empty() || bytes.contains(&b'*') {
            return Err(refuse("is not a file or a directory; patterns are not supported"));
        }
        let full = fs::normalize(&bytes.strip_prefix(b":/").map_or(here.join(path), |rest| root.join(fs::name(rest))));
        let full = if full.starts_with(root) { full } else { fs::real_path(&full)? };
        let inside = full.strip_prefix(root).map_err(|_| refuse("is outside the worktree"))?;
        Ok(RelPath::new(inside.as_os_str().as_encoded_bytes()))
    };
    paths.iter().map(resolve).collect()
}
