//! State as a set of facts, so that a failed comparison shows only what differs.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::Dir;

/// Prints the path of a worktree's admin directory, and then all that git knows of the worktree.
const ASK_GIT: &str = "
    export GIT_OPTIONAL_LOCKS=0
    git rev-parse --absolute-git-dir
    git ls-files --stage -v
    git -c core.fsmonitor=false status --porcelain=v2 --branch --no-ahead-behind -uall --ignore-submodules=none
    git for-each-ref refs/worktree refs/bisect refs/rewritten";

/// Commits have the time in their ids, so trees and subjects stand for them.
const ASK_ABOUT_WORLD: &str = r#"
    export GIT_OPTIONAL_LOCKS=0
    git for-each-ref --format='%(refname) %(tree) %(upstream) %(subject)' refs/heads
    git config --local --list
    for admin in .git .git/worktrees/*; do
        [ -d $admin ] || continue
        { cat $admin/HEAD; git --git-dir=$admin ls-files --stage -v; } | sed "s|^|$admin |"
    done"#;

/// How the names begin under which an admin directory keeps operations in progress and settings.
const ADMIN_STATE: &[&str] = &[
    "BISECT_",
    "CHERRY_PICK_HEAD",
    "MERGE_",
    "REVERT_HEAD",
    "rebase-",
    "sequencer",
    "config.worktree",
    "info/sparse-checkout",
];

#[derive(Debug, PartialEq)]
pub struct Fingerprint(BTreeSet<String>);

impl Fingerprint {
    #[track_caller]
    pub fn assert_same(&self, actual: &Self) {
        let lost = self.0.difference(&actual.0).map(|fact| format!("- {fact}\n"));
        let gained = actual.0.difference(&self.0).map(|fact| format!("+ {fact}\n"));
        let difference: String = lost.chain(gained).collect();
        assert!(difference.is_empty(), "the state differs (- expected, + actual):\n{difference}");
    }
}

impl Dir {
    /// A worktree's whole state: files, modes, index, HEAD, private refs, settings and any operation in progress.
    #[track_caller]
    pub fn fingerprint(&self) -> Fingerprint {
        let answer = self.sh(ASK_GIT);
        let mut lines = answer.lines();
        let admin = self.join(lines.next().unwrap());

        // A `.git` file names an admin directory, and no two worktrees share one. A main worktree holds its own.
        let files =
            self.facts(|path, metadata| !(path.starts_with(".git") || path.ends_with(".git") && metadata.is_file()));
        let state = admin.facts(|path, metadata| {
            metadata.is_file() && ADMIN_STATE.iter().any(|name| path.to_string_lossy().starts_with(name))
        });
        Fingerprint(files.chain(state.map(|fact| format!("admin {fact}"))).chain(lines.map(String::from)).collect())
    }

    /// All that a user of the sandbox has, in terms that are the same whenever and wherever it is built.
    #[track_caller]
    pub fn world(&self) -> Fingerprint {
        let ours = ["repo/.git", "origin", "other", "home/trace", "home/shim", "home/passed"];
        let is_users = |path: &Path, _: &Metadata| {
            let is_hidden = |part: &std::ffi::OsStr| part == ".git" || part.as_encoded_bytes().starts_with(b".git-wt-");
            !ours.iter().any(|ours| path.starts_with(ours)) && !path.iter().any(is_hidden) && path != "repo.wt"
        };
        let answer = self.sh(ASK_ABOUT_WORLD).replace(self.sandbox.to_str().unwrap(), "");
        Fingerprint(self.beside(".").facts(is_users).chain(answer.lines().map(String::from)).collect())
    }

    /// The name, mode and content of everything below this directory.
    pub fn contents(&self) -> Fingerprint {
        Fingerprint(self.facts(|_, _| true).collect())
    }

    /// The branches and the worktrees of a sandbox's repository, and the directories that git-wt has given out.
    #[track_caller]
    pub fn inventory(&self) -> Fingerprint {
        let answer = self.sh("git for-each-ref refs/heads; git worktree list --porcelain
            ls -A \"$(git rev-parse --git-path worktrees)\" | sed 's/^/registered /'
            ls \"$SANDBOX/repo.wt\" | sed 's/^/directory /'");
        Fingerprint(answer.lines().map(String::from).collect())
    }

    /// Asserts that nothing in the sandbox is written during `action`, not even a file that is removed again.
    #[track_caller]
    pub fn assert_writes_nothing<T>(&self, action: impl FnOnce() -> T) -> T {
        let stamps = || {
            let entries = walk(&self.sandbox).into_iter();
            Fingerprint(
                entries.map(|(path, stat)| format!("{path:?} {}.{}", stat.ctime(), stat.ctime_nsec())).collect(),
            )
        };
        let before = stamps();
        let outcome = action();
        before.assert_same(&stamps());
        outcome
    }

    fn facts(&self, wanted: impl Fn(&Path, &Metadata) -> bool) -> impl Iterator<Item = String> {
        walk(&self.path).into_iter().filter(move |(path, metadata)| wanted(path, metadata)).map(|(path, metadata)| {
            let content = if metadata.is_symlink() {
                format!("-> {:?}", fs::read_link(self.join(&path)).unwrap())
            } else if metadata.is_file() {
                hex::encode(&Sha256::digest(fs::read(self.join(&path)).unwrap())[..8])
            } else {
                String::new()
            };
            let note = xattr::get(self.join(&path), "user.origin").ok().flatten();
            format!("{path:?} {:o} {content} {}", metadata.mode(), hex::encode(note.unwrap_or_default()))
        })
    }
}

/// Everything below `root`, by relative path. Links are not followed.
pub fn walk(root: &Path) -> Vec<(PathBuf, Metadata)> {
    let mut found = Vec::new();
    let mut pending = vec![PathBuf::new()];
    while let Some(directory) = pending.pop() {
        let entries = fs::read_dir(root.join(&directory));
        for entry in entries.unwrap_or_else(|error| panic!("cannot list {directory:?} in {root:?}: {error}")) {
            let entry = entry.unwrap();
            let (path, metadata) = (directory.join(entry.file_name()), entry.metadata().unwrap());
            if metadata.is_dir() {
                pending.push(path.clone());
            }
            found.push((path, metadata));
        }
    }
    found
}
