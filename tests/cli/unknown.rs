//! Unknown is not absent: what cannot be read grants nothing, and lets nothing go.

use crate::support::{Command, Process, Sandbox, exit};

const RECORD: &str = "git-wt/records/*";
const MARKER: &str = "worktrees/task/git-wt-marker";

/// Ann's task, with an authority and a checkpoint.
fn anns_task() -> Sandbox {
    let repo = Sandbox::new();
    let work = "cd $(git wt acquire task --authority schema); echo one >.env; git wt checkpoint --with .env >~/id";
    repo.shell(work).by("ann").ok();
    repo
}

/// Runs `git wt <command>` as Bob, while the disk fails to read `file` below `.git`.
fn failing_to_read(repo: &Sandbox, file: &str, command: &str) -> Command {
    let strace = format!("strace -f -o /dev/null -P $PWD/.git/{file} -e inject=read:error=EIO");
    repo.shell(&format!("{strace} git-wt {command}")).by("bob")
}

fn a_failed_read_lets_nobody_past(file: &str, command: &str) {
    let repo = anns_task();
    let before = repo.events("");

    let output = failing_to_read(&repo, file, command).run();

    assert_ne!(output.says("Input/output error").status, 0);
    assert_eq!(repo.events(""), before);
}

cases!(a_failed_read_lets_nobody_past {
    #[ignore = "needs strace"]
    an_authority(RECORD, "acquire rival --authority schema");
    #[ignore = "needs strace"]
    an_owner_to_release(RECORD, "release --force task");
    #[ignore = "needs strace"]
    an_owner_to_clean(RECORD, "clean --precious task");
    #[ignore = "needs strace"]
    a_lease(RECORD, "restore --any-owner -w task @1");
    #[ignore = "needs strace"]
    a_marker(MARKER, "release ../repo.wt/task");
    #[ignore = "needs strace"]
    the_owner_of_a_checkpoint("worktrees/task/git-wt-timeline", "checkpoint drop $(cat ~/id)");
});

fn damage_lets_nobody_past_an_owner(file: &str) {
    let repo = anns_task();
    repo.sh(&format!("echo damaged | tee .git/{file}"));
    let task = repo.place_of("task");

    task.wt("checkpoint drop @1").by("bob").exits(exit::FATAL).says("owner of 'task' is not known");
    repo.wt("release ../repo.wt/task").by("bob").exits(exit::REFUSED);

    task.wt("checkpoint drop @1 --any-owner").ok();
}

cases!(damage_lets_nobody_past_an_owner {
    in_the_record(RECORD);
    in_the_marker(MARKER);
});

fn a_newer_record_lets_nobody_past(command: &str) {
    let repo = anns_task();
    repo.sh(&format!(r#"sed -i 's/"format":1/"format":2/' .git/{RECORD}"#));
    let before = repo.events("");

    let output = repo.place_of("task").wt(command).words("--any-owner").run();

    assert_ne!(output.says("from a newer git-wt").status, 0);
    assert_eq!(repo.events(""), before);
}

cases!(a_newer_record_lets_nobody_past {
    release("release --force");
    restore("restore @1");
    clean("clean --precious");
});

#[test]
fn a_task_that_may_have_been_reopened_does_not_land() {
    let repo = Sandbox::new();
    repo.acquire("task").commit("work");
    let trunk = repo.head();
    repo.sh(&format!("git wt land --no-wait task; git wt resume task; echo damaged | tee .git/{RECORD}"));

    repo.wt("queue run").run();

    assert_eq!(repo.head(), trunk);
}

#[test]
fn after_damage_to_the_latest_checkpoint_no_untracked_file_becomes_an_object() {
    let repo = Sandbox::new();
    let id = repo.sh("echo SECRET >.env; git wt checkpoint");
    repo.sh(&format!("echo damaged | tee .git/git-wt/checkpoints/*/{id}; : >.gitignore; git wt checkpoint"));

    assert_eq!(repo.sh("git cat-file --batch-all-objects --batch | grep -ac SECRET || true"), "0");
    assert_eq!(repo.sh("rm .env; git wt restore @1; cat .env"), "SECRET");
}

#[test]
#[ignore = "needs strace"]
fn a_process_is_not_overlooked_for_want_of_descriptors() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let server = Process::server(&task);

    for file in ["stat", "fd"] {
        let strace = format!("strace -f -o /dev/null -P /proc/{}/{file} -e inject=openat:error=EMFILE", server.pid());
        repo.shell(&format!("{strace} git-wt release task")).exits(exit::FATAL).says("Too many open files");
    }
    assert!(task.exists());
}

#[test]
#[ignore = "needs strace"]
fn an_autostash_that_cannot_be_read_holds_up_a_release() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    task.commit("work");
    task.sh("echo mine >README.md; GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git rebase -i --autostash main");
    let stash = repo.read(".git/worktrees/task/rebase-merge/autostash");

    let object = format!("objects/{}/{}", &stash[..2], &stash[2..]);
    failing_to_read(&repo, &object, "release --force --any-owner task").exits(exit::FATAL);

    assert!(task.exists());
}

fn a_version_that_nothing_can_check_is_refused(command: &str) {
    let repo = Sandbox::new();
    repo.sh("git wt acquire task; git wt release task; git wt recover");

    let before = (repo.events(""), repo.spares().len());

    repo.wt(command).words("--if-version 1").exits(exit::USAGE);

    assert_eq!((repo.events(""), repo.spares().len()), before);
}

cases!(a_version_that_nothing_can_check_is_refused {
    archive_delete("archive delete --yes task");
    undo("undo");
    pool_drain("pool drain");
    gc("gc --expire 0s");
    a_new_task("acquire other");
});

#[test]
#[ignore = "needs strace"]
fn a_record_that_stays_unreadable_holds_up_no_other_task_and_can_be_closed() {
    let repo = anns_task();
    let record = repo.sh(&format!("cd .git; ls {RECORD}"));

    failing_to_read(&repo, &record, "acquire other").ok();
    failing_to_read(&repo, &record, "release --force --any-owner task").ok();

    assert!(repo.has_saved("one") && !repo.place_of("task").exists());
}

#[test]
fn a_version_is_checked_by_run_and_holds_up_no_repeated_release() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let with_version = |command: &str| repo.wt(&command.replace("{}", &repo.task("task")["version"].to_string()));

    repo.wt("run --if-version 99 task -- true").exits(exit::REFUSED);
    with_version("run --if-version {} task -- true").ok();
    with_version("release --if-version {} task").ok();

    assert_eq!(repo.wt("release --if-version 1 task").json(0)["state"], "unchanged");
}

#[test]
#[ignore = "needs strace"]
fn a_failed_read_of_trunk_does_not_pass_for_an_unmerged_branch() {
    for nth in 1..=6 {
        let repo = Sandbox::new();
        repo.acquire("task").commit("work");
        repo.sh("git merge -q --squash task; git commit -qm squashed");

        let fail = format!("-P $PWD/.git/refs/heads/main -e inject=open,openat:error=EIO:when={nth}");
        let output = repo.shell(&format!("strace -fo /dev/null {fail} git-wt release task")).run();

        assert_eq!(repo.has_branch("task"), output.status != 0, "at read {nth}: {output}");
    }
}
