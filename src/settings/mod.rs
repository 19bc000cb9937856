//! The `wt.*` settings, with their defaults.

pub mod team;

use std::{path::PathBuf, time::Duration};

use crate::{
    base::{RelPath, Result, text},
    git::Repo,
    os::fs,
};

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

pub fn cache(repo: &Repo) -> Result<Vec<&[u8]>> {
    Ok(repo.config()?.list("wt.cache"))
}

pub fn warm(repo: &Repo) -> Result<bool> {
    repo.config()?.flag("wt.warm", false)
}

/// The files and directories that are in every scope, from the root.
pub fn shared(repo: &Repo) -> Result<Vec<RelPath>> {
    paths(repo, "wt.shared")
}

pub fn ledgers(repo: &Repo) -> Result<Vec<RelPath>> {
    paths(repo, "wt.ledger")
}

pub fn check_timeout(repo: &Repo) -> Result<Duration> {
    let config = repo.config()?;
    text::duration(&config.string("wt.checktimeout").unwrap_or("1h".to_owned()))
        .map_err(|_| config.invalid("wt.checktimeout", "a duration"))
}

fn paths(repo: &Repo, key: &str) -> Result<Vec<RelPath>> {
    let from_root = |path: &[u8]| {
        let path = fs::normalize(&PathBuf::from("/").join(fs::name(path)));
        RelPath::new(&path.as_os_str().as_encoded_bytes()[1..])
    };
    Ok(repo.config()?.list(key).into_iter().map(from_root).collect())
}

/// The first port of each block, and the size of a block.
pub fn ports(repo: &Repo) -> Result<(impl Iterator<Item = u16> + use<>, u16)> {
    let config = repo.config()?;
    let parse = |text: &str| {
        let (range, size) = text.split_once('/').unwrap_or((text, "10"));
        let (first, last) = range.split_once('-')?;
        let [first, last, size] =
            [first, last, size].map(|number| number.trim().parse::<u16>().ok().filter(|&it| it > 0));
        let (first, size) = (first?, size?);
        let last_start = last?.checked_sub(size - 1).filter(|&start| start >= first)?;
        Some(((first..=last_start).step_by(size.into()), size))
    };
    let text = config.string("wt.ports").unwrap_or("20000-29999".to_owned());
    parse(&text).ok_or_else(|| config.invalid("wt.ports", "<first>-<last>[/<block size>], with room for a block"))
}
