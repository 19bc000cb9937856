//! The files of a worktree: the one scanner, the one checkout, and the classes of ignored content.

mod baseline;
pub mod checkout;
mod compare;
mod conversion;
mod ignore;
pub mod include;
mod listings;
pub mod rebuildable;
mod scan;
mod space;
pub mod survey;
mod untracked;

pub use baseline::Baseline;
pub use compare::Difference;
pub use conversion::{Conversion, Conversions};
pub use listings::Listings;
pub use scan::{Depth, Scan, Status};

use crate::{base::RelPath, os::Stat};

/// Something on disk that the index does not have.
#[derive(Debug, Clone)]
pub struct Found {
    pub path: RelPath,
    pub stat: Stat,
}

/// Its path, with a slash at the end if it is a directory.
impl std::fmt::Display for Found {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.path, if self.stat.is_directory() { "/" } else { "" })
    }
}
