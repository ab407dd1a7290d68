//! Loops that reduce a contiguous block of elements to a few numbers, exactly.
//!
//! They keep no state for each lane and load nothing but the elements, so they run at the speed of the cache. The tiled
//! traversal takes long runs through them, and accumulators take everything.

mod extremes;
mod floats;
mod integers;

use std::iter;

pub use extremes::{candidates, position};
pub use floats::{Extent, add_floats, add_terms};
pub use integers::digit_totals;

use super::tuning::{BLOCK_BYTES, CACHE_LINE};
use crate::problem::Dtype;

/// The most in a block that is added up.
pub fn most_elements(dtype: Dtype) -> usize {
    (BLOCK_BYTES / dtype.size()).min(if dtype.is_float() { floats::MOST_TERMS } else { usize::MAX })
}

/// The blocks of a run, each with the position of its first element. All but the first start a cache line, so that no
/// vector lies across two.
pub fn of_run<E>(run: &[E], most: usize) -> impl Iterator<Item = (usize, &[E])> {
    let head = if run.len() > most { most - run.as_ptr().addr() % CACHE_LINE / size_of::<E>() } else { run.len() };
    iter::once((0, &run[..head])).chain((head..).step_by(most).zip(run[head..].chunks(most)))
}
