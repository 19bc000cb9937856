//! The operations that are crashed. Each is about the worktree `task`, or must leave it alone.

use serde_json::json;

use crate::support::{Fingerprint, Sandbox};

pub struct Operation {
    /// Sets the scene, and returns the state that `task` must have whenever it exists. `None` is a new checkout.
    pub prepare: fn(&Sandbox) -> Option<Fingerprint>,
    pub command: &'static str,
    /// The name of the directory of `task`.
    pub place: &'static str,
    pub effect: Effect,
    /// The event that the log must have once if the command took effect, and otherwise not at all.
    pub event: Option<&'static str>,
}

/// How to tell that a command has taken effect.
pub enum Effect {
    Appears,
    Disappears,
    /// Only git-wt can tell, and only once it has recovered.
    Reported(fn(&Sandbox) -> bool),
}

pub const ACQUIRE: Operation = Operation {
    prepare: |_| None,
    command: "acquire task",
    place: "task",
    effect: Effect::Appears,
    event: Some("acquired"),
};

pub const ACQUIRE_FROM_SPARE: Operation = Operation { prepare: spare, ..ACQUIRE };

pub const ACQUIRE_FROM_SLOT: Operation =
    Operation { prepare: slot, command: "acquire task --warm --authority schema", place: "warm-1", ..ACQUIRE };

pub const RELEASE: Operation = Operation {
    prepare: clean_task,
    command: "release task",
    place: "task",
    effect: Effect::Disappears,
    event: Some("released"),
};

pub const FORCED_RELEASE: Operation = Operation { prepare: dirty_task, command: "release --force task", ..RELEASE };

pub const WARM_RELEASE: Operation = Operation { prepare: warm_task, place: "warm-1", ..FORCED_RELEASE };

pub const UNDO: Operation = Operation { prepare: released_task, command: "undo", event: Some("restored"), ..ACQUIRE };

pub const ARCHIVE: Operation = Operation { command: "archive create task", event: None, ..FORCED_RELEASE };

pub const RESTORE_ENTRY: Operation = Operation { command: "archive restore task", ..UNDO };

pub const GC: Operation = Operation { prepare: merged_task, command: "gc", ..RELEASE };

pub const ADOPT: Operation = Operation {
    prepare: unmanaged_task,
    ..change("adopt ../repo.wt/task", "adopted", |repo| repo.task("task")["managed"] == true)
};

pub const SET: Operation =
    change("set task --scope src", "changed", |repo| repo.task("task")["scope"] == json!(["src"]));

pub const PARK: Operation = change("park task", "parked", |repo| repo.task("task")["state"] == "parked");

pub const RESUME: Operation = Operation {
    prepare: |repo| task_after(repo, "park task"),
    ..change("resume task", "resumed", |repo| repo.task("task")["state"] == "active")
};

pub const HANDOFF: Operation = change("handoff task", "handed-off", |repo| repo.task("task")["state"] == "ready");

pub const BIND: Operation =
    change("bind add editor task", "bound", |repo| repo.task("task")["bindings"] == json!(["editor"]));

pub const TAKE_LEASE: Operation =
    change("lease take task", "lease-taken", |repo| repo.task("task")["lease"].is_object());

pub const DROP_LEASE: Operation = Operation {
    prepare: |repo| task_after(repo, "lease take task"),
    ..change("lease drop task", "lease-dropped", |repo| repo.task("task")["lease"].is_null())
};

pub const TRUST: Operation = Operation {
    prepare: shared_readme,
    ..change("trust", "trusted", |repo| repo.place_of("task").wt("guard README.md").run().status == 0)
};

pub const FILL_POOL: Operation =
    Operation { event: None, ..change("pool fill 1 --warm", "", |repo| repo.pool() != json!([])) };

const fn change(command: &'static str, event: &'static str, is_done: fn(&Sandbox) -> bool) -> Operation {
    Operation { command, effect: Effect::Reported(is_done), event: Some(event), ..RELEASE }
}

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

fn merged_task(repo: &Sandbox) -> Option<Fingerprint> {
    let task = repo.acquire("task");
    task.commit("one");
    task.sh("echo secret >.env");
    repo.git("merge task");
    Some(task.fingerprint())
}

fn released_task(repo: &Sandbox) -> Option<Fingerprint> {
    let work = dirty_task(repo);
    repo.wt("release --force task").ok();
    repo.settle();
    work
}

fn slot(repo: &Sandbox) -> Option<Fingerprint> {
    repo.sh("git wt acquire previous --warm --base main~1; git wt release previous; git wt recover");
    None
}

fn warm_task(repo: &Sandbox) -> Option<Fingerprint> {
    repo.configure("wt.warm", "true");
    dirty_task(repo)
}

fn unmanaged_task(repo: &Sandbox) -> Option<Fingerprint> {
    repo.git("worktree add ../repo.wt/task");
    Some(repo.place_of("task").fingerprint())
}

fn task_after(repo: &Sandbox, command: &str) -> Option<Fingerprint> {
    let work = clean_task(repo);
    repo.wt(command).ok();
    work
}

fn shared_readme(repo: &Sandbox) -> Option<Fingerprint> {
    repo.commit_wtconfig("shared = README.md");
    task_after(repo, "set task --scope src")
}
