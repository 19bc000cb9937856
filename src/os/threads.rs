//! Work that is usually too little to be worth starting threads for.

use rayon::prelude::*;

const FEWEST_FOR_THREADS: usize = 32;

pub fn map<T: Send, U: Send>(items: Vec<T>, convert: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
    if items.len() < FEWEST_FOR_THREADS {
        items.into_iter().map(convert).collect()
    } else {
        items.into_par_iter().map(convert).collect()
    }
}
