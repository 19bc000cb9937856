//! `git wt restore`: what comes back, and what it reports.

use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use serde_json::{Value, json};

use super::{LATER_WORK, dirty_task};
use crate::support::{Dir, Sandbox, exit};

const ONE_OF_EACH: &str = "echo later | tee README.md added.txt; rm docs/guide.md";

fn lists(result: &Value) -> Value {
    json!([result["rewritten"], result["recreated"], result["deleted"]])
}

fn works_in(worktree: fn(&Sandbox) -> Dir) {
    let repo = Sandbox::new();
    let worktree = worktree(&repo);
    worktree.plant("dirty");

    worktree.assert_goes_back_and_forth("", LATER_WORK);
}

cases!(works_in {
    the_main_worktree(|repo| repo.join("."));
    an_unmanaged_worktree(|repo| repo.add_unmanaged("task"));
    a_detached_worktree(|repo| repo.acquire("task --detach"));
});

#[test]
fn it_works_before_the_first_commit() {
    let repo = Sandbox::new();
    repo.sh("git init ../new; echo first >../new/file");
    let new = repo.beside("new");
    let first = new.fingerprint();
    let id = new.checkpoint("");
    new.sh("echo later | tee file other; git add .");

    new.restore(&id).ok();

    first.assert_same(&new.fingerprint());
}

#[test]
fn a_conflict_comes_back_and_the_merge_can_be_finished() {
    let repo = Sandbox::new();
    repo.plant("diverged");
    repo.sh("! git merge theirs");

    repo.assert_goes_back_and_forth("", "echo resolved >README.md; git add README.md");

    repo.git("merge --continue");
}

#[test]
fn it_writes_only_what_differs_and_gives_that_the_current_time() {
    let repo = Sandbox::new();
    let task = dirty_task(&repo);
    task.sh("touch -t 200101010000 README.md");
    let id = task.checkpoint("");
    task.sh(ONE_OF_EACH);
    task.sh("touch package.json");
    let others = "find bin src link package.json docs/logo.bin -printf '%p %i %C@\n'";
    let before = task.sh(others);
    let modified = |path| -> SystemTime { task.join(path).path.metadata().unwrap().modified().unwrap() };

    let result = task.restore(&id).result();

    assert_eq!(lists(&result), json!([["README.md"], ["docs/guide.md"], ["added.txt"]]));
    assert_eq!(json!([result["checkpoint"], result["head_moved"]]), json!([id, false]));
    assert_eq!(task.sh(others), before);
    assert!(modified("README.md") >= modified("package.json"));
}

#[test]
fn with_nothing_to_do_it_takes_no_safety_checkpoint() {
    let repo = Sandbox::new();
    let id = repo.checkpoint_of("same", "");
    let index = || repo.join(".git/index").path.metadata().unwrap().ino();
    let before = index();

    let result = repo.restore(&id).result();

    assert_eq!(json!([result["safety"], lists(&result)]), json!([null, [[], [], []]]));
    assert_eq!((repo.checkpoints(), index()), (vec![id], before));
}

#[test]
fn paths_limit_it_in_the_files_and_the_index() {
    let repo = Sandbox::new();
    let id = repo.checkpoint("");
    repo.sh("echo later | tee README.md src/main.c src/lib/deep.c src/lib/new.c src/library.c; git add -A");
    let second = repo.fingerprint();

    repo.join("src").restore(&id).words("-- lib ../README.md").ok();

    assert_eq!(repo.git("status --porcelain"), "A  src/library.c\nM  src/main.c");
    repo.wt("undo").ok();
    second.assert_same(&repo.fingerprint());
}

#[test]
fn a_path_that_neither_state_has_is_refused() {
    let repo = Sandbox::new();
    let id = repo.checkpoint("");
    repo.sh(ONE_OF_EACH);

    repo.restore(&id).words("-- READ.me").exits(exit::REFUSED).says("READ.me");

    assert_eq!(repo.read("README.md"), "later");
}

#[test]
fn a_dry_run_previews_the_lists_and_an_edit_since_cancels_the_real_run() {
    let repo = Sandbox::new();
    let id = repo.checkpoint("");
    repo.sh(ONE_OF_EACH);
    let plan_id = || repo.restore(&id).arg("-n").result()["plan"]["id"].as_str().unwrap().to_owned();

    let (text, stale) = repo.assert_writes_nothing(|| (repo.restore(&id).arg("-n").ok(), plan_id()));
    text.prints("README.md").prints("docs/guide.md").prints("added.txt");
    assert!(text.to_string().contains(&stale[..8]), "{text}");

    repo.sh("echo newer >README.md");
    let edited = repo.fingerprint();
    repo.restore(&id).arg("--expect").arg(stale).json(exit::REFUSED);
    edited.assert_same(&repo.fingerprint());
    assert_eq!(repo.checkpoints().len(), 1);

    repo.restore(&id).arg("--expect").arg(plan_id()).ok();
    assert_eq!(repo.git("status --porcelain"), "");
}

#[test]
fn it_leaves_a_head_that_has_moved_and_says_so() {
    let repo = Sandbox::new();
    let id = repo.checkpoint("");
    repo.git("switch -c other");
    let commit = repo.commit("news");

    repo.restore(&id).ok().says("HEAD");

    assert_eq!([repo.head(), repo.branch()], [commit, "other".into()]);
    assert_eq!(repo.git("status --porcelain"), "D  news");
    repo.wt("undo").ok();
    assert_eq!(repo.restore(&id).result()["head_moved"], true);
}

#[test]
fn another_worktree_can_be_named() {
    let repo = Sandbox::new();
    let task = dirty_task(&repo);
    let first = task.fingerprint();
    let id = repo.checkpoint("-w task");
    task.sh(LATER_WORK);
    repo.sh("echo mine >README.md");

    repo.wt("restore -w task @1").ok();

    first.assert_same(&task.fingerprint());
    assert_eq!((repo.read("README.md"), repo.checkpoints()), ("mine".into(), vec![]));
    repo.wt("checkpoint list -w task").ok().prints(&id);
}
