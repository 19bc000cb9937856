//! The operations that are crashed. Each makes the worktree `task` appear or disappear.

use crate::support::{Fingerprint, Sandbox};

pub struct Operation {
    /// Sets the scene, and returns the state that `task` must have whenever it exists. `None` is a new checkout.
    pub prepare: fn(&Sandbox) -> Option<Fingerprint>,
    pub command: &'static str,
    /// Whether `task` exists once the command has taken effect.
    pub creates: bool,
}

pub const ACQUIRE: Operation = Operation { prepare: |_| None, command: "acquire task", creates: true };

pub const ACQUIRE_FROM_SPARE: Operation = Operation { prepare: spare, ..ACQUIRE };

pub const RELEASE: Operation = Operation { prepare: clean_task, command: "release task", creates: false };

pub const FORCED_RELEASE: Operation =
    Operation { prepare: dirty_task, command: "release --force task", creates: false };

pub const UNDO: Operation = Operation { prepare: released_task, command: "undo", creates: true };

fn spare(repo: &Sandbox) -> Option<Fingerprint> {
    repo.make_spare();
    None
}

fn clean_task(repo: &Sandbox) -> Option<Fingerprint> {
    Some(repo.acquire("task").fingerprint())
}

fn dirty_task(repo: &Sandbox) -> Option<Fingerprint> {
    let task = repo.acquire("task");
    task.plant("dirty");
    Some(task.fingerprint())
}

fn released_task(repo: &Sandbox) -> Option<Fingerprint> {
    let work = dirty_task(repo);
    repo.wt("release --force task").ok();
    repo.settle();
    work
}
