//! Keeping commits alive under `refs/git-wt/`.
//!
//! In a mirror, `fetch --prune` deletes those refs. There the objects also go into a pack that gc must keep.

use std::path::Path;

use bstr::ByteSlice;

use super::{ObjectId, Repo};
use crate::{
    base::{Digest, Result},
    os::{durable::Unsynced, fs},
};

impl Repo {
    /// Makes the ref `name`, which is ours alone, hold `commit`. It can be repeated.
    pub fn keep(&self, name: &str, commit: ObjectId, scratch: &Path, unsynced: &mut Unsynced) -> Result<()> {
        match self.find_ref(name)? {
            None => self.create_ref(name, commit, "git wt", scratch)?,
            Some(current) if current != commit => self.swap_ref(name, Some(current), Some(commit), "git wt")?,
            Some(_) => {}
        }
        self.note_own_ref_change(name, unsynced)?;
        let is_mirror = self.config()?.is_mirror();
        // A gc that is under way may have read the refs already. It deletes no pack that is newer than that.
        if is_mirror || self.is_being_collected()? {
            let trunk = self.trunk()?.map(|trunk| trunk.tips()).unwrap_or_default();
            let revisions: Vec<String> =
                trunk.iter().map(|tip| format!("^{tip}")).chain([commit.to_string()]).collect();
            let (packs, prefix) = (self.location.packs(), pack_prefix(name));
            let pack = || {
                self.location
                    .git()
                    .args(["pack-objects", "--revs", "--quiet"])
                    .arg(packs.join(&prefix))
                    .input(&revisions, b'\n')
                    .run()
            };
            // That gc may delete the pack before it is finished, once.
            let hashes = pack().or_else(|_| pack())?;
            unsynced.name(&packs.join(&prefix));
            for hash in hashes.lines().filter(|_| is_mirror) {
                let marker = packs.join(format!("{prefix}-{}.keep", hash.as_bstr()));
                fs::write(&marker, format!("{name}\n"))?;
                unsynced.file(&marker);
            }
        }
        Ok(())
    }

    /// Whether `git gc` is running, or has died.
    pub fn is_being_collected(&self) -> Result<bool> {
        fs::exists(self.location.common_dir.join("gc.pid"))
    }

    /// Undoes [`Self::keep`]. It can be repeated.
    pub fn forget(&self, name: &str, unsynced: &mut Unsynced) -> Result<()> {
        if let Some(current) = self.find_ref(name)? {
            self.swap_ref(name, Some(current), None, "git wt")?;
            self.note_own_ref_change(name, unsynced)?;
        }
        let (packs, prefix) = (self.location.packs(), pack_prefix(name));
        let is_marker = |file: &[u8]| file.starts_with(prefix.as_bytes()) && file.ends_with(b".keep");
        let files = fs::names(&packs)?;
        files.iter().filter(|it| is_marker(it.as_encoded_bytes())).try_for_each(|it| fs::remove_file(packs.join(it)))
    }
}

fn pack_prefix(name: &str) -> String {
    format!("git-wt-{:.16}", Digest::of(name).to_string())
}
