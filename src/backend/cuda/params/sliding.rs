//! The parameters of `sliding`.

use bytemuck::{Pod, Zeroable};

use super::{Divisor, Job};

/// A thread of `sliding` has shared memory for the states of a step, and for this many more.
pub const SLIDING_SPARE_STATES: usize = 3;

/// States in the scratch memory, ordered as results are. Along one axis, each is the total of `group` positions.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Totals {
    pub offset: u64,
    pub group: Divisor,
    /// How many groups lie along that axis; 0 where there is no such table.
    pub groups: u64,
}

/// The outer axis runs down the rows. A block takes a *strip* of pixels, a *group* of channels and a *band* of rows.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct Strips {
    pub channel_groups: Divisor,
    pub count: Divisor,
    pub bands: Divisor,
    /// Channels in a group.
    pub channels: Divisor,
    /// In a strip. With a gap, they are whole runs.
    pub pixels: Divisor,
    /// Pixels from one window to the next.
    pub step: Divisor,
    /// Of groups of rows.
    pub totals: Totals,
    /// From a row that leaves a step's windows to the one that enters them, in rows and in bytes.
    pub reach: i64,
    pub reach_bytes: i64,
    /// A step that starts in a row below this reads real rows only, and their stride fits 32 bits.
    pub inside_starts: u64,
    /// Positions from one strip to the next.
    pub pitch: i64,
    /// A strip leaves out `gap` positions after its first `split` pixels, in which all its windows start. Unless the
    /// gap is 0, the scratch memory holds its state at `gaps_offset`, for each channel, strip and row of results.
    pub gap: i64,
    pub gaps_offset: u64,
    pub split: u32,
    /// A full strip has this many windows. Without the gap, each window is `width` pixels wide.
    pub windows: u32,
    pub width: u32,
    /// Records in shared memory from one channel to the next, and from one pixel to the next.
    pub channel_records: u32,
    pub pixel_records: u32,
    /// Rows of results in a band. Their windows are `row_step` apart, and `starts` has a bit at each multiple of that.
    pub band: u32,
    pub row_step: u32,
    pub starts: u32,
    /// Steps in a period; 0 for windows lower than a step. Unless no more fit in a window, a band has only one period.
    pub period: u32,
    /// Whether the reducer has a direct rounding to the values' type, and their rows' stride fits 32 bits.
    pub may_round_directly: u32,
}

/// Folds windows along one axis, of the input or of a table of states, into another table.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct Fold {
    /// The target's lengths along the channels, the inner and the outer axis.
    pub lens: [Divisor; 3],
    pub entries: u64,
    /// Entries from one window to the next.
    pub below: u64,
    pub target_offset: u64,
    pub source_offset: u64,
    /// Of the source, along the same axis.
    pub totals: Totals,
    /// Window i has the positions start + i * step + j for j < size, as far as they lie in [0, len).
    pub start: i64,
    pub step: i64,
    pub size: i64,
    pub len: i64,
    pub is_outer: u32,
    pub reads_input: u32,
    pub team_log2: u64,
}

/// A launch folds if `fold` has entries, and otherwise slides.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct SlidingParams {
    pub job: Job,
    pub strips: Strips,
    pub fold: Fold,
}
