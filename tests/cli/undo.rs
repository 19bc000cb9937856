//! `git wt undo`: which release it takes, and what it does when something is in the way.

use sha2::{Digest, Sha256};

use crate::support::{Dir, Fingerprint, Sandbox, exit};

/// Acquires and releases a clean worktree, and returns the release's operation.
fn release_new(repo: &Sandbox, name: &str, owner: &str) -> String {
    repo.wt("acquire").arg(name).by(owner).ok();
    repo.wt("release").arg(name).by(owner).result()["operation"].as_str().unwrap().to_owned()
}

/// Releases a dirty worktree named `task`, and returns it with the state that it had.
fn release_dirty(repo: &Sandbox) -> (Dir, Fingerprint) {
    let task = repo.acquire("task");
    task.plant("dirty");
    let before = task.fingerprint();
    repo.wt("release --force task").ok();
    (task, before)
}

#[test]
fn brings_back_the_allocation_with_its_owner() {
    let repo = Sandbox::new();
    let release = release_new(&repo, "task", "ann");

    let result = repo.wt("undo").by("ann").result();

    assert_eq!(result["undone"], release);
    assert_ne!(result["operation"], release);
    assert_eq!(result["restored"][0]["name"], "task");
    assert_eq!(result["restored"][0]["path"], repo.place_of("task").text());
    assert_eq!(repo.listed("task").unwrap()["owner"], "ann");
    assert_eq!(repo.wt("acquire task").by("ann").result()["outcome"], "resumed");
}

#[test]
fn brings_back_a_conflict_with_its_stages() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("diverged");
    task.sh("! git merge theirs; echo half resolved >>README.md");

    repo.assert_round_trip(&task, "--force task");

    assert_eq!(task.git("show :2:README.md :3:README.md"), "ours\ntheirs");
}

#[test]
fn brings_back_paths_whose_type_changed() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("rm -r README.md docs link shape
        mkdir README.md; echo a >README.md/inner; echo b >docs; echo c >link; ln -s src shape; git add docs");

    repo.assert_round_trip(&task, "--force task");
}

#[test]
fn brings_back_a_repository_that_replaced_a_tracked_file() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("rm README.md; git init README.md; git -C README.md commit --allow-empty -m mine");

    repo.assert_round_trip(&task, "--force task");
}

#[test]
fn brings_back_a_branch_without_commits() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.git("checkout --orphan fresh");
    let before = task.fingerprint();

    repo.wt("release --force task").ok();
    repo.wt("undo").ok();

    before.assert_same(&task.fingerprint());
}

#[test]
fn brings_back_the_upstream_of_a_deleted_branch() {
    let repo = Sandbox::of("clone");
    let task = repo.acquire("task");
    task.git("push --set-upstream origin task");

    repo.assert_round_trip(&task, "task");

    assert_eq!(task.upstream(), "origin/task");
}

#[test]
fn works_after_the_directory_went_to_another_task() {
    let repo = Sandbox::new();
    let (task, before) = release_dirty(&repo);
    let next = repo.acquire("next");

    repo.wt("undo").ok();

    before.assert_same(&task.fingerprint());
    repo.assert_pristine(&next);
}

#[test]
fn what_it_brought_back_can_go_and_come_again() {
    let repo = Sandbox::new();
    let (task, _) = release_dirty(&repo);
    repo.wt("undo").ok();
    task.sh("echo more | tee -a .env scratch/db/local.sqlite");

    repo.assert_round_trip(&task, "--force task");
}

#[test]
fn walks_back_through_releases_until_none_is_left() {
    let repo = Sandbox::new();
    release_new(&repo, "first", "ann");
    release_new(&repo, "second", "ann");

    for name in ["second", "first"] {
        assert_eq!(repo.wt("undo").by("ann").result()["restored"][0]["name"], name);
    }
    repo.wt("undo").by("ann").json(exit::REFUSED);
}

#[test]
fn takes_the_operation_that_is_named() {
    let repo = Sandbox::new();
    let first = release_new(&repo, "first", "ann");
    release_new(&repo, "second", "ann");

    repo.wt("undo").arg(&first).by("ann").ok();

    assert!(repo.place_of("first").exists() && !repo.place_of("second").exists());
}

