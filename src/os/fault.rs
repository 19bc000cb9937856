//! Points at which tests stop a debug build. A release build has none.
//!
//! `GIT_WT_FAULT` is `kill:<n>` or `int:<n>`, for that signal at the nth point, or `run:<label>:<command>`.

use std::sync::atomic::{AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGKILL};

pub const VARIABLE: &str = "GIT_WT_FAULT";

fn wanted() -> Option<String> {
    cfg!(debug_assertions).then(|| std::env::var(VARIABLE).ok()).flatten()
}

pub fn point(label: &str) {
    static PASSED: AtomicUsize = AtomicUsize::new(0);
    let Some(fault) = wanted() else { return };
    let number = PASSED.fetch_add(1, Ordering::Relaxed) + 1;
    for (name, signal) in [("kill", SIGKILL), ("int", SIGINT)] {
        if fault == format!("{name}:{number}") {
            let _ = signal_hook::low_level::raise(signal);
        }
    }
    at(label);
}

/// A point that only its label reaches.
pub fn at(label: &str) {
    if let Some(fault) = wanted()
        && let Some(command) = fault.strip_prefix(&format!("run:{label}:"))
    {
        let _ = std::process::Command::new("sh").args(["-c", command]).env_remove(VARIABLE).status();
    }
}
