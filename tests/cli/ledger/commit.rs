//! `ledger repair --commit`: exactly the repair, committed as git would.

use serde_json::json;

use super::{COLLIDED, REPAIRED, assert_items, commit_items, item, ledger_of, put_items, text_of};
use crate::support::{Dir, Sandbox, exit};

/// Asserts that HEAD is one commit on `parent`, which holds the repair of [`COLLIDED`] and nothing else.
#[track_caller]
pub fn assert_committed(worktree: &Dir, parent: &str) {
    assert_eq!(worktree.git("log -1 --format=%P"), parent);
    assert_eq!(worktree.git("diff --name-only HEAD~ HEAD"), "backlog/c.md\nbacklog/d.md");
    assert_eq!(worktree.git("show HEAD:backlog/c.md HEAD:backlog/d.md") + "\n", item("c", 3) + &item("d", 4));
}

fn it_commits_in_the_worktree_where_it_runs(kind: &str) {
    let repo = Sandbox::of(kind);
    let task = repo.acquire("task");
    commit_items(&task, COLLIDED);
    let (trunk, parent) = (repo.fingerprint(), task.head());

    let result = task.join("backlog").wt("ledger repair --commit --dir .").result();

    assert_committed(&task, &parent);
    assert_eq!(result["commit"], repo.commit_of("task"));
    assert_eq!(task.git("status --porcelain"), "");
    trunk.assert_same(&repo.fingerprint());
    repo.assert_git_is_content();
}

cases!(it_commits_in_the_worktree_where_it_runs {
    plain("plain");
    sha256("sha256");
    split_index("split-index");
});

