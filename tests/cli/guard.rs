//! `git wt guard`.

use crate::support::{Process, Sandbox, exit};

#[test]
fn with_no_lease_or_scope_only_the_owner_matters() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --owner ann");

    assert_eq!(task.wt("guard README.md not/yet/there").by("ann").ok().text(), "");
    assert_eq!(task.wt("guard").by("bob").blockers(exit::REFUSED), ["other-owner"]);
}

#[test]
fn a_path_must_be_in_scope_however_it_is_spelt() {
    let repo = Sandbox::new();
    repo.configure("wt.shared", "package.json");
    let task = repo.acquire("task --scope src/lib");
    let src = task.join("src");
    src.sh("ln -s ../../docs lib/docs");

    src.wt("guard").ok();
    src.wt("guard lib/deep.c ./lib/new/file.c ../package.json").arg(task.join("src/lib/util.c").path).ok();

    for path in ["main.c", "library.c", "lib/../main.c", "lib/new/../../main.c", "lib/docs/guide.md", "package.json"] {
        assert_eq!(src.wt("guard lib/deep.c").arg(path).blockers(exit::REFUSED), ["out-of-scope"], "{path}");
    }
}

#[test]
fn a_path_in_another_worktree_is_judged_by_that_worktree() {
    let repo = Sandbox::new();
    let (mine, theirs) = (repo.acquire("mine"), repo.acquire("theirs --owner bob"));

    mine.wt("guard").arg(theirs.join("README.md").path).exits(exit::REFUSED);
}

#[test]
fn the_state_must_be_active() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");

    for (change, blocker) in [("park", "parked"), ("handoff", "frozen")] {
        task.wt(change).ok();
        assert_eq!(task.wt("guard").blockers(exit::REFUSED), [blocker]);
        task.sh("git wt resume; git wt guard");
    }
}

#[test]
fn only_the_holder_passes_a_lease_and_every_reason_is_given() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --scope src");
    let mut holder = Process::holder(&repo, "task");

    assert_eq!(holder.status_of("sh -ec 'cd ../repo.wt/task; git wt guard src/main.c; true'"), 0);
    assert_eq!(task.wt("guard README.md").by("bob").blockers(exit::REFUSED), ["leased", "other-owner", "out-of-scope"]);
}

#[test]
fn it_works_in_a_git_hook() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --scope src");
    repo.install_hook("pre-commit", "git diff --cached --name-only -z | xargs -0 git wt guard --");

    task.commit("src/new.c");
    task.shell("echo edit >>README.md; git commit -am edit").exits(1).says("README.md");
}
