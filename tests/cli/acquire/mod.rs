//! `git wt acquire`: names, places, owners and repeats.

mod base;
mod packs;
mod set_up;
mod spares;

use crate::support::{Sandbox, exit};

#[test]
fn prints_the_path_of_a_worktree_on_a_new_branch() {
    let repo = Sandbox::new();
    let task = repo.place_of("task");

    let output = repo.wt("acquire task").ok();

    assert_eq!(output.says("main").path(), task.path);
    assert_eq!((task.branch(), task.head()), ("task".into(), repo.head()));
}

#[test]
fn describes_what_it_made_in_json() {
    let repo = Sandbox::new();

    let result = repo.wt("acquire feat/login --owner ann").result();

    assert_eq!(result["name"], "feat/login");
    assert_eq!(result["path"], repo.place_of("feat-login").text());
    assert_eq!(result["branch"], "feat/login");
    assert_eq!(result["head"], repo.head());
    assert_eq!(result["owner"], "ann");
    assert_eq!(result["state"], "active");
    assert_eq!(result["outcome"], "created");
    assert_eq!(result["base"]["name"], "main");
    assert_eq!(result["base"]["commit"], repo.head());
    assert_eq!(result["from_spare"], false);
    assert!(result["operation"].is_string());
}

#[test]
fn makes_up_a_different_name_each_time() {
    let repo = Sandbox::new();

    let (first, second) = (repo.acquire(""), repo.acquire(""));

    assert_ne!(first, second);
    repo.assert_pristine(&second);
}

#[test]
fn takes_a_branch_name_or_none() {
    let repo = Sandbox::new();

    assert_eq!(repo.acquire("task --branch topic").branch(), "topic");
    assert_eq!(repo.acquire("look --detach").branch(), "");
    assert!(!repo.has_branch("task") && !repo.has_branch("look"));
}

#[test]
fn a_path_is_relative_to_the_caller_and_needs_no_parent() {
    let repo = Sandbox::new();

    let task = repo.join("src").acquire("task --path ../../far/away");

    assert_eq!(task, repo.beside("far/away"));
    repo.assert_pristine(&task);
}

#[test]
fn a_path_may_be_an_empty_directory() {
    let repo = Sandbox::new();
    repo.sh("mkdir ../empty");

    repo.assert_pristine(&repo.acquire("task --path ../empty"));
}

#[test]
fn the_root_is_a_setting() {
    let repo = Sandbox::new();
    let root = repo.beside("trees");

    assert_eq!(repo.wt("acquire task").config("wt.root", root.text()).ok().path(), root.join("task").path);
}

#[test]
fn from_another_worktree_it_uses_the_same_root_and_trunk() {
    let repo = Sandbox::new();
    let first = repo.acquire("first");
    first.commit("work");

    let second = first.join("src").acquire("second");

    assert_eq!(second, repo.place_of("second"));
    assert_eq!(second.head(), repo.head());
}

#[test]
fn the_owner_is_the_flag_else_the_environment_else_the_git_user() {
    let repo = Sandbox::new();

    assert_eq!(repo.wt("acquire a --owner ann").by("bob").result()["owner"], "ann");
    assert_eq!(repo.wt("acquire b").by("bob").result()["owner"], "bob");
    assert!(repo.wt("acquire c").result()["owner"].as_str().unwrap().to_lowercase().contains("tess"));
}

#[test]
fn a_repeat_resumes_and_touches_nothing() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.plant("dirty");
    let before = task.fingerprint();

    let envelope = repo.wt("acquire task").json(0);

    assert_eq!(envelope["state"], "unchanged");
    assert_eq!(envelope["result"]["outcome"], "resumed");
    assert_eq!(repo.acquire("task"), task);
    before.assert_same(&task.fingerprint());
}

#[test]
fn a_name_that_another_owner_holds_is_busy() {
    let repo = Sandbox::new();
    repo.acquire("task --owner ann");

    repo.wt("acquire task --owner bob").exits(exit::BUSY).says("ann");
}

