//! A Kulisch accumulator: a fixed-point number so long that it holds any sum of doubles without rounding.

use std::hint;

use super::{Finite, Number};
use crate::problem::Dtype;

const DIGIT_BITS: u32 = 32;
const DIGIT_MASK: i64 = (1 << DIGIT_BITS) - 1;
/// A term changes a digit by at most 2^32, and a carry leaves it below 2^32, so it stays within 2^32 * (2^30 + 1) <
/// 2^63.
const TERMS_BETWEEN_CARRIES: u32 = 1 << 30;

/// The exact sum of fewer than 2^63 elements of any type.
#[derive(Clone, Copy, Debug)]
pub struct KulischSum {
    /// The finite terms. Digit `i` has the weight `2^(32 * (i - UNIT_DIGIT))`, and may be negative or await a carry.
    digits: [i64; Self::DIGITS],
    terms_since_carry: u32,
    pub saw_nan: bool,
    pub saw_plus_infinity: bool,
    pub saw_minus_infinity: bool,
    /// How many NaNs were left out.
    pub skipped: u64,
}

impl KulischSum {
    /// Enough to reach from the smallest double to 2^63 times the largest.
    pub const DIGITS: usize = 68;
    /// The digit that counts ones.
    pub const UNIT_DIGIT: usize = 34;

    pub const ZERO: Self = Self {
        digits: [0; Self::DIGITS],
        terms_since_carry: 0,
        saw_nan: false,
        saw_plus_infinity: false,
        saw_minus_infinity: false,
        skipped: 0,
    };

    /// Adds a term whose magnitude is below 2^64, as an element's is.
    #[inline(always)]
    pub fn add(&mut self, term: Number, skip_nan: bool) {
        match term {
            Number::Finite(term) => self.add_term(term.negative, term.magnitude as u64, term.exponent),
            Number::Infinite { negative: true } => self.saw_minus_infinity = true,
            Number::Infinite { negative: false } => self.saw_plus_infinity = true,
            Number::Nan if skip_nan => self.skipped += 1,
            Number::Nan => self.saw_nan = true,
        }
    }

    /// Adds `multiple * 2^exponent`, with an exponent from -1074 to 1023.
    #[inline]
    pub fn add_scaled(&mut self, multiple: i64, exponent: i32) {
        self.add_term(multiple < 0, multiple.unsigned_abs(), exponent);
    }

    /// The finite terms as one integer, lowest digit first.
    pub fn twos_complement(&self) -> [u32; Self::DIGITS] {
        let mut carried = *self;
        carried.add_digits(&[0; Self::DIGITS]);
        carried.digits.map(|digit| digit as u32)
    }

    pub fn from_twos_complement(words: &[u32; Self::DIGITS]) -> Self {
        let mut digits = words.map(i64::from);
        digits[Self::DIGITS - 1] = words[Self::DIGITS - 1].cast_signed().into();
        Self { digits, ..Self::ZERO }
    }

    /// Adds a finite sum, given as digits with the weights of this one's. Each may be any `i64`.
    pub fn add_digits(&mut self, digits: &[i64; Self::DIGITS]) {
        let mut carry = 0;
        for (digit, &other) in self.digits.iter_mut().zip(digits) {
            carry += i128::from(*digit) + i128::from(other);
            *digit = carry as i64 & DIGIT_MASK;
            carry >>= DIGIT_BITS;
        }
        self.digits[Self::DIGITS - 1] |= (carry << DIGIT_BITS) as i64;
        self.terms_since_carry = 0;
    }

    pub fn merge(&mut self, other: &Self) {
        self.add_digits(&other.digits);
        self.saw_nan |= other.saw_nan;
        self.saw_plus_infinity |= other.saw_plus_infinity;
        self.saw_minus_infinity |= other.saw_minus_infinity;
        self.skipped += other.skipped;
    }

    /// The bits of the sum or, with `positions`, of the mean, rounded once. The skipped NaNs are among the positions,
    /// and are taken off here.
    pub fn finish(&self, positions: Option<u64>, output: Dtype) -> u64 {
        self.total().divided_by(positions.map_or(1, |positions| positions - self.skipped)).to_bits(output)
    }

