//! The candidate is what git would have made.

use serde_json::json;

use super::{assert_fails, assert_returned, landed, once, scene, task_with_work};
use crate::support::{Dir, Sandbox, exit};

/// The task has a second commit, by Ann, and trunk has moved on.
fn diverged() -> (Sandbox, Dir) {
    let (repo, task) = scene("plain");
    task.sh("echo more >>src/main.c; git commit -am more --author 'Ann <ann@example.com>'");
    repo.commit("news");
    (repo, task)
}

fn equals_gits(options: &str, how: &str, git: &str) {
    const HISTORY: &str = "git log --topo-order --format='%T %an %cn'; git rev-list --count --merges HEAD";
    // A commit hook moves the work from memory into a checkout.
    for has_hook in [false, true] {
        let (repo, task) = diverged();
        let oracle = repo.add_unmanaged("oracle");
        oracle.sh(git);
        if has_hook {
            repo.install_hook("commit-msg", "true");
        }

        let source = task.wt("land").words(options).result()["sources"][0].take();

        assert_eq!(json!([source["how"], source["released"]]), json!([how, true]));
        assert_eq!(repo.sh(HISTORY), oracle.sh(HISTORY));
        assert!(!repo.has_branch("task"));
        repo.assert_git_is_content();
    }
}

cases!(equals_gits {
    a_merge("", "merge", "git merge task");
    a_squash("--squash", "squash", "git merge --squash task; git commit -m squashed");
    a_rebase("--rebase", "rebase", "git reset --hard task; git rebase main");
});

#[test]
fn a_squash_takes_its_message_as_given() {
    let (repo, task) = diverged();
    task.wt("land --squash --rebase").exits(exit::USAGE);

    task.wt("land --squash -m 'Add $it; \"all\"'").ok();

    assert_eq!(repo.git("log -1 --format=%B"), "Add $it; \"all\"");
}

#[test]
fn work_that_trunk_already_has_adds_no_commit() {
    let (repo, task) = diverged();
    let tip = repo.sh("git merge -q task >&2; git rev-parse HEAD");

    assert_eq!(task.wt("land --squash").result()["sources"][0]["how"], "contained");

    assert!(repo.head() == tip && !task.exists());
}

fn a_conflict_names_its_paths_and_the_hint_leads_to_it(options: &str) {
    let (repo, task) = diverged();
    repo.sh("echo other >>src/main.c; git commit -am other");

    assert_returned(&repo, task.wt("land").words(options), "conflict").prints("src/main.c");

    let hint = task.wt("land").words(options).exits(exit::REFUSED).says("src/main.c").hint(" main");
    task.shell(&hint).run();
    task.sh("git status --porcelain | grep 'UU src/main.c'");
}

cases!(a_conflict_names_its_paths_and_the_hint_leads_to_it {
    in_a_merge("");
    in_a_rebase("--rebase");
});

fn signs_and_runs_hooks(options: &str, hook: &str) {
    let (repo, task) = diverged();
    repo.sh("ssh-keygen -q -t ed25519 -N '' -f ~/key
        git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true");
    let is_signed = || repo.git("cat-file commit main").contains("gpgsig");
    let hooked = task_with_work(&repo, "hooked");

    task.wt("land").words(options).ok();
    assert!(is_signed());

    repo.install_hook(hook, r#"printf '\nHooked: yes\n' >>"$1""#);
    hooked.wt("land").words(options).ok();
    assert!(is_signed() && repo.git("log -1 --format=%B").contains("Hooked: yes"));
}

cases!(signs_and_runs_hooks {
    a_merge("", "commit-msg");
    a_squash("--squash -m squashed", "commit-msg");
    a_rebase("--rebase", "prepare-commit-msg");
});

fn a_hook_can_refuse(options: &str, hook: &str) {
    let (repo, task) = diverged();
    repo.install_hook(hook, "echo not today >&2; exit 1");

    assert_returned(&repo, task.wt("land").words(options), "rejected").prints("not today");
}

cases!(a_hook_can_refuse {
    a_merge("", "pre-merge-commit");
    a_squash("--squash", "pre-commit");
    a_rebase("--rebase", "pre-rebase");
});

fn merge_attributes_apply(driver: &str, set_up: &str, expected: &str) {
    let repo = Sandbox::new();
    repo.sh(&format!("{set_up}; echo 'main.c merge={driver}' >src/.gitattributes; git add src; git commit -m driver"));
    repo.acquire("task").sh("echo task >src/main.c; git commit -am task");
    repo.sh("echo trunk >src/main.c; git commit -am trunk; git switch --detach main~2");

    repo.wt("land task").ok();

    assert_eq!(repo.git("show main:src/main.c"), expected);
}

cases!(merge_attributes_apply {
    a_custom_driver("mine", "git config merge.mine.driver 'echo driven >%A'", "driven");
    a_built_in_driver("union", "true", "trunk\ntask");
});

#[test]
fn a_merge_that_carries_a_change_out_of_scope_is_refused() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --scope docs");
    task.sh("echo edit >>docs/guide.md; git commit -am edit");
    repo.sh("git mv docs/guide.md src; git commit -m move");

    assert_returned(&repo, task.wt("land"), "out-of-scope").prints("src/guide.md");
}

#[test]
fn a_gitlink_lands_only_once_gitmodules_names_it() {
    let (repo, task) = scene("plain");
    task.sh("git init nested; git -C nested commit --allow-empty -m inner; git add nested; git commit -m link");

    assert_returned(&repo, task.wt("land"), "unlisted-submodule").prints("nested");

    task.sh("git rm --cached nested; git submodule add ./nested nested; git commit -m name; git wt land --keep");
}

#[test]
fn a_commit_that_a_hook_adds_is_quarantined() {
    let (repo, task) = diverged();
    repo.install_hook("post-commit", &once("git commit --allow-empty -m foreign; git rev-parse HEAD >~/foreign"));

    assert_fails(&repo, task.wt("land --squash"), "quarantined");

    repo.assert_keeps(&repo.read("../home/foreign"));
}

fn works_in(kind: &str) {
    let (repo, _) = scene(kind);
    if kind == "partial" {
        repo.git("reset --hard");
    }
    let second = task_with_work(&repo, "second");
    second.sh("mkdir -p docs; echo edit >docs/guide.md; git add --sparse docs; git commit -m edit");

    // With a separate git dir, nothing leads from a linked worktree to the main one.
    repo.wt("land --local task").ok();
    repo.wt("land --local second").config("wt.check", "test -e task.txt -a -e second.txt").ok();

    assert_eq!(landed(&repo), "second task");
    if kind != "bare" {
        assert_eq!(repo.git("status --porcelain"), "");
        assert_eq!(repo.has("docs/guide.md"), !kind.starts_with("sparse"));
    }
    repo.assert_git_is_content();
}

cases!(works_in {
    bare("bare");
    sha256("sha256");
    #[ignore = "needs git 2.45"]
    reftable("reftable");
    shallow("shallow");
    partial("partial");
    sparse_index("sparse-index");
    split_index("split-index");
    attributes("attributes");
    submodules("submodules");
    separate_git_dir("separate-git-dir");
});
