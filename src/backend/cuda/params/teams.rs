//! The parameters of the kernels in which a team of threads reduces each result, and of those that finish its work.

use bytemuck::{Pod, Zeroable};

use super::{Divisor, Job};

/// The front of the scratch memory, with a counter for each split result whose last part merges the others.
pub const COUNTER_BYTES: usize = 4096;

/// Cuts each result's taps into rectangles for separate teams. With more than one, the teams leave partial results in
/// the scratch memory after [`COUNTER_BYTES`], a result's side by side.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Split {
    pub parts: Divisor,
    pub inner_parts: Divisor,
    /// Taps in a part, along each axis.
    pub inner_share: u64,
    pub outer_share: u64,
    /// Along the inner axis, the parts after this many have a smaller share.
    pub large_parts: u64,
    pub small_share: u64,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct ContiguousParams {
    pub job: Job,
    pub split: Split,
    /// A team has 2^team_log2 threads, of which each 2^group_log2 share a run.
    pub team_log2: u32,
    pub group_log2: u32,
    /// Vector loads start at a multiple of this many bytes; 0 where the inner taps are not contiguous.
    pub alignment: u32,
    /// Whether a split result's last part merges the others. A team is then a whole block.
    pub merges: u32,
    /// All zero where a warp redoes its unsettled sums itself.
    pub deferred: Deferred,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct InterleavedParams {
    pub job: Job,
    pub split: Split,
    /// How many teams share the channels, and how many there are in all.
    pub segments: Divisor,
    pub teams: u32,
    pub teams_per_block: u32,
    /// A team is width x inner_threads x outer_threads threads, each with one chunk of channels.
    pub team: Divisor,
    pub width: Divisor,
    pub inner_threads: Divisor,
    pub outer_threads: u32,
    /// How many inner taps lie side by side in `width` chunks. Above 1, the channels of that many taps fill them
    /// exactly.
    pub period: u32,
    /// From one of a thread's periods to its next: in bytes, and what that adds to an index.
    pub step: i64,
    pub index_step: i64,
    /// Whether every chunk is aligned.
    pub aligned: u64,
}

/// A *row* holds the elements of one result along the job's outer axis.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct ShortRowsParams {
    pub job: Job,
    /// How many warps share a matrix, and how many there are in all.
    pub stretches: Divisor,
    pub warps: u32,
    /// Rows in a full stretch, and bytes from one to the next.
    pub rows: u32,
    pub step: u32,
    /// From a row's first element to its end, and its results.
    pub row_bytes: u32,
    pub row_results: u32,
    /// The bytes that a next window, and a next row, start further on than the next channel would. They may wrap round.
    pub window_skip: u32,
    pub row_skip: u32,
    /// A row's bytes that fill whole words, and a mask of the rest within one more.
    pub word_bytes: u32,
    pub rest_mask: u32,
    /// 2^group_log2 threads share a result.
    pub group_log2: u32,
    /// 2^conflicts_log2 of 32 rows start on nearly the same bank of shared memory. That is at most one more than a
    /// row's whole words.
    pub conflicts_log2: u32,
    /// A `Branch`.
    pub branch: u32,
    /// 2^31 / channels and 2^31 / `row_results`, rounded up.
    pub channels_reciprocal: u32,
    pub row_results_reciprocal: u32,
}

/// Where in the scratch memory a large float sum notes which results are unsettled, and keeps their exact sums.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug, Default)]
pub struct Deferred {
    pub flags_offset: u64,
    pub sums_offset: u64,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct MergeParams {
    pub job: Job,
    pub deferred: Deferred,
    pub parts: u64,
    pub team_log2: u64,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct ExactParams {
    pub job: Job,
    pub deferred: Deferred,
    /// Unless 0: every result is added to its sum at this address and left there, and `deferred` is not used.
    pub running_sums: u64,
    /// How many neighbouring results a warp takes: a power of two, up to its lanes.
    pub group: u64,
    /// How many warps share a group.
    pub parts: Divisor,
}
