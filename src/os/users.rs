//! Which processes point into a directory. Those that the system does not let us inspect block nothing.

use std::{fmt, path::Path};

use rayon::prelude::*;

use super::process::Status;
use crate::base::Result;

const SHELLS: &[&str] = &["sh", "bash", "zsh", "fish", "dash", "ash", "ksh", "mksh", "csh", "tcsh", "nu", "elvish"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    WorkingDirectory,
    OpenFile,
    Mapping,
    Mount,
}

#[derive(Debug, Clone)]
pub struct User {
    pub process: Status,
    pub how: Use,
    /// The caller, or a shell waiting at its prompt: it points into the directory but is not working there.
    pub is_idle: bool,
}

impl User {
    /// The same process, if it also points into `inner`.
    pub fn within(&self, inner: &Path) -> Result<Option<Self>> {
        Ok(Inspector::new(inner).how(self.process.pid)?.map(|how| Self { how, ..self.clone() }))
    }
}

impl fmt::Display for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = match self.how {
            Use::WorkingDirectory => "working directory",
            Use::OpenFile => "open file",
            Use::Mapping => "mapped file",
            Use::Mount => "mount",
        };
        write!(f, "{} (pid {}, {how})", self.process.name, self.process.pid)
    }
}

/// Every process that points into `directory`, an absolute path without symlinks.
pub fn of(directory: &Path) -> Result<Vec<User>> {
    let table: Vec<Status> = Status::all()?.into_iter().filter(|it| !it.has_exited).collect();
    let find = |pid: u32| table.iter().find(|process| process.pid == pid);
    let callers: Vec<&Status> = std::iter::successors(find(std::process::id()), |child| find(child.parent)).collect();
    let is_idle = |process: &Status, how: Use| {
        callers.iter().any(|caller| caller.pid == process.pid)
            || (how == Use::WorkingDirectory && is_waiting_shell(process, &table))
            || callers.iter().take(2).any(|caller| reads_output_of(process.pid, caller.pid))
    };
    let inspector = Inspector::new(directory);
    let user = |process: &Status| {
        let user = |how| User { process: process.clone(), how, is_idle: is_idle(process, how) };
        inspector.how(process.pid).map(|how| how.map(user)).transpose()
    };
    // A scan runs beside this. It has files open there, and may have git and its filters at work.
    let stands_inside = std::env::current_dir().is_ok_and(|here| here.starts_with(directory));
    let is_our_child = |process: &Status| {
        let above = std::iter::successors(find(process.pid), |child| find(child.parent));
        above.take(table.len()).any(|it| it.parent == std::process::id())
    };
    let others = table
        .par_iter()
        .filter(|process| !is_our_child(process) && (stands_inside || process.pid != std::process::id()));
    others.filter_map(user).collect()
}

/// Whether a process has `file` open, by whatever path.
pub fn is_open(file: &Path) -> Result<bool> {
    Ok(!of(&super::fs::real_path(file)?)?.is_empty())
}

/// The processes that are at work in `directory`.
pub fn at_work_in(directory: &Path) -> Result<Vec<User>> {
    Ok(of(directory)?.into_iter().filter(|user| !user.is_idle).collect())
}

/// A shell that runs no script and no command: it has its terminal to itself, or has no child and no arguments.
fn is_waiting_shell(process: &Status, table: &[Status]) -> bool {
    let arguments = std::fs::read(format!("/proc/{}/cmdline", process.pid)).unwrap_or_default();
    let mut arguments = arguments.split(|&byte| byte == 0).skip(1).filter(|argument| !argument.is_empty());
    let runs_script = arguments.next().is_some_and(|first| !first.starts_with(b"-") || first == b"-c");
    SHELLS.contains(&process.name.trim_start_matches('-'))
        && !runs_script
        && (process.foreground == Some(process.group) || table.iter().all(|other| other.parent != process.pid))
}

/// Whether `reader` is the next command in `writer`'s pipeline, as `jq` is in `git wt release --json | jq`.
fn reads_output_of(reader: u32, writer: u32) -> bool {
    let descriptor = |pid: u32, number: u8| std::fs::read_link(format!("/proc/{pid}/fd/{number}")).ok();
    descriptor(reader, 0).is_some_and(|input| {
        input.to_string_lossy().starts_with("pipe:")
            && [1, 2].iter().any(|&n| descriptor(writer, n).as_ref() == Some(&input))
    })
}

