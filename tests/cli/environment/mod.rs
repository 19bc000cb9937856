//! What makes a worktree ready to build: set-up, teardown and ports.

mod teardown;
mod trust;

use crate::support::{Sandbox, exit};

#[test]
fn set_up_and_teardown_run_once_in_the_worktree_and_in_order() {
    let repo = Sandbox::new();
    for key in ["wt.setup", "wt.teardown"] {
        repo.configure(key, "echo $PWD $GIT_WT_NAME $GIT_WT_PATH $GIT_WT_MAIN $GIT_WT_PORT >>~/calls");
        repo.configure(key, &format!("echo {key} | tee -a ~/calls"));
    }
    let task = repo.place_of("task");

    assert_eq!(repo.wt("acquire task").ok().says("wt.setup").path(), task.path);
    let port = repo.wt("acquire task").result()["port"].take();
    assert_eq!(repo.wt("release task").ok().says("wt.teardown").text(), "");

    let told = format!("{0} task {0} {1} {port}", task.text(), repo.text());
    assert_eq!(repo.read("../home/calls"), format!("{told}\nwt.setup\n{told}\nwt.teardown"));
}

#[test]
fn a_failed_set_up_keeps_the_worktree_starts_nothing_and_is_retried() {
    let repo = Sandbox::new();
    repo.configure("wt.setup", "test -f ~/mended");
    repo.configure("wt.setup", "touch set-up.log");
    let task = repo.place_of("task");

    repo.wt("acquire task").json(exit::UNFINISHED);
    repo.wt("run --create task -- touch ran.log").exits(exit::UNFINISHED);
    repo.wt("run task -- touch ran.log").exits(exit::UNFINISHED);
    assert!(task.has("README.md") && !task.has("set-up.log") && !task.has("ran.log"));

    repo.sh("touch ~/mended");
    assert!(repo.acquire("task").has("set-up.log"));
}

#[test]
fn a_set_up_that_was_killed_is_retried() {
    let repo = Sandbox::new();
    repo.shell("echo $$ >~/pid; exec git-wt acquire task")
        .config("wt.setup", "kill -9 $(cat ~/pid)")
        .exits(exit::KILLED);
    repo.configure("wt.setup", "touch set-up.log");

    repo.acquire("task --wait 60");

    assert!(repo.place_of("task").has("set-up.log"));
}

#[test]
fn no_setup_skips_it() {
    let repo = Sandbox::new();
    repo.configure("wt.setup", "false");

    repo.acquire("task --no-setup");
}

#[test]
fn a_set_up_may_call_git_wt() {
    let repo = Sandbox::new();
    repo.configure("wt.setup", "git wt guard && git wt bind add database");

    repo.acquire("task");

    assert_eq!(repo.task("task")["bindings"][0], "database");
}

#[test]
fn each_task_has_a_block_of_ports_for_as_long_as_it_lives() {
    let repo = Sandbox::new();
    repo.configure("wt.ports", "4000-4011/5");
    let port_of = |name| repo.wt("acquire").arg(name).result()["port"].take();

    assert_eq!(["first", "second", "first"].map(port_of), [4000, 4005, 4000]);

    repo.sh("git wt park first; git wt release second");
    assert_eq!(port_of("third"), 4005);
    repo.configure("wt.ports", "4000-4014/5");
    repo.wt("undo").ok();
    assert_eq!(repo.task("second")["port"], 4010);
}

#[test]
fn a_malformed_range_of_ports_is_named() {
    let repo = Sandbox::new();

    for range in ["many", "5000-4000", "4000-70000", "4000-5000/0"] {
        assert_ne!(repo.wt("acquire task").config("wt.ports", range).run().says("wt.ports").status, 0);
    }
}
