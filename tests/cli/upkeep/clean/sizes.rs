//! A dry run gives the space that would really be freed, and `list --size` the space in use.

use super::action_for;
use crate::support::Sandbox;
use crate::upkeep::built_task;

const MIB: u64 = 1 << 20;

#[test]
fn hard_links_count_once_and_free_nothing_if_one_remains() {
    let repo = Sandbox::new();
    let task = built_task(&repo, "task");
    task.sh("head -c 3M /dev/zero >target/twice; ln target/twice target/debug
        head -c 8M /dev/zero >~/stored; ln ~/stored node_modules
        truncate -s 64M target/sparse
        head -c 1M /dev/zero >scratch/db");

    let (twice, stored) = (action_for(&task, "target"), action_for(&task, "node_modules"));
    assert!(twice.contains("3.") && twice.contains(" M"), "{twice}");
    assert!(!stored.contains(" M"), "{stored}");

    let listed = repo.assert_writes_nothing(|| repo.wt("list --size").result()["worktrees"].take());
    let size = &listed.as_array().unwrap().iter().find(|worktree| worktree["name"] == "task").unwrap()["size"];
    let mebibytes = ["total", "rebuildable", "precious"].map(|class| size[class].as_u64().unwrap() / MIB);
    assert_eq!(mebibytes, [12, 11, 1], "{size}");
}
