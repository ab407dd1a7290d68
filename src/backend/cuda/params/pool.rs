//! The parameters of `pool`.

use bytemuck::{Pod, Zeroable};

use super::{Divisor, Job};

/// A warp of `pool` finishes this many *lines*, or rows of results, together.
pub const POOL_LINES: usize = 4;
/// The highest window whose columns' sums fit 16 bits, and the most elements in a mean.
pub const POOL_HEIGHT: usize = 257;
pub const POOL_MEAN_AREA: usize = 2048;

/// Warps are numbered by segment of a line, strip of lines and matrix, the fastest first.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct PoolParams {
    pub job: Job,
    /// How many warps share each of those, and how many there are in all.
    pub segments: Divisor,
    pub strips: Divisor,
    pub warps: u32,
    /// Windows in a full segment, and lines in a full strip.
    pub windows: u32,
    pub lines: u32,
    /// 2^31 / lanes, rounded up.
    pub lanes_reciprocal: u32,
}