#[test]
fn never_picks_another_owners_release() {
    let repo = Sandbox::new();
    let anns = release_new(&repo, "first", "ann");
    release_new(&repo, "second", "bob");

    repo.wt("undo").by("cat").exits(exit::REFUSED);
    assert_eq!(repo.wt("undo").by("ann").result()["undone"], anns);
}

#[test]
fn inside_a_worktree_it_picks_no_other_worktrees_release() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --owner ann");
    release_new(&repo, "other", "ann");

    task.wt("undo").by("ann").exits(exit::REFUSED);
}

#[test]
fn a_taken_path_is_left_alone_and_another_can_be_given() {
    let repo = Sandbox::new();
    let (task, before) = release_dirty(&repo);
    repo.sh("mkdir ../repo.wt/task; echo newer >../repo.wt/task/README.md");

    repo.wt("undo").exits(exit::REFUSED).says("--path");
    repo.wt("undo --path ../elsewhere").ok();

    assert_eq!(task.sh("ls -A; cat README.md"), "README.md\nnewer");
    before.assert_same(&repo.beside("elsewhere").fingerprint());
    repo.assert_git_is_content();
}

#[test]
fn a_taken_name_is_left_alone_and_another_can_be_given() {
    let repo = Sandbox::new();
    let (_, before) = release_dirty(&repo);
    let newer = repo.acquire("task --branch newer --path ../newer");

    repo.wt("undo").exits(exit::REFUSED).says("--name");
    repo.wt("undo --name older").ok();

    before.assert_same(&repo.join(repo.wt("path older").ok().path()).fingerprint());
    assert_eq!(repo.wt("path task").ok().path(), newer.path);
}

fn a_taken_branch_is_left_alone_and_head_can_be_detached(take: &str) {
    let repo = Sandbox::new();
    let (task, _) = release_dirty(&repo);
    let released = repo.commit_of("task");
    repo.sh(take);
    let tip = repo.commit_of("task");

    repo.wt("undo").exits(exit::REFUSED).says("--detach");
    repo.wt("undo --detach").ok();

    assert_eq!((task.branch(), task.head()), (String::new(), released));
    assert_eq!(task.read(".env"), "TOKEN=secret");
    assert_eq!(repo.commit_of("task"), tip);
}

cases!(a_taken_branch_is_left_alone_and_head_can_be_detached {
    one_that_moved("git branch --force task main~1");
    one_that_is_checked_out("git switch task");
});

/// `git gc` locks every worktree's `HEAD` in turn, and cannot remove the lock once the admin directory has moved.
#[test]
fn a_lock_that_moved_with_the_admin_directory_does_not_come_back() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let lock = "touch .git/worktrees/task/HEAD.lock .git/worktrees/task/AUTO_MERGE.lock";

    repo.wt("release task").once_planned(lock).exits(exit::BUSY);
    repo.assert_git_is_content();

    repo.sh(&format!("{lock}; git wt release task; git wt undo"));
    repo.assert_git_is_content();
    task.commit("work");
}

#[test]
fn another_programs_file_in_the_admin_directory_is_no_lock() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let plant = "echo pinned >.git/worktrees/task/tools.lock";

    repo.wt("release task").once_planned(plant).exits(exit::BUSY);
    repo.sh("git wt release task; git wt undo");

    assert_eq!(repo.read(".git/worktrees/task/tools.lock"), "pinned");
}

#[test]
fn a_file_that_is_created_again_where_one_was_moved_away_replaces_nothing() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("mkdir scratch; echo years >scratch/db; git wt release; mkdir scratch; echo empty >scratch/db");

    repo.wt("undo").ok().says("scratch/db.late");

    assert_eq!([task.read("scratch/db"), task.read("scratch/db.late")], ["years", "empty"]);
}