#[cfg(target_os = "linux")]
use linux::Inspector;

#[cfg(target_os = "linux")]
mod linux {
    use std::{
        collections::HashSet,
        fs,
        os::unix::ffi::OsStrExt,
        path::{Path, PathBuf},
        sync::{Mutex, PoisonError},
    };

    use bstr::ByteSlice;

    use super::Use;
    use crate::{
        base::Result,
        os::{mounts::Mounts, process::inspect},
    };

    pub struct Inspector<'a> {
        directory: &'a Path,
        /// How a file in the directory starts in a line of `maps`.
        mapped: Vec<u8>,
        mount_namespaces: Mutex<HashSet<PathBuf>>,
    }

    impl<'a> Inspector<'a> {
        pub fn new(directory: &'a Path) -> Self {
            let mapped = [b" ", &directory.as_os_str().as_bytes().replace("\n", r"\012")[..], b"/"].concat();
            Self {
                directory,
                mapped,
                mount_namespaces: Mutex::new(fs::read_link("/proc/self/ns/mnt").into_iter().collect()),
            }
        }

        pub fn how(&self, pid: u32) -> Result<Option<Use>> {
            let process = PathBuf::from(format!("/proc/{pid}"));
            let working_directory = match fs::read_link(process.join("cwd")) {
                // Nor would any of its descriptors be shown.
                Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => return Ok(None),
                link => link.unwrap_or_default(),
            };
            let points_in = |link: &Path| fs::read_link(link).is_ok_and(|target| target.starts_with(self.directory));
            let Some(mut open) = inspect(process.join("fd"), fs::read_dir)?.map(Iterator::flatten) else {
                return Ok(None);
            };
            Ok(if open.any(|entry| points_in(&entry.path())) {
                Some(Use::OpenFile)
            } else if inspect(process.join("maps"), fs::read)?.is_some_and(|maps| maps.contains_str(&self.mapped)) {
                Some(Use::Mapping)
            } else if working_directory.starts_with(self.directory) {
                Some(Use::WorkingDirectory)
            } else {
                self.has_mounted(&process)?.then_some(Use::Mount)
            })
        }

        /// Whether a container has mounted the directory. Each mount namespace is looked at once.
        fn has_mounted(&self, process: &Path) -> Result<bool> {
            let is_new =
                |namespace| self.mount_namespaces.lock().unwrap_or_else(PoisonError::into_inner).insert(namespace);
            if !fs::read_link(process.join("ns/mnt")).is_ok_and(is_new) {
                return Ok(false);
            }
            let (ours, theirs) = (Mounts::ours()?, inspect(process.join("mountinfo"), fs::read)?.unwrap_or_default());
            let Some(home) = ours.holding(self.directory) else { return Ok(false) };
            let source = home.source.join(self.directory.strip_prefix(&home.point).unwrap_or(self.directory));
            Ok(Mounts::parse(&theirs).0.iter().any(|it| it.device == home.device && it.source.starts_with(&source)))
        }
    }
}

/// What `lsof` says each process has open in the directory.
#[cfg(not(target_os = "linux"))]
struct Inspector(std::collections::HashMap<u32, Use>);

#[cfg(not(target_os = "linux"))]
impl Inspector {
    fn new(directory: &Path) -> Self {
        let listing = std::process::Command::new("lsof").args(["-nwF", "pfn"]).output();
        let (mut uses, mut pid, mut how) = (std::collections::HashMap::new(), 0, Use::OpenFile);
        for line in String::from_utf8_lossy(&listing.map(|listing| listing.stdout).unwrap_or_default()).lines() {
            match line.split_at_checked(1) {
                Some(("p", number)) => pid = number.parse().unwrap_or(0),
                Some(("f", "cwd")) => how = Use::WorkingDirectory,
                Some(("f", _)) => how = Use::OpenFile,
                Some(("n", path)) if Path::new(path).starts_with(directory) => drop(uses.insert(pid, how)),
                _ => {}
            }
        }
        Self(uses)
    }

    fn how(&self, pid: u32) -> Result<Option<Use>> {
        Ok(self.0.get(&pid).copied())
    }
}
