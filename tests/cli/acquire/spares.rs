//! A reused spare cannot be told from a fresh checkout, and reusing it costs nobody their work.

use crate::support::{Process, Sandbox};

#[test]
fn only_the_files_that_differ_are_written() {
    let repo = Sandbox::new();
    // An inode's number may be reused, but not with the same modification time.
    let identity = "ls -i src/main.c; find src/main.c -newer \"$SANDBOX/stamp\"";
    let spare = repo.make_spare();
    spare.sh("touch -r src/main.c \"$SANDBOX/stamp\"");
    let before = spare.sh(identity);

    assert_eq!(repo.wt("acquire task").result()["from_spare"], true);

    assert_eq!(repo.place_of("task").sh(identity), before);
    assert_eq!(repo.spares(), []);
}

fn are_limited(setting: Option<&str>, kept: usize) {
    let repo = Sandbox::new();
    if let Some(limit) = setting {
        repo.git(&format!("config wt.spares {limit}"));
    }

    repo.sh("for name in a b c d e; do git wt acquire $name; done; git wt release a b c d e");

    assert_eq!(repo.spares().len(), kept);
    assert_eq!(repo.worktrees().len(), 1);
}

cases!(are_limited {
    to_four_by_default(None, 4);
    by_the_setting(Some("2"), 2);
    to_none(Some("0"), 0);
});

fn the_next_task_inherits_nothing(work: &str) {
    let repo = Sandbox::new();
    let previous = repo.acquire("previous");
    previous.plant("diverged");
    previous.sh(work);
    repo.wt("release --force previous").ok();
    repo.settle();

    let task = repo.acquire("task");

    repo.assert_pristine(&task);
    assert!(!task.git("reflog HEAD").contains("ours"));
}

cases!(the_next_task_inherits_nothing {
    no_edit("echo edit >>src/main.c; echo staged >new.c; git add new.c; rm docs/guide.md");
    no_file("echo a >untracked; echo b >.env; mkdir -p scratch empty/inside; echo c >scratch/db");
    no_mode("chmod 600 src/main.c; chmod 444 docs/guide.md; chmod 700 src/lib .");
    no_symlink("mv src ../../outside; ln -s ../../outside src");
    no_index_flag("git update-index --assume-unchanged src/main.c; git update-index --skip-worktree docs/guide.md");
    no_operation("! git merge theirs");
    no_private_ref("git update-ref refs/worktree/mine HEAD; git bisect start HEAD main");
    no_setting("git config extensions.worktreeConfig true; git config --worktree user.name Previous");
    no_sparse_patterns("git sparse-checkout set docs");
});

#[test]
fn a_file_with_a_hard_link_elsewhere_is_not_reused() {
    let repo = Sandbox::new();
    repo.acquire("previous").sh("ln src/main.c \"$SANDBOX/linked\"");
    repo.wt("release previous").ok();
    repo.settle();

    let task = repo.acquire("task");
    repo.sh("echo later >>../linked");

    repo.assert_pristine(&task);
}

fn files_are_rewritten_after(change: &str) {
    let repo = Sandbox::new();
    repo.make_spare();
    repo.sh(change);

    let task = repo.acquire("task");

    assert_eq!(task.sh("tr '\\r' R <src/main.c"), "mainR");
    repo.assert_pristine(&task);
}

cases!(files_are_rewritten_after {
    new_tracked_attributes("echo '*.c eol=crlf' >src/.gitattributes; git add src/.gitattributes; git commit -m eol");
    new_local_attributes("mkdir -p .git/info; echo '*.c eol=crlf' >.git/info/attributes");
    new_personal_attributes("mkdir -p ~/.config/git; echo '*.c eol=crlf' >~/.config/git/attributes");
    a_new_setting("git config core.autocrlf true");
});

fn what_is_written_into_a_spare_is_saved(file: &str, edit: &str) {
    let repo = Sandbox::new();
    repo.make_spare().shell(edit).arg(file).ok();

    repo.assert_pristine(&repo.acquire("task"));

    assert!(repo.has_saved("late"));
    repo.wt("undo").ok();
    assert_eq!(repo.place_of("previous").read(file), "late");
}

cases!(what_is_written_into_a_spare_is_saved {
    a_new_file("notes.txt", "echo late >$0");
    an_ignored_file(".env", "echo late >$0");
    an_edit_to_a_file_that_stays("docs/guide.md", "echo late >$0");
    an_edit_to_a_file_that_changes("README.md", "echo late >$0");
    an_edit_to_a_file_that_goes("old/gone.txt", "echo late >$0");
    an_edit_that_keeps_size_and_time("src/main.c", "cp -p $0 ~/time; echo late >$0; touch -r ~/time $0");
});

#[test]
fn a_spare_that_was_deleted_is_not_missed() {
    let repo = Sandbox::new();
    repo.make_spare().sh("rm -r \"$PWD\"");

    repo.assert_pristine(&repo.acquire("task"));
}

#[test]
fn a_spare_that_a_shell_has_entered_is_not_given_out() {
    let repo = Sandbox::new();
    let shell = Process::idle_shell(&repo.make_spare());

    assert_cannot_reach_the_next_task(&repo, shell);
}

#[test]
fn a_worktree_that_a_shell_never_left_is_not_given_out() {
    let repo = Sandbox::new();
    let shell = Process::idle_shell(&repo.acquire("previous").join("src"));
    repo.wt("release previous").ok();

    assert_cannot_reach_the_next_task(&repo, shell);
}

#[test]
#[ignore = "needs root, to mount"]
fn a_spare_that_a_container_has_mounted_is_not_given_out() {
    let repo = Sandbox::new();
    let mount = "mkdir ~/mnt; exec unshare --mount sh -ec 'mount --bind . ~/mnt; cd ~; exec sh'";
    let mut container = Process::start(&repo.make_spare(), mount);

    let task = repo.acquire("task");
    container.ask("echo late >mnt/notes.txt; echo done");

    repo.assert_pristine(&task);
}

fn assert_cannot_reach_the_next_task(repo: &Sandbox, mut shell: Process) {
    let task = repo.acquire("task");
    let written = shell.ask("echo late >late.txt && echo written || echo gone") == "written";
    drop(shell);

    repo.assert_pristine(&task);
    assert_eq!(repo.has_on_disk("late"), written);
}

#[test]
fn files_that_grow_shrink_or_change_their_kind_are_what_a_checkout_gives() {
    let repo = Sandbox::new();
    repo.sh("seq 9000 | tee longer shorter emptied script link converted; echo '* -text' >.gitattributes
        git add .; git commit -qm before; git wt acquire previous; git wt release previous
        seq 90000 >longer; seq 9 | tee shorter script converted; : >emptied; chmod +x script; ln -sf longer link
        echo 'converted eol=crlf' >.gitattributes; git commit -qam after");

    assert_eq!(repo.wt("acquire task").result()["from_spare"], true);

    repo.assert_pristine(&repo.place_of("task"));
}