#[test]
fn what_comes_back_beside_its_place_takes_no_other_files_name() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("truncate -s 40M big.log; git wt release; echo again >big.log; echo other >big.log.late");

    repo.wt("undo").ok().says("big.log.late.late");

    assert_eq!(task.sh("wc -c <big.log; cat big.log.late big.log.late.late"), "41943040\nother\nagain");
}

#[test]
fn hard_links_may_come_and_go_while_it_is_archived() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("mkdir scratch; echo one >scratch/one; echo two >scratch/two; ln scratch/one $SANDBOX/goes");
    repo.sh("git wt release task; git wt recover; rm ../goes; ln .git/git-wt/archive/*/moved/0/two ../comes");

    repo.wt("undo").ok();

    assert_eq!(task.sh("cat scratch/*"), "one\ntwo");
}

#[test]
fn it_does_not_reach_past_a_clean_that_saved_nothing() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    repo.sh("git wt release task; mkdir node_modules; touch node_modules/a.js; git wt clean");

    let refusal = repo.wt("undo").exits(exit::REFUSED);

    assert!(!task.exists());
    repo.sh(&refusal.says("nothing saved").hint("undo"));
    assert!(task.exists());
}

#[test]
fn a_clean_comes_back_into_a_directory_that_has_gone() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("built");
    task.sh("mkdir scratch; mv target scratch; git init -q scratch/target/fork; echo mine >scratch/notes
        git wt clean --precious; git wt recover; rm -rf scratch");

    task.wt("undo").ok();

    assert!(task.has("scratch/target/fork/.git") && task.read("scratch/notes") == "mine");
}

#[test]
fn a_spare_does_not_make_what_was_brought_back_look_new() {
    let repo = Sandbox::new();
    repo.acquire("task").sh("echo secret >.env");

    repo.sh("git wt release task; git wt undo; git wt gc; git wt acquire next");

    assert_eq!(repo.wt("archive list").result()["entries"], serde_json::json!([]));
}

#[test]
fn it_does_not_choose_between_operations_that_start_alike() {
    let repo = Sandbox::new();
    let (first, second) = (release_new(&repo, "first", "ann"), release_new(&repo, "second", "ann"));
    let twin = format!("{}{}", &first[..4], &second[4..]);
    let log = repo.read(".git/git-wt/log");
    let (earlier, last) = log.rsplit_once('\n').unwrap();
    let body = last.split_once(r#""body":"#).unwrap().1.strip_suffix('}').unwrap().replace(&second, &twin);
    let forged = format!(r#"{{"format":1,"sha256":"{}","body":{body}}}"#, hex::encode(Sha256::digest(&body)));
    std::fs::write(repo.join(".git/git-wt/log"), format!("{earlier}\n{forged}\n")).unwrap();

    repo.wt("undo").arg(&first[..4]).by("ann").exits(exit::REFUSED).says(&first).says(&twin);

    assert_eq!(repo.wt("undo").arg(first[..11].to_uppercase()).by("ann").result()["undone"], first);
    assert!(!repo.place_of("second").exists());
}

#[test]
fn a_drain_does_not_fail_on_the_entry_that_it_is_emptying() {
    let repo = Sandbox::new();
    repo.acquire("task").sh("mkdir scratch; echo rows >scratch/db");
    repo.sh("git wt release task; git wt recover; rm .git/git-wt/archive/*/digests");
    let drain = "cd $SANDBOX/repo; [ -e .git/git-wt/archive/*/moved/0 ] || { git wt pool drain; echo $? >>~/drained; }";

    repo.wt("undo").at("stepped", drain).ok();

    assert_eq!(repo.sh("sort -u ~/drained"), "0");
    assert_eq!(repo.place_of("task").read("scratch/db"), "rows");
}

#[test]
fn beside_a_damaged_event_only_a_whole_id_will_do() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let id = repo.wt("release task").result()["operation"].as_str().unwrap().to_owned();
    repo.sh("git wt recover; sed -i 1s/acquired/damaged/ .git/git-wt/log");

    repo.wt("undo").arg(&id[..4]).exits(exit::FATAL).says("whole id");

    repo.wt("undo").arg(&id).ok();
    assert!(task.exists());
}