fn is_refused_and_creates_nothing(set_up: &str, arguments: &str) {
    let repo = Sandbox::new();
    repo.sh(set_up);
    let before = repo.inventory();

    repo.wt("acquire").words(arguments).json(exit::REFUSED);

    before.assert_same(&repo.inventory());
}

cases!(is_refused_and_creates_nothing {
    a_repeat_with_new("git wt acquire task", "task --new");
    a_repeat_with_another_branch("git wt acquire task", "task --branch other");
    a_repeat_with_another_path("git wt acquire task", "task --path ../other");
    a_repeat_with_another_base("git wt acquire task", "task --base main~1");
    a_repeat_that_detaches("git wt acquire task", "task --detach");
    a_branch_that_is_checked_out("", "task --branch main");
    a_branch_that_is_being_rebased(
        "git worktree add -b topic ../other; cd ../other; ! git rebase --exec false HEAD~1",
        "task --branch topic",
    );
    a_branch_below_a_branch("git wt acquire feat", "feat/x");
    a_branch_above_a_branch("git wt acquire feat/x", "feat");
    a_path_that_holds_files("mkdir ../taken; echo mine >../taken/file", "task --path ../taken");
});

#[test]
fn names_that_would_share_a_directory_never_do() {
    for (first, second) in [("feat/x", "feat-x"), ("Fix", "fix")] {
        let repo = Sandbox::new();
        let taken = repo.acquire(first);
        let before = repo.inventory();

        let output = repo.wt("acquire").arg(second).run();

        if output.status == 0 {
            assert!(!output.text().eq_ignore_ascii_case(taken.text()), "{output}");
            assert_eq!(repo.join(output.path()).branch(), second);
        } else {
            output.exited(exit::REFUSED).says(first);
            before.assert_same(&repo.inventory());
        }
        assert_eq!(taken.branch(), first);
    }
}

#[test]
fn a_torn_loose_blob_is_never_checked_out() {
    let repo = Sandbox::new();
    let blob = repo.sh("seq 9000 >data; git add data; git commit -qm data; git rev-parse HEAD:data");
    let object = repo.join(format!(".git/objects/{}/{}", &blob[..2], &blob[2..]));
    repo.sh(&format!("chmod u+w {}", object.text()));
    let whole = std::fs::read(&object).unwrap();

    for lost in [1, 40, whole.len() / 2] {
        let mut torn = whole.clone();
        torn.iter_mut().rev().take(lost).for_each(|byte| *byte = if lost == 1 { !*byte } else { 0 });
        std::fs::write(&object, torn).unwrap();

        repo.wt("acquire task").exits(exit::FATAL);
    }
}

fn a_branch_that_appears_just_before_ours_is_left_alone(script: &str, branch: &str) {
    let repo = Sandbox::new();

    let output = repo.wt("acquire task").once_planned(script).run();

    assert_ne!(output.status, 0, "{output}");
    assert_eq!(repo.git("for-each-ref --format=%(refname:short) refs/heads/task"), branch);
    repo.assert_git_is_content();
}

cases!(a_branch_that_appears_just_before_ours_is_left_alone {
    of_the_same_name("git branch task main~1", "task");
    below_it("git branch task/part", "task/part");
    below_it_and_packed("git branch task/part; git pack-refs --all; rm -rf .git/logs/refs/heads/task", "task/part");
});

fn a_new_branch_has_a_reflog_where_git_gives_one(kind: &str, set_up: &str) {
    let repo = Sandbox::of(kind);
    repo.sh(set_up);

    repo.sh("git wt acquire ours; git branch theirs");

    let reflog = |branch| repo.git(&format!("log -g --format='%H %gn %ge' {branch} --"));
    assert_eq!(reflog("ours"), reflog("theirs"));
}

cases!(a_new_branch_has_a_reflog_where_git_gives_one {
    by_default("plain", "true");
    when_they_are_off("plain", "git config core.logAllRefUpdates false");
    in_a_bare_repository("bare", "true");
    where_a_directory_was_left("plain", "mkdir -p .git/refs/heads/ours .git/logs/refs/heads/ours");
});
