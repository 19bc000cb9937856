//! Telling the function of `shell-init` where to go. No process can change its parent's directory.

use std::{
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::{
    base::{Error, Hint, Reporter, Result},
    git::{
        Repo,
        run::{CD_FILE_VARIABLE, PREVIOUS_VARIABLE},
    },
    os::fs,
};

/// Where the caller stood when the command began.
pub struct Origin(Option<PathBuf>);

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The file from which the function reads where to go, if it was the function that called.
fn mailbox() -> Option<PathBuf> {
    variable(CD_FILE_VARIABLE)
}

pub fn can_change() -> bool {
    mailbox().is_some()
}

/// Where the function last came from.
pub fn previous() -> Result<PathBuf> {
    let unknown =
        || Error::refused("no-previous", "there is no previous directory").hint(Hint::wt(&["help", "shell-init"]));
    let previous = variable(PREVIOUS_VARIABLE).ok_or_else(unknown)?;
    if fs::is_directory(&previous)? {
        return Ok(previous);
    }
    Err(Error::refused("no-previous", format!("the previous directory '{}' is gone", previous.display())))
}

pub fn change_to(directory: &Path, reporter: &dyn Reporter) {
    if let Some(Err(error)) = mailbox().map(|file| fs::write(file, [directory.as_os_str().as_bytes(), b"\0"].concat()))
    {
        reporter.warn(&format!("staying here: {error}"), None);
    }
}

impl Origin {
    pub fn here() -> Self {
        Self(std::env::current_dir().ok())
    }

    /// The same subdirectory of the worktree at `root`, or as much of it as exists there.
    pub fn counterpart(&self, repo: &Repo, root: &Path) -> PathBuf {
        let below =
            self.0.as_ref().zip(repo.location.work_dir.as_ref()).and_then(|(here, top)| here.strip_prefix(top).ok());
        let deeper = below.into_iter().flat_map(Path::ancestors).filter(|part| !part.as_os_str().is_empty());
        deeper
            .map(|part| root.join(part))
            .find(|it| fs::is_directory(it).unwrap_or(false))
            .unwrap_or_else(|| root.to_owned())
    }

    /// Leads the shell out of a worktree that is one no longer.
    pub fn leave_if_released(&self, repo: &Repo, reporter: &dyn Reporter) {
        if can_change() && !fs::exists(&repo.location.git_dir).unwrap_or(true) {
            let main = repo.main_worktree().ok().flatten().map_or(repo.location.common_dir.clone(), |main| main.path);
            change_to(&self.counterpart(repo, &main), reporter);
        }
    }
}
