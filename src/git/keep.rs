//! Keeping commits alive under `refs/git-wt/`.
//!
//! In a mirror, `fetch --prune` deletes those refs. There the objects also go into a pack that gc must keep.

use bstr::ByteSlice;

use super::{ObjectId, Repo};
use crate::{
    base::{Digest, Result},
    os::{durable::Unsynced, fs},
};

impl Repo {
    /// Makes the ref `name`, which is ours alone, hold `commit`. It can be repeated.
    pub fn keep(&self, name: &str, commit: ObjectId, unsynced: &mut Unsynced) -> Result<()> {
        let current = self.find_ref(name)?;
        if current != Some(commit) {
            self.swap_ref(name, current, Some(commit), "git wt")?;
        }
        self.note_ref_files(name, unsynced)?;
        if self.config()?.is_mirror() {
            let trunk = self.trunk()?.map(|trunk| trunk.tips()).unwrap_or_default();
            let revisions = trunk.iter().map(|tip| format!("^{tip}")).chain([commit.to_string()]);
            let (packs, prefix) = (self.location.common_dir.join("objects/pack"), pack_prefix(name));
            let pack_objects = self.location.git().args(["pack-objects", "--revs", "--quiet"]);
            let hashes = pack_objects.args([packs.join(&prefix)]).input(revisions, b'\n').run()?;
            for hash in hashes.lines() {
                let marker = packs.join(format!("{prefix}-{}.keep", hash.as_bstr()));
                fs::write(&marker, format!("{name}\n"))?;
                unsynced.file(&marker);
            }
        }
        Ok(())
    }

    /// Undoes [`Self::keep`]. It can be repeated.
    pub fn forget(&self, name: &str, unsynced: &mut Unsynced) -> Result<()> {
        if let Some(current) = self.find_ref(name)? {
            self.swap_ref(name, Some(current), None, "git wt")?;
            self.note_ref_files(name, unsynced)?;
        }
        let (packs, prefix) = (self.location.common_dir.join("objects/pack"), pack_prefix(name));
        let is_marker = |file: &[u8]| file.starts_with(prefix.as_bytes()) && file.ends_with(b".keep");
        let files = fs::names(&packs)?;
        files.iter().filter(|it| is_marker(it.as_encoded_bytes())).try_for_each(|it| fs::remove_file(packs.join(it)))
    }
}

fn pack_prefix(name: &str) -> String {
    format!("git-wt-{:.16}", Digest::of(name).to_string())
}
