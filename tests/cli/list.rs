//! `git wt list`.

use bstr::ByteSlice;
use serde_json::json;

use crate::support::Sandbox;

#[test]
fn describes_a_task() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --owner ann --branch topic");
    task.commit("one");
    task.commit("two");
    repo.commit("meanwhile");
    task.sh("echo a >>one; git add one; echo b >>two; rm README.md; touch x y z ignored.log");

    let listed = repo.listed("task").unwrap();

    assert_eq!(listed["path"], task.text());
    assert_eq!(listed["branch"], "topic");
    assert_eq!(listed["head"], task.head());
    assert_eq!(listed["owner"], "ann");
    assert_eq!(listed["managed"], true);
    assert_eq!(listed["state"], "active");
    assert_eq!(listed["changes"], json!({"staged": 1, "modified": 2, "untracked": 3, "conflicted": 0}));
    assert_eq!(listed["ahead"], 2);
    assert_eq!(listed["behind"], 1);
    assert_eq!(listed["merged"], false);
}

#[test]
fn follows_head_as_the_user_moves_it() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");

    task.git("switch -c topic");
    assert_eq!(repo.listed("task").unwrap()["branch"], "topic");

    task.git("switch --detach main~1");
    let listed = repo.listed("task").unwrap();
    assert_eq!((&listed["branch"], &listed["head"]), (&json!(null), &json!(task.head())));
}

#[test]
fn a_task_without_commits_is_not_merged() {
    let repo = Sandbox::new();
    repo.acquire("task");

    assert_ne!(repo.listed("task").unwrap()["merged"], true);
}

#[test]
fn marks_the_worktrees_that_are_not_managed_and_leaves_out_spares() {
    let repo = Sandbox::new();
    let theirs = repo.add_unmanaged("theirs");
    repo.make_spare();

    let worktrees = repo.worktrees();

    let marks: Vec<_> =
        worktrees.iter().map(|found| json!([found["path"], found["state"], found["managed"]])).collect();
    assert_eq!(marks, [json!([repo.text(), "main", false]), json!([theirs.text(), "unmanaged", false])]);
    repo.wt("list").ok().prints("unmanaged");
}

#[test]
fn the_table_is_aligned() {
    let repo = Sandbox::new();
    repo.acquire("a --owner ann");
    repo.acquire("a-much-longer-name --owner bartholomew").plant("dirty");

    let table = repo.wt("list").ok().text();

    let columns: Vec<_> = table.lines().filter_map(|row| Some(row[..row.find("active")?].chars().count())).collect();
    assert!(matches!(columns[..], [first, second] if first == second), "{table}");
    assert!(table.contains("bartholomew") && !table.contains('\x1b'), "{table}");
}

#[test]
fn no_status_leaves_out_the_changes() {
    let repo = Sandbox::new();
    repo.acquire("task").plant("dirty");

    let result = repo.wt("list --no-status").result();

    assert_eq!(result["worktrees"][1]["name"], "task");
    assert_eq!(result["worktrees"][1]["changes"], json!(null));
}

#[test]
fn porcelain_has_a_paragraph_for_each_worktree() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --owner ann");

    let lines = repo.wt("list --porcelain").ok();

    assert_eq!(lines.stdout.split_str("\n\n").map(<[u8]>::is_empty).collect::<Vec<_>>(), [false, false, true]);
    lines.prints("name task\n").prints("owner ann\n").prints("state active\n").prints(&format!(" {}\n", task.text()));
    assert_eq!(repo.wt("list --porcelain -z").ok().stdout, lines.stdout.replace("\n", "\0"));
}

#[test]
fn one_damaged_worktree_does_not_hide_the_others_or_pass_for_clean() {
    let repo = Sandbox::new();
    repo.acquire("sound");
    repo.acquire("broken").sh("echo garbage >$(git rev-parse --git-path index)");

    assert_eq!(repo.listed("sound").unwrap()["changes"]["modified"], 0);
    assert_eq!(repo.listed("broken").unwrap()["changes"], json!(null));
    assert_ne!(repo.wt("release broken").run().status, 0);
}