#[test]
fn other_work_stays_where_it_was_and_out_of_the_commit() {
    let repo = ledger_of(COLLIDED);
    let parent = repo.head();
    repo.sh("echo staged | tee -a README.md backlog/c.md new.txt; git add .; git rm -q package.json
        echo unstaged | tee -a README.md backlog/c.md backlog/d.md; echo intent >later.txt; git add -N later.txt");
    let work = || repo.sh("git status --porcelain; { git diff --cached -U0; git diff -U0; } | grep -v ^index");
    let before = work();

    repo.wt("ledger repair --commit").ok();

    assert_committed(&repo, &parent);
    assert_eq!(work(), before);
    assert_eq!(text_of(&repo, "c.md"), item("c", 3) + "staged\nunstaged\n");
}

#[test]
fn line_ends_are_converted_as_git_would() {
    let repo = ledger_of(COLLIDED);
    let parent = repo.head();
    repo.sh("git config core.autocrlf true; rm -r backlog; git checkout -q backlog");

    repo.wt("ledger repair --commit").ok();

    assert_committed(&repo, &parent);
    assert_eq!(text_of(&repo, "c.md"), item("c", 3).replace('\n', "\r\n"));
    assert_eq!(repo.git("status --porcelain"), "");
}

#[test]
fn an_item_that_was_never_committed_does_not_leave_the_operation_unfinished() {
    let repo = ledger_of(&COLLIDED[..3]);
    put_items(&repo, &COLLIDED[3..]);

    let output = repo.wt("ledger repair --commit").run();

    assert_items(&repo, if output.status == exit::REFUSED { COLLIDED } else { REPAIRED });
    assert_eq!(repo.wt("recover").result()["operations"], json!([]), "{output}");
}

#[test]
fn hooks_see_only_the_repair_and_the_commit_is_signed() {
    let repo = ledger_of(COLLIDED);
    repo.sh("echo staged >>README.md; git add README.md");
    repo.install_hook("pre-commit", "git diff --cached --name-only >~/seen");
    repo.install_hook("commit-msg", r#"printf '\nSeen-by: hook\n' >>"$1""#);
    repo.install_hook("post-commit", "git rev-parse HEAD >~/announced");
    repo.install_hook(
        "signer",
        r"cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2
        printf '%s\n' '-----BEGIN PGP SIGNATURE-----' '' signed '-----END PGP SIGNATURE-----'",
    );
    repo.configure("gpg.program", repo.join(".git/hooks/signer").text());

    repo.wt("ledger repair --commit").config("commit.gpgSign", "true").ok();

    let (home, commit) = (repo.beside("home"), repo.git("cat-file commit HEAD"));
    assert_eq!(home.read("seen"), "backlog/c.md\nbacklog/d.md");
    assert_eq!(home.read("announced"), repo.head());
    assert!(commit.contains("gpgsig -----BEGIN") && commit.ends_with("Seen-by: hook"), "{commit}");
}

fn a_failed_commit_is_reported_and_recover_finishes_it(obstruct: fn(&Dir), clear: &str) {
    let repo = ledger_of(COLLIDED);
    let parent = repo.head();
    obstruct(&repo);

    assert_eq!(repo.wt("ledger repair --commit").json(exit::UNFINISHED)["state"], "changed");
    repo.wt("recover").exits(exit::UNFINISHED);
    assert_items(&repo, REPAIRED);
    assert_eq!(repo.head(), parent);

    repo.sh(clear);
    repo.wt("recover").ok();
    assert_committed(&repo, &parent);
    assert_eq!(repo.git("status --porcelain"), "");
    repo.assert_git_is_content();
}

cases!(a_failed_commit_is_reported_and_recover_finishes_it {
    hook(|repo| repo.install_hook("pre-commit", "exit 1"), "rm .git/hooks/pre-commit");
    signing(
        |repo| drop(repo.sh("git config commit.gpgSign true; git config gpg.program false")),
        "git config commit.gpgSign false",
    );
});

#[test]
fn recover_reports_the_commit_that_is_owed() {
    let repo = ledger_of(COLLIDED);
    repo.wt("ledger repair --commit").config("user.name", "").exits(exit::UNFINISHED);

    for command in ["recover -n", "recover"] {
        assert_ne!(repo.wt(command).result()["operations"], json!([]), "{command}");
    }
}

#[test]
fn recovery_keeps_a_commit_that_was_made_since_the_failure() {
    let repo = ledger_of(COLLIDED);
    repo.install_hook("pre-commit", "exit 1");
    repo.wt("ledger repair --commit").exits(exit::UNFINISHED).says("recover");
    repo.sh("rm .git/hooks/pre-commit");
    let mine = repo.sh("echo mine >>README.md; git commit -qm Mine README.md; git rev-parse HEAD");

    if repo.wt("recover").run().status == 0 {
        assert_committed(&repo, &mine);
    } else {
        assert_eq!(repo.head(), mine);
    }
}

#[test]
fn undo_brings_the_old_numbers_back_after_a_commit() {
    let repo = ledger_of(COLLIDED);
    repo.wt("ledger repair --commit").ok();

    repo.wt("undo").ok();

    assert_items(&repo, COLLIDED);
    repo.assert_git_is_content();
}

/// A repair whose commit a hook has refused. The hook is gone now.
fn owing() -> Sandbox {
    let repo = ledger_of(COLLIDED);
    repo.install_hook("pre-commit", "exit 1");
    repo.wt("ledger repair --commit").exits(exit::UNFINISHED);
    repo.sh("rm .git/hooks/pre-commit");
    repo
}

#[test]
fn undo_never_takes_the_users_commit_for_the_repairs() {
    let repo = owing();
    let mine = repo.sh("echo mine >>README.md; git commit -qam Mine; git rev-parse HEAD");

    repo.sh("git wt recover; git wt undo");

    assert_eq!(repo.head(), mine);
}

fn a_commit_that_no_longer_fits_is_not_made(script: &str) {
    let repo = owing();
    repo.sh(script);
    let before = repo.fingerprint();

    repo.wt("recover").ok().says("left uncommitted");

    before.assert_same(&repo.fingerprint());
    assert_eq!(repo.wt("recover").result()["operations"], json!([]));
}

cases!(a_commit_that_no_longer_fits_is_not_made {
    on_another_branch("git switch -qc other");
    once_stashed("git stash -q");
    once_the_item_is_gone("git rm -qf backlog/c.md; git commit -qm Drop");
});

#[test]
fn a_renamed_item_is_not_committed_beside_its_old_self() {
    let repo = ledger_of(COLLIDED);
    repo.git("mv backlog/d.md backlog/renamed.md");
    let before = repo.fingerprint();

    repo.wt("ledger repair --commit").exits(exit::REFUSED).says("renamed.md");

    before.assert_same(&repo.fingerprint());
}

#[test]
fn the_hint_undoes_it_for_its_owner() {
    let repo = ledger_of(COLLIDED);

    repo.sh(&repo.wt("ledger repair --commit --owner bot").ok().hint("undo"));

    assert_items(&repo, COLLIDED);
}

#[test]
fn the_hook_lets_a_commit_through_that_mends_part_of_a_duplicate() {
    let repo = ledger_of(COLLIDED);
    repo.wt("hook install").ok();

    commit_items(&repo, &[("d", 4)]);

    put_items(&repo, &[("e", 2)]);
    repo.shell("git add backlog; git commit -m more").exits(1).says("e.md");
}

#[test]
fn undo_takes_out_of_the_index_a_repair_that_was_left_uncommitted() {
    let repo = owing();

    repo.sh("git switch -qc other; git wt recover; git wt undo");

    assert_eq!(repo.git("status --porcelain"), "");
    assert!(repo.gapless_events().contains(&"ledger-commit-dropped".to_owned()));
}

#[test]
fn undo_leaves_the_commit_of_a_hook() {
    let repo = ledger_of(COLLIDED);
    let parent = repo.head();
    repo.install_hook("post-commit", "rm $0; git commit -q --allow-empty -m hook");

    let result = repo.wt("ledger repair --commit").result();
    repo.wt("undo").ok();

    assert_eq!([repo.git("log -1 --format=%s"), repo.commit_of("HEAD~2")], ["hook".to_owned(), parent]);
    assert_eq!(result["commit"], repo.commit_of("HEAD~"));
}

fn recovery_gives_up_a_commit(before: &str, afterwards: &str) {
    let repo = ledger_of(COLLIDED);
    let head = repo.head();
    repo.sh(before);
    repo.install_hook("pre-commit", "rm $0; false");
    repo.wt("ledger repair --commit").exits(exit::UNFINISHED);
    repo.sh(afterwards);

    repo.wt("recover").ok().says("left uncommitted");

    assert_eq!(repo.head(), head);
}

cases!(recovery_gives_up_a_commit {
    that_was_for_a_detached_head("git switch -qd", "git switch -q main");
    of_an_item_that_is_a_symlink_now("", "ln -sf a.md backlog/c.md");
});
