//! One run of an operation that is cut short, and the checker that judges every such run.

use std::sync::{Mutex, PoisonError};

use serde_json::json;

use super::operations::{Effect, Operation, WayBack};
use crate::support::{Command, Dir, Fingerprint, Sandbox, exit};

/// Prints the unfinished packs of ours, a draft of the packed refs, and the reflogs that have no branch.
const FIND_LITTER: &str = r#"cd .git
    find objects -name 'wt-*.keep' -o -name '*-draft'
    find objects -name 'wt-*.pack' | while read -r pack; do [ -f "${pack%pack}idx" ] || echo "$pack"; done
    [ ! -f packed-refs.new ] || echo packed-refs.new
    [ ! -f logs/refs/heads/task ] || git show-ref -q --verify refs/heads/task || echo reflog"#;

/// The only two states in which an operation may be left.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Side {
    Before,
    After,
}

pub struct Trial {
    pub repo: Sandbox,
    pub task: Dir,
    pub operation: &'static Operation,
    work: Option<Fingerprint>,
    earlier_events: Vec<String>,
}

impl Trial {
    pub fn new(operation: &'static Operation) -> Self {
        let repo = Sandbox::new();
        let work = (operation.prepare)(&repo);
        Self { task: repo.place_of(operation.place), earlier_events: repo.gapless_events(), repo, operation, work }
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
        self.repo.shell(&format!("exec git wt {}", self.operation.command))
    }

    /// The side of its commit point that the operation is on.
    pub fn side(&self) -> Side {
        let is_done = match self.operation.effect {
            Effect::Appears => self.task.exists(),
            Effect::Disappears => !self.task.exists(),
            Effect::Reported(is_done) => {
                self.repo.settle();
                is_done(&self.repo)
            }
            Effect::Visible => {
                self.repo.settle();
                self.repo.world() != *self.operation.world(Side::Before)
            }
        };
        if is_done { Side::After } else { Side::Before }
    }

    pub fn complete(&self) {
        if let Some(script) = self.operation.completion
            && self.task.exists()
            && self.side() == Side::After
        {
            self.repo.sh(script);
        }
    }

    /// Asserts that the operation is wholly on this side, that nothing is left to recover, that the log agrees,
    /// that every file, index and branch is as without a fault, that stock git is content, and that the planted work is either in place or one command away.
    #[track_caller]
    pub fn check(&self, side: Side) {
        let Self { repo, task, work, operation, earlier_events } = self;
        let sandbox = repo.beside(".");
        let settled = sandbox.contents();
        assert_eq!(repo.wt("recover").result()["operations"], json!([]));
        settled.assert_same(&sandbox.contents());
        assert_eq!(self.side(), side);

        let events = repo.gapless_events();
        let new_events = events.strip_prefix(&earlier_events[..]).expect("earlier events stay");
        if let Some(event) = operation.event {
            let logged = new_events.iter().filter(|kind| *kind == event).count();
            assert_eq!(logged, usize::from(side == Side::After), "{event} in {new_events:?}");
        }

        operation.world(side).assert_same(&repo.world());
        let listed = repo.listed("task");
        assert_eq!(listed.is_some(), task.exists());
        if let Some(listed) = listed {
            assert!(
                matches!(operation.effect, Effect::Reported(_) | Effect::Visible) || listed["state"] == "active",
                "{listed}"
            );
            if listed["lease"].is_object() {
                assert!(repo.lock_reason().is_some(), "a leased worktree is not locked");
                repo.wt("lease drop task").ok();
            }
        }
        repo.assert_git_is_content();
        assert_eq!(repo.sh(FIND_LITTER), "");
        assert_eq!(repo.git("worktree list").lines().count(), 1 + usize::from(task.exists()));

        match (work, task.exists()) {
            (Some(work), exists) => {
                match operation.way_back {
                    WayBack::Script(script) if side == Side::After => drop(repo.sh(script)),
                    _ if !exists => drop(repo.wt("undo").ok()),
                    _ => {}
                }
                work.assert_same(&task.fingerprint());
            }
            (None, false) if operation.event == Some("expired") => {
                if side == Side::Before {
                    assert_eq!(repo.sh("cd $(git wt archive restore task); git log -1 --format=%s"), "Add one");
                }
            }
            (None, false) if matches!(operation.effect, Effect::Reported(_)) => {
                assert_eq!([repo.has_saved("TOKEN=secret"), repo.has_on_disk("rows")], [side == Side::Before; 2]);
            }
            (None, exists) => {
                assert_eq!(repo.has_branch("task"), exists);
                repo.assert_pristine(&repo.acquire("task"));
            }
        }
    }
}

impl Operation {
    /// What a run without any fault has on this side.
    fn world(&'static self, side: Side) -> &'static Fingerprint {
        static KNOWN: Mutex<Vec<(usize, &[Fingerprint; 2])>> = Mutex::new(Vec::new());
        let (mut known, key) = (KNOWN.lock().unwrap_or_else(PoisonError::into_inner), std::ptr::from_ref(self).addr());
        let worlds = known.iter().find(|it| it.0 == key).map(|it| it.1).unwrap_or_else(|| {
            let trial = Trial::new(self);
            let before = trial.repo.world();
            trial.command().ok();
            trial.repo.settle();
            let worlds = &*Box::leak(Box::new([before, trial.repo.world()]));
            known.push((key, worlds));
            worlds
        });
        &worlds[side as usize]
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
