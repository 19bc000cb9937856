//! Processes, named so that neither a reused pid nor a reboot can fake one.

use std::{fmt, sync::LazyLock, time::Duration};

use bstr::ByteSlice;
#[cfg(target_os = "linux")]
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::base::Result;

/// One run of the machine, from boot to shutdown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Boot(String);

impl Boot {
    pub fn current() -> &'static Self {
        static CURRENT: LazyLock<Boot> = LazyLock::new(|| {
            #[cfg(target_os = "linux")]
            let id = std::fs::read("/proc/sys/kernel/random/boot_id");
            #[cfg(not(target_os = "linux"))]
            let id = std::process::Command::new("sysctl")
                .args(["-n", "kern.bootsessionuuid"])
                .output()
                .map(|output| output.stdout);
            Boot(id.unwrap_or_default().trim().to_str_lossy().into_owned())
        });
        &CURRENT
    }
}

/// A line of the process table.
#[derive(Debug, Clone)]
pub struct Status {
    pub pid: u32,
    pub name: String,
    pub parent: u32,
    pub group: u32,
    /// The process group in the foreground of its terminal, if it has one.
    pub foreground: Option<u32>,
    /// When it started, in units that only compare.
    pub started: u64,
    pub has_exited: bool,
    is_kernel_thread: bool,
}

impl Status {
    #[cfg(target_os = "linux")]
    pub fn of(pid: u32) -> Option<Self> {
        Self::read(pid).ok()?
    }

    #[cfg(target_os = "linux")]
    fn read(pid: u32) -> Result<Option<Self>> {
        Ok(inspect(format!("/proc/{pid}/stat"), std::fs::read)?.and_then(|line| Self::parse(&line)))
    }

    /// Reads what Linux has in `/proc/<pid>/stat`.
    pub fn parse(line: &[u8]) -> Option<Self> {
        const KERNEL_THREAD: u64 = 0x0020_0000;
        let (pid, rest) = line.split_once_str(" (")?;
        let (pid, (name, rest)) = (pid.to_str().ok()?.parse().ok()?, rest.rsplit_once_str(") ")?);
        let fields: Vec<&str> = rest.to_str().ok()?.split(' ').collect();
        let number = |at: usize| fields.get(at)?.parse::<u64>().ok();
        Some(Self {
            pid,
            name: name.to_str_lossy().into_owned(),
            parent: number(1)? as u32,
            group: number(2)? as u32,
            foreground: number(5).map(|group| group as u32),
            started: number(19)?,
            // A leader that ends before its threads shows as a zombie too.
            has_exited: matches!(fields[0], "Z" | "X") && number(17)? <= 1,
            is_kernel_thread: number(6)? & KERNEL_THREAD != 0,
        })
    }

    #[cfg(target_os = "linux")]
    pub fn all() -> Result<Vec<Self>> {
        // A sandbox may hide the whole table, which blocks no more than any other process that we may not inspect.
        let table = std::path::Path::new("/proc");
        let pids: Vec<u32> = if super::fs::is_readable(table) { super::fs::parsed_names(table)? } else { Vec::new() };
        // Most processes are the kernel's threads, which pid 2 can name at once.
        let children = Self::of(2)
            .filter(|it| it.is_kernel_thread)
            .and_then(|_| std::fs::read_to_string("/proc/2/task/2/children").ok());
        let threads: std::collections::HashSet<u32> =
            children.iter().flat_map(|list| list.split(' ')).filter_map(|pid| pid.parse().ok()).collect();
        let statuses =
            pids.into_par_iter().filter(|pid| !threads.contains(pid)).filter_map(|pid| Self::read(pid).transpose());
        statuses.filter(|it| !it.as_ref().is_ok_and(|it| it.is_kernel_thread)).collect()
    }

