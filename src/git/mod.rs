//! Git as we need it: objects and refs through libgit2, the index through gix, and the rest through `git` itself.

pub mod admin;
pub mod blobs;
mod branch_settings;
mod committer;
mod config;
mod config_files;
pub mod crowded_packs;
mod delete_ref;
mod delta;
mod history;
pub mod hooks;
pub mod index;
mod keep;
mod loose;
mod merge;
mod merged;
mod new_ref;
mod object_id;
mod objects;
mod pack;
mod refs;
mod repo;
pub mod run;
mod trees;
mod trunk;
pub mod worktrees;

pub use branch_settings::BranchSettings;
pub use committer::Committer;
pub use config::Config;
pub use object_id::ObjectId;
pub use objects::{ObjectWriter, TreeEdit, mode};
pub use pack::{temporary_pack_files, unfinished_packs};
pub use refs::{Branch, Head};
pub use repo::{Location, Repo};
pub use trunk::Trunk;
