//! `git wt gc`: the worktrees and branches that it takes, and those that it leaves.

mod expiry;

use serde_json::{Value, json};

use crate::support::{Dir, Process, Sandbox, column, exit, strings};

fn merged_task(repo: &Sandbox, arguments: &str) -> Dir {
    let task = repo.acquire(arguments);
    task.commit("one");
    repo.sh("git merge --squash task; git commit -m squashed");
    task
}

/// Asserts that one of gc's lists has something to say about `task`.
#[track_caller]
fn assert_reports(list: &Value) {
    assert!(strings(&column(list, "/subject")).iter().any(|subject| subject.contains("task")), "{list}");
}

#[test]
fn with_nothing_to_do_it_succeeds() {
    let envelope = Sandbox::new().wt("gc").json(0);

    assert_eq!(json!([envelope["state"], envelope["result"]["done"]]), json!(["unchanged", []]));
}

#[test]
fn it_releases_anyones_merged_worktree_and_says_what_it_freed() {
    let repo = Sandbox::new();
    let task = merged_task(&repo, "task --owner ann");
    task.sh("echo secret >.env; mkdir node_modules; head -c 1M /dev/zero >node_modules/large");
    let preview = repo.assert_writes_nothing(|| repo.wt("gc -n").result());
    assert!(preview["plan"]["actions"].to_string().contains("task"), "{preview}");

    let result = repo.wt("gc").result();

    assert_reports(&result["done"]);
    assert!(result["freed"].as_u64().unwrap() >= 1 << 20, "{result}");
    assert!(!task.exists() && !repo.has_branch("task") && repo.has_saved("secret"));
    assert_eq!(repo.wt("gc").json(0)["state"], "unchanged");
    repo.assert_git_is_content();
}

#[test]
fn new_unmerged_and_unmanaged_worktrees_stay() {
    let repo = Sandbox::new();
    repo.acquire("new");
    repo.acquire("unmerged").commit("one");
    repo.add_unmanaged("plain").commit("two");
    repo.git("merge plain");
    let before = repo.inventory();

    repo.wt("gc --expire 0s").ok();

    before.assert_same(&repo.inventory());
}

#[test]
fn a_new_task_that_only_caught_up_with_trunk_is_not_merged() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    repo.commit("news");
    task.git("merge main");

    repo.wt("gc").ok();

    assert!(task.exists());
}

fn a_merged_worktree_is_left_with_the_reason(script: &str) {
    let repo = Sandbox::new();
    let task = merged_task(&repo, "task");
    let _process = Process::start(&task, &format!("{{ {script}; }} >&2; exec sh"));
    let before = task.fingerprint();

    assert_reports(&repo.wt("gc").result()["left"]);

    before.assert_same(&task.fingerprint());
}

cases!(a_merged_worktree_is_left_with_the_reason {
    an_untracked_file("echo mine >notes; cd /");
    an_idle_shell("true");
    a_lock("git worktree lock .; cd /");
    a_live_lease("cd $SANDBOX/repo; git wt lease take task --pid $$");
});

/// Leaves the branch of a released task, merged only since.
fn merged_branch(repo: &Sandbox) {
    let task = repo.acquire("task");
    task.commit("one");
    task.commit("two");
    repo.sh("git wt release --force task; git merge task");
}

#[test]
fn a_merged_branch_is_retired_with_a_receipt_if_we_created_it() {
    let repo = Sandbox::new();
    merged_branch(&repo);
    repo.sh("git branch theirs; git wt acquire theirs; git wt release theirs");

    assert_reports(&repo.wt("gc").result()["done"]);

    assert!(!repo.has_branch("task") && repo.has_branch("theirs"));
    let events = repo.events("");
    let receipt = events.as_array().unwrap().last().unwrap().to_string();
    assert!(receipt.contains("task") && receipt.contains(&repo.head()), "{receipt}");
}

fn a_merged_branch_stays(script: &str) {
    let repo = Sandbox::new();
    merged_branch(&repo);
    repo.add_unmanaged("plain").sh(script);

    repo.wt("gc").ok();

    assert!(repo.has_branch("task"));
}

