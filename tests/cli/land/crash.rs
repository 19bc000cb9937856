//! A land that is killed: trunk or the remote decides whether it happened.

use serde_json::json;

use super::remote::PUSH_NEWS;
use super::{NOTE_PASS, assert_only_passed_tips, landed, remote_scene, scene, waiting};
use crate::crash::{Side, dies_at};
use crate::support::{Dir, Sandbox, exit};

struct Trial {
    repo: Sandbox,
    /// The repository whose trunk decides.
    arbiter: Dir,
    start: String,
}

impl Trial {
    fn local() -> Self {
        let (repo, task) = scene("plain");
        let arbiter = repo.beside("repo");
        Self::of(repo, &task, arbiter)
    }

    fn remote() -> Self {
        let (repo, task, origin) = remote_scene();
        Self::of(repo, &task, origin)
    }

    fn of(repo: Sandbox, task: &Dir, arbiter: Dir) -> Self {
        task.sh("echo secret >.env; echo landed >README.md; git commit -am edit");
        repo.sh("echo unrelated >src/main.c");
        repo.configure("wt.check", NOTE_PASS);
        Self { start: repo.head(), repo, arbiter }
    }

    /// A squash, since publishing one twice would show.
    const LAND: &str = "land --squash -m squashed task";

    fn side(&self) -> Side {
        if landed(&self.arbiter).contains("task") { Side::After } else { Side::Before }
    }

    /// Recovers, lands again if that is still to do, and asserts that the task has landed once and lost nothing.
    #[track_caller]
    fn finish(&self) -> Side {
        let Self { repo, arbiter, .. } = self;
        let side = self.side();
        repo.wt("recover").ok();
        assert_eq!(self.side(), side);
        if side == Side::Before {
            assert_eq!(repo.git("status --porcelain"), " M src/main.c");
            repo.wt(Self::LAND).ok();
        }

        assert_eq!(arbiter.git("log --format=%s --grep=squashed main"), "squashed");
        assert_eq!([repo.read("README.md"), repo.git("status --porcelain")], ["landed", " M src/main.c"]);
        assert_eq!(json!([waiting(repo), repo.worktrees().len()]), json!([[], 1]));
        assert_eq!(repo.gapless_events().iter().filter(|kind| *kind == "landed").count(), 1);
        assert!(repo.has_saved("secret"));
        repo.assert_git_is_content();
        side
    }
}

fn a_kill_in_any_phase_is_recovered(prepare: fn() -> Trial, stride: usize) {
    let mut sides = Vec::new();
    for point in (1..).step_by(stride) {
        eprintln!("killing a land at point {point}");
        let trial = prepare();
        if !dies_at(trial.repo.wt(Trial::LAND), point) {
            break;
        }
        sides.push(trial.finish());
        assert_only_passed_tips(&trial.arbiter, &trial.start);
    }

    sides.dedup();
    assert_eq!(sides, [Side::Before, Side::After], "the kills must fall on both sides of the publication");
}

cases!(a_kill_in_any_phase_is_recovered {
    locally(Trial::local, 11);
    with_a_remote(Trial::remote, 17);
    #[ignore = "takes minutes"]
    locally_at_every_point(Trial::local, 1);
    #[ignore = "takes minutes"]
    with_a_remote_at_every_point(Trial::remote, 1);
});

fn a_kill_beside_the_push_is_settled_by_the_remote(label: &str, meanwhile: &str, side: Side) {
    let trial = Trial::remote();
    trial.repo.wt(Trial::LAND).at(label, "kill -KILL $PPID").exits(exit::KILLED);
    trial.repo.sh(meanwhile);

    assert_eq!(trial.finish(), side);
}

/// The remote cannot be asked, so recovery may decide nothing.
const RECOVER_OFFLINE: &str = "mv ../origin ../away; git wt recover || true; mv ../away ../origin; ls ../repo.wt/task";

cases!(a_kill_beside_the_push_is_settled_by_the_remote {
    before("pushing", "true", Side::Before);
    before_and_the_remote_moves_on("pushing", PUSH_NEWS, Side::Before);
    before_and_the_remote_is_away("pushing", RECOVER_OFFLINE, Side::Before);
    after("pushed", "true", Side::After);
    after_and_the_remote_moves_on("pushed", PUSH_NEWS, Side::After);
    after_and_the_remote_is_away("pushed", RECOVER_OFFLINE, Side::After);
});

#[test]
fn no_commit_can_be_made_on_a_half_moved_trunk() {
    let crashed_at = |point| {
        let trial = Trial::local();
        dies_at(trial.repo.wt(Trial::LAND), point).then_some(trial)
    };
    let points: Vec<_> = (1..512).collect();
    let untouched = points.partition_point(|&point| crashed_at(point).is_some_and(|trial| !trial.repo.has("task.txt")));

    for point in untouched + 1.. {
        eprintln!("killing a land at point {point}");
        let trial = crashed_at(point).unwrap();
        let is_locked = trial.repo.shell("git commit --dry-run --all").run().status == exit::FATAL;
        assert!(is_locked || trial.side() == Side::After && trial.repo.git("diff --cached").is_empty());
        trial.finish();
        if !is_locked {
            break;
        }
    }
}
