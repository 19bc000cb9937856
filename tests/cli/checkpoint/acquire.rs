//! `git wt acquire --from` and `--carry`: a new worktree that starts with uncommitted work.

use super::{LATER_WORK, dirty_task};
use crate::support::{Dir, Sandbox, exit};

/// Leaves what a new worktree is to have in common with its source: all but the branch and the ignored files.
fn comparable(worktree: &Dir) -> &Dir {
    worktree.sh("git update-ref --no-deref HEAD HEAD; rm -rf .env scratch");
    worktree
}

#[test]
fn from_starts_at_the_checkpoints_head_with_its_files_and_index() {
    let repo = Sandbox::new();
    let task = dirty_task(&repo);
    let first = comparable(&task).fingerprint();
    let id = task.checkpoint("");
    task.sh(LATER_WORK);
    task.commit("news");
    repo.make_spare();

    let fork = repo.acquire(&format!("fork --from {id}"));

    assert_eq!(fork.branch(), "fork");
    first.assert_same(&comparable(&fork).fingerprint());
    repo.assert_git_is_content();
}

#[test]
fn from_brings_the_file_store_and_writes_nothing_outside() {
    let repo = Sandbox::new();
    repo.sh("echo first | tee .env ~/transcript");
    let id = repo.checkpoint("--with .env --with ../home/transcript");
    repo.sh("echo second | tee .env ~/transcript");

    let fork = repo.acquire(&format!("fork --from {id}"));

    assert_eq!([fork.read(".env"), repo.read(".env"), repo.read("../home/transcript")], ["first", "second", "second"]);
}

#[test]
fn from_an_unknown_checkpoint_creates_nothing() {
    let repo = Sandbox::new();
    let before = repo.inventory();

    repo.wt("acquire fork --from 0123456789ab").json(exit::REFUSED);

    before.assert_same(&repo.inventory());
}

#[test]
fn carry_copies_the_uncommitted_state_and_leaves_the_source() {
    let repo = Sandbox::new();
    let task = dirty_task(&repo);
    let before = task.fingerprint();
    repo.assert_writes_nothing(|| task.wt("acquire -n copy --carry").ok());

    let copy = task.acquire("copy --carry");

    before.assert_same(&task.fingerprint());
    assert!(!copy.has(".env"));
    comparable(&task).fingerprint().assert_same(&comparable(&copy).fingerprint());
}

#[test]
fn carrying_again_never_overwrites_the_task() {
    let repo = Sandbox::new();
    repo.sh("echo carried >README.md");
    let copy = repo.acquire("copy --carry");
    copy.sh("echo mine >README.md");

    repo.wt("acquire copy --carry").run();

    assert_eq!(copy.read("README.md"), "mine");
}
