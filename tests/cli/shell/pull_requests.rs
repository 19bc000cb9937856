//! `git wt acquire --pr`.

use crate::support::{Sandbox, exit};

/// A clone whose origin has one commit under this ref alone, and that commit.
fn with_request(reference: &str) -> (Sandbox, String) {
    let repo = Sandbox::of("clone");
    let origin = repo.beside("origin");
    origin.git("switch --detach");
    let commit = origin.commit("proposed.txt");
    origin.sh(&format!("git update-ref {reference} HEAD; git switch main"));
    (repo, commit)
}

fn it_checks_out_the_request(reference: &str) {
    let (repo, commit) = with_request(reference);

    let task = repo.acquire("--pr 7");

    assert_eq!((task.head(), task), (commit, repo.place_of("pr-7")));
    repo.assert_git_is_content();
}

cases!(it_checks_out_the_request {
    pull("refs/pull/7/head");
    merge("refs/merge-requests/7/head");
});

fn secrets_and_commands_reach_it_only_when_asked(flag: &str, expected: &str) {
    let (repo, _) = with_request("refs/pull/7/head");
    repo.sh("echo secret >.env; echo .env >.worktreeinclude; touch ~/seen");
    repo.configure("wt.setup", "echo setup >>~/seen");
    repo.configure("wt.teardown", "echo teardown >>~/seen");
    repo.install_hook("post-checkout", "echo hook >>~/seen");

    repo.acquire(&format!("--pr 7 {flag}")).sh("test ! -e .env || cat .env >>~/seen");
    repo.wt("release --force pr-7").ok();

    assert_eq!(repo.sh("sort ~/seen | xargs"), expected);
}

cases!(secrets_and_commands_reach_it_only_when_asked {
    not_asked("", "");
    asked("--setup", "hook secret setup teardown");
});

#[test]
fn an_unknown_request_leaves_nothing() {
    let (repo, _) = with_request("refs/pull/7/head");
    let before = repo.inventory();

    repo.wt("acquire --pr 8").exits(exit::REFUSED).says("origin");

    before.assert_same(&repo.inventory());
}

#[test]
fn a_dry_run_writes_nothing() {
    let (repo, _) = with_request("refs/pull/7/head");

    repo.assert_writes_nothing(|| repo.wt("acquire --pr 7 --dry-run").ok());
}
