//! The exact reducer of the extremes.

use std::marker::PhantomData;

use super::{ExactReducer, Outcome, Taps};
use crate::exact::order::Rank;
use crate::exact::{Order, Word};
use crate::problem::{Dtype, Extreme, Problem};

/// Any extreme of any type as wide as `W`.
pub struct ExactExtreme<W> {
    order: Order,
    output: Dtype,
    has_indices: bool,
    width: PhantomData<W>,
}

impl<W> ExactExtreme<W> {
    #[inline(always)]
    pub fn new(extreme: Extreme, problem: &Problem) -> Self {
        let order = Order::new(extreme, problem.dtype, problem.skip_nan);
        Self { order, output: problem.output_dtype, has_indices: problem.indices.is_some(), width: PhantomData }
    }
}

impl<W: Word> ExactReducer for ExactExtreme<W> {
    type State = Rank;
    const EMPTY: Rank = Rank::new(0, -1);

    #[inline(always)]
    fn add(&self, best: &mut Rank, taps: &impl Taps) {
        if self.has_indices {
            taps.for_each(size_of::<W>(), |bits, index| {
                *best = Rank::new(self.order.tight_key(W::truncated(bits)).as_(), index).max(*best);
            });
        } else {
            let mut key = W::truncated(best.key);
            taps.for_each(size_of::<W>(), |bits, _| key = key.max(self.order.loose_key(W::truncated(bits))));
            best.key = key.as_();
        }
    }

    fn merge(&self, best: &mut Rank, other: &Rank) {
        *best = (*best).max(*other);
    }

    #[inline(always)]
    fn finish(&self, best: &Rank, _: Option<u64>) -> Outcome {
        let index = if self.order.is_skipped(best.key) { -1 } else { best.index() };
        Outcome { bits: self.order.value(best.key, self.output), index }
    }
}
