//! The parameters of `filter`.

use bytemuck::{Pod, Zeroable};

use super::{Divisor, Job};

/// The largest divisor of a mean of bytes.
pub const MOST_SMALL_DIVISOR: usize = 1 << 12;

pub const FILTER_PASSES: usize = 6;
/// Enough for 24 taps of bytes.
pub const FILTER_OFFSETS: usize = 96;

/// Each column merges the taps [first, end) into its state, and adds those up to `end_of_totals` to its total.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct FilterPass {
    pub first: u32,
    pub end: u32,
    pub end_of_totals: u32,
    /// Whether the first tap takes the place of the column's own state.
    pub replaces: u32,
    /// The threads whose merged states are needed.
    pub threads: u32,
}

/// Each channel of a pixel counts as a *column*. The rows of all matrices, or *maps*, are laid end to end, with their
/// padding between them. A block takes a *strip* of that, with a word for each thread, and a *band* of rows. Blocks are
/// numbered by strip first.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct FilterParams {
    pub job: Job,
    pub strips: Divisor,
    /// From one map to the next.
    pub map_words: Divisor,
    /// Those of a strip that may have results. Its other threads read the halo.
    pub words: u32,
    /// Rows of results in a band, and results in a map's row.
    pub band: u32,
    pub row_results: u32,
    /// A map's first word starts in this column of the input, of which [real_first, real_end) are read.
    pub first: i32,
    pub real_first: i32,
    pub real_end: i32,
    /// The rows that shared memory keeps until they leave the window; or whether they are read a second time.
    pub delayed_rows: u32,
    pub rereads: u32,
    /// Whether the words of some rows are off alignment. Such input is never read a second time.
    pub shifts_loads: u32,
    pub shifts_stores: u32,
    pub pass_count: u32,
    pub padding: u32,
    pub passes: [FilterPass; FILTER_PASSES],
    /// For each tap, and each slot of a word: bytes of shared memory from a thread's record to that column's states.
    pub offsets: [u32; FILTER_OFFSETS],
}
