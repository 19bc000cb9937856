//! The types that every layer speaks: errors, paths, digests, ids and reporting.

pub mod bytes;
mod digest;
mod error;
mod id;
mod path;
mod report;
pub mod text;

pub use digest::Digest;
pub use error::{Blocker, Context, Error, Hint, Kind, Result, optional};
pub use id::ShortId;
pub use path::{AbsPath, RelPath};
pub use report::Reporter;
