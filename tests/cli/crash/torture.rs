//! Faults at the system calls that change the disk, libgit2's and a child git's included, and real power cuts.
//!
//! `TORTURE_STRIDE=<n>` tries every nth call. The default is a quick slice, and `cargo xtask torture` tries them all.

use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::operations::*;
use super::trial::{Side, Trial};
use crate::support::{Command, Dir, Output};

const CALLS: &str = "openat,write,pwrite64,copy_file_range,ftruncate,fsync,fdatasync,syncfs,?rename,renameat,renameat2,\
    ?mkdir,mkdirat,?unlink,unlinkat,?rmdir,?link,linkat,?symlink,symlinkat,?chmod,fchmod,fchmodat,utimensat";
const PANIC: i32 = 101;

/// The nth call of that name, which strace counts in each thread and process by itself.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    call: String,
    nth: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    Kill,
    FullOnce,
    BrokenFromThenOn,
    PowerCut,
}

fn traced(trial: &Trial, wrapper: &str, options: &str, command: &str) -> Command {
    trial.repo.shell(&format!("exec {wrapper} strace -f -qq {options} git-wt {command}"))
}

fn points(operation: &'static Operation) -> Vec<Point> {
    let trial = Trial::new(operation);
    traced(&trial, "", &format!("-o ~/trace -e 'trace={CALLS}'"), operation.command).ok();
    let (trace, mut counts, mut points) = (trial.repo.sh("cat ~/trace"), HashMap::new(), BTreeSet::new());
    for (thread, rest) in trace.lines().filter_map(|line| line.split_once(' ')) {
        let Some((call, arguments)) = rest.trim().split_once('(').filter(|(call, _)| !call.contains(' ')) else {
            continue;
        };
        let nth = *counts.entry((thread, call)).and_modify(|count| *count += 1).or_insert(1);
        if call != "openat" || arguments.contains("O_CREAT") {
            points.insert(Point { call: call.to_owned(), nth });
        }
    }
    points.into_iter().collect()
}

impl Fault {
    fn options(self, Point { call, nth }: &Point) -> String {
        let action = match self {
            Self::Kill | Self::PowerCut => format!("signal=KILL:when={nth}"),
            Self::FullOnce => format!("error=ENOSPC:when={nth}"),
            Self::BrokenFromThenOn => format!("error=EIO:when={nth}+"),
        };
        format!("-o /dev/null -e trace={call} -e inject={call}:{action}")
    }

    /// Says whether the command reported success.
    fn strike(self, operation: &'static Operation, point: Option<&Point>) -> bool {
        let trial = Trial::new(operation);
        let options = point.map_or("-o /dev/null -e trace=none".to_owned(), |point| self.options(point));
        let disk = (self == Self::PowerCut).then(|| Disk::under(&trial));
        let output = match &disk {
            Some(disk) => disk.cut_power_after(&trial, &options, operation.command),
            None => traced(&trial, "", &options, operation.command).run(),
        };
        assert_ne!(output.status, PANIC, "{}", output.stderr);
        trial.repo.wt("recover").ok();
        let side = trial.side();
        // gc goes on past a worktree that it cannot release, and says so.
        assert!(output.status != 0 || side == Side::After || operation.command == "gc", "it reported success");
        trial.check(side);
        output.status == 0
    }
}

/// A loop-mounted ext4 under a sandbox. A copy of its image lacks whatever had not been synced.
struct Disk {
    outside: Dir,
    sandbox: String,
    _images: tempfile::TempDir,
}

impl Disk {
    fn under(trial: &Trial) -> Self {
        let images = tempfile::tempdir().unwrap();
        let disk =
            Self { outside: trial.repo.join(images.path()), sandbox: trial.repo.sh("echo $SANDBOX"), _images: images };
        disk.outside.sh(
            "truncate -s 256M live; mkfs.ext4 -q -E lazy_itable_init=1,lazy_journal_init=1 live; mkdir staging
            mount -o loop,noinit_itable live staging; cp -a \"$SANDBOX/.\" staging; umount staging
            mount -o loop,noinit_itable,noauto_da_alloc,commit=600 live \"$SANDBOX\"; echo earlier >boot",
        );
        disk
    }

    /// The command runs in another boot, and all its children end with it.
    fn cut_power_after(&self, trial: &Trial, options: &str, command: &str) -> Output {
        let boot = format!("mount --bind {}/boot /proc/sys/kernel/random/boot_id", self.outside.text());
        let wrapper = format!("unshare --pid --fork --mount-proc sh -ec '{boot}; \"$@\"' sh");
        let output = traced(trial, &wrapper, &format!("-b execve {options}"), command).run();
        self.outside
            .sh("cp --sparse=always live cut; umount -l \"$SANDBOX\"; mount -o loop,noinit_itable cut \"$SANDBOX\"");
        output
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = std::process::Command::new("umount").args(["-l", &self.sandbox]).status();
    }
}

fn survives(fault: Fault, operation: &'static Operation) {
    let stride = std::env::var("TORTURE_STRIDE").map_or(29, |stride| stride.parse().unwrap());
    let mut points = points(operation);
    points.retain(|point| match fault {
        Fault::PowerCut => point.call.contains("sync") || point.call.starts_with("rename"),
        // That would stop the reading of files, and the loading of programs, too.
        Fault::BrokenFromThenOn => point.call != "openat",
        _ => true,
    });
    let mut tried: Vec<Option<&Point>> =
        points.iter().skip(operation.command.len() % stride).step_by(stride).map(Some).collect();
    tried.extend((fault == Fault::PowerCut).then_some(None));
    let (mut failures, mut stopped) = (Vec::new(), 0);
    for point in &tried {
        eprintln!("{fault:?} at {point:?}");
        match catch_unwind(AssertUnwindSafe(|| fault.strike(operation, *point))) {
            Ok(succeeded) => stopped += usize::from(!succeeded),
            Err(_) => failures.push(point),
        }
    }
    println!("`{}`, {fault:?}: {} points tried, {stopped} stopped it", operation.command, tried.len());
    assert!(failures.is_empty(), "not recovered: {failures:?}");
    assert!(stride > 1 || stopped > 0 || operation.command == "gc", "no fault had any effect");
}

macro_rules! torture {
    ($($module:ident: $operation:ident),* $(,)?) => {$(
        mod $module {
            use super::*;
            torture!(@ $operation; kill Kill, full_disk FullOnce, broken_disk BrokenFromThenOn, power_cut PowerCut);
        }
    )*};
    (@ $operation:ident; $($name:ident $fault:ident),*) => {$(
        #[test]
        #[ignore = "needs strace, root and loop devices"]
        fn $name() {
            survives(Fault::$fault, &$operation);
        }
    )*};
}

torture! {
    acquire: ACQUIRE,
    acquire_from_a_spare: ACQUIRE_FROM_SPARE,
    release: RELEASE,
    forced_release: FORCED_RELEASE,
    undo: UNDO,
    park: PARK,
    take_lease: TAKE_LEASE,
    gc: GC,
}
