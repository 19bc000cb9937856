//! `git wt archive restore` brings back an entry or single files, and never overwrites.

use serde_json::json;

use super::archived_task;
use crate::support::{Sandbox, exit};
use crate::upkeep::built_task;

#[test]
fn a_worktree_comes_back_with_its_record_and_checkpoints() {
    let repo = Sandbox::new();
    let task = repo.acquire("task --scope src --label role=review");
    let checkpoint = task.sh("echo draft >notes; git wt checkpoint; rm notes");
    task.plant("dirty");
    let before = task.fingerprint();
    repo.archive("task");
    repo.git("branch -D task");
    repo.collect_garbage();

    repo.wt("archive restore task").ok();

    before.assert_same(&task.fingerprint());
    let listed = repo.task("task");
    assert_eq!(json!([listed["scope"], listed["labels"]]), json!([["src"], {"role": "review"}]));
    task.wt("checkpoint diff").arg(checkpoint).ok().prints("draft");
    repo.assert_git_is_content();
}

#[test]
fn a_name_means_its_latest_entry_and_an_id_any() {
    let repo = Sandbox::new();
    let [older, _] = ["older", "newer"].map(|text| {
        repo.acquire("task").sh(&format!("echo {text} >.env"));
        repo.archive("task")
    });

    repo.wt("archive restore task").ok();
    repo.wt("archive restore --name old --detach --path ../old").arg(older).ok();

    assert_eq!([repo.place_of("task").read(".env"), repo.beside("old").read(".env")], ["newer", "older"]);
    assert_eq!(repo.task("old")["branch"], json!(null));
}

fn what_is_taken_is_a_conflict_with_a_way_forward(take: &str, option: &str, way_forward: &str) {
    let repo = Sandbox::new();
    let (_, id) = archived_task(&repo, "task");
    repo.sh(take);
    let before = (repo.inventory(), repo.beside("repo.wt").contents());

    let refusal = repo.wt("archive restore").arg(&id).run();

    assert!([exit::REFUSED, exit::BUSY].contains(&refusal.status), "{refusal}");
    refusal.says(option);
    before.0.assert_same(&repo.inventory());
    before.1.assert_same(&repo.beside("repo.wt").contents());
    repo.wt("archive restore --path ../back").words(way_forward).arg(id).ok();
    assert_eq!(
        repo.beside("back").sh("cat .env src/committed.c; tail -1 README.md"),
        "TOKEN=secret\ncommitted\nunstaged"
    );
}

cases!(what_is_taken_is_a_conflict_with_a_way_forward {
    the_path("mkdir ../repo.wt/task; echo mine >../repo.wt/task/.env", "--path", "");
    the_name("git wt acquire task; git wt recover", "--name", "--name back --detach");
    a_branch_that_is_checked_out("git switch task", "--detach", "--detach");
    a_branch_with_newer_work("git branch -f task $(git commit-tree -p task -m newer main^{tree})", "--detach", "--detach");
});

#[test]
fn single_files_of_every_kind_are_copied_out() {
    let repo = Sandbox::new();
    archived_task(&repo, "task");

    repo.wt("archive restore task --path ../out -- .env scratch/db/local.sqlite src/notes README.md").ok();

    let out = repo.beside("out");
    let found = out.sh("find . ! -type d | sort | xargs");
    assert_eq!(found, "./.env ./README.md ./scratch/db/local.sqlite ./src/notes/dangling ./src/notes/todo.txt");
    assert_eq!(out.sh("stat -c %a .env; readlink src/notes/dangling; tail -1 README.md"), "600\nnowhere\nunstaged");
    out.sh("echo changed | tee .env scratch/db/local.sqlite");
    repo.wt("archive restore task").ok();
    assert_eq!(repo.place_of("task").sh("cat .env scratch/db/local.sqlite"), "TOKEN=secret\nrows");
}

#[test]
fn single_files_go_into_the_live_worktree_all_or_none() {
    let repo = Sandbox::new();
    let task = built_task(&repo, "task");
    repo.wt("clean --precious task").ok();
    task.sh("echo newer >.env");

    repo.wt("archive restore task -- scratch/db .env").exits(exit::REFUSED).says(".env");
    repo.wt("archive restore task -- scratch/db absent").exits(exit::REFUSED).says("absent");
    assert!(!task.has("scratch"));

    repo.wt("archive restore task -- scratch/db").ok();
    assert_eq!([task.read(".env"), task.read("scratch/db")], ["newer", "rows"]);
}

#[test]
fn a_single_file_is_not_written_through_a_link() {
    let repo = Sandbox::new();
    let task = built_task(&repo, "task");
    repo.wt("clean --precious task").ok();
    task.sh("ln -s ~ scratch");

    repo.wt("archive restore task -- scratch/db").exits(exit::REFUSED).says("scratch");

    assert!(!repo.beside("home").has("db"));
}

#[test]
fn a_name_passes_over_an_empty_clean_and_stops_at_a_later_entry_that_is_damaged() {
    let repo = Sandbox::new();
    repo.acquire("task").sh("echo first >.env; git wt release");
    let task = repo.acquire("task");
    task.sh("mkdir node_modules; touch node_modules/a.js; git wt clean; git wt recover");

    repo.wt("archive restore task -- .env").ok();
    assert_eq!(task.read(".env"), "first");

    let later = repo.wt("release task").result()["released"][0]["entry"].as_str().unwrap().to_owned();
    repo.sh(&format!("echo garbage >.git/git-wt/archive/{later}/entry"));
    repo.wt("archive delete --yes task").exits(exit::REFUSED).says("give an id");
}
