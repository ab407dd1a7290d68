//! A Kulisch accumulator: a fixed-point number so long that it holds any sum of doubles without rounding.

use super::Number;
use super::long_sum::LongSum;
use crate::problem::Dtype;

/// Enough digits to reach from the smallest double to 2^63 times the largest.
type FiniteSum = LongSum<68, 34>;

/// The exact sum of fewer than 2^63 elements of any type.
#[derive(Clone, Copy, Debug)]
pub struct KulischSum {
    finite: FiniteSum,
    pub saw_nan: bool,
    pub saw_plus_infinity: bool,
    pub saw_minus_infinity: bool,
    /// How many NaNs were left out.
    pub skipped: u64,
}

impl KulischSum {
    pub const DIGITS: usize = FiniteSum::DIGITS;
    /// Digit `i` has the weight `2^(32 * (i - UNIT_DIGIT))`.
    pub const UNIT_DIGIT: usize = FiniteSum::UNIT_DIGIT;

    pub const ZERO: Self = Self {
        finite: FiniteSum::ZERO,
        saw_nan: false,
        saw_plus_infinity: false,
        saw_minus_infinity: false,
        skipped: 0,
    };

    /// Adds a term whose magnitude is below 2^64, as an element's is.
    #[inline(always)]
    pub fn add(&mut self, term: Number, skip_nan: bool) {
        match term {
            Number::Finite(term) => self.finite.add_term(term.negative, term.magnitude as u64, term.exponent),
            Number::Infinite { negative: true } => self.saw_minus_infinity = true,
            Number::Infinite { negative: false } => self.saw_plus_infinity = true,
            Number::Nan if skip_nan => self.skipped += 1,
            Number::Nan => self.saw_nan = true,
        }
    }

    /// As [`LongSum::add_scaled`].
    #[inline]
    pub fn add_scaled(&mut self, multiple: i64, exponent: i32) {
        self.finite.add_scaled(multiple, exponent);
    }

    /// The sum of the finite terms.
    pub(super) fn finite(&self) -> &FiniteSum {
        &self.finite
    }

    pub(super) fn from_twos_complement(words: &[u32; Self::DIGITS]) -> Self {
        Self { finite: FiniteSum::from_twos_complement(words), ..Self::ZERO }
    }

    /// Adds a finite sum, given as digits with the weights of this one's. Each may be any `i64`.
    pub fn add_digits(&mut self, digits: &[i64; Self::DIGITS]) {
        self.finite.add_digits(digits);
    }

    /// Whether each term that was not skipped is finite.
    pub fn is_finite(&self) -> bool {
        !(self.saw_nan || self.saw_plus_infinity || self.saw_minus_infinity)
    }

    pub fn merge(&mut self, other: &Self) {
        self.finite.merge(&other.finite);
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

    /// The sum before any rounding.
    pub fn total(&self) -> Number {
        match (self.saw_nan, self.saw_plus_infinity, self.saw_minus_infinity) {
            (false, false, false) => self.finite.carried().to_number(),
            (false, plus, negative) if plus != negative => Number::Infinite { negative },
            _ => Number::Nan,
        }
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
