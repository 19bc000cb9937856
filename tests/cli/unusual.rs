//! Work and secrets in places where they are easily overlooked.

use crate::support::{Dir, Sandbox, exit};

const PRUNE: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";

fn ignoring(patterns: &str) -> Sandbox {
    let repo = Sandbox::new();
    repo.sh(&format!(
        "printf '%s\\n' {patterns} >>.gitignore; echo {{}} >package.json; git add -A; git commit -m ignore"
    ));
    repo
}

#[track_caller]
fn assert_no_object_holds_the_secret(repo: &Dir) {
    assert_eq!(repo.sh("git cat-file --batch-all-objects --batch | grep -ac SECRET || true"), "0");
}

#[test]
fn a_repository_in_a_warm_cache_stays_with_its_task() {
    let repo = ignoring("node_modules");
    repo.acquire("--warm first").sh("git init node_modules/x; git -C node_modules/x commit --allow-empty -m mine");
    repo.wt("release first").ok();

    assert!(!repo.acquire("--warm second").has("node_modules/x"));

    repo.wt("undo --path ../back").ok();
    assert_eq!(repo.git("-C ../back/node_modules/x log --format=%s"), "mine");
}

#[test]
fn saved_files_come_back_after_trunk_was_rewritten() {
    let repo = ignoring(".env");
    repo.acquire("task").sh("echo SECRET >.env");
    repo.wt("release task").ok();
    repo.sh(&format!("git reset --hard HEAD~; {PRUNE}"));

    repo.wt("undo").ok();

    assert_eq!(repo.place_of("task").sh("cat .env"), "SECRET");
}

#[test]
fn a_pruned_commit_gets_no_branch_and_its_files_can_still_be_had() {
    let repo = ignoring(".env");
    repo.acquire("task").sh("echo SECRET >.env");
    repo.wt("release task").ok();
    repo.sh("git for-each-ref --format='delete %(refname)' refs/git-wt | git update-ref --stdin");
    repo.sh(&format!("git reset --hard HEAD~; {PRUNE}"));

    assert_ne!(repo.wt("undo").run().status, 0);
    repo.wt("archive restore task --path ../out -- .env").ok();

    assert!(!repo.has_branch("task"));
    assert_eq!(repo.sh("cat ../out/.env"), "SECRET");
}

#[test]
fn the_repository_of_a_deinitialised_submodule_never_expires() {
    let repo = Sandbox::of("submodules");
    repo.acquire("task")
        .sh("(cd vendor/used; git commit --allow-empty -m mine; git branch keep); git submodule deinit -f vendor/used");
    repo.wt("release task").ok();
    repo.wt("pool drain").ok();

    repo.wt("gc --expire 0s").ok();

    repo.wt("archive show task").ok().prints("submodules");
}

#[test]
fn a_submodule_follows_a_worktree_that_comes_back_elsewhere() {
    let repo = Sandbox::of("submodules");
    repo.acquire("task").sh("git -C vendor/used commit --allow-empty -m mine");
    repo.wt("release -f task").ok();
    repo.acquire("task");

    repo.wt("undo --name other --path ../far/away/other --detach").ok();

    let inner = repo.beside("far/away/other/vendor/used");
    assert_eq!(inner.git("log -1 --format=%s"), "mine");
    assert_eq!(inner.git("rev-parse --show-toplevel"), inner.text());
}

#[test]
fn sources_beneath_a_virtual_environment_are_saved() {
    let repo = ignoring("app");
    let task = repo.acquire("task");
    task.sh("mkdir -p app/lib/python app/lib/site app/lib/python3.11; touch app/pyvenv.cfg");
    task.sh("for it in python site python3.11; do echo mine >app/lib/$it/source; done");

    repo.sh("git wt release task; git wt undo");

    assert_eq!(task.sh("cat app/lib/*/source"), "mine\nmine\nmine");
}

#[test]
fn another_repositorys_worktree_blocks_the_release() {
    let repo = ignoring("deps");
    let task = repo.acquire("task");
    repo.sh(&format!("git clone . ../other; git -C ../other worktree add --detach '{}/deps/a/b'", task.text()));

    assert_eq!(repo.wt("release -f task").blockers(exit::REFUSED), ["nested-worktree"]);
}

#[test]
fn what_a_filter_hid_is_saved_after_the_filter_is_gone() {
    let repo = Sandbox::new();
    repo.configure("filter.strip.clean", "grep -v output");
    let task = repo.acquire("task");
    repo.sh("mkdir -p .git/info; echo '*.nb filter=strip' >.git/info/attributes");
    task.sh("printf 'code\\noutput\\n' >n.nb; touch -d '1 minute ago' n.nb; git add n.nb; git commit -m notebook");
    repo.sh("rm .git/info/attributes; git wt release task; git wt undo");

    assert_eq!(task.sh("cat n.nb"), "code\noutput");
}

