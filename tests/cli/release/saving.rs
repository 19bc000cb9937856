//! What never blocks a release because it is always saved.

use crate::support::{Sandbox, exit};

fn is_saved_without_force(work: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh(work);

    repo.assert_round_trip(&task, "task");
}

cases!(is_saved_without_force {
    an_ignored_file("echo secret >.env; chmod 600 .env");
    an_ignored_directory("mkdir -p scratch/db scratch/empty; echo rows >scratch/db/local; ln -s db/local scratch/link");
    a_read_only_ignored_directory("mkdir -p scratch/db; echo rows >scratch/db/local; chmod -R a-w scratch");
    equal_ignored_files_with_different_modes("echo same | tee a.log src/b.log; chmod 700 a.log");
    an_ignored_repository("git init scratch/nested; git -C scratch/nested commit --allow-empty -m mine");
    an_empty_ignored_repository("git init scratch");
    a_detached_commit("git switch --detach; git commit --allow-empty -m detached");
    a_private_ref("git update-ref refs/worktree/mine $(git commit-tree -m mine HEAD^{tree})");
    a_private_setting("git config extensions.worktreeConfig true; git config --worktree user.name Mine");
    a_mode_that_git_does_not_track("chmod 600 src/main.c");
    an_empty_directory("mkdir -p uploads/today");
    bytes_that_a_clean_filter_drops(
        "git config filter.strip.clean 'sed /^output/d'; echo '*.nb filter=strip' >.gitattributes
        printf 'cell\\noutput 42\\n' >analysis.nb; git add -A; git commit -m notebook",
    );
    line_ends_that_git_would_normalise(
        "echo '* text=auto' >.gitattributes; printf 'a\\r\\nb\\n' >mixed.txt; git add -A; git commit -m mixed",
    );
});

/// `abandon` leaves the current commit to the holder that the case names.
fn a_commit_that_no_branch_holds_outlives_gc(abandon: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.git("switch --detach");
    let commit = task.commit("work");
    task.sh(abandon);

    repo.wt("release task").ok();

    repo.assert_keeps(&commit);
}

cases!(a_commit_that_no_branch_holds_outlives_gc {
    on_a_detached_head("");
    in_the_reflog_alone("git switch task");
    in_the_reflog_of_a_branch_that_goes("git switch -C task; git reset --hard main; git reflog expire --expire=now HEAD");
    under_a_private_ref("git update-ref refs/worktree/mine HEAD; git switch task; git reflog expire --expire=now HEAD");
});

#[test]
fn ignored_and_filtered_content_never_enters_git_objects() {
    let repo = Sandbox::of("attributes");
    let task = repo.acquire("task");
    task.sh("echo password | tee .env key.secret new.secret");

    repo.wt("release --force task").ok();

    assert!(repo.has_saved("password"));
    repo.sh("! git cat-file -e $(echo password | git hash-object --stdin)");
}

#[test]
fn saved_work_outlives_a_pruning_fetch_in_a_mirror() {
    let repo = Sandbox::of("mirror");
    let task = repo.acquire("task --detach");
    task.plant("dirty");
    let before = task.fingerprint();
    repo.wt("release --force task").ok();
    repo.settle();

    repo.git("fetch --prune");
    repo.collect_garbage();

    repo.wt("undo").ok();
    before.assert_same(&task.fingerprint());
    repo.assert_git_is_content();
}

/// An access list as Linux stores it: the owner and user 1234 may read, and the group and others may not.
const ACCESS_LIST: &str = "0200000001000400ffffffff02000400d204000004000000ffffffff10000400ffffffff20000000ffffffff";

fn attributes_come_back(path: &str, there_and_back: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("echo secret >.env; echo draft >notes");
    let attributes = [("user.note", b"mine".to_vec()), ("system.posix_acl_access", hex::decode(ACCESS_LIST).unwrap())];
    attributes.iter().for_each(|(name, value)| xattr::set(task.join(path), name, value).unwrap());

    repo.sh(there_and_back);

    for (name, value) in attributes {
        assert_eq!(xattr::get(task.join(path), name).unwrap(), Some(value), "{name}");
    }
}

