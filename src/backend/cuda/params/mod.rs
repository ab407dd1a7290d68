//! The data that the host and the kernels share. cbindgen turns this folder into `kernels/params.h`.

mod accumulate;
mod filter;
mod members;
mod pooling;
mod serial;
mod sieve;
mod sliding;
mod sliding_sums;
mod stencil;
mod teams;
mod transpose;

pub use accumulate::*;
use bytemuck::{Pod, Zeroable};
pub use filter::*;
pub use members::*;
pub use pooling::*;
pub use serial::*;
pub use sieve::*;
pub use sliding::*;
pub use sliding_sums::*;
pub use stencil::*;
pub use teams::*;
pub use transpose::*;

/// How many digits an [`ExactSum`] has: enough for 2^63 times the largest double.
pub const SUM_DIGITS: usize = 68;
/// The digit of an [`ExactSum`] that counts ones.
pub const SUM_UNIT_DIGIT: usize = 34;

/// A sum met a NaN that it did not skip.
pub const SAW_NAN: u32 = 1;
/// A sum met +inf.
pub const SAW_PLUS_INFINITY: u32 = 2;
/// A sum met -inf.
pub const SAW_MINUS_INFINITY: u32 = 4;

/// A Kulisch accumulator: a sum without any rounding. All zero is the empty sum.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct ExactSum {
    /// The finite terms. Digit i has the weight 2^(32 * (i - SUM_UNIT_DIGIT)), and may exceed 32 bits or be negative.
    pub digits: [i64; SUM_DIGITS],
    /// How many NaNs were left out.
    pub skipped: u64,
    /// Any of the `SAW_*` bits.
    pub specials: u32,
    /// How many warps have added their part.
    pub arrivals: u32,
}

/// Divides by multiplying: n / value = high half of (2 * n * magic) >> shift, for n below 2^63, or below 2^31 with
/// `magic32` in 32-bit arithmetic.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Divisor {
    pub value: u64,
    pub magic: u64,
    pub magic32: u32,
    pub shift: u32,
}

/// A number's layout.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub bytes: u32,
    /// 0 for an integer.
    pub fraction_bits: u32,
    /// The bits of a float's +inf, or of an integer's largest value.
    pub highest: u64,
    /// An integer's smallest value.
    pub lowest: i64,
    /// The bits of a float's positive quiet NaN.
    pub nan: u64,
}

/// Maps an element's bits to an unsigned key, such that the largest key wins:
/// ((bits ^ (negative ? negative_flip : 0)) + (negative ? negative_add : 0)) * scale + offset, with the element in the
/// top bits of a word.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug, Default)]
pub struct Keys {
    pub negative_flip: u64,
    /// 1 for the max-abs of signed integers, which only the reducers with indices can take.
    pub negative_add: u64,
    /// `negative_flip` for floats, else 0: undoes it on a result.
    pub result_flip: u64,
    /// -1 for a min, else 1.
    pub scale: u64,
    /// Makes signed order unsigned, and wraps the NaNs of one sign round to the other's end.
    pub offset: u64,
    /// key * scale + result_offset undoes those two steps.
    pub result_offset: u64,
    /// An element in the top bits of a word is a NaN if twice that word exceeds this.
    pub twice_highest: u64,
    /// Keys above this one are NaNs that tie with it.
    pub ceiling: u64,
}

/// Result i has taps at the positions start + i * step + j * dilation for j < size; those in [0, len) are real.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Axis {
    pub len: i64,
    pub results: Divisor,
    pub size: i64,
    pub step: i64,
    pub dilation: i64,
    pub start: i64,
    /// A window that starts in [0, unclipped_starts) has only real taps.
    pub unclipped_starts: u64,
    /// Taps in [counted_start, counted_end) count towards a mean's divisor.
    pub counted_start: i64,
    pub counted_end: i64,
    /// Bytes from one position to the next, and from one tap to the next.
    pub stride: i64,
    pub tap_stride: i64,
    /// What one position, one tap and one result each add to the reported index.
    pub index_weight: i64,
    pub tap_weight: i64,
    pub result_weight: i64,
    pub values_stride: i64,
    pub indices_stride: i64,
}

/// A normalised problem. Results are numbered with `channels` fastest and `batch` slowest; only the two axes between
/// them reduce. An absent output has the address 0.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Job {
    pub data: u64,
    /// No load may reach outside [data_start, data_end).
    pub data_start: u64,
    pub data_end: u64,
    pub values: u64,
    pub indices: u64,
    pub first_index: i64,
    pub results: u64,
    pub channels: Axis,
    pub inner: Axis,
    pub outer: Axis,
    pub batch: Axis,
    /// The elements' format, but unsigned for the max-abs of integers.
    pub input: Format,
    pub output: Format,
    pub keys: Keys,
    /// A word of elements that change no result. For a sum of integers those are the lowest, and so the sign bits.
    pub filler: u64,
    /// Where a max and a min are taken together, the job is the max's, and this is the min's filler.
    pub min_filler: u64,
    /// The elements of a window that is not clipped, and its divisor, which is 1 for a sum.
    pub full_elements: u64,
    pub full_divisor: Divisor,
    /// A power of two that keeps every sum of scaled terms from overflowing, and its reciprocal.
    pub term_scale: f32,
    pub result_scale: f32,
    pub divides: u32,
    pub skips_nan: u32,
    /// Whether the results have another format than the elements for which the kernel is compiled.
    pub converts: u32,
    /// Whether a load of the aligned word or chunk around an element could leave the input.
    pub has_ragged_ends: u32,
}