    #[inline(always)]
    fn add_term(&mut self, negative: bool, magnitude: u64, exponent: i32) {
        let position = (exponent + (Self::UNIT_DIGIT as u32 * DIGIT_BITS) as i32) as u32;
        let shifted = u128::from(magnitude) << (position % DIGIT_BITS);
        let signed = hint::select_unpredictable(negative, shifted.wrapping_neg(), shifted);
        let parts = [signed as i64 & DIGIT_MASK, (signed >> DIGIT_BITS) as i64 & DIGIT_MASK, (signed >> 64) as i64];
        for (digit, part) in self.digits[(position / DIGIT_BITS) as usize..][..3].iter_mut().zip(parts) {
            *digit += part;
        }
        self.terms_since_carry += 1;
        if self.terms_since_carry == TERMS_BETWEEN_CARRIES {
            self.add_digits(&[0; Self::DIGITS]);
        }
    }

    /// The sum before any rounding.
    pub fn total(&self) -> Number {
        match (self.saw_nan, self.saw_plus_infinity, self.saw_minus_infinity) {
            (false, false, false) => self.finite_total(),
            (false, plus, negative) if plus != negative => Number::Infinite { negative },
            _ => Number::Nan,
        }
    }

    fn finite_total(&self) -> Number {
        let Some(first) = self.digits.iter().position(|&digit| digit != 0) else { return Number::from(0) };
        let last = self.digits.iter().rposition(|&digit| digit != 0).unwrap_or(first);
        let digits = &self.digits[first..=last];
        let negative = digits.iter().fold(0, |carry, digit| (carry + digit) >> DIGIT_BITS) < 0;

        // Four zeros come first, so that five digits can be read from the top of any sum.
        let mut absolute = [0; 4 + Self::DIGITS + 1];
        let (mut carry, mut top) = (0, None);
        for (i, &digit) in digits.iter().chain(&[0]).enumerate() {
            carry += if negative { -digit } else { digit };
            absolute[4 + i] = carry as u32;
            top = if carry as u32 != 0 { Some(i) } else { top };
            carry >>= DIGIT_BITS;
        }
        let Some(top) = top else { return Number::from(0) };
        let leading = absolute[top + 1..top + 5].iter().rfold(0, |high, &low| high << DIGIT_BITS | u128::from(low));
        let shift = leading.leading_zeros();
        let next = u64::from(absolute[top]) << shift;
        Number::Finite(Finite {
            negative,
            magnitude: leading << shift | u128::from(next >> DIGIT_BITS),
            exponent: ((first + top) as i32 - 3 - Self::UNIT_DIGIT as i32) * DIGIT_BITS as i32 - shift as i32,
            inexact: next as u32 != 0 || absolute[..top].iter().any(|&digit| digit != 0),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum_of(values: &[f64]) -> KulischSum {
        let mut sum = KulischSum::ZERO;
        values.iter().for_each(|value| sum.add(Number::from_bits(Dtype::F64, value.to_bits()), false));
        sum
    }

    #[test]
    fn terms_that_cancel_leave_the_rounded_sum_of_the_rest() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let [a, b, c] = [(); 3].map(|()| f64::from_bits(random.u64(..0x7ff << 52) | random.u64(..) << 63));
            let b = if random.bool() { b } else { a * (random.f64() - 1.0) };
            let mut sum = sum_of(&[c, a, c]);
            sum.merge(&sum_of(&[-c, b, -c]));
            assert_eq!(sum.finish(None, Dtype::F64), (a + b).to_bits(), "{a:e} {b:e} {c:e}");
        }
    }

    #[test]
    fn the_smallest_term_breaks_a_tie() {
        let tie = |nudge| f64::from_bits(sum_of(&[1.0, f64::EPSILON / 2.0, nudge]).finish(None, Dtype::F64));
        assert_eq!([-5e-324, 0.0, 5e-324].map(tie), [1.0, 1.0, 1.0 + f64::EPSILON]);
    }

    #[test]
    fn the_largest_sum_has_the_largest_mean() {
        for extreme in [f64::MAX, f64::MIN] {
            let mut sum = sum_of(&[extreme]);
            (0..62).for_each(|_| sum.merge(&{ sum }));
            assert_eq!(sum.finish(Some(1 << 62), Dtype::F64), extreme.to_bits());
            assert_eq!(sum.finish(None, Dtype::F64), (extreme * 2.0).to_bits());
        }
    }
}
