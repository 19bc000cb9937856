//! Ctrl-C as a request to roll back. A second signal ends the process at once, and recovery does the rest.

use std::sync::{
    Once,
    atomic::{AtomicBool, Ordering},
};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    low_level,
};

use crate::base::{Error, Result};

static REQUESTED: AtomicBool = AtomicBool::new(false);
static SUSPENDED: AtomicBool = AtomicBool::new(false);

/// From now on, a signal only makes [`check`] fail.
#[allow(unsafe_code)]
pub fn defer() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            let handle = move || {
                if !SUSPENDED.load(Ordering::SeqCst) && REQUESTED.swap(true, Ordering::SeqCst) {
                    let _ = low_level::emulate_default_handler(signal);
                }
            };
            // SAFETY: the handler uses only atomics and a function that is async-signal-safe. If it cannot be
            // installed the signal kills us, which is as safe as any other crash.
            let _ = unsafe { low_level::register(signal, handle) };
        }
    });
}

/// While suspended, signals are someone else's to handle.
pub(super) fn suspend(suspended: bool) {
    defer();
    SUSPENDED.store(suspended, Ordering::SeqCst);
}

pub fn check() -> Result<()> {
    if REQUESTED.load(Ordering::Relaxed) {
        return Err(Error::interrupted());
    }
    Ok(())
}
