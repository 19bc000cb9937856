//! Files that only take room, so that on a full disk there is some to give to the journal of a command that frees more.

use std::fs::File;

use fs4::FileExt;

use super::Store;
use crate::{
    base::Result,
    os::{fs, remove, usage::Room},
};

const BYTES: u64 = 1 << 20;
const INODES: u64 = 16;

impl Store {
    /// It is a precaution, so nothing fails for want of it.
    pub(super) fn fill_reserve(&self) {
        let reserve = self.root.join("reserve");
        if !fs::exists(&reserve).unwrap_or(true) && self.has_room_for(4) && self.create_directory(&reserve).is_ok() {
            let files = (0..INODES).map(|number| File::create_new(reserve.join(number.to_string())));
            let _ = files.flatten().last().map(|file| file.allocate(BYTES));
        }
    }

    /// Gives the reserve up if the disk is all but full.
    pub fn spend_reserve(&self) -> Result<()> {
        if self.has_room_for(1) { Ok(()) } else { remove::tree(&self.root.join("reserve")) }
    }

    fn has_room_for(&self, reserves: u64) -> bool {
        Room::at(&self.root).is_ok_and(|room| room.bytes >= reserves * BYTES && room.inodes >= reserves * INODES)
    }
}
