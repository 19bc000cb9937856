//! What a shell needs: a function that changes directory, and completion.

pub mod complete;
pub mod directory;
pub mod init;
mod values;

pub const BASH_COMPLETION: &str = include_str!("../../../completions/git-wt.bash");
pub const ZSH_COMPLETION: &str = include_str!("../../../completions/_git-wt");
pub const FISH_COMPLETION: &str = include_str!("../../../completions/git-wt.fish");
