//! Dry runs and the commands that only read write nothing at all.

use crate::support::{Command, Process, Sandbox, exit};

fn plan_id(command: Command) -> String {
    command.arg("-n").result()["plan"]["id"].as_str().unwrap().to_owned()
}

fn prints_a_plan_that_the_real_run_follows(set_up: fn(&Sandbox), arguments: &str) {
    let repo = Sandbox::new();
    set_up(&repo);

    let id = repo.assert_writes_nothing(|| {
        let envelope = repo.wt(arguments).arg("--dry-run").json(0);
        assert_eq!(envelope["state"], "unchanged");
        assert!(!envelope["result"]["plan"]["actions"].as_array().unwrap().is_empty());

        let id = plan_id(repo.wt(arguments));
        assert_eq!(envelope["result"]["plan"]["id"], id);
        let text = repo.wt(arguments).arg("-n").ok();
        assert!(text.to_string().contains(&id[..8]), "{text}");
        id
    });

    assert_eq!(repo.wt(arguments).arg("--expect").arg(id).json(0)["state"], "changed");
}

fn clean_task(repo: &Sandbox) {
    repo.acquire("task");
}

fn dirty_task(repo: &Sandbox) {
    let task = repo.acquire("task");
    task.plant("dirty");
    task.plant("built");
}

fn released_task(repo: &Sandbox) {
    dirty_task(repo);
    repo.wt("release --force task").ok();
    repo.settle();
}

cases!(prints_a_plan_that_the_real_run_follows {
    the_first_acquire(|_| (), "acquire task");
    an_acquire_from_a_spare(released_task, "acquire next");
    a_clean_release(clean_task, "release task");
    a_forced_release(dirty_task, "release --force task");
    an_undo(released_task, "undo");
    a_clean(dirty_task, "clean --precious task");
    an_archiving(dirty_task, "archive create task");
    a_restore_of_an_entry(released_task, "archive restore task");
    a_deletion_of_an_entry(released_task, "archive delete --yes task");
    a_warm_acquire(|_| (), "acquire --warm --authority schema task");
    an_adoption(|repo| drop(repo.add_unmanaged("task")), "adopt ../task");
    a_change(clean_task, "set task --label role=review");
    an_installation(|_| (), "setup");
    an_installation_of_hooks(|_| (), "hook install");
    a_park(clean_task, "park task");
    a_resume(|repo| drop(repo.sh("git wt acquire task; git wt park task")), "resume task");
    a_handoff(clean_task, "handoff task");
    a_land(|repo| drop(repo.acquire("task").commit("work")), "land task");
    a_lease(clean_task, "lease take task --ttl 5m");
    a_binding(clean_task, "bind add editor task");
    a_trust(|repo| repo.commit_wtconfig("setup = true"), "trust");
});

#[test]
fn a_change_since_the_dry_run_cancels_the_real_run() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let (acquire, release) = (plan_id(repo.wt("acquire next")), plan_id(repo.wt("release --force task")));

    repo.commit("news");
    task.sh("echo edit >>README.md");

    repo.wt("acquire next --expect").arg(acquire).json(exit::REFUSED);
    repo.wt("release --force task --expect").arg(release).json(exit::REFUSED);
    assert!(task.exists() && !repo.has_branch("next"));
}

#[test]
fn a_dry_run_is_refused_where_the_real_run_would_be() {
    let repo = Sandbox::new();
    dirty_task(&repo);

    repo.assert_writes_nothing(|| repo.wt("release -n task").exits(exit::REFUSED));
}

#[test]
fn a_dry_run_neither_fetches_nor_runs_hooks() {
    let repo = Sandbox::of("clone");
    repo.beside("origin").commit("news");
    repo.install_hook("post-checkout", "touch ~/ran");
    repo.configure("wt.setup", "touch ~/ran");

    repo.assert_writes_nothing(|| repo.wt("acquire -n --fetch task").ok());
}

#[test]
fn a_dry_run_neither_tears_down_nor_kills_nor_touches_the_pool() {
    let repo = Sandbox::new();
    let mut server = Process::server(&repo.acquire("task"));
    repo.make_spare();
    repo.configure("wt.teardown", "touch ~/ran");

    repo.assert_writes_nothing(|| {
        repo.sh("git wt release -n --kill task; git wt pool fill 2 -n; git wt pool drain -n")
    });

    assert_eq!(server.ask("alive"), "alive");
}

const READ_EVERYTHING: &str = "git wt list; git wt show task; git wt path task; git wt recover -n
    git wt log; git wt log --consumer new; git wt pool list; cd \"$(git wt path task)\"; git wt guard README.md";

#[test]
fn reading_creates_no_store() {
    let repo = Sandbox::new();
    repo.add_unmanaged("task");

    repo.assert_writes_nothing(|| repo.sh(READ_EVERYTHING));
}

#[test]
fn reading_refreshes_no_index_and_writes_no_object() {
    let repo = Sandbox::of("attributes");
    let task = repo.acquire("task");
    task.commit("work");
    task.sh("touch README.md key.secret");
    repo.commit("meanwhile");

    repo.assert_writes_nothing(|| repo.sh(READ_EVERYTHING));
}

#[test]
fn reading_works_in_a_read_only_repository() {
    let repo = Sandbox::new();
    dirty_task(&repo);
    repo.sh("chmod -R a-w . ../repo.wt; ! touch .git/probe");

    repo.sh(READ_EVERYTHING);
}
