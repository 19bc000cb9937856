//! Faults at the system calls that change the disk, libgit2's and a child git's included, and real power cuts.
//!
//! `TORTURE_STRIDE=<n>` tries every nth point. The default is a quick slice, and `cargo xtask torture` tries them all.

mod disk;
mod points;
mod setup;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::operations::*;
use super::trial::{Side, Trial};
use crate::support::{Dir, Output, Sandbox, eventually, exit, extent};
use disk::Disk;
use points::{Point, STRACE};

const KILL: &str = "signal=KILL";
const FULL: &str = "error=ENOSPC";
const BROKEN: &str = "error=EIO";

#[derive(Debug, Clone, Copy, PartialEq, Hash)]
enum Fault {
    Kill,
    /// The call fails with this error.
    Once(&'static str),
    /// So does every later call of its kind.
    FromThenOn(&'static str),
    PowerCut,
    /// We die as a child git starts, and it goes on after a first recovery.
    Orphan,
    /// A kill during the recovery from a kill just to this side of the commit point.
    KillInRecovery(Side),
}

/// Runs a script in which the child git that runs `command` is started by `wrapper`, as `"$@"`.
fn with_child(repo: &Dir, command: &str, wrapper: &str) -> String {
    let shim = format!(
        "#!/bin/sh\nPATH=${{PATH#*:}}; set -- git \"$@\"\ncase \"$*\" in 'git -c core.fsync='*' {command} '*) {wrapper};; *) exec \"$@\";; esac"
    );
    repo.shell(r#"mkdir ~/shim; echo "$0" >~/shim/git; chmod +x ~/shim/git"#).arg(shim).ok();
    "PATH=~/shim:$PATH".to_owned()
}

/// The script that runs `git wt <command>`, with `action` at the point. A child git that is killed takes us with it.
fn striking(repo: &Dir, command: &str, point: &Point, action: &str, later: &str) -> String {
    let strace = format!("{STRACE} {}", point.injecting(action, later));
    match &point.git {
        // Children are struck too, but for the failure that `Fault::points` spares them.
        None if point.call == "unlink" && action != KILL => format!("{strace} -f -b execve git-wt {command}"),
        None => format!("{strace} -f git-wt {command}"),
        Some(git) => {
            let wrapper = format!("{strace} \"$@\"; status=$?; [ $status != 137 ] || kill -KILL $PPID; exit $status");
            format!("{} git-wt {command}", with_child(repo, git, &wrapper))
        }
    }
}

/// Kills us alone. A remote's git makes more or fewer calls as object ids fall, so its death would decide the side.
fn killed(trial: &Trial, command: &str, point: &Point) -> Output {
    trial.repo.shell(&format!("{STRACE} {} git-wt {command}", point.injecting(KILL, ""))).run()
}

/// The last rename, new directory or journal record before the operation commits, or the first after.
fn crash_just(side: Side, operation: &'static Operation) -> Option<Point> {
    let mut points = points::of(&Trial::new(operation).repo, operation.command);
    points.retain(|point| point.git.is_none());
    let is_milestone = |point: &Point| ["rename", "fdatasync", "mkdir"].iter().any(|call| point.call.starts_with(call));
    points.retain(is_milestone);
    let first_after = points.partition_point(|point| {
        let trial = Trial::new(operation);
        killed(&trial, operation.command, point);
        trial.side() == Side::Before
    });
    points.get(if side == Side::After { first_after } else { first_after.checked_sub(1)? }).cloned()
}

impl Fault {
    /// Where it can strike `git wt <command>`, which this runs.
    fn points(self, repo: &Dir, command: &str) -> Vec<Point> {
        let mut points = points::of(repo, command);
        match self {
            Self::PowerCut => {
                points.retain(|point| point.call.contains("sync") || point.call.starts_with("rename"));
                // It never comes, so the power goes just after success has been reported.
                points.insert(0, Point { call: "reboot".to_owned(), nth: 1, git: None });
            }
            // That would stop the reading of files, and the loading of programs, too.
            Self::FromThenOn(_) => points.retain(|point| point.call != "openat"),
            Self::Orphan => {
                points.retain(|point| point.git.is_some());
                points.sort_by_key(|point| point.git.clone());
                points.dedup_by_key(|point| point.git.clone());
            }
            _ => {}
        }
        if matches!(self, Self::Once(_) | Self::FromThenOn(_)) {
            // git warns that it cannot remove its lock, and succeeds. Nothing shows us that the lock is not another's.
            points.retain(|point| point.git.is_none() || point.call != "unlink");
        }
        points
    }

    /// Runs `git wt <command>` into it. After a power cut, the sandbox is there for as long as the disk is.
    fn strike(self, repo: &Sandbox, command: &str, point: &Point) -> (Output, Option<Disk>) {
        let disk = (self == Self::PowerCut).then(|| Disk::under(repo));
        let script = |action, later| striking(repo, command, point, action, later);
        let output = match (self, &disk) {
            (_, Some(disk)) => {
                // strace would otherwise wait for the purge.
                disk.cut_power_after(repo, &script(KILL, "").replace(" -f git-wt", " -f -b execve git-wt"))
            }
            (Self::Once(error), _) => repo.shell(&script(error, "")).run(),
            (Self::FromThenOn(error), _) => repo.shell(&script(error, "+")).run(),
            (Self::Orphan, _) => orphan(repo, command, point.git.as_ref().unwrap()),
            _ => repo.shell(&script(KILL, "")).run(),
        };
        eprintln!("{output}");
        assert_ne!(output.status, exit::PANIC);
        (output, disk)
    }

    /// Calls `strike`, which says whether the command reported success, for this run's share of the `points`.
    fn sweep(self, command: &str, points: Vec<Point>, strike: impl Fn(&Point) -> bool) {
        let (stride, mut seed) = (extent("TORTURE_STRIDE", 97), DefaultHasher::new());
        (self, command).hash(&mut seed);
        let (mut tried, mut stopped, mut failures) = (0, 0, Vec::new());
        // However few there are, one is tried.
        let first = seed.finish() % stride.min(points.len().max(1) as u64);
        for point in points.into_iter().skip(first as usize).step_by(stride as usize) {
            eprintln!("{self:?} at {point:?}");
            tried += 1;
            match catch_unwind(AssertUnwindSafe(|| strike(&point))) {
                Ok(succeeded) => stopped += usize::from(!succeeded),
                Err(_) => failures.push(point),
            }
        }
        // Past the harness's capture, for `cargo xtask torture` to add up.
        let summary = format!("{tried} points, {stopped} stopped it: {self:?} in `{command}`\n");
        std::io::Write::write_all(&mut std::io::stdout(), summary.as_bytes()).unwrap();
        assert!(failures.is_empty(), "not recovered: {failures:?}");
        assert!(stride > 1 || stopped > 0 || tried == 0, "no fault had any effect");
    }
}

struct Sweep {
    fault: Fault,
    operation: &'static Operation,
    /// The kill that comes before the fault.
    crash: Option<Point>,
}

impl Sweep {
    /// A trial, and the command that is to be struck in it.
    fn begin(&self) -> (Trial, &'static str) {
        let (trial, command) = (Trial::new(self.operation), self.operation.command);
        let crashed = self.crash.as_ref().map(|crash| killed(&trial, command, crash));
        (trial, crashed.map_or(command, |_| "recover"))
    }

    /// Says whether the command reported success.
    fn strike(&self, point: &Point) -> bool {
        let (trial, command) = self.begin();
        let (output, _disk) = self.fault.strike(&trial.repo, command, point);

        trial.repo.settle();
        trial.complete();
        let side = trial.side();
        assert!(output.status != 0 || side == Side::After || self.crash.is_some(), "it reported success");
        assert!(!matches!(self.fault, Fault::KillInRecovery(expected) if side != expected), "recovery changed sides");
        trial.check(side);
        output.status == 0
    }
}

fn orphan(repo: &Dir, command: &str, git: &str) -> Output {
    let wrapper = r#"cat >~/shim/input; sleep 0.1; kill -KILL $PPID; exec >/dev/null 2>&1
        until [ -e ~/shim/go ]; do sleep 0.02; done; "$@" <~/shim/input; touch ~/shim/done"#;
    let output = repo.shell(&format!("{} git-wt {command}", with_child(repo, git, wrapper))).run();
    // Recovery leaves the operation alone, or waits for the child.
    repo.sh("git wt recover & sleep 0.3; touch ~/shim/go; wait $!");
    eventually("the child ends", || {
        repo.has("../home/shim/done") && !repo.wt("recover -n").ok().stderr.ends_with(b"running\n")
    });
    output
}

fn survives(fault: Fault, operation: &'static Operation) {
    let crash = if let Fault::KillInRecovery(side) = fault { crash_just(side, operation) } else { None };
    assert!(crash.is_some() || !matches!(fault, Fault::KillInRecovery(_)), "no kill falls on that side");
    let sweep = Sweep { fault, operation, crash };

    let (trial, command) = sweep.begin();
    fault.sweep(operation.command, fault.points(&trial.repo, command), |point| sweep.strike(point));
}

macro_rules! torture {
    (@tests $operation:ident; $($name:ident $fault:expr),*) => {$(
        #[test]
        #[ignore = "needs strace, root and loop devices"]
        fn $name() {
            survives($fault, &$operation);
        }
    )*};
    (@faults $operation:ident) => {
        use super::*;
        torture!(@tests $operation;
            kill Fault::Kill,
            full_once Fault::Once(FULL),
            full_from_then_on Fault::FromThenOn(FULL),
            broken_once Fault::Once(BROKEN),
            broken_from_then_on Fault::FromThenOn(BROKEN),
            power_cut Fault::PowerCut
        );
    };
    (@without_recovery $($module:ident: $operation:ident),*) => {$(
        mod $module {
            torture!(@faults $operation);
        }
    )*};
    ($($module:ident: $operation:ident),* $(,)?) => {$(
        mod $module {
            torture!(@faults $operation);
            torture!(@tests $operation;
                orphan Fault::Orphan,
                killed_rollback Fault::KillInRecovery(Side::Before),
                killed_completion Fault::KillInRecovery(Side::After)
            );
        }
    )*};
}

torture! {
    acquire: ACQUIRE,
    acquire_from_a_spare: ACQUIRE_FROM_SPARE,
    acquire_from_a_slot: ACQUIRE_FROM_SLOT,
    acquire_from_a_remote: ACQUIRE_FROM_REMOTE,
    release: RELEASE,
    packed_release: PACKED_RELEASE,
    shared_release: SHARED_RELEASE,
    release_across_mounts: RELEASE_ACROSS_MOUNTS,
    forced_release: FORCED_RELEASE,
    warm_release: WARM_RELEASE,
    undo: UNDO,
    adopt: ADOPT,
    set: SET,
    park: PARK,
    resume: RESUME,
    handoff: HANDOFF,
    bind: BIND,
    unbind: UNBIND,
    take_lease: TAKE_LEASE,
    renew_lease: RENEW_LEASE,
    drop_lease: DROP_LEASE,
    trust: TRUST,
    distrust: DISTRUST,
    fill_pool: FILL_POOL,
    checkpoint: CHECKPOINT,
    drop_checkpoint: DROP_CHECKPOINT,
    restore: RESTORE,
    archive: ARCHIVE,
    restore_entry: RESTORE_ENTRY,
    delete_entry: DELETE_ENTRY,
    expire: EXPIRE,
    clean: CLEAN,
    gc: GC,
    land: LAND,
    land_remotely: LAND_REMOTELY,
    undo_land: UNDO_LAND,
    repair: REPAIR,
    reserve: RESERVE,
    acquire_pull: ACQUIRE_PULL,
    run: RUN,
    drop_from_queue: DROP_FROM_QUEUE,
    undo_restore: UNDO_RESTORE,
    undo_clean: UNDO_CLEAN,
    undo_repair: UNDO_REPAIR,
    extract: EXTRACT,
    install_hooks: INSTALL_HOOKS,
    uninstall_hooks: UNINSTALL_HOOKS,
    retry: RETRY,
    fix: FIX,
    create_for_claude: CREATE_FOR_CLAUDE,
    remove_for_claude: REMOVE_FOR_CLAUDE,
}

// These only delete, or replace one file, and so leave recovery nothing to complete.
torture!(@without_recovery drain_pool: DRAIN_POOL, acknowledge: ACKNOWLEDGE);
