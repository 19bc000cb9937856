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
    pub way_back: WayBack,
    /// What the user must run if it has taken effect, says that a later part of it failed, and leaves `task`.
    pub completion: Option<&'static str>,
}

/// How the planted work comes back once a command has taken effect.
#[derive(Clone, Copy, PartialEq)]
pub enum WayBack {
    /// By `undo`, if `task` is gone.
    Revival,
    /// By this script.
    Script(&'static str),
}

/// How to tell that a command has taken effect.
pub enum Effect {
    Appears,
    Disappears,
    /// Only git-wt can tell, and only once it has recovered.
    Reported(fn(&Sandbox) -> bool),
    /// A file, an index or a branch is not what it was.
    Visible,
}

pub const ACQUIRE: Operation = Operation {
    prepare: |_| None,
    command: "acquire task",
    place: "task",
    effect: Effect::Appears,
    event: Some("acquired"),
    way_back: WayBack::Revival,
    completion: None,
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
    way_back: WayBack::Revival,
    completion: None,
};

pub const PACKED_RELEASE: Operation =
    Operation { prepare: |repo| clean_task(repo).inspect(|_| drop(repo.git("pack-refs --all --no-prune"))), ..RELEASE };

/// In a shared repository, a child git deletes the branch.
pub const SHARED_RELEASE: Operation = Operation {
    prepare: |repo| {
        repo.configure("core.sharedRepository", "group");
        (PACKED_RELEASE.prepare)(repo)
    },
    ..RELEASE
};

/// No rename leads from one mount to another, so what is saved must be copied.
pub const RELEASE_ACROSS_MOUNTS: Operation = Operation {
    prepare: |repo| {
        let launcher = r#"#!/bin/sh
            exec unshare --mount sh -ec 'mount --bind ../repo.wt ../repo.wt; exec "$@"' sh "$@""#;
        repo.shell(r#"printf '%s\n' "$0" >~/launcher; chmod +x ~/launcher"#).arg(launcher).ok();
        dirty_task(repo)
    },
    ..FORCED_RELEASE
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

pub const UNBIND: Operation = Operation {
    prepare: |repo| task_after(repo, BIND.command),
    ..change("bind remove editor task", "unbound", |repo| repo.task("task")["bindings"] == json!([]))
};

pub const TAKE_LEASE: Operation =
    change("lease take task", "lease-taken", |repo| repo.task("task")["lease"].is_object());

pub const RENEW_LEASE: Operation = Operation {
    prepare: DROP_LEASE.prepare,
    ..change("lease renew task --ttl 2h", "lease-renewed", |repo| repo.task("task")["version"] == 3)
};

pub const DROP_LEASE: Operation = Operation {
    prepare: |repo| task_after(repo, "lease take task"),
    ..change("lease drop task", "lease-dropped", |repo| repo.task("task")["lease"].is_null())
};

pub const TRUST: Operation = Operation {
    prepare: shared_readme,
    ..change("trust", "trusted", |repo| repo.place_of("task").wt("guard README.md").run().status == 0)
};

pub const DISTRUST: Operation = Operation {
    prepare: |repo| then(repo, shared_readme, "git wt trust"),
    ..change("trust --revoke", "distrusted", |repo| repo.place_of("task").wt("guard README.md").run().status != 0)
};

pub const ACKNOWLEDGE: Operation = Operation {
    event: None,
    ..change("log --consumer ci --ack 1", "", |repo| repo.wt("log --consumer ci").ok().text().is_empty())
};

pub const FILL_POOL: Operation =
    Operation { event: None, ..change("pool fill 1 --warm", "", |repo| repo.pool() != json!([])) };

pub const ACQUIRE_FROM_REMOTE: Operation =
    Operation { prepare: remote_branch, command: "acquire task --fetch", ..ACQUIRE };
pub const CHECKPOINT: Operation = Operation {
    prepare: dirty_task,
    way_back: WayBack::Script(
        "cd ../repo.wt/task; git rm -qrf src .gitignore; rm .env; git gc -q --prune=now; git wt restore @1",
    ),
    ..change("checkpoint -w task --with ../repo.wt/task/.env", "checkpointed", has_checkpoint)
};
pub const DROP_CHECKPOINT: Operation = Operation {
    prepare: checkpointed_task,
    ..change("checkpoint drop -w task @1", "checkpoint-dropped", |repo| !has_checkpoint(repo))
};
pub const RESTORE: Operation =
    Operation { prepare: checkpointed_task, ..reversible("restore -w task @1", "checkpoint-restored") };
pub const CLEAN: Operation = Operation {
    prepare: built_task,
    way_back: WayBack::Script(
        "git wt undo; cd ../repo.wt/task; mkdir node_modules; echo regenerable >node_modules/a.js",
    ),
    ..reversible("clean --precious task", "cleaned")
};
pub const DELETE_ENTRY: Operation = Operation {
    prepare: |repo| released_task(repo).and(None),
    ..change("archive delete --yes task", "deleted", |repo| repo.wt("archive list").result()["entries"] == json!([]))
};
/// All that the entry holds is on trunk.
pub const EXPIRE: Operation = Operation {
    prepare: |repo| {
        repo.acquire("task").commit("one");
        repo.sh("git wt archive create task; git merge task; git wt recover");
        None
    },
    command: "gc --expire 0s",
    event: Some("expired"),
    ..DELETE_ENTRY
};
/// A squash, since publishing one twice would show.
pub const LAND: Operation = Operation {
    prepare: finished_task,
    completion: Some("git merge -q --ff-only @{upstream} || true; git wt release task; git wt recover"),
    ..reversible("land --squash -m squashed task", "landed")
};
pub const LAND_REMOTELY: Operation = Operation {
    prepare: |repo| finished_task(with_remote(repo)),
    way_back: WayBack::Script("git wt archive restore task"),
    ..LAND
};
pub const UNDO_LAND: Operation = Operation {
    prepare: |repo| {
        finished_task(repo).inspect(|_| drop(repo.sh("git wt land --squash -m squashed task; git wt recover")))
    },
    way_back: WayBack::Revival,
    ..reversible("undo", "unlanded")
};
pub const REPAIR: Operation =
    Operation { prepare: collided_ledger, event: None, ..reversible("ledger repair --commit", "") };
pub const RESERVE: Operation = Operation {
    prepare: collided_ledger,
    ..change("ledger next", "number-reserved", |repo| repo.wt("ledger next -n").ok().text().contains("reserve 3"))
};

pub const ACQUIRE_PULL: Operation = Operation {
    prepare: |repo| {
        with_remote(repo).git("-C ../origin update-ref refs/pull/1/head main");
        None
    },
    command: "acquire task --pr 1",
    ..ACQUIRE
};
pub const RUN: Operation = Operation { command: "run --create task -- true", ..ACQUIRE };
pub const DRAIN_POOL: Operation = Operation {
    prepare: |repo| clean_task(repo).inspect(|_| drop(repo.make_spare())),
    event: None,
    ..change("pool drain", "", |repo| repo.pool() == json!([]))
};
pub const DROP_FROM_QUEUE: Operation = Operation {
    prepare: |repo| then(repo, finished_task, "git wt land --no-wait task"),
    ..change("queue drop task", "returned", |repo| repo.task("task")["state"] == "active")
};
pub const UNDO_RESTORE: Operation = Operation {
    prepare: |repo| then(repo, checkpointed_task, "git wt restore -w task @1"),
    way_back: WayBack::Script("git wt restore -w task @1"),
    ..reversible("undo", "checkpoint-restored")
};
pub const UNDO_CLEAN: Operation = Operation {
    prepare: |repo| then(repo, built_task, "git wt clean --precious task"),
    way_back: WayBack::Script("git wt clean --precious task"),
    event: None,
    ..reversible("undo", "")
};
pub const UNDO_REPAIR: Operation = Operation {
    prepare: |repo| then(repo, collided_ledger, "git wt ledger repair"),
    way_back: WayBack::Revival,
    event: None,
    ..reversible("undo", "")
};
pub const EXTRACT: Operation = Operation {
    prepare: |repo| then(repo, built_task, "git wt clean --precious task"),
    command: "archive restore task -- .env scratch",
    way_back: WayBack::Script("cd ../repo.wt/task; rm -r .env scratch"),
    ..UNDO_CLEAN
};
pub const INSTALL_HOOKS: Operation =
    Operation { prepare: own_hooks, way_back: WayBack::Revival, ..reversible("hook install", "hooks-installed") };
pub const UNINSTALL_HOOKS: Operation = Operation {
    prepare: |repo| then(repo, own_hooks, "git wt hook install"),
    command: "hook uninstall",
    event: Some("hooks-uninstalled"),
    ..INSTALL_HOOKS
};

pub const RETRY: Operation = Operation {
    prepare: |repo| then(repo, finished_task, "! git -c wt.check=false wt land --squash -m squashed task"),
    command: "queue retry task",
    ..LAND
};
pub const FIX: Operation = Operation {
    prepare: |repo| {
        released_task(repo)
            .inspect(|_| drop(repo.sh("git update-ref -d $(git for-each-ref --format='%(refname)' refs/git-wt)")))
    },
    ..change("doctor --fix", "repaired", |repo| !repo.git("for-each-ref refs/git-wt").is_empty())
};
pub const CREATE_FOR_CLAUDE: Operation =
    Operation { prepare: conversation, command: "hook worktree-create <~/input", ..ACQUIRE };
pub const REMOVE_FOR_CLAUDE: Operation = Operation {
    prepare: |repo| conversation(repo).or_else(|| dirty_task(repo)),
    command: "hook worktree-remove <~/input",
    ..RELEASE
};

const fn reversible(command: &'static str, event: &'static str) -> Operation {
    Operation {
        command,
        effect: Effect::Visible,
        event: Some(event),
        way_back: WayBack::Script("git wt undo"),
        ..RELEASE
    }
}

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

fn has_checkpoint(repo: &Sandbox) -> bool {
    repo.wt("checkpoint list -w task").result()["timeline"] != json!([])
}

/// It has moved on from its checkpoint, in git's objects, the file store and the index.
fn checkpointed_task(repo: &Sandbox) -> Option<Fingerprint> {
    let task = repo.acquire("task");
    task.sh("echo first | tee README.md notes .env");
    xattr::set(task.join("notes"), "user.origin", b"mine").unwrap();
    task.sh("git wt checkpoint --with .env
        rm -r notes shape; echo second | tee README.md added .env shape; git add added");
    Some(task.fingerprint())
}

fn built_task(repo: &Sandbox) -> Option<Fingerprint> {
    let task = repo.acquire("task");
    task.sh("mkdir scratch node_modules; echo regenerable >node_modules/a.js; echo precious | tee .env scratch/db");
    Some(task.fingerprint())
}

/// Trunk has moved on, and is checked out beside an unrelated edit.
fn finished_task(repo: &Sandbox) -> Option<Fingerprint> {
    let task = repo.acquire("task");
    task.sh("echo secret >.env; echo landed | tee README.md added; git add added; git commit -qam work");
    repo.commit("news");
    repo.sh("echo unrelated >src/main.c; [ ! -d ../origin ] || git push -q");
    Some(task.fingerprint())
}

/// The remote is another machine, which keeps what it has acknowledged.
fn with_remote(repo: &Sandbox) -> &Sandbox {
    repo.sh("git clone -q --bare -c core.fsync=all . ../origin; git remote add origin ../origin
        git push -qu origin main; git config wt.remote origin");
    repo
}

fn remote_branch(repo: &Sandbox) -> Option<Fingerprint> {
    with_remote(repo).git("-C ../origin branch task main");
    None
}

fn collided_ledger(repo: &Sandbox) -> Option<Fingerprint> {
    repo.sh(r"mkdir backlog; git config wt.ledger backlog
        for id in a b; do printf -- '---\nid: %s\nnumber: 1\n---\n' $id >backlog/$id.md; done
        git add backlog; git commit -qm items; echo staged >>README.md; git add README.md");
    clean_task(repo)
}

/// A scene, with `task` as it is after `script`.
fn then(repo: &Sandbox, prepare: fn(&Sandbox) -> Option<Fingerprint>, script: &str) -> Option<Fingerprint> {
    prepare(repo);
    repo.sh(script);
    repo.settle();
    Some(repo.place_of("task").fingerprint())
}

/// One hook takes our line, and the other must move aside. They are where the checker looks.
fn own_hooks(repo: &Sandbox) -> Option<Fingerprint> {
    repo.sh(r"mkdir ../hooks; git config core.hooksPath $SANDBOX/hooks; cd ../hooks
        printf '#!/bin/sh\ntrue\n' >pre-commit; printf '#!/usr/bin/perl\n1\n' >post-merge; chmod +x *");
    clean_task(repo)
}

/// The input of both of Claude Code's hooks, from a conversation that is the sandbox's user.
fn conversation(repo: &Sandbox) -> Option<Fingerprint> {
    let input = json!({"name": "task", "session_id": "one", "cwd": ".", "worktree_path": "../repo.wt/task"});
    repo.shell(r#"echo "$0" >~/input; git config user.name claude:one"#).arg(input.to_string()).ok();
    None
}
