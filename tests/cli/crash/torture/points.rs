//! The system calls at which a command changes the disk.

use std::collections::{HashMap, HashSet};

use crate::support::Dir;

const CALLS: &str = "execve,openat,write,pwrite64,copy_file_range,ftruncate,fsync,fdatasync,syncfs,?rename,renameat,\
    renameat2,?mkdir,mkdirat,?unlink,unlinkat,?rmdir,?link,linkat,?symlink,symlinkat,?chmod,fchmod,fchmodat,utimensat,\
    lsetxattr,ioctl";

/// strace counts in each thread, so with several the nth call of one would hide that of another.
/// A scene may have a script through which it is started.
pub const STRACE: &str = "$(find ~ -maxdepth 1 -name launcher) strace -qq -E RAYON_NUM_THREADS=1";

/// The nth call of that name, which strace counts in each thread and process by itself.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Point {
    pub call: String,
    pub nth: usize,
    /// The command of the child git that makes it, if we do not.
    pub git: Option<String>,
}

impl Point {
    /// The options with which strace does `action` there, and with `+` at every later such call too.
    pub fn injecting(&self, action: &str, later: &str) -> String {
        let Self { call, nth, .. } = self;
        format!("-o /dev/null -e trace={call} -e inject={call}:{action}:when={nth}{later}")
    }
}

/// Runs `git wt <command>`, and returns its points in the order in which they first come.
pub fn of(repo: &Dir, command: &str) -> Vec<Point> {
    repo.sh(&format!("{STRACE} -f -s 80 -o ~/trace -e 'trace={CALLS}' git-wt {command}"));
    let (trace, mut counts, mut programs, mut points) =
        (repo.sh("cat ~/trace"), HashMap::new(), HashMap::new(), Vec::new());
    for (thread, rest) in trace.lines().filter_map(|line| line.split_once(' ')) {
        let Some((call, arguments)) = rest.trim().split_once('(').filter(|(call, _)| !call.contains(' ')) else {
            continue;
        };
        let nth = *counts.entry((thread, call)).and_modify(|count| *count += 1).or_insert(1);
        match call {
            "execve" => drop(programs.insert(thread, arguments)),
            "write"
                if arguments.starts_with("1, ")
                    && programs.get(thread).is_some_and(|it| it.contains(r#"["git", "#)) => {}
            "ioctl" if !arguments.contains("FICLONE") => {}
            "openat" if !arguments.contains("O_CREAT") => {}
            _ => {
                let program = programs.get(thread).filter(|it| !it.contains("git-wt\", ["));
                // What git starts in its turn is on the remote, or a hook.
                if let Some(git) = program.map_or(Some(None), |arguments| git_command(arguments).map(Some)) {
                    points.push(Point { call: call.to_owned(), nth, git });
                }
            }
        }
    }
    let mut seen = HashSet::new();
    points.retain(|point| seen.insert(point.clone()));
    points
}

/// The command, if these arguments of `execve` are those of a git that we started and that may write.
fn git_command(arguments: &str) -> Option<String> {
    let words = arguments.split_once(r#"["git", "-c", "core.fsync="#)?.1.split(r#"", ""#).skip(1);
    let command =
        words.map(|word| word.split('"').next().unwrap()).find(|it| !it.starts_with('-') && !it.contains('='))?;
    Some(command.to_owned()).filter(|command| !["rev-list", "rev-parse", "ls-remote"].contains(&command.as_str()))
}
