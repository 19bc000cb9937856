//! Getting the disk back: `git wt clean`, `archive`, `gc` and `doctor`.

mod archive;
mod clean;
mod crash;
mod damage;
mod disks;
mod doctor;
mod gc;

use serde_json::Value;

use crate::support::{Dir, Sandbox, column, strings};

/// A task with build output, and with a file and a directory that are ignored but precious.
fn built_task(repo: &Sandbox, arguments: &str) -> Dir {
    let task = repo.acquire(arguments);
    task.plant("built");
    task.sh("mkdir scratch; echo secret >.env; echo rows >scratch/db");
    task
}

/// Whether each kind of build output of a [`built_task`] is there. They must agree.
#[track_caller]
fn is_built(task: &Dir) -> bool {
    let found = ["target", "node_modules", ".venv", "src/__pycache__"].map(|path| task.has(path));
    assert_eq!(found, [found[0]; 4], "only some of the build output is there");
    found[0]
}

/// Archives a task with every kind of work in it, and returns its place and its entry.
fn archived_task(repo: &Sandbox, name: &str) -> (Dir, String) {
    let task = repo.acquire(name);
    task.plant("dirty");
    (task, repo.archive(name))
}

/// The names in a JSON array of objects, in sorted order.
#[track_caller]
fn names(array: &Value) -> Vec<String> {
    let mut names = strings(&column(array, "/name"));
    names.sort();
    names
}

impl Sandbox {
    /// Runs `git wt archive create <name>`, waits for its digests, and returns the entry's id.
    #[track_caller]
    fn archive(&self, name: &str) -> String {
        let result = self.wt("archive create").arg(name).result();
        self.settle();
        result["released"][0]["entry"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn entries(&self) -> Value {
        self.wt("archive list").result()["entries"].take()
    }
}
