//! What keeps a worktree from being cleaned.

use crate::support::{Process, Sandbox, exit};
use crate::upkeep::{built_task, is_built, names};

fn a_process_that_uses_build_output_blocks(script: &str) {
    let repo = Sandbox::new();
    let task = built_task(&repo, "task");
    let process = Process::start(&task, script);

    assert_eq!(repo.wt("clean task").blockers(exit::BUSY), ["in-use"]);
    repo.wt("clean task").exits(exit::BUSY).says(&process.pid());

    assert!(is_built(&task));
}

cases!(a_process_that_uses_build_output_blocks {
    by_its_working_directory("cd target/debug; exec cat");
    by_an_open_file("exec 3<node_modules/left-pad/index.js; cd /; exec cat");
});

#[test]
fn a_shell_in_the_sources_does_not_block() {
    let repo = Sandbox::new();
    let _shell = Process::idle_shell(&built_task(&repo, "task"));

    repo.wt("clean task").ok();
}

/// `script` runs in another worktree, with the path of the task in `$0`.
fn is_blocked_from_another_worktree(script: &str, blocker: &str) {
    let repo = Sandbox::new();
    let task = built_task(&repo, "task");
    built_task(&repo, "other").shell(script).arg(&task.path).ok();
    let before = task.contents();

    assert_eq!(repo.wt("clean --precious task").blockers(exit::REFUSED), [blocker]);

    before.assert_same(&task.contents());
}

cases!(is_blocked_from_another_worktree {
    a_link_as_node_modules("rm -r node_modules; ln -s $0/node_modules .", "referenced");
    a_relative_link_to_a_package("ln -s ../../task/node_modules/left-pad node_modules/pad", "referenced");
    a_link_to_a_scoped_package("mkdir node_modules/@a; ln -s $0/node_modules/left-pad node_modules/@a", "referenced");
    a_link_to_a_precious_file("ln -sf $0/.env .", "referenced");
    an_editable_install("echo $0/target/debug >.venv/lib/python3.11/site-packages/app.pth", "referenced");
    a_worktree_in_build_output("git worktree add $0/target/inner", "nested-worktree");
    a_worktree_in_a_precious_directory("git worktree add $0/scratch/inner", "nested-worktree");
});

#[test]
fn links_that_would_not_break_do_not_block() {
    let repo = Sandbox::new();
    built_task(&repo, "task").sh("ln -s ../target/debug node_modules/own");
    built_task(&repo, "other").sh("ln -s ../../task/src node_modules/sources");

    repo.wt("clean task").ok();
}

#[test]
#[ignore = "needs root, to mount"]
fn a_mount_point_blocks() {
    let repo = Sandbox::new();
    let task = built_task(&repo, "task");
    let script = "mount -t tmpfs none target/debug; git wt clean --json";

    assert_eq!(
        task.shell(r#"unshare --mount sh -ec "$0""#).arg(script).exits(exit::REFUSED).blockers(),
        ["mount-point"]
    );
}

#[test]
fn named_worktrees_are_all_or_none_and_all_skips_those_that_are_blocked() {
    let repo = Sandbox::new();
    let tasks = ["free", "foreign --owner ann", "leased"].map(|arguments| built_task(&repo, arguments));
    let _holder = Process::holder(&repo, "leased");

    assert_eq!(repo.wt("clean free foreign").blockers(exit::REFUSED), ["other-owner"]);
    assert_eq!(repo.wt("clean free leased").blockers(exit::BUSY), ["leased"]);
    assert!(tasks.iter().all(is_built));

    assert_eq!(names(&repo.wt("clean --all").result()["skipped"]), ["foreign", "leased"]);
    assert_eq!(tasks.each_ref().map(is_built), [false, true, true]);

    repo.wt("clean foreign --any-owner").ok();
    assert!(!is_built(&tasks[1]));
}
