//! What stops a release, and what `--force` does about it.

use crate::support::{Dir, Process, Sandbox, exit, strings};

#[track_caller]
fn assert_blocked(repo: &Sandbox, task: &Dir, arguments: &str, blocker: &str) {
    let before = task.contents();
    assert_eq!(repo.wt("release").words(arguments).blockers(exit::REFUSED), [blocker]);
    before.assert_same(&task.contents());
}

fn work_blocks_until_forced(work: &str, blocker: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh(work);

    assert_blocked(&repo, &task, "task", blocker);
    repo.assert_round_trip(&task, "--force task");
}

const EDITED: &str = "uncommitted-changes";
const UNTRACKED: &str = "untracked-files";

cases!(work_blocks_until_forced {
    an_edit("echo edit >>README.md", EDITED);
    an_edit_only_in_the_index("echo edit >src/main.c; git add src; echo main >src/main.c", EDITED);
    an_edit_that_keeps_size_and_time("cp -p src/main.c ~/time; echo edit >src/main.c; touch -r ~/time src/main.c", EDITED);
    a_deletion("rm -r docs", EDITED);
    a_rename("git mv docs manual", EDITED);
    a_mode("chmod +x README.md", EDITED);
    a_link_in_place_of_a_file("ln -sf src/main.c README.md", EDITED);
    an_intent_to_add("echo new >new.c; git add --intent-to-add new.c", EDITED);
    an_edit_assumed_unchanged("git update-index --assume-unchanged README.md; echo edit >>README.md", EDITED);
    an_edit_under_skip_worktree("git update-index --skip-worktree README.md; echo edit >>README.md", EDITED);
    an_edit_that_a_stale_fsmonitor_misses(
        r#"printf '#!/bin/sh\nprintf "token\\0"\n' >~/monitor; chmod +x ~/monitor
        git config core.fsmonitor ~/monitor; git update-index --fsmonitor; git status; git status
        echo edit >>README.md"#,
        EDITED,
    );
    an_untracked_file("echo notes >src/notes.txt", UNTRACKED);
    an_untracked_file_that_status_hides("git config status.showUntrackedFiles no; echo notes >notes.txt", UNTRACKED);
    a_file_that_a_nested_rule_unignores("echo '!keep.log' >src/.gitignore; git add src; git commit -m keep; echo a >src/keep.log", UNTRACKED);
    an_untracked_repository("git init nested; git -C nested commit --allow-empty -m mine", UNTRACKED);
    an_empty_untracked_repository("git init nested", UNTRACKED);
});

#[test]
fn files_absent_through_sparse_checkout_are_no_edit() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.git("sparse-checkout set src");

    repo.assert_round_trip(&task, "task");
}

#[test]
fn flags_and_times_alone_are_no_edit() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("git update-index --assume-unchanged README.md; git update-index --skip-worktree src/main.c
        touch README.md src/main.c docs/guide.md");

    repo.assert_round_trip(&task, "task");
}

/// `start` stops in the middle of an operation, whose conflict is then resolved so that status is empty.
fn an_operation_blocks_and_can_go_on_after_undo(start: &str, finish: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("diverged");
    task.shell(start).run();
    task.git("read-tree --reset -u HEAD");
    assert_eq!(task.git("status --porcelain"), "");

    assert_blocked(&repo, &task, "task", "operation-in-progress");
    repo.assert_round_trip(&task, "--force task");

    task.sh(&format!("echo resolved >README.md; git add README.md; {finish}"));
    assert_eq!(task.branch(), "task");
    repo.wt("release task").ok();
}

cases!(an_operation_blocks_and_can_go_on_after_undo {
    rebase("git rebase theirs", "git rebase --continue");
    rebase_by_patches("git rebase --apply theirs", "git rebase --continue");
    rebase_with_an_autostash("echo stashed >>src/main.c; git rebase --autostash theirs", "git rebase --continue; grep stashed src/main.c; git commit -am stashed");
    merge("git merge theirs", "git merge --continue");
    merge_of_a_deleted_branch("git merge theirs || git branch -D theirs", "git merge --continue");
    cherry_pick("git cherry-pick theirs", "git cherry-pick --continue");
    revert("git revert main", "git revert --continue");
    am("git format-patch -1 --stdout theirs | git am", "git am --continue");
    bisect("git bisect start HEAD main~1", "git reset --hard; git bisect good; git bisect reset");
});

#[test]
fn every_blocker_is_listed_at_once_with_its_files() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --owner ann");
    task.sh(
        "git bisect start; echo edit >>README.md; echo notes >notes.txt; git worktree lock --reason 'on a stick' .",
    );
    let _server = Process::server(&task);

    assert_eq!(
        repo.wt("release task").blockers(exit::REFUSED),
        ["git-locked", "in-use", "operation-in-progress", "other-owner", EDITED, UNTRACKED]
    );
    repo.wt("release task").run().says("README.md").says("notes.txt").says("bisect").says("on a stick").says("ann");
}

#[test]
fn the_hint_can_be_pasted() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("dirty");

    repo.sh(&repo.wt("release task").exits(exit::REFUSED).hint("--force"));

    assert!(!task.exists());
}

#[test]
fn a_git_lock_stands_against_force_until_its_hint_is_followed() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.git("worktree lock .");

    assert_blocked(&repo, &task, "--force task", "git-locked");

    let hint = strings(&repo.wt("release task").json(exit::REFUSED)["error"]["blockers"][0]["hint"]);
    repo.sh(&shlex::try_join(hint.iter().map(String::as_str)).unwrap());
    repo.wt("release task").ok();
}

#[test]
fn another_owner_stands_against_force_but_not_against_any_owner() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --owner ann");

    assert_blocked(&repo, &task, "--force task", "other-owner");

    repo.wt("release --any-owner task").ok();
}

#[test]
fn the_main_worktree_stands_against_force() {
    let repo = Sandbox::new();

    assert_blocked(&repo, &repo.join("src"), "--force", "main-worktree");
}

#[test]
fn a_worktree_inside_an_ignored_directory_stands_against_force() {
    for place in ["scratch/inner", "node_modules/inner"] {
        let repo = Sandbox::new();
        let task = repo.acquire("task");
        task.git(&format!("worktree add {place}"));

        assert_blocked(&repo, &task, "--force task", "nested-worktree");
    }
}

#[test]
#[ignore = "needs root, to mount"]
fn a_mount_point_stands_against_force() {
    for mount in ["--bind $SANDBOX/store", "-t tmpfs none"] {
        let repo = Sandbox::new();
        let task = repo.acquire("task");
        task.sh("mkdir node_modules $SANDBOX/store");
        let script = format!(
            "modules=$SANDBOX/repo.wt/task/node_modules; mount {mount} $modules; echo mine >$modules/file
            git wt release --force --json task || test -s $modules/file"
        );

        let output = repo.shell(r#"unshare --mount sh -ec "$0""#).arg(script).ok();

        output.prints("mount-point");
    }
}

fn what_cannot_be_read_is_not_taken_for_nothing(hide: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh(&format!("mkdir notes; echo mine >notes/file; {hide}; ! cat notes/file"));

    for arguments in ["release task", "release --force task"] {
        assert_ne!(repo.wt(arguments).run().says("notes").status, 0);
    }

    assert_eq!(task.sh("chmod u+rwx notes; chmod u+r notes/file; cat notes/file"), "mine");
}

cases!(what_cannot_be_read_is_not_taken_for_nothing {
    a_directory("chmod 000 notes");
    a_file("chmod 000 notes/file");
});
