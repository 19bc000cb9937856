//! Warm slots: the path and the caches outlive a task, and nothing else does.

mod builds;
mod pool;

use crate::support::{Process, Sandbox, exit};

#[test]
fn slots_grow_on_demand_and_set_up_runs_for_every_task() {
    let repo = Sandbox::new();
    repo.configure("wt.warm", "true");
    repo.configure("wt.setup", "echo $GIT_WT_NAME $(basename $PWD) >>~/calls");

    assert_eq!(repo.wt("acquire a").result()["warm"], true);
    repo.sh("git wt acquire b; git wt release a; test ! -e ../repo.wt/warm-1; git wt acquire c");

    assert_eq!(repo.read("../home/calls"), "a warm-1\nb warm-2\nc warm-1");
    repo.assert_git_is_content();
}

fn only_the_caches_reach_the_next_task(cache: Option<&str>, kept: &str) {
    let repo = Sandbox::new();
    cache.inspect(|pattern| repo.configure("wt.cache", pattern));
    let first = repo.acquire("first --warm");
    first.plant("dirty");
    first.plant("built");
    repo.wt("release --force first").ok();

    let second = repo.acquire("second --warm");

    assert_eq!(second, first);
    second.sh(&format!("for file in {kept}; do test -f $file; rm -r ${{file%%/*}}; done"));
    repo.assert_pristine(&second);
    assert!(repo.has_saved("TOKEN=secret"));
}

cases!(only_the_caches_reach_the_next_task {
    by_default_what_is_rebuildable(None, "target/debug/app node_modules/left-pad/index.js .venv/bin/activate");
    or_what_the_setting_names(Some("/scratch/"), "scratch/db/local.sqlite");
});

#[test]
fn caches_never_move_to_another_path() {
    let repo = Sandbox::new();
    repo.acquire("first --warm").plant("built");
    repo.wt("release first").ok();

    repo.assert_pristine(&repo.acquire("cold"));

    assert!(repo.acquire("second --warm").has("target/debug/app"));
}

#[test]
fn undo_offers_another_path_when_the_slot_is_taken() {
    let repo = Sandbox::new();
    let first = repo.acquire("first --warm");
    first.plant("dirty");
    let before = first.fingerprint();
    repo.wt("release --force first").ok();
    let second = repo.acquire("second --warm");

    repo.sh(&repo.wt("undo").exits(exit::REFUSED).says("second").hint("--path"));

    before.assert_same(&repo.join(repo.wt("path first").ok().path()).fingerprint());
    repo.assert_pristine(&second);
}

#[test]
fn a_shell_that_never_left_cannot_reach_the_next_task() {
    let repo = Sandbox::new();
    let mut shell = Process::idle_shell(&repo.acquire("first --warm"));
    repo.wt("release first").ok();

    let second = repo.acquire("second --warm");
    shell.status_of("echo late >late.txt");

    repo.assert_pristine(&second);
}
