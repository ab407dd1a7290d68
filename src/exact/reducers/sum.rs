//! The exact reducer of the sum-like ops.

use std::marker::PhantomData;

use super::{ExactReducer, Outcome, Taps, for_each_number};
use crate::exact::scaled_sum::ScaledSum;
use crate::exact::word_totals::WordTotals;
use crate::exact::{KulischSum, Number, Summand};
use crate::problem::{Dtype, Problem};

pub struct ExactSum<M> {
    dtype: Dtype,
    output: Dtype,
    skip_nan: bool,
    summand: PhantomData<M>,
}

impl<M: Summand> ExactSum<M> {
    pub fn new(_: M, problem: &Problem) -> Self {
        Self { dtype: problem.dtype, output: problem.output_dtype, skip_nan: problem.skip_nan, summand: PhantomData }
    }

    /// Visits each term, with its element's type.
    #[inline(always)]
    fn for_each_term(&self, taps: &impl Taps, mut visit: impl FnMut(Dtype, Number)) {
        for_each_number(
            self.dtype,
            taps,
            #[inline(always)]
            |dtype, element| visit(dtype, M::exact(element)),
        );
    }

    /// `None` where the terms are too many or too far apart for 128 bits.
    #[inline(always)]
    fn scaled_total(&self, taps: &impl Taps) -> Option<Number> {
        if M::IS_IDENTITY
            && let Some(totals) = WordTotals::of::<false>(self.dtype, taps)
        {
            return Some(totals.sum());
        }
        if taps.count() > ScaledSum::MOST_TERMS {
            return None;
        }
        let mut sum = ScaledSum::ZERO;
        self.for_each_term(
            taps,
            #[inline(always)]
            |dtype, term| sum.add(dtype, term),
        );
        sum.total()
    }
}

impl<M: Summand> ExactReducer for ExactSum<M> {
    type State = KulischSum;
    const EMPTY: KulischSum = KulischSum::ZERO;

    #[inline(always)]
    fn add(&self, sum: &mut KulischSum, taps: &impl Taps) {
        self.for_each_term(
            taps,
            #[inline(always)]
            |_, term| sum.add(term, self.skip_nan),
        );
    }

    fn merge(&self, sum: &mut KulischSum, other: &KulischSum) {
        sum.merge(other);
    }

    fn finish(&self, sum: &KulischSum, positions: Option<u64>) -> Outcome {
        Outcome { bits: sum.finish(positions, self.output), index: -1 }
    }

    #[inline(always)]
    fn reduce(&self, taps: &impl Taps, positions: Option<u64>) -> Outcome {
        if let Some(total) = self.scaled_total(taps) {
            return Outcome { bits: total.divided_by(positions.unwrap_or(1)).to_bits(self.output), index: -1 };
        }
        let mut sum = Self::EMPTY;
        self.add(&mut sum, taps);
        self.finish(&sum, positions)
    }
}