#[test]
fn a_secret_whose_rule_a_restore_took_away_stays_out_of_git() {
    let repo = Sandbox::new();
    repo.sh("first=$(git wt checkpoint); echo hidden >>.gitignore; echo SECRET >hidden; git wt restore $first");

    repo.sh("git wt checkpoint; echo more >>README.md; git wt checkpoint");

    assert_eq!(repo.sh("cat hidden"), "SECRET");
    assert_no_object_holds_the_secret(&repo);
}

#[test]
fn a_secret_is_not_copied_to_where_it_is_not_ignored() {
    let repo = ignoring("hidden");
    repo.sh("echo hidden >.worktreeinclude; echo SECRET >hidden");

    repo.wt("acquire --base HEAD~ old").ok().says("not copied");

    assert!(!repo.place_of("old").has("hidden") && repo.acquire("new").has("hidden"));
}

#[test]
fn rules_outside_a_sparse_checkout_count() {
    let repo = Sandbox::new();
    repo.sh("mkdir d; echo hidden >d/.gitignore; git add d; git commit -m rules; git sparse-checkout set src");
    repo.sh("mkdir -p d; echo SECRET >d/hidden; test -z \"$(git status --porcelain)\"");

    repo.wt("checkpoint").ok();

    assert_no_object_holds_the_secret(&repo);
}

#[test]
fn undo_brings_back_a_repository_that_clean_took() {
    let repo = ignoring("node_modules");
    repo.sh("git init node_modules/x; git -C node_modules/x commit --allow-empty -m mine; git wt clean");

    repo.wt("undo").ok();

    assert_eq!(repo.git("-C node_modules/x log --format=%s"), "mine");
}

#[test]
fn a_restore_leaves_newer_repositories_in_a_directory_that_it_holds() {
    let repo = ignoring("v");
    repo.sh(
        "mkdir v; echo old >v/f; git wt checkpoint --with v; git worktree add v/w; git init v/deep/n; echo new >v/f",
    );

    repo.wt("restore @1").ok();

    assert_eq!(repo.sh("cat v/f"), "old");
    assert!(repo.has("v/w/README.md") && repo.has("v/deep/n/.git/HEAD"));
}

#[test]
fn paths_that_git_forbids_are_saved_outside_the_tree() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.sh("ln -s README.md .gitmodules; mkdir .GIT; echo mine >.GIT/f");
    let before = task.contents();
    repo.wt("release -f task").ok();

    repo.sh(&format!("{PRUNE}; git fsck --strict"));

    repo.wt("undo").ok();
    before.assert_same(&task.contents());
}

#[test]
fn a_directory_that_cannot_be_listed_hides_no_worktree_beside_it() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    repo.sh("git clone -q . ../other; git -C ../other worktree add -q ../repo.wt/task/scratch/theirs");
    task.sh("mkdir -m 0 scratch/closed");

    assert_eq!(repo.wt("release --force task").blockers(exit::REFUSED), ["nested-worktree"]);
}

fn rules_that_cannot_be_read_fail_a_checkpoint(file: &str) {
    let repo = Sandbox::new();
    repo.sh(&format!("mkdir -p .git/info ~/.config/git; echo key >{file}; chmod 0 {file}; echo secret >key"));

    repo.wt("checkpoint").exits(exit::FATAL).says("Permission denied");
    assert_no_object_holds_the_secret(&repo);
}

cases!(rules_that_cannot_be_read_fail_a_checkpoint {
    the_repositorys(".git/info/exclude");
    its_attributes(".git/info/attributes");
    the_users("~/.config/git/ignore");
});

#[test]
fn a_commit_that_cannot_be_read_is_not_taken_for_gone() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let commit = task.commit("work");
    repo.sh(&format!(
        "git -C ../repo.wt/task reset -q --hard HEAD~1; chmod 0 .git/objects/{}/{}",
        &commit[..2],
        &commit[2..]
    ));

    assert_ne!(repo.wt("release task").run().status, 0);
    assert!(task.exists());
}

#[test]
fn a_diff_with_the_present_shows_no_other_user_the_files() {
    let repo = Sandbox::new();
    repo.sh("git wt checkpoint; echo work >README.md; git config diff.external 'stat -c %a $GIT_ALTERNATE_OBJECT_DIRECTORIES #'");

    assert_eq!(repo.wt("checkpoint diff @1").ok().text(), "700");
}
