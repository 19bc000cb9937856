//! A file that only takes room, so that on a full disk there is some to give to the journal of a command that frees more.

use fs4::FileExt;

use super::Store;
use crate::{base::Result, os::fs};

const SIZE: u64 = 1 << 20;

impl Store {
    /// It is a precaution, so nothing fails for want of it.
    pub(super) fn fill_reserve(&self) {
        let path = self.root.join("reserve");
        if !path.exists() && fs4::available_space(&self.root).is_ok_and(|room| room > 4 * SIZE) {
            let _ = std::fs::File::create_new(path).and_then(|file| file.allocate(SIZE));
        }
    }

    /// Gives the reserve up if the disk is all but full.
    pub fn spend_reserve(&self) -> Result<()> {
        if fs4::available_space(&self.root).is_ok_and(|room| room < SIZE) {
            fs::remove_file(self.root.join("reserve"))
        } else {
            Ok(())
        }
    }
}
