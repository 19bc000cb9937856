//! Landing with `wt.remote`.

use serde_json::json;

use super::{NOTE_PASS, assert_returned, landed, once, remote_scene, scene};
use crate::support::exit;

/// Someone else publishes a commit.
pub const PUSH_NEWS: &str = "cd $SANDBOX/other; git pull; touch news.txt; git add .; git commit -m news; git push";

#[test]
fn it_builds_on_the_remote_and_brings_the_local_trunk_along() {
    let (repo, task, origin) = remote_scene();
    repo.sh(PUSH_NEWS);
    repo.sh("git tag -am private private task; git config push.followTags true");
    repo.assert_writes_nothing(|| task.wt("land -n").ok());

    let commit = task.wt("land").result()["commit"].take();

    assert_eq!(json!([origin.head(), repo.head(), repo.commit_of("origin/main")]), json!([commit, commit, commit]));
    assert_eq!([landed(&origin), repo.git("status --porcelain")], ["news task", ""]);
    assert_eq!(origin.git("for-each-ref --format=%(refname)"), "refs/heads/main");
    assert!(!task.exists());
}

#[test]
fn a_push_that_loses_the_race_is_prepared_and_checked_again() {
    let (repo, task, origin) = remote_scene();
    repo.configure("wt.check", NOTE_PASS);
    repo.configure("remote.origin.push", "+refs/heads/*:refs/heads/*");

    task.wt("land").at("pushing", &once(&format!("({PUSH_NEWS}) >&2"))).ok();

    assert_eq!(landed(&origin), "news task");
    assert!(repo.read("../home/passed").ends_with(&origin.head()));
}

#[test]
fn a_push_that_another_follows_at_once_has_landed() {
    let (repo, task, origin) = remote_scene();
    let work = task.head();

    let result = task.wt("land").at("pushed", &once(&format!("({PUSH_NEWS}) >&2"))).result();

    assert_eq!(json!([result["commit"], origin.commit_of("main^")]), json!([work, work]));
    assert!(repo.has("task.txt"));
}

fn a_refused_push_returns_the_task(place: &str, hook: &str) {
    let (repo, task, origin) = remote_scene();
    repo.beside(place).install_hook(hook, "echo main is protected >&2; exit 1");

    assert_returned(&repo, task.wt("land"), "push-rejected").prints("main is protected");

    assert_eq!(landed(&origin), "");
}

cases!(a_refused_push_returns_the_task {
    by_the_remote("origin", "pre-receive");
    by_a_local_hook("repo", "pre-push");
});

#[test]
fn a_push_that_the_remote_does_not_keep_has_not_landed() {
    let (repo, task, origin) = remote_scene();
    origin.install_hook("post-receive", "read old new ref; git update-ref $ref $old");

    assert_ne!(task.wt("land").run().status, 0);

    assert!(landed(&repo).is_empty() && task.exists());
}

#[test]
fn a_remote_that_is_away_loses_nothing() {
    let (repo, task, origin) = remote_scene();
    repo.sh("mv ../origin ../away");

    assert_ne!(task.wt("land").run().status, 0);

    assert_eq!(landed(&repo), "");
    repo.sh("mv ../away ../origin; git wt land task");
    assert_eq!(landed(&origin), "task");
}

fn unpushed_commits_are_never_published(in_the_task: &str) {
    let (repo, task, origin) = remote_scene();
    repo.commit("private.txt");
    task.sh(in_the_task);

    assert_returned(&repo, task.wt("land"), "unpushed-commits");

    assert_eq!(landed(&origin), "");
}

cases!(unpushed_commits_are_never_published {
    from_trunk("true");
    through_the_task("git rebase main");
});

#[test]
fn a_local_trunk_that_cannot_follow_gets_a_warning() {
    let (repo, task, origin) = remote_scene();

    task.wt("land").at("pushed", "echo mine >$SANDBOX/repo/task.txt").ok().says("warning:");

    assert_eq!([landed(&origin), landed(&repo), repo.read("task.txt")], ["task", "", "mine"]);
}

#[test]
fn a_trunk_with_an_upstream_needs_the_setting_or_local() {
    let (repo, task) = scene("bare-remote");

    assert_returned(&repo, task.wt("land"), "needs-remote");
    task.wt("land").exits(exit::REFUSED).says("wt.remote").says("--local");

    task.wt("land --local").config("wt.remote", "origin").ok();
    assert_eq!([landed(&repo), landed(&repo.beside("origin"))], ["task", ""]);
}

#[test]
fn a_wtconfig_that_only_the_remote_has_yet_is_not_passed_over() {
    let (repo, task, origin) = remote_scene();
    repo.sh(r"cd ../other; printf '[wt]\ncheck = false\n' >.wtconfig; git add .; git commit -m check; git push");
    let tip = origin.commit_of("main");

    assert_eq!(task.wt("land").json(exit::REFUSED)["error"]["code"], "untrusted");
    repo.wt("trust").ok();
    assert_eq!(task.wt("land").json(exit::REFUSED)["error"]["code"], "check-failed");

    assert_eq!(origin.commit_of("main"), tip);
}

#[test]
fn a_local_land_behind_the_upstream_follows_the_upstreams_wtconfig() {
    let (repo, task, _) = remote_scene();
    repo.commit_wtconfig("check = false");
    repo.sh(
        r"git push; cd ../other; git pull; printf '[wt]\ncheck = true\n' >.wtconfig; git commit -am check; git push",
    );
    repo.sh("git fetch; git wt trust");

    task.wt("land --local").ok().says("the check passed");
}
