//! The exact reducer of the count, and of the ops that use the squares.

use std::hint;

use ruint::aliases::U256;

use super::{ExactReducer, Outcome, Taps, for_each_number};
use crate::exact::quadratic::Totals;
use crate::exact::word_totals::WordTotals;
use crate::exact::{Finite, Moments, Number, Quadratic};
use crate::problem::{Dtype, Encoding, Op, Problem};

pub struct ExactMoments {
    op: Op,
    dtype: Dtype,
    output: Dtype,
    skip_nan: bool,
}

impl ExactMoments {
    pub fn new(problem: &Problem) -> Self {
        Self { op: problem.op, dtype: problem.dtype, output: problem.output_dtype, skip_nan: problem.skip_nan }
    }

    /// The exponent of a unit that each value is a multiple of, and how many bits the largest then has. `None` where a
    /// value is not finite.
    #[inline(always)]
    fn scale(&self, taps: &impl Taps) -> Option<(i32, u32)> {
        let Encoding::Float { fraction_bits } = self.dtype.encoding() else { unreachable!("integers fit words") };
        let (mut least, mut greatest, mut are_finite) = (i32::MAX, i32::MIN, true);
        for_each_number(
            self.dtype,
            taps,
            #[inline(always)]
            |_, element| match element {
                Number::Finite(Finite { magnitude: 0, .. }) => {}
                Number::Finite(Finite { exponent, .. }) => {
                    (least, greatest) = (least.min(exponent), greatest.max(exponent));
                }
                Number::Nan if self.skip_nan => {}
                Number::Nan | Number::Infinite { .. } => are_finite = false,
            },
        );
        are_finite
            .then(|| if least > greatest { (0, 0) } else { (least, greatest.abs_diff(least) + fraction_bits + 1) })
    }

    /// The result from 256-bit totals, which are far cheaper to start and to round than [`Moments`]. `None` where the
    /// values are too many or too far apart for that.
    #[inline(always)]
    fn short_result(&self, op: Quadratic, taps: &impl Taps, positions: u64) -> Option<u64> {
        if let Some(totals) = WordTotals::of::<true>(self.dtype, taps) {
            let [sum, squares] = totals.magnitudes();
            return Some(Totals { sum, squares, exponent: totals.exponent }.finish(op, positions, self.output));
        }
        // |S| < n * 2^bits <= 2^127, so both S² and nQ are below 2^254.
        let (exponent, _) = self.scale(taps).filter(|(_, bits)| *bits < 64 + positions.leading_zeros())?;
        let (mut sum, mut squares, mut n) = (0_i128, U256::ZERO, positions);
        for_each_number(
            self.dtype,
            taps,
            #[inline(always)]
            |_, element| {
                let Number::Finite(element) = element else { return n -= 1 };
                // The shift is out of range only for a zero.
                let units = element.magnitude.wrapping_shl((element.exponent - exponent) as u32);
                sum += hint::select_unpredictable(element.negative, units.wrapping_neg(), units) as i128;
                let units = U256::from_limbs([units as u64, (units >> 64) as u64, 0, 0]);
                squares += units.wrapping_mul(units);
            },
        );
        Some(Totals { sum: U256::from(sum.unsigned_abs()), squares, exponent }.finish(op, n, self.output))
    }
}

impl ExactReducer for ExactMoments {
    /// With the number of elements, skipped or not.
    type State = (Moments, u64);
    const EMPTY: Self::State = (Moments::ZERO, 0);

    #[inline(always)]
    fn add(&self, (moments, elements): &mut Self::State, taps: &impl Taps) {
        *elements += taps.count() as u64;
        if self.op.uses_squares() {
            for_each_number(
                self.dtype,
                taps,
                #[inline(always)]
                |_, element| moments.add(element, self.skip_nan),
            );
        } else if self.skip_nan {
            for_each_number(self.dtype, taps, |_, element| moments.sum.skipped += u64::from(element == Number::Nan));
        }
    }

    fn merge(&self, (moments, elements): &mut Self::State, other: &Self::State) {
        moments.merge(&other.0);
        *elements += other.1;
    }

    fn finish(&self, (moments, elements): &Self::State, positions: Option<u64>) -> Outcome {
        Outcome { bits: moments.finish(self.op, *elements, positions.unwrap_or(*elements), self.output), index: -1 }
    }

    #[inline(always)]
    fn reduce(&self, taps: &impl Taps, positions: Option<u64>) -> Outcome {
        let short = |op| self.short_result(op, taps, positions.unwrap_or(taps.count() as u64));
        if let Some(bits) = Quadratic::of(self.op).and_then(short) {
            return Outcome { bits, index: -1 };
        }
        let mut state = Self::EMPTY;
        self.add(&mut state, taps);
        self.finish(&state, positions)
    }
}
