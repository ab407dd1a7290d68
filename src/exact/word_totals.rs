//! The sum, and the sum of squares, of elements that each fit one word on a scale that they share.
//!
//! That holds for all integers, and for most small sets of floats. It takes a few instructions for each element, and
//! nothing to start, which matters for small calls and for the redo of small windows.

use ruint::aliases::U256;

use super::{Finite, Number, Taps};
use crate::problem::{Dtype, Encoding};

pub struct WordTotals {
    sum: i128,
    /// The lower 128 bits of the sum of the squares, and the carries out of those.
    squares: (u128, u64),
    /// A unit is 2 to this power.
    pub exponent: i32,
}

impl WordTotals {
    /// More floats than this seldom fit, and would be read once in vain.
    const MOST_FLOATS: usize = 1 << 10;

    /// `None` where a float is not finite, or they lie too far apart. Without `SQUARES`, their sum is 0.
    #[inline(always)]
    pub fn of<const SQUARES: bool>(dtype: Dtype, taps: &impl Taps) -> Option<Self> {
        match (dtype, dtype.size()) {
            (Dtype::F32, _) => Self::of_floats::<SQUARES>(Dtype::F32, 4, taps),
            (Dtype::F64, _) => Self::of_floats::<SQUARES>(Dtype::F64, 8, taps),
            (Dtype::F16 | Dtype::Bf16, _) => Self::of_floats::<SQUARES>(dtype, 2, taps),
            (_, 1) => Some(Self::of_integers::<SQUARES>(dtype, 1, taps)),
            (_, 2) => Some(Self::of_integers::<SQUARES>(dtype, 2, taps)),
            (_, 4) => Some(Self::of_integers::<SQUARES>(dtype, 4, taps)),
            _ => Some(Self::of_integers::<SQUARES>(dtype, 8, taps)),
        }
    }

    pub fn sum(&self) -> Number {
        let (negative, magnitude) = (self.sum < 0, self.sum.unsigned_abs());
        Number::Finite(Finite { negative, magnitude, exponent: self.exponent, inexact: false })
    }

    /// The magnitude of the sum, and the sum of the squares. For at most 2^47 elements, they are below 2^111 and 2^175.
    pub fn magnitudes(&self) -> [U256; 2] {
        let (low, carries) = self.squares;
        [U256::from(self.sum.unsigned_abs()), U256::from_limbs([low as u64, (low >> 64) as u64, carries, 0])]
    }

    #[inline(always)]
    fn add<const SQUARES: bool>(&mut self, units: i128, magnitude: u64) {
        self.sum += units;
        if SQUARES {
            let (low, carries) = self.squares.0.overflowing_add(u128::from(magnitude) * u128::from(magnitude));
            self.squares = (low, self.squares.1 + u64::from(carries));
        }
    }

    #[inline(always)]
    fn of_integers<const SQUARES: bool>(dtype: Dtype, size: usize, taps: &impl Taps) -> Self {
        let sign = u64::from(dtype.encoding() == Encoding::Signed) << (8 * size - 1);
        let mut totals = Self { sum: 0, squares: (0, 0), exponent: 0 };
        taps.for_each(
            size,
            #[inline(always)]
            |bits, _| totals.add::<SQUARES>(i128::from(bits ^ sign) - i128::from(sign), (bits ^ sign).abs_diff(sign)),
        );
        totals
    }

    #[inline(always)]
    fn of_floats<const SQUARES: bool>(dtype: Dtype, size: usize, taps: &impl Taps) -> Option<Self> {
        let Encoding::Float { fraction_bits } = dtype.encoding() else { unreachable!("the type is a float") };
        if taps.count() > Self::MOST_FLOATS {
            return None;
        }
        let (absolute, mut largest, mut below_least) = (u64::MAX >> (65 - 8 * size), 0, u64::MAX);
        // Taking one off wraps a zero round to the top.
        taps.for_each(size, |bits, _| {
            (largest, below_least) = (largest.max(bits & absolute), below_least.min((bits & absolute).wrapping_sub(1)));
        });
        // Subnormals have the last place of the first binade.
        let (binade, least) = (|bits: u64| (bits >> fraction_bits).saturating_sub(1), below_least.min(largest));
        let Number::Finite(Finite { exponent, .. }) = Number::from_bits(dtype, least) else { return None };
        if largest >= dtype.largest_magnitude() || binade(largest) - binade(least) + u64::from(fraction_bits) >= 63 {
            return None;
        }
        let (mut totals, lowest) = (Self { sum: 0, squares: (0, 0), exponent }, binade(least));
        taps.for_each(
            size,
            #[inline(always)]
            |bits, _| {
                let own = binade(bits & absolute);
                // The shift is out of range only for a zero.
                let magnitude =
                    ((bits & absolute) - (own << fraction_bits)).wrapping_shl(own.wrapping_sub(lowest) as u32);
                let sign = (bits << (64 - 8 * size)).cast_signed() >> 63;
                totals.add::<SQUARES>(((magnitude.cast_signed() ^ sign) - sign).into(), magnitude);
            },
        );
        Some(totals)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exact::{Moments, Quadratic, quadratic::Totals};
    use crate::problem::Op;

    impl Taps for Vec<u64> {
        fn count(&self) -> usize {
            self.len()
        }

        fn for_each(&self, _: usize, mut visit: impl FnMut(u64, i64)) {
            self.iter().for_each(|&bits| visit(bits, 0));
        }
    }

    #[test]
    fn word_totals_are_the_kulisch_totals_or_none() {
        let (mut random, mut fitting) = (fastrand::Rng::with_seed(1), 0);
        for dtype in Dtype::ALL.into_iter().flat_map(|dtype| [dtype; 2000]) {
            let (all, level) = (u64::MAX >> (64 - dtype.bits()), random.u64(..) >> random.choice([0, 0, 63]).unwrap());
            let varying = all >> random.u32(..dtype.bits().min(14)) | (all / 2 + 1);
            let element = |_| if random.u8(..9) == 0 { 0 } else { (level ^ random.u64(..) & varying) & all };
            let (taps, mut moments): (Vec<u64>, _) = ((0..level % 20).map(element).collect(), Moments::ZERO);
            let Some(totals) = WordTotals::of::<true>(dtype, &taps) else { continue };
            taps.iter().for_each(|&bits| moments.add(Number::from_bits(dtype, bits), false));
            let ([sum, squares], n) = (totals.magnitudes(), taps.len() as u64);
            assert_eq!(totals.sum().to_bits(Dtype::F64), moments.sum.finish(None, Dtype::F64), "{dtype} {taps:x?}");
            let totals = Totals { sum, squares, exponent: totals.exponent };
            let variance = totals.finish(Quadratic::of(Op::Variance).unwrap(), n, Dtype::F64);
            assert_eq!(variance, moments.finish(Op::Variance, n, n, Dtype::F64), "{dtype} {taps:x?}");
            fitting += usize::from(dtype.is_float());
        }
        assert!((3000..7900).contains(&fitting), "{fitting}");
    }
}
