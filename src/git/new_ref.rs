//! Creating a ref from a file that was synced together with the rest of its plan.
//!
//! libgit2 would wait for the disk three more times. It still takes over whenever anything is out of the ordinary.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{Branch, ObjectId, Repo};
use crate::{
    base::{Context, Digest, Result},
    os::{Time, durable::Unsynced, fs},
};

impl Repo {
    /// Writes in `scratch` the file that [`Self::create_ref`] will rename into place.
    pub fn draft_ref(&self, name: &str, commit: ObjectId, scratch: &Path, unsynced: &mut Unsynced) -> Result<()> {
        if !self.uses_reftable()? && !self.leaves_refs_to_git()? {
            let draft = draft_of(name, scratch);
            fs::write(&draft, format!("{commit}\n"))?;
            unsynced.file(&draft);
        }
        Ok(())
    }

    /// It fails if the ref exists. The caller notes the files that hold it.
    pub fn create_ref(&self, name: &str, commit: ObjectId, reason: &str, scratch: &Path) -> Result<()> {
        let (draft, path, lock) = (draft_of(name, scratch), self.location.common_dir.join(name), self.own_lock(name));
        let is_drafted = fs::read_no_follow(&draft)? == Some(format!("{commit}\n").into_bytes());
        if is_drafted && take_lock(&draft, &lock).is_ok() {
            let branch = Branch::from_full_name(name.as_bytes());
            if self.is_free(name, branch.as_ref()).unwrap_or(false) && fs::rename_new(&lock, &path).is_ok() {
                // Only now, since a reflog without its branch would block the names below it.
                return branch.map_or(Ok(()), |_| self.start_reflog(name, commit, reason));
            }
            fs::remove_file(&lock)?;
        }
        self.swap_ref(name, None, Some(commit), reason)
    }

    fn is_free(&self, name: &str, branch: Option<&Branch>) -> Result<bool> {
        // Our own names cannot clash with others, and ruling that out means parsing every packed ref.
        Ok(self.find_ref(name)?.is_none() && branch.map_or(Ok(None), |it| self.branch_in_the_way(it))?.is_none())
    }

    /// Notes, where git would and where reflogs are files, that `name` has been created at `commit`.
    pub fn start_reflog(&self, name: &str, commit: ObjectId, reason: &str) -> Result<()> {
        let config = self.config()?;
        let is_wanted = match config.string("core.logallrefupdates") {
            Some(value) => git2::Config::parse_bool(value) != Ok(false),
            None => name == "HEAD" || !config.flag("core.bare", false)?,
        };
        if !is_wanted || self.uses_reftable()? {
            return Ok(());
        }
        let part = |key| config.string(key).unwrap_or_else(|| "git-wt".to_owned()).replace(['<', '>', '\n'], "");
        let (user, email, now) = (part("user.name"), part("user.email"), Time::now().seconds());
        let line = format!("{} {commit} {user} <{email}> {now} +0000\t{reason}\n", commit.null());
        let path = self.location.git_dir.join("logs").join(name);
        fs::create_directories(fs::parent(&path))?;
        File::options()
            .append(true)
            .create(true)
            .open(&path)
            .and_then(|mut log| log.write_all(line.as_bytes()))
            .cannot("write", path)
    }
}

fn draft_of(name: &str, scratch: &Path) -> PathBuf {
    scratch.join(format!("{:.32}.ref", Digest::of(name).to_string()))
}

/// Takes git's lock with the new value in it already. Recovery knows our locks by their time.
fn take_lock(draft: &Path, lock: &Path) -> std::io::Result<()> {
    File::open(draft)?.set_modified(SystemTime::now())?;
    std::fs::create_dir_all(fs::parent(lock))?;
    fs::rename_new(draft, lock)
}
