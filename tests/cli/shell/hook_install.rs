//! `git wt hook install` and `uninstall`, beside the hooks that are already there.

use super::git_hooks::commit_readme;
use crate::support::{Dir, Sandbox};

/// Asserts that our hook lets one commit pass and stops another.
#[track_caller]
fn assert_enforced(task: &Dir) {
    task.commit("src/new.c");
    commit_readme(task).exits(1).says("README.md");
}

#[test]
fn installing_can_be_previewed_repeated_and_taken_back() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --scope src");
    repo.settle();

    repo.assert_writes_nothing(|| task.wt("hook install --dry-run").ok());
    task.wt("hook install").ok().says("pre-commit").says("post-merge");
    assert_eq!(task.wt("hook install").json(0)["state"], "unchanged");
    assert_enforced(&task);

    task.wt("hook uninstall").ok();
    assert_eq!(task.wt("hook uninstall").json(0)["state"], "unchanged");
    assert_eq!(repo.sh("ls -A .git/hooks"), "");
}

/// `make` writes a pre-commit hook that leaves `~/ran`, and fails if there is a `~/veto`.
fn an_existing_hook_goes_on_working(make: &str) {
    let repo = Sandbox::new();
    let (task, hooks) = (repo.acquire("task --scope src"), repo.join(".git/hooks"));
    repo.sh(&format!("mkdir -p .git/hooks; cd .git/hooks; ({make}); chmod +x pre-commit"));
    let before = hooks.contents();
    let outside = repo.sh("cat ~/shared 2>&1 || true");

    repo.sh("git wt hook install; git wt hook install");

    assert_enforced(&task);
    task.shell("rm ~/ran; touch ~/veto; git commit --allow-empty -m vetoed").exits(1);
    assert!(repo.beside("home").has("ran"));
    assert_eq!(repo.sh("cat ~/shared 2>&1 || true"), outside);
    repo.wt("hook uninstall").ok();
    before.assert_same(&hooks.contents());
}

cases!(an_existing_hook_goes_on_working {
    shell_script(r"printf '#!/bin/sh\ntouch ~/ran\nexec test ! -e ~/veto' >pre-commit");
    no_shebang(r"printf 'touch ~/ran\ntest ! -e ~/veto\n' >pre-commit");
    symlink(r"printf '#!/bin/sh\ntouch ~/ran\ntest ! -e ~/veto\n' >~/shared; ln -s ~/shared pre-commit");
    #[ignore = "needs perl"]
    other_language(r#"printf '#!/usr/bin/env perl\nopen F, ">$ENV{HOME}/ran"; exit !!-e "$ENV{HOME}/veto"' >pre-commit"#);
});

#[test]
fn a_disabled_hook_stays_disabled() {
    let repo = Sandbox::new();
    repo.install_hook("pre-commit", "exit 1");

    repo.sh("chmod -x .git/hooks/pre-commit; git wt hook install");

    assert_enforced(&repo.acquire("task --scope src"));
}

#[test]
fn uninstall_keeps_what_was_added_since() {
    let repo = Sandbox::new();

    repo.sh("git wt hook install; echo 'echo mine' >>.git/hooks/pre-commit; git wt hook uninstall");

    commit_readme(&repo).ok().says("mine");
}

#[test]
fn an_absolute_hooks_path_is_honoured() {
    let repo = Sandbox::new();
    repo.configure("core.hooksPath", repo.beside("my hooks").text());

    repo.wt("hook install").ok();

    assert!(repo.beside("my hooks").has("post-merge") && !repo.has(".git/hooks/pre-commit"));
    assert_enforced(&repo.acquire("task --scope src"));
}

#[test]
fn a_relative_hooks_path_starts_at_the_top_of_the_worktree() {
    let repo = Sandbox::new();
    repo.configure("core.hooksPath", ".githooks");

    repo.join("src").wt("hook install").ok();

    repo.sh("git add .githooks; git commit -m 'Share the hooks'");
    assert_enforced(&repo.acquire("task --scope src"));
}
