//! `git wt run`.

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Process, Sandbox, exit};

#[test]
fn the_command_gets_the_worktree_its_arguments_and_the_streams() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let run = r#"echo input | git wt run task -- sh -c 'pwd; cat; echo "$0"; echo noise >&2; exit 7' '$a  --json'"#;

    let output = repo.shell(run).exits(7);

    assert_eq!(output.says("noise").text(), format!("{}\ninput\n$a  --json", task.text()));
    repo.assert_git_is_content();
}

#[test]
fn the_command_is_told_about_its_task_and_nothing_of_a_calling_hook() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --owner ann");
    let report =
        "echo $GIT_WT_NAME $GIT_WT_PATH $GIT_WT_MAIN $GIT_WT_PORT $GIT_WT_OWNER ${GIT_WT_LEASE:+leased} $GIT_DIR";

    let output = repo.wt("run task --owner ann -- sh -c").arg(report).env("GIT_DIR", repo.join(".git").path).ok();

    assert_eq!(output.text(), format!("task {} {} {} ann leased", task.text(), repo.text(), repo.task("task")["port"]));
}

#[test]
fn with_json_its_output_goes_to_standard_error() {
    let repo = Sandbox::new();

    repo.wt("run --json --create task -- echo chatter").ok().says("chatter").json();
}

#[test]
fn a_command_that_cannot_start_leaves_no_lease() {
    let repo = Sandbox::new();
    repo.wt("run task -- true").exits(exit::REFUSED);

    assert_ne!(repo.wt("run --create task -- ./absent").run().says("absent").status, 0);

    repo.assert_git_is_content();
}

#[test]
fn it_holds_the_lease_while_the_command_runs() {
    let repo = Sandbox::new();
    let mut agent = Process::start(&repo, "exec git wt run --create task --scope src --label a=b -- sh");

    assert_eq!(agent.status_of("git wt guard src && ! git wt guard docs"), 0);
    repo.wt("run task -- true").exits(exit::BUSY);

    agent.ask("echo bye; exit");
    assert_eq!(agent.wait(), 0);
    assert_eq!(repo.task("task")["lease"], json!(null));
}

fn a_signal_is_forwarded(signal: Signal, trap: &str, status: i32) {
    let repo = Sandbox::new();
    let script = format!("{trap} echo ready; read line");
    let mut run = Process::of(repo.shell(r#"exec git-wt run --create task -- sh -c "$0""#).arg(script));
    run.line();

    run.signal(signal);

    assert_eq!(run.wait(), status);
    repo.assert_git_is_content();
}

cases!(a_signal_is_forwarded {
    term(Signal::TERM, "", exit::TERMINATED);
    int(Signal::INT, "trap 'exit 7' INT;", 7);
    hup(Signal::HUP, "trap 'exit 7' HUP;", 7);
});

#[test]
fn a_command_that_outlives_it_keeps_others_out() {
    let repo = Sandbox::new();
    let mut run = Process::start(&repo, "exec git-wt run --create task -- sh -c 'cd /; exec cat'");

    run.signal(Signal::KILL);
    run.wait();

    assert_eq!(run.ask("alive"), "alive");
    repo.wt("run task -- true").exits(exit::BUSY);
}

#[test]
fn release_takes_back_a_finished_worktree_and_keeps_its_commits() {
    let repo = Sandbox::new();

    repo.wt("run --create --release task -- git commit --allow-empty -m work").ok();

    assert_eq!(repo.listed("task"), None);
    assert_eq!(repo.git("log -1 --format=%s task"), "work");
}

fn release_parks_unfinished_work(status: i32) {
    let repo = Sandbox::new();
    let agent = format!("echo half >notes.txt; exit {status}");

    repo.wt("run --create --release task --authority schema -- sh -c").arg(agent).exits(status).says("parked");

    assert_eq!(repo.task("task")["state"], "parked");
    assert_eq!(repo.place_of("task").read("notes.txt"), "half");
    repo.assert_git_is_content();
}

cases!(release_parks_unfinished_work {
    after_a_success(0);
    after_a_failure(7);
});

#[test]
fn all_runs_in_every_worktree_that_is_at_work_and_reports_a_failure() {
    let repo = Sandbox::new();
    repo.add_unmanaged("theirs");
    repo.sh("for name in a b parked ready gone; do git wt acquire $name; done
        git wt park parked; git wt handoff ready; rm -r ../repo.wt/gone");
    let visit = "basename $PWD >>~/visited; test $(basename $PWD) != a";

    repo.wt("run --all -- true").ok();
    repo.wt("run --all -j 1 -- sh -c").arg(visit).exits(1);

    assert_eq!(repo.sh("sort ~/visited"), "a\nb\nrepo\ntheirs");
}

#[test]
fn all_runs_as_many_at_once_as_it_is_told() {
    let repo = Sandbox::new();
    repo.acquire("task");
    repo.sh("mkfifo ~/meeting");
    let meet = "if [ -d .git ]; then echo hello >~/meeting; else cat ~/meeting; fi";

    assert_eq!(Process::of(repo.wt("run --all -j 2 -- sh -c").arg(meet)).wait(), 0);
    repo.wt("run --all -j 1 -- sh -ec 'mkdir ~/alone; sleep 0.1; rmdir ~/alone'").ok();
}
