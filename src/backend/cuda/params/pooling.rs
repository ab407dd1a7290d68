//! The parameters of `pooling`, for both its walks.

use bytemuck::{Pod, Zeroable};

use super::{Divisor, Job};

/// The highest window whose packed columns hold their sums.
pub const PACKED_COLUMN_ROWS: usize = 257;

/// A team takes a *segment* of a *line*, or row, of windows, through a *strip* of lines. Teams are numbered by segment,
/// strip and matrix, the fastest first.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct PoolingParams {
    pub job: Job,
    /// How many teams share each of those, and how many there are in all.
    pub segments: Divisor,
    pub strips: Divisor,
    pub teams: u32,
    /// Lines in a full strip, and windows and results in a full segment.
    pub lines: u32,
    pub windows: u32,
    pub results: u32,
    /// Elements from one window's first to the next one's, and in a window, all channels counted.
    pub step: u32,
    pub size: u32,
    /// Every window is made of whole, aligned groups of 2^fold_log2 elements, each of which leaves one state.
    pub fold_log2: u32,
    /// `step` and `size`, in states.
    pub state_step: u32,
    pub state_size: u32,
    /// 2^31 / channels, rounded up.
    pub channels_reciprocal: u32,

    /// The rest is for the walk over one line. A team has 2^team_log2 threads, of which each 2^group_log2 finish one
    /// result together.
    pub team_log2: u32,
    pub group_log2: u32,
    /// Whether every row starts on a chunk's boundary.
    pub aligned: u32,
    /// Whether values lie side by side and are rounded directly, so that several may be finished at a time.
    pub batches: u32,
    /// The first segment's first element, which is padding if this is negative, and the elements in a row.
    pub row_start: i64,
    pub row_len: i64,
}
