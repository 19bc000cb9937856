//! Publishing to a trunk that a worktree has checked out.

use super::{assert_returned, landed, scene};
use crate::support::Sandbox;

const UNRELATED: &str =
    "echo staged >>src/main.c; git add src; echo unstaged >>src/main.c; echo mine | tee notes >.env";

fn ref_index_and_files_move_as_in_a_fast_forward_and_unrelated_edits_stay(place: &str, set_up: &str) {
    let repo = Sandbox::new();
    // Going back to the first commit changes paths in every way.
    let work = repo.acquire("task").sh("git revert --no-edit HEAD >&2; git rev-parse HEAD");
    repo.sh(set_up);
    let (trunk, oracle) = (repo.beside(place), repo.beside("oracle"));
    repo.git("clone -q -b main . ../oracle");
    oracle.sh(&format!("git branch --unset-upstream; {UNRELATED}; git merge --ff-only {work}"));
    trunk.sh(UNRELATED);

    repo.wt("land task").ok();

    oracle.fingerprint().assert_same(&trunk.fingerprint());
    repo.assert_git_is_content();
}

cases!(ref_index_and_files_move_as_in_a_fast_forward_and_unrelated_edits_stay {
    in_the_main_worktree("repo", "true");
    in_a_linked_worktree("linked", "git switch --detach; git worktree add ../linked main");
});

#[test]
fn a_worktree_on_another_branch_is_left_alone() {
    let (repo, task) = scene("plain");
    repo.sh("git switch -c elsewhere; echo mine >task.txt");
    let before = repo.fingerprint();

    task.wt("land").ok();

    assert_eq!(landed(&repo), "task");
    before.assert_same(&repo.fingerprint());
}

fn is_busy(obstacle: &str, culprits: &[&str]) {
    let (repo, task) = scene("plain");
    task.sh("echo edit >>README.md; git rm -r src/lib; mkdir new; touch new/file kept.log; git add -f .; git commit -m more");
    repo.sh(obstacle);
    let before = repo.fingerprint();

    let output = assert_returned(&repo, task.wt("land"), "trunk-busy");

    let blockers = output.json()["error"]["blockers"].to_string();
    assert!(culprits.iter().all(|culprit| blockers.contains(culprit)), "{blockers}");
    before.assert_same(&repo.fingerprint());
    assert_eq!(repo.has(".git/index.lock"), obstacle.contains("index.lock"));
}

cases!(is_busy {
    with_edited_untracked_and_ignored_files(
        "for file in README.md src/lib/util.c task.txt kept.log; do echo mine >>$file; done",
        &["README.md", "src/lib/util.c", "task.txt", "kept.log"],
    );
    with_an_edit_in_the_index_alone("echo mine >>README.md; git add -u; git restore -s HEAD README.md", &["README.md"]);
    with_a_hidden_edit("git update-index --assume-unchanged README.md; echo mine >>README.md", &["README.md"]);
    with_a_link_where_a_directory_goes("ln -s docs new", &["new"]);
    with_a_directory_where_a_file_goes("mkdir task.txt; touch task.txt/mine.log", &["task.txt"]);
    with_a_cherry_pick("git rev-parse HEAD >.git/CHERRY_PICK_HEAD", &["cherry-pick"]);
    with_a_rebase_that_has_detached_head("git rebase --exec false HEAD~1 || true", &["rebase"]);
    with_a_locked_index("touch .git/index.lock", &["index.lock"]);
});

#[test]
fn an_edit_made_during_the_check_is_not_overwritten() {
    let (repo, task) = scene("plain");

    assert_returned(&repo, task.wt("land").config("wt.check", "echo mine >$SANDBOX/repo/task.txt"), "trunk-busy");

    assert_eq!(repo.read("task.txt"), "mine");
    repo.sh("rm task.txt; git wt land task");
}

fn new_files_follow_the_sparse_patterns_as_they_do_for_git(patterns: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("mkdir -p new/deep other; touch new/a.md new/deep/b src/c.md src/d docs/e other/f g; git add .; git commit -m new");
    repo.sh(&format!(
        "git clone -q . ../oracle; for it in . ../oracle; do git -C $it sparse-checkout set {patterns}; done"
    ));
    let oracle = repo.beside("oracle");
    oracle.git("merge origin/task");

    repo.wt("land task").ok();

    let state = "git ls-files -t; find . -name .git -prune -o -type f -print | sort";
    assert_eq!(repo.sh(state), oracle.sh(state));
}

cases!(new_files_follow_the_sparse_patterns_as_they_do_for_git {
    a_cone_that_is_still_empty("--cone src new");
    a_cone_further_down("--cone new/deep");
    by_extension("--no-cone '*.md'");
    with_an_exception("--no-cone '/*' '!/new/' '/new/deep/'");
});
