//! The `wt.*` settings, with their defaults.

use std::path::PathBuf;

use crate::{base::Result, git::Repo, os::fs};

/// Where worktrees and spares live: `wt.root`, or `<repo>.wt` beside the main worktree.
pub fn root(repo: &Repo) -> Result<PathBuf> {
    let common_dir = &repo.location.common_dir;
    // A separate git dir does not lead back to its worktree, so only its own place is the same from everywhere.
    let home = match repo.main_worktree()? {
        Some(main) if common_dir.starts_with(&main.path) || repo.config()?.path("core.worktree").is_some() => main.path,
        _ => common_dir.clone(),
    };
    if let Some(root) = repo.config()?.path("wt.root") {
        return fs::real_path(&home.join(root));
    }
    // A bare repository in `project/.git` or `project/.bare` is called `project`.
    let is_hidden =
        home == *common_dir && home.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let named = if is_hidden { fs::parent(&home) } else { &home };
    let is_bare_name = named.extension().is_some_and(|extension| extension == "git");
    fs::real_path(&if is_bare_name { named.with_extension("wt") } else { named.with_added_extension("wt") })
}

pub fn spares(repo: &Repo) -> Result<usize> {
    repo.config()?.number("wt.spares", 4)
}

pub fn fetch(repo: &Repo) -> Result<bool> {
    repo.config()?.flag("wt.fetch", false)
}

pub fn disposable(repo: &Repo) -> Result<Vec<&[u8]>> {
    Ok(repo.config()?.list("wt.disposable"))
}
