//! Starting child processes. While an operation is under way, it learns of each one and each one of it.

use std::{
    fs::File,
    io,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    fs::{Mode, OFlags},
    process::{Pid, Signal, kill_process_group},
};

use super::fault;
use crate::base::{Context, Result};

/// The operations, outermost first and separated by spaces, on whose behalf a process runs.
const OPERATION_VARIABLE: &str = "GIT_WT_OPERATION";

/// An operation, as its children concern it.
pub struct Sponsor {
    pub operation: String,
    /// Where each child signs before its program starts, in case we die before `on_spawn` has been told of it.
    pub register: PathBuf,
    pub on_spawn: Box<dyn Fn(u32) + Send>,
}

static SPONSORS: Mutex<Vec<Sponsor>> = Mutex::new(Vec::new());

/// Until it is dropped, children belong to an operation.
pub struct Sponsorship(());

impl Sponsorship {
    pub fn begin(sponsor: Sponsor) -> Self {
        SPONSORS.lock().unwrap_or_else(PoisonError::into_inner).push(sponsor);
        Self(())
    }
}

impl Drop for Sponsorship {
    fn drop(&mut self) {
        SPONSORS.lock().unwrap_or_else(PoisonError::into_inner).pop();
    }
}

/// The operations that started this process, and that wait for it.
pub fn enclosing_operations() -> Vec<String> {
    std::env::var(OPERATION_VARIABLE).unwrap_or_default().split_whitespace().map(str::to_owned).collect()
}

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    let sponsors = SPONSORS.lock().unwrap_or_else(PoisonError::into_inner);
    if !sponsors.is_empty() {
        let mut operations = enclosing_operations();
        operations.extend(sponsors.iter().map(|sponsor| sponsor.operation.clone()));
        command.env(OPERATION_VARIABLE, operations.join(" "));
    }
    // Like `on_spawn`, this only delays recovery.
    sponsors
        .iter()
        .filter_map(|it| File::create(&it.register).ok())
        .for_each(|register| sign_on_start(command, register));
    let child = command.spawn()?;
    fault::at("spawned");
    sponsors.iter().for_each(|sponsor| (sponsor.on_spawn)(child.id()));
    Ok(child)
}

/// Has the child write its line of the process table. Until its program starts, it shares all our locks.
#[allow(unsafe_code)]
fn sign_on_start(command: &mut Command, register: File) {
    let sign = move || -> io::Result<usize> {
        let (table, mut line) = (rustix::fs::open(c"/proc/self/stat", OFlags::CLOEXEC, Mode::empty())?, [0; 1024]);
        let length = rustix::io::read(table, &mut line)?;
        Ok(rustix::io::write(&register, &line[..length])?)
    };
    // SAFETY: between fork and exec it only makes system calls, and allocates nothing.
    unsafe { command.pre_exec(move || sign().map(drop).or(Ok(()))) };
}

/// Runs `command` with its output on our standard error, where it cannot be mistaken for a result.
pub fn run_aside(command: &mut Command) -> io::Result<ExitStatus> {
    spawn(command.stdin(Stdio::null()).stdout(io::stderr()))?.wait()
}

/// Starts `command` so that it outlives us, holds none of our output, and is spared the terminal's signals.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    command.env_remove(OPERATION_VARIABLE).process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

/// Waits up to `pause` for the reader of our standard output to go away.
pub fn output_closes_within(pause: Duration) -> bool {
    let stdout = io::stdout();
    poll(&mut [PollFd::new(&stdout, PollFlags::empty())], pause.try_into().ok().as_ref()).is_ok_and(|ready| ready > 0)
}

/// Runs `command` in a process group of its own, and then ends that group. `None` if `limit` ran out first.
pub fn run_for(command: &mut Command, limit: Duration) -> Result<Option<ExitStatus>> {
    let (mut child, started) = (spawn(command.process_group(0)).cannot("run", command.get_program())?, Instant::now());
    let status = loop {
        match (child.try_wait().cannot("wait for", command.get_program()), super::interrupt::check()) {
            (Ok(None), Ok(())) if started.elapsed() < limit => {
                std::thread::sleep((started.elapsed() / 50).min(Duration::from_millis(20)))
            }
            (status, interruption) => break interruption.and(status),
        }
    };
    // Either may be gone already.
    let _ = (kill_process_group(Pid::from_child(&child), Signal::KILL), child.wait());
    status
}
