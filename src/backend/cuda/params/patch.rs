//! The parameters of `patch`.

use bytemuck::{Pod, Zeroable};

use super::{Divisor, Job};

/// The forms of `patch`: a thread takes single elements, a chunk of lanes, the windows that end in a chunk, or those
/// that are centred in one.
pub const PATCH_ELEMENTS: u32 = 0;
pub const PATCH_LANES: u32 = 1;
pub const PATCH_RUN: u32 = 2;
pub const PATCH_CENTRED: u32 = 3;
/// A thread of `patch` loads up to this many words in a lap, and has up to this many rows of results.
pub const PATCH_LAP_WORDS: usize = 24;
pub const PATCH_ROWS: usize = 32;

/// Threads are numbered by lanes, windows, strip of rows and matrix, the fastest first.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct PatchParams {
    pub job: Job,
    /// How many threads share each of those.
    pub lanes: Divisor,
    pub windows: Divisor,
    pub strips: Divisor,
    /// Rows of results in a full strip.
    pub rows: u32,
    pub form: u32,
    pub pixel_bits: u64,
}
