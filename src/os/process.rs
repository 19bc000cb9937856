//! Processes, named so that neither a reused pid nor a reboot can fake one.

use std::sync::LazyLock;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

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
    /// When it started, in units that only compare for equality.
    pub started: u64,
    pub has_exited: bool,
    pub is_kernel_thread: bool,
}

impl Status {
    #[cfg(target_os = "linux")]
    pub fn of(pid: u32) -> Option<Self> {
        const KERNEL_THREAD: u64 = 0x0020_0000;
        let line = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let (name, rest) = line.split_once_str("(")?.1.rsplit_once_str(") ")?;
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
    pub fn all() -> Vec<Self> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::of(entry.file_name().to_str()?.parse().ok()?)).collect()
    }

    #[cfg(not(target_os = "linux"))]
    pub fn of(pid: u32) -> Option<Self> {
        Self::all().into_iter().find(|status| status.pid == pid)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn all() -> Vec<Self> {
        let table =
            std::process::Command::new("ps").args(["-Aco", "pid=,ppid=,pgid=,tpgid=,state=,lstart=,comm="]).output();
        let parse = |line: &str| {
            let fields: Vec<&str> = line.split_whitespace().collect();
            let started = fields.get(5..10)?.concat();
            Some(Self {
                pid: fields[0].parse().ok()?,
                name: fields[10..].join(" "),
                parent: fields[1].parse().ok()?,
                group: fields[2].parse().ok()?,
                foreground: fields[3].parse().ok().filter(|&group| group != 0),
                started: started.bytes().fold(0, |sum: u64, byte| sum.wrapping_mul(257).wrapping_add(byte.into())),
                has_exited: fields[4].starts_with('Z'),
                is_kernel_thread: false,
            })
        };
        table.map(|table| table.stdout).unwrap_or_default().to_str_lossy().lines().filter_map(parse).collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Liveness {
    Alive,
    Dead,
    /// On another host or in another pid namespace, where we cannot look.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub host: String,
    boot: Boot,
    namespace: String,
    pub pid: u32,
    started: u64,
}

impl Process {
    pub fn of(status: &Status) -> Self {
        let (pid, started) = (status.pid, status.started);
        Self { host: host(), boot: Boot::current().clone(), namespace: pid_namespace(), pid, started }
    }

    pub fn liveness(&self) -> Liveness {
        if self.boot != *Boot::current() {
            return if self.host == host() { Liveness::Dead } else { Liveness::Unknown };
        }
        if self.namespace != pid_namespace() {
            return Liveness::Unknown;
        }
        match Status::of(self.pid) {
            Some(status) if status.started == self.started && !status.has_exited => Liveness::Alive,
            // `/proc` can be mounted so that it hides other users' processes.
            None if is_hidden(self.pid) => Liveness::Unknown,
            _ => Liveness::Dead,
        }
    }
}

fn is_hidden(pid: u32) -> bool {
    rustix::process::Pid::from_raw(pid as i32)
        .is_some_and(|pid| rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::PERM))
}

pub fn host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

fn pid_namespace() -> String {
    std::fs::read_link("/proc/self/ns/pid").unwrap_or_default().to_string_lossy().into_owned()
}