    #[cfg(not(target_os = "linux"))]
    pub fn of(pid: u32) -> Option<Self> {
        Self::all().ok()?.into_iter().find(|status| status.pid == pid)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn all() -> Result<Vec<Self>> {
        let table =
            std::process::Command::new("ps").args(["-Aco", "pid=,ppid=,pgid=,tpgid=,state=,lstart=,comm="]).output();
        let parse = |line: &str| {
            let fields: Vec<&str> = line.split_whitespace().collect();
            let started = jiff::civil::DateTime::strptime("%b %d %T %Y", fields.get(6..10)?.join(" ")).ok()?;
            Some(Self {
                pid: fields[0].parse().ok()?,
                name: fields[10..].join(" "),
                parent: fields[1].parse().ok()?,
                group: fields[2].parse().ok()?,
                foreground: fields[3].parse().ok().filter(|&group| group != 0),
                started: jiff::tz::Offset::UTC.to_timestamp(started).ok()?.as_second() as u64,
                has_exited: fields[4].starts_with('Z'),
                is_kernel_thread: false,
            })
        };
        Ok(crate::base::Context::cannot(table, "run", "ps")?.stdout.to_str_lossy().lines().filter_map(parse).collect())
    }

    /// The process `pid` and its ancestors, nearest first.
    pub fn lineage(pid: u32) -> impl Iterator<Item = Self> {
        std::iter::successors(Self::of(pid), |child| Self::of(child.parent))
    }
}

/// Reads something in `/proc`. `None` if its process has ended, or is not ours to inspect.
#[cfg(target_os = "linux")]
pub(super) fn inspect<P: Clone + AsRef<std::path::Path>, T>(
    path: P,
    read: impl FnOnce(P) -> std::io::Result<T>,
) -> Result<Option<T>> {
    match read(path.clone()) {
        Err(why) if matches!(why.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM)) => {
            crate::base::Context::cannot(Err(why), "read", path)
        }
        result => Ok(result.ok()),
    }
}

/// Milliseconds since the boot, sleep included. Setting the clock does not move it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Uptime(u64);

impl Uptime {
    pub fn now() -> Self {
        #[cfg(target_os = "linux")]
        let time = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
        #[cfg(not(target_os = "linux"))]
        let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
        Self(time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000)
    }

    pub fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_millis().try_into().unwrap_or(u64::MAX)))
    }
}

impl From<Uptime> for Duration {
    fn from(uptime: Uptime) -> Self {
        Self::from_millis(uptime.0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Liveness {
    Alive,
    Dead,
    /// On another host or in another pid namespace, where we cannot look.
    Unknown,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Process {
    pub host: String,
    boot: Boot,
    namespace: String,
    pub pid: u32,
    started: u64,
    name: String,
    group: u32,
}

/// A name or a group can change while it stays the same process.
impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        (&self.boot, &self.namespace, self.pid, self.started)
            == (&other.boot, &other.namespace, other.pid, other.started)
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (pid {} on {})", self.name, self.pid, self.host)
    }
}

impl Process {
    pub fn of(status: &Status) -> Self {
        let Status { pid, started, name, group, .. } = status.clone();
        Self { host: host(), boot: Boot::current().clone(), namespace: pid_namespace(), pid, started, name, group }
    }

    pub fn is_of_this_boot(&self) -> bool {
        self.boot == *Boot::current()
    }

    /// The members of its process group that it may have started. Where the group is a larger script's, those that
    /// descend from an older member are that script's.
    pub fn survivors(&self) -> Result<Vec<Status>> {
        if !self.is_of_this_boot() || self.namespace != pid_namespace() {
            return Ok(Vec::new());
        }
        let members: Vec<Status> =
            Status::all()?.into_iter().filter(|it| it.group == self.group && !it.has_exited).collect();
        let is_younger = |it: &Status| (it.started, it.pid) > (self.started, self.pid);
        if members.iter().any(|it| it.pid == self.group && is_younger(it)) {
            // The number now names another group.
            return Ok(Vec::new());
        }
        let member = |pid: u32| members.iter().find(|it| it.pid == pid && pid != self.pid);
        let callers: Vec<u32> = Status::lineage(std::process::id()).map(|caller| caller.pid).collect();
        let is_its = |it: &&Status| {
            is_younger(it)
                && std::iter::successors(member(it.parent), |above| member(above.parent)).all(is_younger)
                && !callers.contains(&it.pid)
        };
        Ok(members.iter().filter(is_its).cloned().collect())
    }

    pub fn liveness(&self) -> Liveness {
        if !self.is_of_this_boot() {
            // Without `/proc`, as in a chroot, this may be the very boot.
            return if self.host == host() && !Boot::current().0.is_empty() && !self.boot.0.is_empty() {
                Liveness::Dead
            } else {
                Liveness::Unknown
            };
        }
        if self.namespace != pid_namespace() {
            return Liveness::Unknown;
        }
        match Status::of(self.pid) {
            Some(status) if status.started == self.started && !status.has_exited => Liveness::Alive,
            // `/proc` can hide other users' processes, and reading it can fail.
            None if exists(self.pid) => Liveness::Unknown,
            _ => Liveness::Dead,
        }
    }
}

fn exists(pid: u32) -> bool {
    rustix::process::Pid::from_raw(pid as i32)
        .is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

pub fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

fn pid_namespace() -> String {
    std::fs::read_link("/proc/self/ns/pid").unwrap_or_default().to_string_lossy().into_owned()
}

/// Lowers the priority of this thread and of all that it starts, for work that nobody is waiting for.
pub fn yield_to_others() {
    let _ = rustix::process::setpriority_process(None, 10);
}
