//! The files of a worktree: the one scanner, the one checkout, and the classes of ignored content.

mod baseline;
pub mod checkout;
mod compare;
mod conversion;
pub mod ignore;
pub mod include;
mod listings;
pub mod nested;
pub mod rebuildable;
mod scan;
mod space;
pub mod survey;
mod untracked;

pub use baseline::Baseline;
pub use compare::Difference;
pub use conversion::{Conversion, Conversions, LineEnds};
pub use listings::Listings;
pub use scan::{Depth, Scan, Status};

use std::path::Path;

use crate::{
    base::{RelPath, Result},
    os::{Stat, fs},
};

/// Something on disk that the index does not have.
#[derive(Debug, Clone)]
pub struct Found {
    pub path: RelPath,
    pub stat: Stat,
}

impl Found {
    /// What is at `path` below `root`, and then everything in it. No link is followed.
    pub fn all_at(root: &Path, path: &RelPath) -> Result<Vec<Self>> {
        let Some(stat) = Stat::of(path.below(root))? else { return Ok(Vec::new()) };
        let mut all = vec![Self { path: path.clone(), stat }];
        if stat.is_directory() {
            for name in fs::names(&root.join(path))? {
                all.extend(Self::all_at(root, &path.join(name.as_encoded_bytes()))?);
            }
        }
        Ok(all)
    }
}

/// Its path, with a slash at the end if it is a directory.
impl std::fmt::Display for Found {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.path, if self.stat.is_directory() { "/" } else { "" })
    }
}
