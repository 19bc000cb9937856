//! `git wt show` and `git wt path`.

use serde_json::json;

use crate::support::{Sandbox, exit};

#[test]
fn sorts_files_by_what_happened_to_them() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("diverged");
    task.sh("! git merge theirs
        echo a >new.c; git add new.c; rm docs/guide.md
        mkdir notes scratch; touch notes/a notes/b scratch/c .env; git init nested");

    let files = json!({
        "staged": ["new.c"],
        "modified": ["docs/guide.md"],
        "untracked": ["nested/", "notes/a", "notes/b"],
        "conflicted": ["README.md"],
        "ignored": [".env", "scratch/"],
    });
    assert_eq!(repo.wt("show task").result()["files"], files);
}

#[test]
fn has_every_field_that_list_has() {
    let repo = Sandbox::new();
    repo.acquire("task").plant("dirty");

    let shown = repo.wt("show task").result();

    for (field, value) in repo.listed("task").unwrap().as_object().unwrap() {
        assert_eq!(&shown[field], value, "{field}");
    }
}

#[test]
fn names_what_would_block_a_release_and_the_next_command() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    assert_eq!(repo.wt("show task").result()["blockers"], json!([]));

    task.plant("dirty");

    let shown = repo.wt("show task").result();
    assert_eq!(shown["blockers"], repo.wt("release task").json(exit::REFUSED)["error"]["blockers"]);
    assert!(!shown["next"].is_null());
    repo.wt("show task").ok().prints(task.text()).prints("README.md").prints("git ");
}

#[test]
fn path_finds_a_worktree_by_name_branch_path_or_position() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --branch topic");

    for name in ["task", "topic", "../repo.wt/task"] {
        assert_eq!(repo.wt("path").arg(name).ok().path(), task.path);
    }
    assert_eq!(task.join("src/lib").wt("path").ok().path(), task.path);
    assert_eq!(repo.wt("path task").result()["path"], task.text());
}

#[test]
fn path_finds_worktrees_that_are_not_managed() {
    let repo = Sandbox::new();
    let theirs = repo.add_unmanaged("theirs");

    assert_eq!(repo.wt("path theirs").ok().path(), theirs.path);
    assert_eq!(theirs.wt("path main").ok().path(), repo.path);
}

#[test]
fn an_unknown_name_is_refused_with_nothing_to_capture() {
    let repo = Sandbox::new();

    for command in ["path", "show", "release"] {
        assert_eq!(repo.wt(command).arg("nowhere").exits(exit::REFUSED).says("nowhere").stdout, "");
    }
}
