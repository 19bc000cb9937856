//! One run of an operation that is cut short, and the checker that judges every such run.

use serde_json::json;

use super::operations::Operation;
use crate::support::{Command, Dir, Fingerprint, Sandbox, exit};

/// The only two states in which an operation may be left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Before,
    After,
}

pub struct Trial {
    pub repo: Sandbox,
    pub task: Dir,
    operation: &'static Operation,
    work: Option<Fingerprint>,
}

impl Trial {
    pub fn new(operation: &'static Operation) -> Self {
        let repo = Sandbox::new();
        let work = (operation.prepare)(&repo);
        Self { task: repo.place_of("task"), repo, operation, work }
    }

    /// Kills the operation at a fault point, unless it has fewer points.
    pub fn crashed_at(operation: &'static Operation, point: usize) -> Option<Self> {
        eprintln!("killing `{}` at point {point}", operation.command);
        let trial = Self::new(operation);
        dies_at(trial.command(), point).then_some(trial)
    }

    /// Kills the operation at the last point before it commits, or at the first after.
    pub fn crashed_just(side: Side, operation: &'static Operation) -> Self {
        Self::crashed_at(operation, point_just(side, operation)).unwrap()
    }

    pub fn command(&self) -> Command {
        self.repo.wt(self.operation.command)
    }

    /// The side of its commit point that the operation is on, which the worktree's directory shows.
    pub fn side(&self) -> Side {
        if self.task.exists() == self.operation.creates { Side::After } else { Side::Before }
    }

    /// Asserts that the operation is wholly on this side, that nothing is left to recover, that stock git is content,
    /// and that the planted work is either in place or one command away.
    #[track_caller]
    pub fn check(&self, side: Side) {
        let Self { repo, task, work, .. } = self;
        assert_eq!(self.side(), side);

        let sandbox = repo.beside(".");
        let settled = sandbox.contents();
        assert_eq!(repo.wt("recover").result()["operations"], json!([]));
        settled.assert_same(&sandbox.contents());

        repo.assert_git_is_content();
        assert_eq!(repo.git("worktree list").lines().count(), 1 + usize::from(task.exists()));
        assert_eq!(repo.listed("task").map(|listed| listed["state"].clone()), task.exists().then(|| json!("active")));

        match (work, task.exists()) {
            (Some(work), exists) => {
                if !exists {
                    repo.wt("undo").ok();
                }
                work.assert_same(&task.fingerprint());
            }
            (None, exists) => {
                assert_eq!(repo.has_branch("task"), exists);
                repo.assert_pristine(&repo.acquire("task"));
            }
        }
    }
}

/// Runs a command, and returns whether it reached the fault point at which it is killed. If not, it must succeed.
#[track_caller]
pub fn dies_at(command: Command, point: usize) -> bool {
    let output = command.killed_at(point).run();
    if output.status != 0 {
        output.exited(exit::KILLED);
    }
    output.status != 0
}

/// The last fault point before the operation commits, or the first after.
pub fn point_just(side: Side, operation: &'static Operation) -> usize {
    let points: Vec<_> = (1..128).collect();
    let last_before = points.partition_point(|&point| {
        Trial::crashed_at(operation, point).is_some_and(|trial| trial.side() == Side::Before)
    });
    match side {
        Side::Before => last_before,
        Side::After => last_before + 1,
    }
}
