//! A second file system, and a full one.

use std::os::unix::fs::MetadataExt;

use tempfile::TempDir;

use crate::support::{Dir, Sandbox};

#[test]
#[ignore = "needs /dev/shm, as a second file system"]
fn the_archive_works_across_file_systems() {
    let elsewhere = TempDir::new_in("/dev/shm").unwrap();
    let repo = Sandbox::new();
    repo.configure("wt.root", elsewhere.path().to_str().unwrap());
    let task = repo.acquire("task");
    let device = |dir: &Dir| dir.path.metadata().unwrap().dev();
    assert_ne!(device(&task), device(&repo));
    task.plant("dirty");
    task.sh("git init scratch/fork; ln -s db scratch/link");
    let before = task.fingerprint();

    for (there, back) in [("clean --precious task", "undo"), ("archive create task", "archive restore task")] {
        task.plant("built");
        repo.wt(there).ok();
        repo.settle();
        repo.join(elsewhere.path()).sh("! grep -rx -e regenerable -e rows -e TOKEN=secret .");
        repo.wt(back).ok();
        before.assert_same(&task.fingerprint());
    }
    assert_eq!(repo.wt("doctor --deep").result()["verdict"], "pass");
}

/// `prepare` leaves 2 MiB in a task for `command` to free. `fill` then takes all that the file system has left.
fn a_full_disk_gets_room(fill: &str, prepare: &str, command: &str) {
    let repo = Sandbox::new();
    let script = format!(
        "mkdir ../small; mount -t tmpfs -o size=16m,nr_inodes=1000 none ../small
        git clone -q . ../small/repo; cd ../small/repo
        task=$(git wt acquire task); large() {{ mkdir $task/$1; head -c 2M /dev/zero | split -a3 -b64K - $task/$1/; }}
        {prepare}; git wt recover
        if {fill}; then exit 9; fi
        git wt {command}; git wt recover
        head -c 1M /dev/zero >../room; git wt doctor --deep"
    );

    repo.shell(r#"unshare --mount sh -ec "$0""#).arg(script).ok();
}

const BYTES: &str = "cat /dev/zero >../filler";
const INODES: &str = "head -c 1000 /dev/zero | split -a3 -b1 - ../filler";

cases!(a_full_disk_gets_room {
    #[ignore = "needs root, to mount"]
    from_clean(BYTES, "large node_modules", "clean task");
    #[ignore = "needs root, to mount"]
    from_clean_with_no_inode_left(INODES, "large node_modules", "clean task");
    #[ignore = "needs root, to mount"]
    from_archive_delete(BYTES, "large scratch; git wt archive create task", "archive delete --yes task");
});
