//! The parameters of the kernels in which a team of threads reduces each result, and of those that finish its work.

use bytemuck::{Pod, Zeroable};

use super::{Divisor, Job};

/// A thread of the `tile` kernel takes as many chunks as have states of this many bytes, and at least one.
pub const TILE_STATE_BYTES: usize = 128;

/// The most blocks of `across` on a multiprocessor that leave each thread enough registers. It is light where
/// its states take up to `ACROSS_LIGHT_BYTES`. Bytes need a few more, or some loads would wait for others.
pub const ACROSS_LIGHT_BLOCKS: usize = 8;
pub const ACROSS_BYTE_BLOCKS: usize = 7;
pub const ACROSS_HEAVY_BLOCKS: usize = 4;
pub const ACROSS_LIGHT_BYTES: usize = 64;
/// A thread of `across` adds at most this many taps, so that counts and sums of bytes fit 32 bits.
pub const ACROSS_THREAD_TAPS: usize = 1 << 23;
/// The input that a warp of the `rows` kernel holds at once.
pub const STRETCH_BYTES: usize = 4096;
/// The forms of `rows`: a thread takes one row in each round, several tiny ones at a time, or several lanes of rows.
pub const ROWS_ROUNDS: u32 = 0;
pub const ROWS_TINY: u32 = 1;
pub const ROWS_LANES: u32 = 2;
/// In the last two forms, it takes this many results at a time.
pub const ROWS_BATCH: usize = 4;
/// The front of the scratch memory, with a counter for each split result whose last part merges the others.
pub const COUNTER_BYTES: usize = 4096;

/// The `tile` kernel's windows have at most this many elements, so that sums of narrow integers fit 31 bits.
pub const TILE_WINDOW_ELEMENTS: usize = 1 << 15;

/// Cuts each result's taps into rectangles for separate teams. With more than one, the teams leave their states in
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
pub struct AlongParams {
    pub job: Job,
    pub split: Split,
    /// A team has 2^team_log2 threads, of which each 2^inner_log2 share a run.
    pub team_log2: u32,
    pub inner_log2: u32,
    /// Vector loads start at a multiple of this many bytes; 0 where the inner taps are not contiguous.
    pub alignment: u32,
    /// Whether a split result's last part merges the others. A team is then a whole block.
    pub merges: u32,
    /// All zero where a warp redoes its unsettled sums itself.
    pub redo: Redo,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct AcrossParams {
    pub job: Job,
    pub split: Split,
    /// How many teams share the lanes, and how many there are in all.
    pub tiles: Divisor,
    pub teams: u32,
    pub teams_per_block: u32,
    /// A team is width x inner_threads x outer_threads threads, each with one chunk of lanes.
    pub team: Divisor,
    pub width: Divisor,
    pub inner_threads: Divisor,
    pub outer_threads: u32,
    /// How many inner taps lie side by side in `width` chunks. Above 1, the lanes of that many taps fill them exactly.
    pub period: u32,
    /// From one of a thread's periods to its next: in bytes, and what that adds to an index.
    pub step: i64,
    pub index_step: i64,
    /// Whether every chunk is aligned.
    pub aligned: u64,
}

/// The rows are the job's outer axis.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct RowsParams {
    pub job: Job,
    /// How many warps share a matrix, and how many there are in all.
    pub stretches: Divisor,
    pub warps: u32,
    /// Rows in a full stretch, and bytes from one to the next.
    pub rows: u32,
    pub step: u32,
    /// A row's bytes that fill whole words, and a mask of the rest within one more.
    pub word_bytes: u32,
    pub rest_mask: u32,
    /// 2^sharers_log2 threads share a result.
    pub sharers_log2: u32,
    /// 2^clash_log2 of 32 rows start on nearly the same bank of shared memory. That is at most one more than a row's
    /// whole words.
    pub clash_log2: u32,
    pub form: u32,
    /// 2^31 / lanes, rounded up.
    pub lanes_reciprocal: u64,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct TileParams {
    pub job: Job,
    /// How many teams share a row of windows, and how many there are in all.
    pub segments: Divisor,
    pub teams: u64,
    /// Windows in a full segment.
    pub windows: u32,
    /// Elements from one window's first to the next one's, and in a window, all lanes counted.
    pub step: u32,
    pub size: u32,
    /// A team has 2^team_log2 threads, of which each 2^sharers_log2 finish one result together.
    pub team_log2: u32,
    pub sharers_log2: u32,
    /// Every window is made of whole, aligned groups of 2^fold_log2 elements, each of which leaves one state.
    pub fold_log2: u32,
    /// `step` and `size`, in states.
    pub state_step: u32,
    pub state_size: u32,
    /// Whether every row starts on a chunk's boundary.
    pub aligned: u32,
    /// 2^31 / lanes, rounded up.
    pub lanes_reciprocal: u32,
    /// Results in a full segment.
    pub results: u32,
    /// Whether values have the elements' type and lie side by side, so that several may be finished at a time.
    pub batches: u32,
    /// The first segment's first element, which is padding if this is negative, and the elements in a row.
    pub row_start: i64,
    pub row_len: i64,
}

/// Where in the scratch memory a split float sum notes which results are unsettled, and keeps their exact sums.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug, Default)]
pub struct Redo {
    pub flags_offset: u64,
    pub sums_offset: u64,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct MergeParams {
    pub job: Job,
    pub redo: Redo,
    pub parts: u64,
    pub team_log2: u64,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct ExactParams {
    pub job: Job,
    pub redo: Redo,
    /// Unless 0: every result is added to its sum at this address and left there, and `redo` is not used.
    pub running_sums: u64,
    /// How many neighbouring results a warp takes: a power of two, up to its lanes.
    pub group: u64,
    /// How many warps share a group.
    pub parts: Divisor,
}
