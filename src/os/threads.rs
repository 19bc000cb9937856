//! The pool of threads, and work that is usually too little for it.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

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
    // A global pool would wait here until its threads run. If this fails, the first job starts that one.
    std::mem::forget(ThreadPoolBuilder::new().use_current_thread().build());
}

/// For work that mostly waits for the disk, which serves many at once in little more time than one.
pub fn wait_for_each<T: Sync>(items: &[T], act: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    const FEWEST: usize = 10;
    const THREADS: usize = 6;
    static WAITERS: LazyLock<Option<ThreadPool>> =
        LazyLock::new(|| ThreadPoolBuilder::new().num_threads(THREADS).build().ok());
    let act_on_all = || items.par_iter().with_max_len(1).try_for_each(&act);
    let is_worth_more = items.len() >= FEWEST && (2..THREADS).contains(&rayon::current_num_threads());
    match is_worth_more.then(|| WAITERS.as_ref()).flatten() {
        Some(pool) => pool.install(act_on_all),
        None => act_on_all(),
    }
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
