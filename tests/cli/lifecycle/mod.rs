//! A task between its acquire and its release.

mod adopt;
mod handoff;
mod park;
mod set;

use serde_json::json;

use crate::support::{Sandbox, exit};

#[test]
fn every_change_is_the_owners_to_make_and_bumps_the_version() {
    let repo = Sandbox::new();
    repo.acquire("task --owner ann");
    let mut version = repo.task("task")["version"].as_u64().unwrap();

    for change in
        ["set --label a=b", "park", "resume", "bind add ide", "bind remove ide", "lease take", "lease drop", "handoff"]
    {
        let command = |version: u64| repo.wt(change).words(&format!("task --if-version {version}"));
        let theirs = command(version).by("bob").run();
        assert!([exit::REFUSED, exit::BUSY].contains(&theirs.status), "{theirs}");
        command(version + 1).by("ann").json(exit::REFUSED);

        let next = command(version).by("ann").result()["version"].as_u64().unwrap();
        assert!(next > version, "{change} left the version at {next}");
        version = next;
    }
}

#[test]
fn a_binding_blocks_even_a_forced_release() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("git wt bind add editor; git wt bind add container; git wt bind add editor");

    assert_eq!(repo.wt("bind remove container task").result()["bindings"], json!(["editor"]));

    assert_eq!(repo.wt("release --force task").blockers(exit::REFUSED), ["bound"]);
    repo.sh(&repo.wt("release task").exits(exit::REFUSED).says("editor").hint("bind remove"));
    repo.wt("release task").ok();
}

#[test]
fn a_worktree_that_git_moved_keeps_its_claims() {
    let repo = Sandbox::new();
    repo.acquire("task --authority schema --scope src");
    repo.git("worktree move ../repo.wt/task ../moved");
    let moved = repo.beside("moved");

    assert_eq!(moved.wt("guard README.md").blockers(exit::REFUSED), ["out-of-scope"]);
    assert_eq!(repo.wt("run task -- printenv GIT_WT_PATH").ok().path(), moved.path);
    repo.wt("acquire other --authority schema").exits(exit::BUSY);
}

#[test]
fn a_worktree_that_reuses_the_name_inherits_nothing() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --authority schema --scope src --label a=b --owner ann");
    repo.sh("git worktree remove ../repo.wt/task; git worktree add ../repo.wt/task task");

    task.wt("guard README.md").ok();

    let adopted = task.wt("adopt").result()["adopted"][0].take();
    assert_eq!(adopted["path"], task.text());
    assert_eq!(json!([adopted["authority"], adopted["scope"], adopted["labels"]]), json!([null, [], {}]));
}
