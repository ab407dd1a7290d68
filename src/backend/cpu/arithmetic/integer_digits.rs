//! Integers and their squares as a few digits each, which 64-bit lanes can add up without passing carries on.

use num_traits::AsPrimitive;

use super::formats::Element;
use crate::exact::Word;
use crate::problem::Dtype;

/// Digit `i` of a number has the weight `2^(DIGIT_BITS * i)`.
pub const DIGIT_BITS: i32 = 32;
/// The most digits of an integer and its square together.
pub const MOST_INTEGER_DIGITS: usize = 6;

/// How many digits an integer has, and how many its square.
pub const fn digit_counts(dtype: Dtype) -> [usize; 2] {
    match dtype.size() {
        ..4 => [1, 1],
        4 => [1, 2],
        _ => [2, 4],
    }
}

/// The most integers whose digits add up to less than 2^63. A digit is below 2^16 for bytes, below `3 * 2^32` for
/// 64-bit types, and below 2^32 for the others.
pub const fn most_integers(dtype: Dtype) -> usize {
    match dtype.size() {
        1 => 1 << 47,
        ..8 => 1 << 31,
        _ => 1 << 29,
    }
}

pub trait Integer: Element + Word + AsPrimitive<i32> + AsPrimitive<i64> {
    /// Its own digits and then those of its square, each lowest first, and then zeros. All the digits of a number have
    /// its sign.
    ///
    /// Nothing overflows. Wrapping only keeps the checks of a debug build out of the loops.
    #[inline(always)]
    fn digits(self) -> [i64; MOST_INTEGER_DIGITS] {
        let (low, high) = (|word: u64| word & 0xffff_ffff, |word: u64| word >> DIGIT_BITS);
        let (short, wide): (i32, i64) = (self.as_(), self.as_());
        match size_of::<Self>() {
            ..4 => [wide, short.wrapping_mul(short).cast_unsigned().into(), 0, 0, 0, 0],
            4 => {
                let square = wide.wrapping_mul(wide).cast_unsigned();
                [wide, low(square) as i64, high(square) as i64, 0, 0, 0]
            }
            _ => {
                let magnitude = if self < Self::zero() { wide.unsigned_abs() } else { wide.cast_unsigned() };
                let (upper, lower) = (high(magnitude), low(magnitude));
                let (top, middle, bottom) =
                    (upper.wrapping_mul(upper), upper.wrapping_mul(lower), lower.wrapping_mul(lower));
                let signed = |digit: u64| if self < Self::zero() { digit.wrapping_neg() } else { digit }.cast_signed();
                [
                    signed(lower),
                    signed(upper),
                    low(bottom) as i64,
                    high(bottom).wrapping_add(low(middle) << 1) as i64,
                    low(top).wrapping_add(high(middle) << 1) as i64,
                    high(top) as i64,
                ]
            }
        }
    }
}

impl<E: Element + Word + AsPrimitive<i32> + AsPrimitive<i64>> Integer for E {}
