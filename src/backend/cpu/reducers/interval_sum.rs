//! Sums of narrow floats in one double, within an interval that follows from the elements' magnitudes.
//!
//! A double has so many bits to spare that nearly all results of ordinary data settle.
#![expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]

use std::marker::PhantomData;

use super::{Evidence, Fragment, Magnitudes, Reducer};
use crate::backend::cpu::arithmetic::{Float, Interval, SMALL_DIVISOR};
use crate::backend::cpu::line::Line;
use crate::backend::cpu::state::{Chunk, State, States, Total};
use crate::backend::cpu::writer::Writer;
use crate::backend::isa::Isa;
use crate::error::Result;
use crate::exact::{Summand, Word};
use crate::problem::Problem;

#[derive(Clone, Copy)]
pub struct IntervalSum<M, F> {
    most_taps: usize,
    skip_nan: bool,
    terms: PhantomData<(M, F)>,
}

impl<M, F: Float> IntervalSum<M, F> {
    pub fn new(problem: &Problem, most_taps: usize) -> Self {
        Self { most_taps, skip_nan: problem.skip_nan, terms: PhantomData }
    }

    /// How far to either side of a sum the ends must lie. Zero where the sum is exact, and may be divided as it is.
    fn margin(&self, evidence: Evidence, largest_divisor: f64) -> f64 {
        let magnitude = |bits: u64| F::native(Word::truncated(bits)).into();
        let reach = magnitude(evidence.largest) * self.most_taps as f64;
        // Every partial sum is at most `reach`, and a multiple of the smallest element's last place `u`. It is exact
        // up to 2^53 * u, and `smallest * 2^(52 - FRACTION_BITS) < 2^53 * u`.
        // A subnormal has the last place of the least normal number.
        let smallest = evidence.smallest.min(evidence.largest).max(1 << F::FRACTION_BITS);
        let exact_up_to = magnitude(smallest) * (1u64 << (52 - F::FRACTION_BITS)) as f64;
        if reach <= exact_up_to && largest_divisor < SMALL_DIVISOR {
            return 0.0;
        }
        // A sum `d` additions deep errs by at most `d * e / (1 - d * e) * reach` with `e = 2^-53` (Higham), and
        // `d < 2^46` puts that below `1.01 * d * e * reach`. The rest covers the two roundings of each end.
        (1.01 * evidence.depth as f64 + 3.0) * (f64::EPSILON / 2.0) * reach
    }
}

impl<M: Summand, F: Float> Reducer for IntervalSum<M, F> {
    type Element = F::Bits;
    type State = Total<f64>;
    type Witness<const N: usize> = Magnitudes<F, N>;

    #[inline(always)]
    fn add<const N: usize>(
        self,
        states: &mut Chunk<Total<f64>, N>,
        magnitudes: &mut Magnitudes<F, N>,
        fragment: Fragment<F::Bits, N>,
    ) {
        magnitudes.see(&fragment.elements);
        let terms = fragment.terms(
            #[inline(always)]
            |element| M::native(F::native(element)),
        );
        for lane in 0..N {
            states.set(lane, states.get(lane).merge(Total(terms[lane].into())));
        }
    }

    fn finish(self, isa: impl Isa, states: Line, evidence: Evidence, writer: &mut Writer) -> Result<()> {
        let states = &States::<Total<f64>>::new(states, writer.results());
        let (margin, skip_nan) = (self.margin(evidence, writer.largest_divisor()), self.skip_nan);
        // These sums skip nothing, so a NaN that should have been skipped leaves its result unsettled.
        if margin == 0.0 && !(skip_nan && states.any(isa, |Total(sum)| sum.is_nan())) {
            return writer.sums(isa, states, |Total(sum)| sum);
        }
        writer.intervals(isa, states, move |Total(sum), divisor| {
            Interval::quotient(sum, margin, divisor).provided(!(skip_nan & sum.is_nan()))
        })
    }
}
