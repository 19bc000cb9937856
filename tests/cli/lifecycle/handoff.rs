//! `git wt handoff`.

use serde_json::json;

use crate::support::{Sandbox, exit};

fn is_refused(work: &str, culprit: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task --scope src");
    task.sh(work);

    task.wt("handoff").exits(exit::REFUSED).says(culprit);

    assert_eq!(repo.task("task")["state"], "active");
}

cases!(is_refused {
    with_an_edit("echo edit >>src/main.c", "src/main.c");
    with_an_untracked_file("touch src/new.c", "src/new.c");
    with_a_commit_out_of_scope("echo edit >>README.md; git commit -am edit", "README.md");
    with_a_file_moved_into_scope("git mv docs/guide.md src; git commit -m move", "docs/guide.md");
    with_a_mode_changed_out_of_scope("chmod -x bin/run.sh; git commit -am mode", "bin/run.sh");
    with_an_edit_hidden_in_a_merge(
        "git -C ../../repo commit --allow-empty -m news; git merge --no-ff --no-commit main
        echo edit >>README.md; git commit -am merge",
        "README.md",
    );
});

#[test]
fn shared_paths_and_what_trunk_brought_do_not_count() {
    let repo = Sandbox::new();
    repo.configure("wt.shared", "deps.lock");
    let task = repo.acquire("task --scope src");
    task.commit("src/new.c");
    task.commit("deps.lock");
    repo.commit("merged");
    task.sh("git merge main; echo ignored >.env");
    repo.commit("not-merged");

    let ready = task.wt("handoff").result();

    assert_eq!(json!([ready["state"], ready["frozen"], ready["drift"]]), json!(["ready", task.head(), false]));
}

fn later_work_is_drift_until_it_is_resumed(work: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let frozen = task.commit("work");
    task.wt("handoff").ok();

    task.sh(work);

    let listed = repo.task("task");
    assert_eq!(json!([listed["state"], listed["frozen"], listed["drift"]]), json!(["ready", frozen, true]));
    repo.wt("list").ok().prints("drift");
    let resumed = task.wt("resume").result();
    assert_eq!(json!([resumed["state"], resumed["frozen"]]), json!(["active", null]));
}

cases!(later_work_is_drift_until_it_is_resumed {
    a_commit("git commit --allow-empty -m more");
    an_edit("echo edit >>work");
});
