//! Real power cuts: a copy of the image of a mounted ext4 lacks whatever had not been synced.

use crate::support::{Dir, Output, Sandbox};

/// A loop-mounted ext4 under a sandbox.
pub struct Disk {
    outside: Dir,
    sandbox: String,
    _images: tempfile::TempDir,
}

impl Disk {
    pub fn under(repo: &Sandbox) -> Self {
        let images = tempfile::tempdir().unwrap();
        let disk = Self { outside: repo.join(images.path()), sandbox: repo.sh("echo $SANDBOX"), _images: images };
        disk.outside.sh(
            "truncate -s 64M live; mkfs.ext4 -q -b 4096 -I 256 -E lazy_itable_init=1,lazy_journal_init=1 -d \"$SANDBOX\" live
            mount -o loop,noinit_itable,noauto_da_alloc,commit=600 live \"$SANDBOX\"; rmdir \"$SANDBOX/lost+found\"
            sync -f \"$SANDBOX\"; echo earlier >boot",
        );
        disk
    }

    /// The script runs in another boot, and all its children end with it.
    pub fn cut_power_after(&self, repo: &Sandbox, script: &str) -> Output {
        let boot = format!("mount --bind {}/boot /proc/sys/kernel/random/boot_id", self.outside.text());
        let unshare = repo.shell(r#"exec unshare --pid --fork --mount-proc sh -ec "$0""#);
        let output = unshare.arg(format!("{boot}; {script}; exit")).run();
        self.outside
            .sh("cp --sparse=always live cut; umount -l \"$SANDBOX\"; mount -o loop,noinit_itable cut \"$SANDBOX\"");
        output
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = std::process::Command::new("umount").args(["-l", &self.sandbox]).status();
    }
}

/// git does not sync a commit, and after these commands nothing else holds what is in it.
fn a_commit_made_just_before_outlives_a_power_cut(before: &str, command: &str, afterwards: &str) {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    let disk = Disk::under(&repo);
    let commit = "echo work >.env; mkdir new; echo work >new/file; git add new; git commit -qm work";
    disk.cut_power_after(&repo, &format!("cd ../repo.wt/task; {before}; {commit}; git wt {command}")).exited(0);

    repo.settle();
    assert!(!task.exists());
    assert_eq!(repo.sh(afterwards), "work");
    repo.assert_git_is_content();
}

cases!(a_commit_made_just_before_outlives_a_power_cut {
    #[ignore = "needs root and loop devices"]
    on_a_branch("true", "release", "git show task:new/file");
    #[ignore = "needs root and loop devices"]
    detached("git checkout -q --detach", "release", "cd $(git wt undo); cmp .env new/file; cat .env");
    #[ignore = "needs root and loop devices"]
    landed("true", "land", "git diff --exit-code HEAD; cat new/file");
});
