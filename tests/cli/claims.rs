//! What an acquire claims: an authority, a scope, labels and room on the disk.

use serde_json::json;

use crate::support::{Process, Sandbox, exit};

#[test]
fn claims_are_listed_and_a_scope_starts_at_the_current_directory() {
    let repo = Sandbox::new();

    repo.join("src").acquire("task --authority schema --scope ../docs/ --scope lib --exclusive --label role=a=b");

    let task = repo.task("task");
    assert_eq!(task["authority"], "schema");
    assert_eq!(task["scope"], json!(["docs", "src/lib"]));
    assert_eq!(task["exclusive"], true);
    assert_eq!(task["labels"], json!({"role": "a=b"}));
}

#[test]
fn a_malformed_claim_is_refused() {
    let repo = Sandbox::new();

    for claim in ["--scope ../outside", "--scope /etc", "--label role", "--label =x", "--authority ''", "--wait soon"] {
        let output = repo.wt("acquire task").words(claim).run();
        assert!([exit::REFUSED, exit::USAGE].contains(&output.status), "{output}");
    }
    assert!(!repo.has_branch("task"));
}

#[test]
fn a_held_authority_is_busy_until_its_holder_is_released() {
    let repo = Sandbox::new();
    let first = repo.acquire("first --authority schema --owner ann");
    assert_eq!(repo.acquire("first --authority schema --owner ann"), first);
    let before = repo.inventory();

    repo.wt("acquire second --authority schema").exits(exit::BUSY).says("first").says("ann");
    before.assert_same(&repo.inventory());

    repo.acquire("third --authority other");
    repo.wt("release first").by("ann").ok();
    repo.acquire("second --authority schema");
}

#[test]
fn wait_takes_the_authority_once_it_is_free_or_gives_up() {
    let repo = Sandbox::new();
    repo.acquire("first --authority schema");
    let mut waiter = Process::of(repo.wt("acquire second --authority schema --wait 5m"));
    repo.wt("acquire impatient --authority schema --wait 1").json(exit::BUSY);

    repo.wt("release first").ok();

    assert_eq!(waiter.wait(), 0);
    assert_eq!(repo.task("second")["authority"], "schema");
}

#[test]
fn undo_never_makes_a_second_holder() {
    let repo = Sandbox::new();
    repo.sh("git wt acquire first --authority schema; git wt release first; git wt acquire second --authority schema");

    repo.wt("undo").ok();

    assert_eq!(repo.task("first")["state"], "parked");
}

fn an_overlap_warns(held: &str, wanted: &str, overlaps: bool) {
    let repo = Sandbox::new();
    repo.configure("wt.shared", "package.json");
    repo.acquire(&format!("first --scope {held}"));

    let output = repo.wt("acquire second --scope").arg(wanted).ok();

    let warns = output.stderr.to_string().lines().any(|line| line.starts_with("warning:") && line.contains("first"));
    assert_eq!(warns, overlaps, "{output}");
}

cases!(an_overlap_warns {
    of_a_path_below("src", "src/lib/deep.c", true);
    of_a_path_above("src/lib", "src", true);
    of_the_whole_tree(".", "docs", true);
    but_not_of_a_longer_name("src/lib", "src/library", false);
    nor_of_a_shared_path("package.json", "package.json", false);
});

#[test]
fn an_exclusive_scope_refuses_overlaps_now_and_later() {
    let repo = Sandbox::new();
    repo.configure("wt.shared", "package.json");
    repo.acquire("first --scope docs --scope package.json");

    repo.wt("acquire second --exclusive --scope docs/guide.md").exits(exit::BUSY).says("first");
    repo.acquire("second --exclusive --scope src --scope package.json");

    repo.wt("acquire third --scope src/lib").exits(exit::BUSY).says("second");
    repo.wt("set first --scope src/main.c").json(exit::BUSY);
    repo.acquire("third");
}

fn a_full_disk_is_refused_before_anything_is_written(limit: &str) {
    let repo = Sandbox::new();
    repo.sh("head -c 2000000 /dev/zero >large; git add large; git commit -m large; mkdir ../small");
    let script = r#"mount -t tmpfs -o "$0" none ../small; git -c wt.root=../small wt acquire task --json"#;

    let output = repo.shell(r#"unshare --mount sh -ec "$0" "$1""#).arg(script).arg(limit).exits(exit::REFUSED);

    assert_eq!(output.json()["error"]["code"], "no-space");
    assert!(!repo.has_branch("task") && !repo.has(".git/worktrees"));
}

cases!(a_full_disk_is_refused_before_anything_is_written {
    #[ignore = "needs root, to mount"]
    too_few_bytes("size=1m");
    #[ignore = "needs root, to mount"]
    too_few_inodes("nr_inodes=12");
});
