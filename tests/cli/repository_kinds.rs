//! Every kind of repository gets the same three checks, with `git worktree add` as the oracle.

use crate::support::Sandbox;

fn acquire_and_compare(repo: &Sandbox, from_spare: bool) {
    let result = repo.wt("acquire task").result();
    let task = repo.join(result["path"].as_str().unwrap());

    assert_eq!(task.head(), repo.commit_of("main"));
    repo.assert_pristine(&task);
    repo.assert_git_is_content();
    assert_eq!(repo.listed("task").unwrap()["changes"]["modified"], 0);
    assert_eq!(result["from_spare"], from_spare);
}

fn a_fresh_worktree_equals_gits(kind: &str) {
    acquire_and_compare(&Sandbox::of(kind), false);
}

fn a_reused_spare_equals_gits(kind: &str) {
    let repo = Sandbox::of(kind);
    repo.sh("git wt acquire previous --base main~1; git wt release previous; git wt recover");

    acquire_and_compare(&repo, true);
}

fn a_dirty_release_is_undone(kind: &str) {
    let repo = Sandbox::of(kind);
    let task = repo.acquire("task");
    task.plant("dirty");
    task.sh("for converted in *.bat *.dat *.secret; do [ ! -f $converted ] || echo edit >>$converted; done");

    repo.assert_round_trip(&task, "--force task");
}

macro_rules! in_each {
    ($kinds:tt) => {
        cases!(a_fresh_worktree_equals_gits $kinds);
        cases!(a_reused_spare_equals_gits $kinds);
        cases!(a_dirty_release_is_undone $kinds);
    };
}

in_each!({
    plain("plain");
    bare("bare");
    sha256("sha256");
    #[ignore = "needs git 2.45"]
    reftable("reftable");
    shallow("shallow");
    partial("partial");
    sparse("sparse");
    sparse_index("sparse-index");
    split_index("split-index");
    #[ignore = "needs git-lfs"]
    lfs("lfs");
    autocrlf("autocrlf");
    attributes("attributes");
    submodules("submodules");
    separate_git_dir("separate-git-dir");
});

#[test]
fn modes_follow_the_umask_as_gits_do() {
    let repo = Sandbox::new();
    repo.make_spare();

    repo.sh("umask 077; git wt acquire task; git worktree add --force ../oracle task");

    repo.beside("oracle").fingerprint().assert_same(&repo.place_of("task").fingerprint());
}

#[test]
fn symlinks_become_files_where_git_is_told_there_are_none() {
    let repo = Sandbox::new();
    repo.git("config core.symlinks false");
    let task = repo.acquire("task");

    repo.assert_pristine(&task);
    repo.assert_round_trip(&task, "task");
}
