//! Many lands at once.

use serde_json::json;

use super::{NOTE_PASS, assert_only_passed_tips, landed, once, remote_scene, scene, task_with_work, waiting};
use crate::support::{Command, Process, Sandbox, eventually, exit};

#[test]
fn sixteen_callers_each_get_their_own_true_result() {
    let repo = Sandbox::new();
    let start = repo.head();
    repo.configure("wt.check", &format!("[ ! -e bad.txt ] && [ ! -e oil.txt -o ! -e water.txt ] && {NOTE_PASS}"));
    let names: Vec<_> = "a b left c oil d e bad f g right h water i j k".split(' ').collect();
    let commits = names.iter().map(|name| {
        let task = task_with_work(&repo, &format!("{name} --owner {name}"));
        if ["left", "right"].contains(name) {
            task.sh(&format!("echo {name} >README.md; git commit -am {name}"));
        }
        task.head()
    });
    let commits: Vec<_> = commits.collect();

    let outputs = Command::race(names.iter().map(|name| repo.wt("land --json").arg(name).by(name)));

    let history = repo.git("rev-list main");
    let mut failures = Vec::new();
    for ((name, commit), output) in names.iter().zip(&commits).zip(&outputs) {
        let envelope = output.json();
        assert_eq!(history.contains(commit), output.status == 0, "{output}");
        if output.status == 0 {
            let source = &envelope["result"]["sources"][0];
            assert_eq!(json!([source["name"], source["commit"], source["released"]]), json!([name, commit, true]));
        } else {
            output.exited(exit::REFUSED);
            let task = repo.task(name);
            assert_eq!(json!([task["state"], task["head"]]), json!(["active", commit]));
            let either = name.replace("right", "left").replace("water", "oil");
            failures.push(format!("{either} {}", envelope["error"]["code"].as_str().unwrap()));
        }
    }
    failures.sort();
    assert_eq!(failures, ["bad check-failed", "left conflict", "oil check-failed"]);
    assert_only_passed_tips(&repo, &start);
    assert_eq!(repo.git("status --porcelain"), "");
    repo.gapless_events();
    repo.assert_git_is_content();
}

#[test]
fn two_clones_and_a_third_party_share_one_remote() {
    let (repo, task, origin) = remote_scene();
    let (start, other) = (repo.head(), repo.beside("other"));
    other.configure("wt.remote", "origin");
    repo.git("clone -q ../origin ../third");
    let tasks = [task, task_with_work(&repo, "a"), task_with_work(&other, "b"), task_with_work(&other, "c")];
    let third_party = repo.beside("third").shell(&format!(
        "for name in x y; do
            touch $name.txt; git add .; git commit -m $name
            for attempt in $(seq 20); do git pull --rebase && {NOTE_PASS} && git push && break; done
        done"
    ));

    let lands = tasks.iter().map(|task| task.wt("land").config("wt.check", NOTE_PASS));
    for output in Command::race(lands.chain([third_party])) {
        output.exited(0);
    }

    assert_eq!(landed(&origin), "a b c task x y");
    assert_only_passed_tips(&origin, &start);
    for clone in [&repo, &other] {
        assert_eq!(clone.sh("git status --porcelain; git rev-list origin/main..main"), "");
    }
}

#[test]
fn a_waiter_takes_over_from_a_driver_that_is_killed() {
    let (repo, _) = scene("plain");
    let start = repo.head();
    task_with_work(&repo, "second");
    // The check may outlive its driver, so it ends by itself.
    repo.configure("wt.check", &once("while [ -e ~/once -a ! -e ~/killed ]; do sleep 0.05; done"));
    repo.configure("wt.check", NOTE_PASS);
    let driver = Process::of(repo.wt("land task"));
    eventually("the check starts", || repo.has("../home/once"));
    let mut waiter = Process::of(repo.wt("land second"));
    eventually("both wait", || waiting(&repo) == json!(["task", "second"]));

    drop(driver);
    repo.sh("touch ~/killed");

    assert_eq!(waiter.wait(), 0);
    assert_eq!(landed(&repo), "second task");
    assert_only_passed_tips(&repo, &start);
    repo.assert_git_is_content();
}
