//! The pool of threads, and work that is usually too little for it.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread::JoinHandle,
};

use rayon::{ThreadPoolBuilder, prelude::*};

use crate::base::{Error, Result};

const FEWEST_FOR_THREADS: usize = 32;

pub fn map<T: Send, U: Send>(items: Vec<T>, convert: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
    if items.len() < FEWEST_FOR_THREADS {
        items.into_iter().map(convert).collect()
    } else {
        items.into_par_iter().map(convert).collect()
    }
}

/// Starts the pool with the calling thread in it, which then need not wake another for each job and sleep meanwhile.
pub fn start() {
    let spawn =
        |worker: rayon::ThreadBuilder| std::thread::Builder::new().spawn(|| worker.run()).map(send_to_another_core);
    // A global pool would wait here until its threads run. If this fails, the first job starts that one.
    std::mem::forget(ThreadPoolBuilder::new().use_current_thread().spawn_handler(spawn).build());
}

/// A scheduler that packs threads together would leave it waiting behind ours for milliseconds, beside an idle core.
/// It is moved once, and stays free to run anywhere.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn send_to_another_core(thread: JoinHandle<()>) {
    use std::os::unix::thread::JoinHandleExt;

    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu};

    let (Ok(all), here @ ..CpuSet::MAX_CPU) = (sched_getaffinity(None), sched_getcpu()) else { return };
    let mut others = all;
    others.unset(here);
    for cores in [others, all] {
        // SAFETY: the handle keeps the thread's id valid, and a `CpuSet` is the kernel's mask, of the size given.
        unsafe { libc::pthread_setaffinity_np(thread.as_pthread_t(), size_of::<CpuSet>(), (&raw const cores).cast()) };
    }
}

#[cfg(not(target_os = "linux"))]
fn send_to_another_core(_: JoinHandle<()>) {}

/// For work that mostly waits for the disk, which serves many at once in little more time than one.
///
/// Where the pool is small, more threads help. They end with the job, since each that is left delays our exit.
pub fn wait_for_each<T: Sync>(items: &[T], act: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    const MOST_THREADS: usize = 16;
    let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
    let work = || {
        let mut untaken = std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed)));
        let _ = untaken.try_for_each(&act).map_err(|error| failure.set(error));
    };
    let pool = rayon::current_num_threads();
    let wanted = if pool == 1 { 1 } else { items.len().isqrt().min(MOST_THREADS) };
    std::thread::scope(|scope| {
        // Whatever a thread that cannot be started would have done, the others do.
        (pool..wanted).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
        (0..pool.min(items.len())).into_par_iter().for_each(|_| work());
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// Runs `other` on the pool and `own` here. Unlike `rayon::join`, `own` may use what cannot leave this thread.
pub fn beside<A: Send, B>(other: impl FnOnce() -> Result<A> + Send, own: impl FnOnce() -> B) -> (Result<A>, B) {
    let mut first = Err(Error::fatal("internal", "a job was not run"));
    let second = rayon::in_place_scope(|scope| {
        scope.spawn(|_| first = other());
        own()
    });
    (first, second)
}
