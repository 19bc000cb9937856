//! Where a new worktree starts, and what its branch tracks.

use crate::support::Sandbox;

#[test]
fn is_trunk_whatever_the_main_worktree_has_checked_out() {
    let repo = Sandbox::new();
    repo.git("switch -c side");
    repo.commit("side");

    assert_eq!(repo.acquire("task").head(), repo.commit_of("main"));
}

#[test]
fn is_the_given_revision() {
    let repo = Sandbox::new();
    repo.git("tag -am release v1 main~1");

    assert_eq!(repo.acquire("task --base v1").head(), repo.commit_of("main~1"));
}

#[test]
fn head_means_the_callers_head() {
    let repo = Sandbox::new();
    let first = repo.acquire("first");
    let commit = first.commit("work");

    assert_eq!(first.acquire("second --base HEAD").head(), commit);
}

#[test]
fn an_unknown_revision_is_named_and_creates_nothing() {
    let repo = Sandbox::new();
    let before = repo.inventory();

    assert_ne!(repo.wt("acquire task --base nowhere").run().says("nowhere").status, 0);

    before.assert_same(&repo.inventory());
}

fn trunk_is_found(kind: &str, set_up: &str, trunk: &str) {
    let repo = Sandbox::of(kind);
    repo.sh(set_up);

    assert_eq!(repo.acquire("task").head(), repo.commit_of(trunk));
}

cases!(trunk_is_found {
    by_the_setting("plain", "git branch stable main~1; git config wt.trunk stable", "stable");
    as_master("plain", "git branch -m master; git switch -c side HEAD~1", "master");
    as_the_only_branch("plain", "git branch -m development", "development");
    by_the_remotes_head("clone", "git remote set-head origin published", "origin/published");
});

#[test]
fn is_the_upstream_when_trunk_is_merely_behind() {
    let repo = Sandbox::of("clone");
    let trunk = repo.head();
    let news = repo.beside("origin").commit("news");
    repo.git("fetch");

    assert_eq!(repo.acquire("task").head(), news);
    assert_eq!(repo.head(), trunk);
}

#[test]
fn is_trunk_when_it_has_commits_of_its_own() {
    let repo = Sandbox::of("clone");
    repo.beside("origin").commit("news");
    repo.git("fetch");
    let local = repo.commit("local");

    assert_eq!(repo.acquire("task").head(), local);
}

#[test]
fn is_fetched_only_on_request() {
    let repo = Sandbox::of("clone");
    let origin = repo.beside("origin");

    let news = origin.commit("news");
    assert_eq!(repo.acquire("offline").head(), repo.head());
    assert_eq!(repo.acquire("by-flag --fetch").head(), news);

    let later = origin.commit("later");
    repo.git("config wt.fetch true");
    assert_eq!(repo.acquire("by-setting").head(), later);
}

#[test]
fn a_new_branch_does_not_track_its_base() {
    let repo = Sandbox::of("clone");
    repo.git("config branch.autoSetupMerge always");

    assert_eq!(repo.acquire("explicit --base origin/main").upstream(), "");
    assert_eq!(repo.acquire("implicit").upstream(), "");
}

#[test]
fn an_existing_branch_is_checked_out_where_it_is() {
    let repo = Sandbox::new();
    repo.git("branch topic main~1");

    let topic = repo.acquire("topic");

    assert_eq!((topic.branch(), topic.head()), ("topic".into(), repo.commit_of("main~1")));
}

#[test]
fn a_remote_branch_of_that_name_is_checked_out_and_tracked() {
    let repo = Sandbox::of("clone");

    let published = repo.acquire("published");

    assert_eq!(published.head(), repo.commit_of("origin/published"));
    assert_eq!(published.upstream(), "origin/published");
}
