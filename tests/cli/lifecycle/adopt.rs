//! `git wt adopt`.

use serde_json::json;

use crate::support::{Sandbox, column, exit};

#[test]
fn takes_over_a_worktree_without_touching_it() {
    let repo = Sandbox::new();
    repo.configure("wt.setup", "touch set-up.log");
    repo.git("worktree add -b feat/login ../theirs");
    let theirs = repo.beside("theirs");
    theirs.plant("dirty");
    let before = theirs.fingerprint();

    repo.wt("adopt ../theirs").by("ann").ok();

    before.assert_same(&theirs.fingerprint());
    let task = repo.task("feat/login");
    assert_eq!(json!([task["path"], task["owner"], task["state"]]), json!([theirs.text(), "ann", "active"]));
    repo.assert_round_trip(&theirs, "--force --any-owner feat/login");
}

#[test]
fn all_skips_detached_worktrees_and_can_be_repeated() {
    let repo = Sandbox::new();
    repo.acquire("ours --owner ann");
    repo.add_unmanaged("theirs");
    repo.git("worktree add --detach ../pooled");

    let result = repo.wt("adopt --all").result();

    assert_eq!(column(&result["adopted"], "/name"), json!(["theirs"]));
    assert_eq!(column(&result["skipped"], "/path"), json!([repo.beside("pooled").text()]));
    assert_eq!(repo.task("ours")["owner"], "ann");
    assert_eq!(repo.wt("adopt --all").json(0)["state"], "unchanged");
}

#[test]
fn detached_worktrees_are_named_by_a_unique_part_of_their_paths() {
    let repo = Sandbox::new();

    let names = ["one/app", "two/app"].map(|path| {
        repo.git(&format!("worktree add --detach ../{path}"));
        let name = repo.beside(path).wt("adopt").result()["adopted"][0]["name"].as_str().unwrap().to_owned();
        assert_eq!(repo.wt("path").arg(&name).ok().path(), repo.beside(path).path);
        name
    });

    assert_ne!(names[0], names[1]);
}

#[test]
fn the_main_worktree_and_anothers_task_are_not_taken() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --owner ann");

    repo.wt("adopt .").json(exit::REFUSED);
    task.wt("adopt").by("bob").run();

    assert_eq!(column(&repo.worktrees().into(), "/owner"), json!([null, "ann"]));
}
