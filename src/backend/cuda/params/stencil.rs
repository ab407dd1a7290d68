//! The parameters of `stencil`.

use bytemuck::{Pod, Zeroable};

use super::{Divisor, Job};

/// A thread has up to this many rows of results, and a bit for each.
pub const STENCIL_ROWS: usize = 32;

/// Threads are numbered by channels, windows, strip of rows and matrix, the fastest first.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct StencilParams {
    pub job: Job,
    /// How many threads share each of those.
    pub channels: Divisor,
    pub windows: Divisor,
    pub strips: Divisor,
    /// Rows of results in a full strip.
    pub rows: u32,
    /// A `Branch`.
    pub branch: u32,
    /// A thread's results in each row, which have consecutive numbers.
    pub results: u32,
    pub pixel_bits: u32,
}
