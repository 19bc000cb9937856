//! A worktree between two states that differ in git objects, in the file store and outside it.

use std::sync::LazyLock;

use serde_json::json;

use crate::crash::{Side, dies_at};
use crate::support::{Command, Dir, Fingerprint, Sandbox, column};

pub const WITH: &str = "--with .env --with ../../home/agent";

const FIRST: &str = "mkdir ~/agent; echo first | tee README.md notes .env ~/agent/transcript";
const SECOND: &str = "rm notes; echo second | tee README.md added .env ~/agent/transcript; git add added
    rm -r shape; echo second >shape";

/// The last fault point of the restore from which recovery rolls back.
pub static LAST_BEFORE_COMMIT: LazyLock<usize> = LazyLock::new(|| {
    let scene = Scene::new();
    (1..256).collect::<Vec<_>>().partition_point(|&point| scene.crash_at(point) && scene.recover("") == Side::Before)
});

/// The worktree, and the directory outside it.
pub struct State(Fingerprint, Fingerprint);

impl State {
    pub fn of(task: &Dir) -> Self {
        Self(task.fingerprint(), task.beside("home/agent").contents())
    }

    #[track_caller]
    pub fn assert_same(&self, actual: &Self) {
        self.0.assert_same(&actual.0);
        self.1.assert_same(&actual.1);
    }
}

/// The worktree is in the second state, and has a checkpoint of the first.
pub struct Scene {
    pub repo: Sandbox,
    pub task: Dir,
    pub checkpoint: String,
    pub first: State,
    pub second: State,
}

impl Scene {
    pub fn new() -> Self {
        let repo = Sandbox::new();
        let task = repo.acquire("task");
        task.sh(FIRST);
        let (first, checkpoint) = (State::of(&task), task.checkpoint(WITH));
        task.sh(SECOND);
        repo.settle();
        repo.beside(".").sh("tar cf scene.tar repo repo.wt home");
        Self { second: State::of(&task), repo, task, checkpoint, first }
    }

    /// Sets the scene again, which costs less than building it.
    pub fn rewind(&self) {
        self.repo.beside(".").sh("rm -rf repo repo.wt home; tar xpf scene.tar");
    }

    pub fn restore(&self) -> Command {
        self.task.restore(&self.checkpoint).arg("--external")
    }

    /// Rewinds, and kills the restore at a fault point, unless it has fewer points.
    pub fn crash_at(&self, point: usize) -> bool {
        eprintln!("killing the restore at point {point}");
        self.rewind();
        dies_at(self.restore(), point)
    }

    /// A restore that has written every file, and was killed before it committed.
    pub fn crashed_late() -> Self {
        let scene = Self::new();
        assert!(scene.crash_at(*LAST_BEFORE_COMMIT));
        scene
    }

    /// Whether the restore has changed a file, the index aside.
    pub fn is_touched(&self) -> bool {
        let files = ["README.md", "added", "shape", ".env", "../../home/agent/transcript"];
        self.task.has("notes")
            || files.iter().any(|path| !std::fs::read(self.task.join(path)).is_ok_and(|bytes| bytes == b"second\n"))
    }

    /// Runs `git wt recover <arguments>`, which must succeed, and checks the result.
    #[track_caller]
    pub fn recover(&self, arguments: &str) -> Side {
        let was_touched = self.is_touched();
        self.repo.wt("recover").words(arguments).ok();
        self.check(was_touched)
    }

    /// Asserts that one state is there whole, that the timeline says so once, and that nothing is left to recover.
    #[track_caller]
    pub fn check(&self, was_touched: bool) -> Side {
        let Self { repo, task, first, second, .. } = self;
        let state = State::of(task);
        assert_eq!(repo.wt("recover").result()["operations"], json!([]));
        let outcomes = column(&task.timeline_of("restore"), "/outcome");
        repo.assert_git_is_content();

        if outcomes == json!(["finished"]) {
            first.assert_same(&state);
            return Side::After;
        }
        second.assert_same(&state);
        assert!(outcomes == json!(["rolled-back"]) || outcomes == json!([]) && !was_touched, "{outcomes}");
        Side::Before
    }

    /// Does work on paths that the restore has no business with, and asserts that `action` leaves it.
    #[track_caller]
    pub fn amid_other_work(&self, action: impl FnOnce()) {
        self.task.sh("echo mine | tee src/main.c mine.txt mine.log");
        action();
        assert_eq!(["src/main.c", "mine.txt", "mine.log"].map(|path| self.task.read(path)), ["mine"; 3]);
        self.task.sh("echo main >src/main.c; rm mine.txt mine.log");
    }
}
