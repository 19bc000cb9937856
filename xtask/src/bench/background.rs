//! Waits for the work that a command leaves running, whichever tool it belongs to.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustix::io::Errno;
use rustix::process::{WaitOptions, wait};

const PATIENCE: Duration = Duration::from_secs(600);

/// Makes every process that a tool detaches our child, so that [`finish`] sees it.
#[cfg(target_os = "linux")]
pub fn adopt_orphans() -> Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

#[cfg(not(target_os = "linux"))]
pub fn adopt_orphans() -> Result<()> {
    anyhow::bail!("the benchmark needs Linux, to wait for each tool's background work")
}

/// Returns once no descendant is left, and says whether there was one.
pub fn finish() -> Result<bool> {
    let start = Instant::now();
    let mut found = false;
    loop {
        match wait(WaitOptions::NOHANG) {
            Err(Errno::CHILD) => return Ok(found),
            Err(error) => return Err(error.into()),
            Ok(Some(_)) => {}
            Ok(None) => thread::sleep(Duration::from_millis(1)),
        }
        found = true;
        ensure!(start.elapsed() < PATIENCE, "background work is still running after {PATIENCE:?}");
    }
}

/// Leaves the processors and the disk idle, so that no sample pays for what came before it.
pub fn quiesce() -> Result<()> {
    finish()?;
    rustix::fs::sync();
    Ok(())
}
