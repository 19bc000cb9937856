//! The `branch.<name>` section of the shared config, which git creates and deletes with the branch.

use bstr::ByteSlice;

use super::{Branch, Repo};
use crate::{
    base::{Error, Kind, Result},
    os::durable,
};

/// Keys within the section, with their values.
pub type BranchSettings = Vec<(String, String)>;

impl Repo {
    pub fn branch_settings(&self, branch: &Branch) -> Result<BranchSettings> {
        let section = format!("branch.{branch}.");
        let own = self.config()?.under(&section).filter(|(key, _)| !key.contains('.'));
        Ok(own.map(|(key, value)| (key.to_owned(), value.to_str_lossy().into_owned())).collect())
    }

    pub fn configure_branch(&self, branch: &Branch, settings: &BranchSettings) -> Result<()> {
        settings.iter().try_for_each(|(key, value)| {
            self.edit_config(&["--replace-all", "--", &format!("branch.{branch}.{key}"), value])
        })
    }

    pub fn remove_branch_settings(&self, branch: &Branch) -> Result<()> {
        if self.branch_settings(branch)?.is_empty() {
            return Ok(());
        }
        self.edit_config(&["--remove-section", &format!("branch.{branch}")])
    }

    /// git gives up at once when `config.lock` is held, as it often is among many workers.
    fn edit_config(&self, arguments: &[&str]) -> Result<()> {
        let edit = || {
            let edited = self.location.git().env("LC_ALL", "C").args(["config", "--local"]).args(arguments).run();
            edited.map_err(|error| {
                if error.message.ends_with("File exists") { Error { kind: Kind::Busy, ..error } } else { error }
            })
        };
        super::refs::retry_while_locked(super::refs::LOCK_PATIENCE, |error| error.kind == Kind::Busy, edit)?;
        durable::sync(&self.location.common_dir.join("config"))
    }
}
