//! The data that the host and the kernels share. cbindgen turns this file into `kernels/params.h`.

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

/// A sum without any rounding. All zero is the empty sum.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ExactSum {
    /// The finite terms. Digit i has the weight 2^(32 * (i - SUM_UNIT_DIGIT)), and may exceed 32 bits or be negative.
    pub digits: [i64; SUM_DIGITS],
    /// How many NaNs were left out.
    pub skipped: u64,
    /// Any of the `SAW_*` bits.
    pub specials: u32,
    /// How many blocks have added their part.
    pub arrivals: u32,
}
