//! When a lease may pass to another process.

use rustix::process::Signal;

use super::epoch;
use crate::support::{Process, Sandbox, eventually, exit};

#[test]
fn a_killed_holder_is_replaced_and_its_task_is_not_finished() {
    let repo = Sandbox::new();
    repo.acquire("task --authority schema");
    let holder = Process::holder(&repo, "task");
    let former = epoch(&repo);

    drop(holder);

    let task = repo.task("task");
    assert_eq!([&task["lease"]["liveness"], &task["state"]], ["dead", "active"]);
    repo.wt("acquire other --authority schema").exits(exit::BUSY);
    let next = Process::holder(&repo, "task");
    assert!(epoch(&repo) > former);
    assert!(repo.lock_reason().unwrap().contains(&next.pid()));
}

#[test]
fn a_holder_that_nobody_has_reaped_is_dead() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let holder = Process::holder(&repo, "task");

    holder.signal(Signal::KILL);

    eventually("the holder is dead", || repo.task("task")["lease"]["liveness"] == "dead");
    repo.wt("lease take task").ok();
}

#[test]
fn a_stopped_holder_is_alive() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let holder = Process::holder(&repo, "task");

    holder.signal(Signal::STOP);

    repo.wt("lease take task").json(exit::BUSY);
    assert_eq!(repo.task("task")["lease"]["liveness"], "alive");
}

#[test]
fn a_child_that_survives_outside_the_worktree_prevents_it() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let mut holder = Process::holder(&repo, "task");
    let child = holder.ask("sleep 600 & echo $!");
    holder.signal(Signal::KILL);
    holder.wait();

    repo.wt("lease take task").exits(exit::BUSY).says(&child);

    drop(holder);
    eventually("the lease is free", || repo.wt("lease take task").run().status == 0);
}

#[test]
fn a_stranger_in_the_worktree_prevents_it() {
    let repo = Sandbox::new();
    let task = repo.acquire("task");
    drop(Process::holder(&repo, "task"));
    let server = Process::server(&task);

    repo.wt("lease take task").exits(exit::BUSY).says(&server.pid());

    drop(server);
    repo.wt("lease take task").ok();
}

fn a_holder_out_of_sight_is_unknown_until_it_is_dropped_by_force(elsewhere: &str) {
    let repo = Sandbox::new();
    repo.acquire("task");
    repo.sh(elsewhere);

    assert_eq!(repo.task("task")["lease"]["liveness"], "unknown");
    repo.wt("lease take task").json(exit::BUSY);
    assert_ne!(repo.wt("release --force --kill task").run().status, 0);

    repo.wt("lease drop --force task").ok();
    repo.wt("lease take task").ok();
}

cases!(a_holder_out_of_sight_is_unknown_until_it_is_dropped_by_force {
    #[ignore = "needs root, for namespaces"]
    in_another_pid_namespace("unshare --pid --fork --mount-proc sh -ec 'git wt lease take task; true'");
    #[ignore = "needs root, for namespaces"]
    on_another_host(
        "cat /proc/sys/kernel/random/uuid >~/boot; tr -d - <~/boot >~/machine
        unshare --uts --mount sh -ec 'hostname elsewhere; mount --bind ~/boot /proc/sys/kernel/random/boot_id
            if [ -f /etc/machine-id ]; then mount --bind ~/machine /etc/machine-id; fi
            git wt lease take task; true'"
    );
});

#[test]
#[ignore = "needs root, to hide /proc"]
fn without_a_process_table_no_holder_is_taken_for_dead() {
    let repo = Sandbox::new();
    repo.acquire("task");
    let _holder = Process::holder(&repo, "task");

    let release = repo.shell("unshare --mount sh -ec 'mount -t tmpfs none /proc; git wt release task'");

    release.exits(exit::BUSY).says("cannot be seen");
}
