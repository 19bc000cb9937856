//! What checkpoints and restores leave to the purge: their packs and their scratch.

use crate::support::{Sandbox, eventually};

fn count(repo: &Sandbox, pattern: &str) -> usize {
    repo.sh(&format!("ls -d {pattern} 2>/dev/null | wc -l")).parse().unwrap()
}

#[test]
fn many_in_a_row_leave_few_packs_with_one_copy_of_each_object_and_little_scratch() {
    let repo = Sandbox::new();

    let ids: Vec<_> = (0..40).map(|turn| repo.checkpoint_of(&turn.to_string(), "")).collect();

    eventually("the purge has run", || {
        count(&repo, ".git/objects/pack/wt-*.pack") < 20 && count(&repo, ".git/git-wt/spent/*") < 32
    });
    let ids_in_packs = "for index in .git/objects/pack/wt-*.idx; do git show-index <$index; done | cut -d' ' -f2";
    eventually("the merge has ended", || repo.sh(&format!("{ids_in_packs} | sort | uniq -d")).is_empty());
    for (turn, id) in ids.iter().enumerate() {
        assert_eq!(repo.git(&format!("show {id}:README.md")), turn.to_string());
    }
}

#[test]
fn git_reads_files_of_every_size_around_a_stored_block() {
    let repo = Sandbox::new();
    repo.sh("for size in 0 1 65534 65535 65536 131070 600000; do head -c $size /dev/urandom >size-$size; done");

    let id = repo.checkpoint("");

    repo.sh(&format!("for file in size-*; do git show {id}:$file | cmp - $file; done"));
    repo.sh("git verify-pack .git/objects/pack/wt-*.idx");
}

#[test]
fn a_drop_leaves_no_copy_of_what_a_restore_replaced() {
    let repo = Sandbox::new();
    let id = repo.checkpoint_of("first", "");
    repo.sh("echo regretted >README.md");
    let safety = repo.restore(&id).result()["safety"].as_str().unwrap().to_owned();
    let copies = || repo.sh("grep -rlx regretted .git/git-wt | wc -l");
    assert_eq!(copies(), "1");

    repo.wt("checkpoint drop").arg(safety).ok();

    assert_eq!(copies(), "0");
}

#[test]
fn large_scratch_does_not_wait_for_a_batch() {
    let repo = Sandbox::new();
    let id = repo.checkpoint("");
    repo.sh("head -c 5000000 /dev/zero >large");

    repo.restore(&id).ok();

    eventually("the scratch has gone", || count(&repo, ".git/git-wt/spent/*") == 0);
}