cases!(a_merged_branch_stays {
    checked_out("git switch task");
    being_rebased("git switch task; ! git rebase --exec false HEAD~1");
    being_bisected("git switch task; git bisect start HEAD HEAD~3");
});

#[test]
fn a_branch_that_moves_at_the_last_moment_stays() {
    let repo = Sandbox::new();
    merged_branch(&repo);
    let newer = repo.git("commit-tree -p task -m newer main~1^{tree}");

    repo.wt("gc").once_planned(&format!("git -C $SANDBOX/repo branch -f task {newer}")).run();

    assert_eq!(repo.commit_of("task"), newer);
    repo.settle();
}

#[test]
fn only_a_task_whose_writer_is_dead_is_parked() {
    let repo = Sandbox::new();
    let [dead, _] = ["dead", "alive"].map(|name| repo.acquire(name));
    dead.plant("dirty");
    let before = dead.fingerprint();
    drop(Process::holder(&repo, "dead"));
    let _holder = Process::holder(&repo, "alive");

    repo.wt("gc").ok();

    assert_eq!([&repo.task("dead")["state"], &repo.task("alive")["state"]], ["parked", "active"]);
    before.assert_same(&dead.fingerprint());
}

#[test]
fn the_record_of_a_worktree_that_git_removed_is_closed() {
    let repo = Sandbox::new();
    repo.acquire("task --authority schema").commit("one");
    repo.git("worktree remove ../repo.wt/task");

    assert_reports(&repo.wt("gc").result()["done"]);

    assert!(repo.listed("task").is_none() && repo.has_branch("task"));
    repo.acquire("next --authority schema");
}

#[test]
fn a_missing_directory_is_only_reported_until_release_is_forced() {
    let repo = Sandbox::new();
    let task = merged_task(&repo, "task");
    let commit = task.sh("git switch -qd; git commit -q --allow-empty -m detached; git rev-parse HEAD");
    task.sh("echo staged >notes; git add notes; mv $PWD $SANDBOX/moved");

    assert_reports(&repo.wt("gc --expire 0s").result()["left"]);
    assert_eq!(repo.beside("moved").head(), commit);
    repo.wt("release task").json(exit::REFUSED);

    repo.wt("release --force task").ok();
    repo.assert_keeps(&commit);
    assert!(repo.has_saved("staged") && repo.beside("moved").has("notes"));
}

/// A fleet makes many commits in a second, and then their times do not order them.
#[test]
fn no_new_task_is_ahead_or_merged_in_a_random_history() {
    let (repo, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let mut script = "c0=$(git rev-parse HEAD); now=$(date +%s)".to_owned();
    for n in 1..60 {
        let (fork, time) =
            (random.usize(n.max(12) - 12..n), format!("GIT_COMMITTER_DATE=\"$((now + {})) +0000\"", n / 20));
        script += &format!("\nside=$({time} git commit-tree -p $c{fork} -m side{n} HEAD^{{tree}})");
        script += &format!("\nc{n}=$({time} git commit-tree -p $c{} -p $side -m {n} HEAD^{{tree}})", n - 1);
        script += &if n % 5 == 0 { format!("; git wt acquire task-{n} --base $c{n}") } else { String::new() };
    }
    repo.sh(&format!("{script}; git merge $c59"));

    for task in &repo.worktrees()[1..] {
        let behind = repo.git(&format!("rev-list --count {}..main", task["head"].as_str().unwrap()));
        assert_eq!(json!([task["ahead"], task["behind"].to_string(), task["merged"]]), json!([0, behind, false]));
    }
    assert_eq!(repo.wt("gc").result()["done"], json!([]));
}

#[test]
fn a_worktree_that_git_is_just_moving_keeps_its_record() {
    let repo = Sandbox::new();
    repo.acquire("task");

    repo.sh("mv ../repo.wt/task ../moved; : >.git/worktrees/task/gitdir; git wt gc");

    repo.sh("echo $SANDBOX/moved/.git >.git/worktrees/task/gitdir");
    assert_eq!(repo.task("task")["state"], "active");
}
