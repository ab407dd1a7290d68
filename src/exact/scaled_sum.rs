//! An exact sum of a few terms of like size in one 128-bit integer, scaled to the first of them.
//!
//! It is far cheaper to start and to round than a Kulisch accumulator, which matters for small windows and small calls.

use std::hint;

use super::{Finite, Number};
use crate::problem::Dtype;

/// A float's last place may lie this many binades above the sum's.
const BINADES: u32 = 64;
/// How many of those lie below the first term's.
const BINADES_BELOW: i32 = 40;

#[derive(Clone, Copy)]
pub struct ScaledSum {
    units: i128,
    /// A unit is 2 to this power. It follows the terms for as long as the sum is zero.
    exponent: i32,
    is_exact: bool,
}

impl ScaledSum {
    pub const ZERO: Self = Self { units: 0, exponent: 0, is_exact: true };
    /// A term is below 2^(53 + 63) units, so this many stay below 2^127.
    pub const MOST_TERMS: usize = 1 << (i128::BITS - f64::MANTISSA_DIGITS - BINADES);

    /// Adds the term of an element. All elements have the same type.
    #[inline(always)]
    pub fn add(&mut self, dtype: Dtype, term: Number) {
        let Number::Finite(term) = term else {
            self.is_exact = false;
            return;
        };
        let mut units = term.magnitude;
        if dtype.is_float() {
            if self.units == 0 {
                self.exponent = term.exponent - BINADES_BELOW;
            }
            let shift = (term.exponent - self.exponent) as u32;
            self.is_exact &= shift < BINADES || units == 0;
            units *= u128::from(1_u64 << (shift % BINADES));
        }
        self.units += hint::select_unpredictable(term.negative, units.wrapping_neg(), units) as i128;
    }

    /// `None` where a term was too large, too small or not finite.
    #[inline(always)]
    pub fn total(&self) -> Option<Number> {
        let (negative, magnitude) = (self.units < 0, self.units.unsigned_abs());
        let exponent = if magnitude == 0 { 0 } else { self.exponent };
        self.is_exact.then_some(Number::Finite(Finite { negative, magnitude, exponent, inexact: false }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exact::KulischSum;

    #[test]
    fn a_scaled_sum_is_the_kulisch_sum_or_none() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut totals = 0;
        for _ in 0..3000 {
            let (mut short, mut long) = (ScaledSum::ZERO, KulischSum::ZERO);
            let (centre, spread) = (random.u64(..2048), random.u64(..30));
            for _ in 0..ScaledSum::MOST_TERMS >> random.u32(..11) {
                let exponent = (centre + random.u64(..=spread) + random.u64(..=spread)).min(2047);
                let bits = exponent << 52 | random.u64(..) & !(0x7ff << 52);
                short.add(Dtype::F64, Number::from_bits(Dtype::F64, bits));
                long.add(Number::from_bits(Dtype::F64, bits), false);
            }
            if let Some(total) = short.total() {
                assert_eq!(total.divided_by(3).to_bits(Dtype::F64), long.finish(Some(3), Dtype::F64));
                totals += 1;
            }
        }
        assert!((1000..2900).contains(&totals), "{totals}");
    }

    #[test]
    fn the_most_terms_of_the_largest_size_fit() {
        let (mut sum, large) = (ScaledSum::ZERO, 2f64.powi(BINADES as i32 - BINADES_BELOW).next_down());
        sum.add(Dtype::F64, Number::from_bits(Dtype::F64, 1f64.to_bits()));
        (1..ScaledSum::MOST_TERMS).for_each(|_| sum.add(Dtype::F64, Number::from_bits(Dtype::F64, large.to_bits())));
        let expected = large.mul_add((ScaledSum::MOST_TERMS - 1) as f64, 1.0);
        assert_eq!(sum.total().map(|total| total.to_bits(Dtype::F64)), Some(expected.to_bits()));
    }
}
