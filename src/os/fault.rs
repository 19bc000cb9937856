//! Points at which tests stop a debug build. A release build has none.
//!
//! `GIT_WT_FAULT` is `kill:<n>` or `int:<n>`, for that signal at the nth point, or `run:<label>:<command>`.

use std::sync::atomic::{AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGKILL};

pub const VARIABLE: &str = "GIT_WT_FAULT";

pub fn point(label: &str) {
    static PASSED: AtomicUsize = AtomicUsize::new(0);
    if !cfg!(debug_assertions) {
        return;
    }
    let Ok(fault) = std::env::var(VARIABLE) else { return };
    let number = (PASSED.fetch_add(1, Ordering::Relaxed) + 1).to_string();
    let _ = match fault.splitn(3, ':').collect::<Vec<_>>()[..] {
        ["kill", at] if at == number => signal_hook::low_level::raise(SIGKILL),
        ["int", at] if at == number => signal_hook::low_level::raise(SIGINT),
        ["run", at, command] if at == label => {
            std::process::Command::new("sh").args(["-c", command]).env_remove(VARIABLE).status().map(drop)
        }
        _ => Ok(()),
    };
}
