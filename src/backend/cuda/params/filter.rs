//! The parameters of `filter`.

use bytemuck::{Pod, Zeroable};

use super::{Divisor, Job};
use crate::backend::cuda::tuning::{FILTER_LEVELS, FILTER_RUN};

/// The shared memory for a run's columns and totals, and for one row of a thread's columns.
pub const FILTER_RECORD_BYTES: usize = 112;
pub const FILTER_WORDS_BYTES: usize = 8;
/// The columns of a run after its first.
pub const FILTER_FOLLOWING: usize = FILTER_RUN - 1;

/// How the blocks of a filter share a matrix's results: in *strips* of `windows` columns, and *bands* of `rows` rows.
/// Blocks are numbered by strip, band and matrix, the fastest first.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct FilterGrid {
    pub strips: Divisor,
    pub bands: Divisor,
    pub windows: Divisor,
    pub rows: Divisor,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct FilterParams {
    pub job: Job,
    pub grid: FilterGrid,
    /// Bytes of shared memory from a run's record to its first window's head, and to each column that follows it.
    pub head: u32,
    pub following: [u32; FILTER_FOLLOWING],
    /// How many totals of each level lie between a window's first run and its last, and how many levels that takes.
    pub totals: [u32; FILTER_LEVELS],
    pub levels: u32,
    /// The rows that shared memory keeps until they leave the window. With none, they are read a second time.
    pub delayed_rows: u32,
    /// Whether each whole run of values is an aligned vector.
    pub stores_vectors: u32,
}
