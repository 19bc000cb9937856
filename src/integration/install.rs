//! Putting the manual and the completions where man and the shells look.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Change, File, Files};
use crate::{
    base::{Blocker, Error, Result},
    journal::{Mode, Outcome, Preview},
    os::{
        durable::{self, Unsynced},
        fs,
    },
};

/// Every file of ours says this. Other tools also install a `git-wt`, and their files are left alone.
pub const SIGNATURE: &str = "Part of git-wt.";

pub struct Places {
    pub pages: PathBuf,
    /// The directory that holds those of the shells.
    pub data: PathBuf,
}

impl Places {
    /// Without a `prefix`: man looks beside each `bin` on `PATH`, and shells in the user's data directory.
    pub fn of(prefix: Option<&Path>) -> Result<Self> {
        let (share, data) = match prefix.map(fs::real_path).transpose()? {
            Some(prefix) => (prefix.join("share"), prefix.join("share")),
            None => {
                let homeless = || Error::refused("no-home", "there is no home directory: give --prefix");
                let personal = std::env::home_dir().ok_or_else(homeless)?.join(".local/share");
                let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
                (beside_binary().unwrap_or(personal.clone()), data.unwrap_or(personal))
            }
        };
        Ok(Self { pages: share.join("man/man1"), data })
    }
}

fn beside_binary() -> Option<PathBuf> {
    let binary = std::env::current_exe().ok()?;
    let prefix = binary.parent().filter(|bin| bin.ends_with("bin"))?.parent()?;
    fs::is_writable(prefix).then(|| prefix.join("share"))
}

/// Makes each path hold its content, or with `remove` not exist. Nothing is written if anything is in the way.
pub fn apply(wanted: &[(PathBuf, &str)], remove: bool, mode: &Mode) -> Result<Outcome<Files>> {
    let (mut files, mut foreign) = (Vec::new(), Vec::new());
    for (path, content) in wanted {
        let found = fs::read(path)?;
        let is_ours = found.as_ref().is_some_and(|found| found.contains_str(SIGNATURE));
        let change = match found {
            _ if remove && is_ours => Change::Removed,
            _ if remove => Change::Unchanged,
            Some(found) if found == content.as_bytes() => Change::Unchanged,
            Some(_) if !is_ours => {
                foreign.push(Blocker::new("foreign-file", format!("'{}' is another program's", path.display())));
                Change::Unchanged
            }
            _ => Change::Written,
        };
        files.push(File { path: path.clone(), change });
    }
    if !foreign.is_empty() {
        return Err(Error::refused("setup-blocked", "move these away, or give another --prefix").blockers(foreign));
    }
    let files = Files { files };
    if let Some(preview) = Preview::check_for(mode, files.actions("write", "remove"), || Ok(String::new()))? {
        return Ok(Outcome::Planned(preview));
    }
    // There is no repository to keep a journal in. Each file is whole, and repeating the command does the rest.
    let mut unsynced = Unsynced::default();
    for (file, (path, content)) in files.files.iter().zip(wanted) {
        let draft = path.with_added_extension("git-wt-new");
        match file.change {
            Change::Written => {
                unsynced.create_directories(fs::parent(path))?;
                durable::replace(path, &draft, content.as_bytes(), |draft| fs::set_permissions(draft, 0o644))?;
            }
            Change::Removed => [&draft, path].into_iter().try_for_each(fs::remove_file)?,
            Change::Unchanged if fs::exists(&draft)? => fs::remove_file(draft)?,
            Change::Unchanged => {}
        }
        unsynced.name(path);
    }
    unsynced.sync().map(|()| Outcome::Done(files))
}
