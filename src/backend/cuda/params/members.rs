//! The outputs of the kernels that serve a whole bundle. They are those kernels' third argument.

use bytemuck::{Pod, Zeroable};

use super::{ExactSum, Format, Missing};

pub const MOST_MEMBERS: usize = 16;

/// With m values, their sum S, the sum Q of their squares and the divisor n, a numerator is m, S, Q or n * Q - S^2.
pub const VALUES: u32 = 0;
pub const SUM: u32 = 1;
pub const SQUARES: u32 = 2;
pub const DEVIATIONS: u32 = 3;

/// How many digits the squares of an [`ExactMoments`] have: enough for 2^63 times the largest double's.
pub const SQUARE_DIGITS: usize = 134;

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Linear {
    pub slope: f32,
    pub offset: f32,
}

/// Where the job has a value at v and an index at i, this output has them at v * ratio + values_offset and
/// i + indices_offset.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Member {
    pub format: Format,
    pub values_offset: u64,
    pub indices_offset: u64,
    pub ratio: u32,
    /// For an extreme: which one, and whether it has another format than the elements.
    pub is_min: u32,
    pub converts: u32,
    /// For the other ops: the numerator, and whether it is divided by n. `DEVIATIONS` are divided once more, by
    /// n - is_sample.
    pub numerator: u32,
    pub divides: u32,
    pub is_sample: u32,
    pub takes_root: u32,
    pub padding: u32,
    /// Those two divisors again, as functions of n.
    pub factors: [Linear; 2],
    /// For the kernels that sift.
    pub missing: Missing,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct Members {
    pub count: u64,
    pub at: [Member; MOST_MEMBERS],
}

/// A sum and a sum of squares without any rounding. All zero is that of no elements.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct ExactMoments {
    pub sum: ExactSum,
    /// As the sum's digits, with twice as many below the one that counts ones.
    pub squares: [i64; SQUARE_DIGITS],
}
