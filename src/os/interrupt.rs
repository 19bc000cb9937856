//! Ctrl-C as a request to roll back. A second signal ends the process at once, and recovery does the rest.

use std::sync::{
    Arc, LazyLock, Once,
    atomic::{AtomicBool, Ordering},
};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    flag,
};

use crate::base::{Error, Kind, Result};

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on, a signal only makes [`check`] fail.
pub fn defer() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // Without a handler the signal kills us, which is as safe as any other crash.
            let _ = flag::register_conditional_default(signal, REQUESTED.clone());
            let _ = flag::register(signal, REQUESTED.clone());
        }
    });
}

pub fn check() -> Result<()> {
    if REQUESTED.load(Ordering::Relaxed) {
        return Err(Error::new(Kind::Interrupted, "interrupted", "interrupted"));
    }
    Ok(())
}
