//! The hooks, as real `git commit` and `git merge` fire them.

use crate::support::{Command, Dir, Process, Sandbox, exit};

fn hooked() -> Sandbox {
    let repo = Sandbox::new();
    repo.wt("hook install").ok();
    repo
}

pub fn commit_readme(dir: &Dir) -> Command {
    dir.shell("echo edit >>README.md; git commit -qam edit")
}

/// Stages an item of the ledger `backlog`.
fn stage_item(dir: &Dir, id: &str, number: u32) {
    dir.sh(&format!(
        r"mkdir -p backlog; printf -- '---\nid: {id}\nnumber: {number}\n---\n' >backlog/{id}.md; git add backlog"
    ));
}

fn main_worktree(repo: &Sandbox) -> Dir {
    Dir::clone(repo)
}

fn linked_worktree(repo: &Sandbox) -> Dir {
    repo.acquire("linked")
}

#[test]
fn an_ordinary_commit_passes_in_silence_in_any_worktree() {
    let repo = hooked();

    for dir in [main_worktree(&repo), linked_worktree(&repo), repo.add_unmanaged("plain")] {
        assert_eq!(commit_readme(&dir).ok().stderr, "");
    }
}

fn a_commit_must_stay_in_scope(script: &str, path: &str) {
    let repo = hooked();
    let task = repo.acquire("task --scope src");
    let head = task.commit("src/new.c");

    task.shell(script).exits(1).says(path);

    assert_eq!(task.head(), head);
}

cases!(a_commit_must_stay_in_scope {
    staged("echo edit >>README.md; git add README.md; git commit -m edit", "README.md");
    all("echo edit >>README.md; git commit -am edit", "README.md");
    named_from_a_subdirectory("echo edit >>README.md; cd src; git commit -m edit ../README.md", "README.md");
    deleted("git rm -q docs/guide.md; git commit -m delete", "docs/guide.md");
    moved_into_scope("git mv docs/guide.md src; git commit -m move", "docs/guide.md");
});

#[test]
fn only_what_is_committed_is_judged() {
    let repo = hooked();
    let task = repo.acquire("task --scope src");

    task.sh("echo edit | tee -a README.md src/main.c; git add README.md; git commit -m edit src/main.c");
}

#[test]
fn a_frozen_task_takes_no_commit() {
    let repo = hooked();
    let task = repo.acquire("task");
    task.wt("handoff").ok();

    task.sh(&commit_readme(&task).exits(1).hint("resume"));

    commit_readme(&task).ok();
}

#[test]
fn only_the_holder_of_the_lease_commits() {
    let repo = hooked();
    let task = repo.acquire("task");
    let mut holder = Process::holder(&repo, "task");

    commit_readme(&task).exits(1).says(&holder.pid());

    assert_eq!(holder.status_of("git -C ../repo.wt/task commit -qam edit"), 0);
}

#[test]
fn a_scoped_task_can_be_run_and_landed() {
    let repo = hooked();
    repo.acquire("task --scope src");
    repo.commit("elsewhere.txt");

    repo.wt("run task -- sh -c 'echo edit >>src/main.c; git commit -qam edit'").ok();
    repo.wt("land task").ok();

    assert_eq!(repo.read("src/main.c"), "main\nedit");
}

fn the_ledger_is_checked_as_it_is_staged(place: fn(&Sandbox) -> Dir) {
    let repo = hooked();
    repo.configure("wt.ledger", "backlog");
    let dir = place(&repo);
    stage_item(&dir, "a", 7);
    stage_item(&dir, "b", 7);
    dir.sh(r"printf -- '---\nid: b\nnumber: 8\n---\n' >backlog/b.md");

    dir.shell("git commit -m items").exits(1).says("b.md");

    dir.sh("git commit -am items");
}

cases!(the_ledger_is_checked_as_it_is_staged {
    in_main(main_worktree);
    in_linked(linked_worktree);
});

fn a_merge_reports_duplicate_numbers(place: fn(&Sandbox) -> Dir) {
    let repo = hooked();
    repo.configure("wt.ledger", "backlog");
    let (ours, theirs) = (place(&repo), repo.add_unmanaged("theirs"));
    for (dir, id) in [(&ours, "a"), (&theirs, "b")] {
        stage_item(dir, id, 7);
        dir.git("commit -m item");
    }

    let merge = ours.shell("git merge --no-edit theirs").ok();

    ours.sh(&merge.hint("ledger"));
}

cases!(a_merge_reports_duplicate_numbers {
    in_main(main_worktree);
    in_linked(linked_worktree);
});

#[test]
fn a_merge_reports_the_tasks_that_it_newly_merged() {
    let repo = hooked();
    for name in ["earlier", "later", "unmerged"] {
        repo.acquire(name).commit(name);
    }
    repo.shell("git merge -q earlier").ok().says("earlier");

    let report = repo.shell("git merge -q --no-edit later").ok().says("later").stderr.to_string();

    assert!(!report.contains("earlier") && !report.contains("unmerged"), "{report}");
    assert!(repo.place_of("later").exists());
}

#[test]
fn a_hook_manager_can_run_them_with_nothing_installed() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --scope src");

    task.sh("git wt hook run pre-commit; git wt hook run post-merge 0; echo edit >>README.md; git add README.md");

    assert_eq!(task.wt("hook run pre-commit").blockers(exit::REFUSED), ["out-of-scope"]);
}