const RELEASE_AND_UNDO: &str = "git wt release --force task; git wt undo";

cases!(attributes_come_back {
    with_an_ignored_file(".env", RELEASE_AND_UNDO);
    with_an_untracked_file("notes", RELEASE_AND_UNDO);
    with_a_tracked_file("README.md", RELEASE_AND_UNDO);
    in_a_copy_that_acquire_makes(
        ".env",
        "mv ../repo.wt/task/.env .; echo .env >.worktreeinclude; git wt release --force task; git wt acquire task",
    );
    from_a_checkpoint("notes", "cd ../repo.wt/task; git wt checkpoint; rm -f notes; git wt restore @1");
});

#[test]
fn a_clean_published_submodule_needs_no_force() {
    let repo = Sandbox::of("submodules");

    repo.assert_round_trip(&repo.acquire("task"), "task");
}

#[test]
fn a_commit_that_only_a_submodule_holds_is_saved() {
    let repo = Sandbox::of("submodules");
    let task = repo.acquire("task");
    let library = task.join("vendor/used");
    let commit = library.commit("patch");
    task.git("commit -am 'Patch the library'");

    repo.assert_round_trip(&task, "task");

    assert_eq!(library.head(), commit);
    library.git("fsck");
}

#[test]
fn work_in_a_submodule_blocks_whatever_the_settings_and_is_saved() {
    let repo = Sandbox::of("submodules");
    repo.git("config submodule.vendor/used.ignore all");
    let task = repo.acquire("task");
    let library = task.join("vendor/used");
    library.sh("echo staged >README.md; git add README.md; echo notes >notes.txt");
    let before = library.fingerprint();

    repo.wt("release task").exits(exit::REFUSED).says("vendor/used");
    repo.assert_round_trip(&task, "--force task");

    before.assert_same(&library.fingerprint());
}

#[test]
fn an_ignored_file_in_a_clean_submodule_is_saved() {
    let repo = Sandbox::of("submodules");
    let task = repo.acquire("task");
    task.sh("echo secret >vendor/used/.env");

    repo.assert_round_trip(&task, "task");
}

fn what_changes_after_the_scan_survives(spares: &str) {
    const FILES: [&str; 5] = ["README.md", "src/main.c", "notes.txt", "new.txt", ".env"];
    let repo = Sandbox::new();
    repo.git(&format!("config wt.spares {spares}"));
    let task = repo.acquire("task");
    task.sh("echo older | tee README.md notes.txt .env");
    let write = format!("cd $SANDBOX/repo.wt/task; for file in {}; do echo newer $file >$file; done", FILES.join(" "));

    repo.wt("release --force task").once_planned(&write).ok();
    repo.assert_pristine(&repo.acquire("next"));
    repo.wt("undo").ok();

    for file in FILES {
        assert_eq!(task.read(file), format!("newer {file}"));
    }
}

cases!(what_changes_after_the_scan_survives {
    when_the_directory_may_be_reused("4");
    when_the_directory_is_deleted("0");
});

fn a_file_whose_access_list_cannot_be_set_is_closed_to_its_group(away: &str, back: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("echo secret >notes");
    xattr::set(task.join("notes"), "system.posix_acl_access", &hex::decode(ACCESS_LIST).unwrap()).unwrap();
    assert_eq!(task.sh("stat -c %a notes"), "440");

    repo.sh(&format!("{away}; strace -f -o /dev/null -e inject=lsetxattr:error=EOPNOTSUPP git-wt {back}"));

    assert_eq!(task.sh("stat -c %a notes; cat notes"), "400\nsecret");
}

#[test]
#[ignore = "needs strace"]
fn no_lost_access_list_opens_a_file() {
    a_file_whose_access_list_cannot_be_set_is_closed_to_its_group("git wt release --force task", "undo");
    let away = "cd ../repo.wt/task; git wt checkpoint; rm -f notes";
    a_file_whose_access_list_cannot_be_set_is_closed_to_its_group(away, "restore @1");
}
