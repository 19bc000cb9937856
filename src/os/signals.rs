//! Sending signals, and passing on those that we get.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2},
    iterator::{SignalsInfo, exfiltrator::WithRawSiginfo},
};

use super::{
    interrupt,
    process::{Liveness, Process},
};
use crate::base::{Context, Result};

/// How long a process has to end by itself.
const GRACE: Duration = Duration::from_secs(5);

fn send(pid: u32, signal: Signal) {
    // One that has gone, or is not ours to signal, shows in what happens next.
    let _ = Pid::from_raw(pid as i32).map(|pid| rustix::process::kill_process(pid, signal));
}

/// Asks `processes` to end, and kills those that do not.
pub fn terminate(processes: &[Process]) {
    let living = || processes.iter().filter(|process| process.liveness() == Liveness::Alive);
    for signal in [Signal::TERM, Signal::KILL] {
        // A stopped process must go on to get the signal.
        living().for_each(|process| [signal, Signal::CONT].into_iter().for_each(|signal| send(process.pid, signal)));
        let sent = Instant::now();
        while living().next().is_some() && sent.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

/// While it lives, signals are meant for our children and not for us.
pub struct Relay {
    signals: SignalsInfo<WithRawSiginfo>,
    /// Whether any signal has come that asks for an end.
    pub was_asked_to_stop: bool,
}

impl Relay {
    pub fn start() -> Result<Self> {
        let signals = SignalsInfo::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])
            .cannot("handle", "signals")?;
        interrupt::suspend(true);
        Ok(Self { signals, was_asked_to_stop: false })
    }

    /// Sleeps until a child ends or a signal comes, and passes that on to `children`.
    pub fn wait(&mut self, children: &[u32]) {
        for info in self.signals.wait().filter(|info| info.si_signo != SIGCHLD) {
            self.was_asked_to_stop |= ![SIGUSR1, SIGUSR2].contains(&info.si_signo);
            // Ctrl-C and Ctrl-\ come from the terminal, which has sent them to the children too.
            let is_from_terminal = [SIGINT, SIGQUIT].contains(&info.si_signo) && info.si_code > 0;
            if let Some(signal) = Signal::from_named_raw(info.si_signo).filter(|_| !is_from_terminal) {
                children.iter().for_each(|&child| send(child, signal));
            }
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        interrupt::suspend(false);
    }
}
