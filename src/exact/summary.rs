//! What an accumulator knows of its elements: how many, their exact sum, and both extremes with their indices.

use std::cmp::Reverse;

use super::{ExactSum, Number, Order};
use crate::problem::{Dtype, Op};

/// An element and where it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extreme {
    pub bits: u64,
    pub index: i64,
}

/// Merging is associative and commutative, so the result depends on the elements alone.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub dtype: Dtype,
    /// The elements that were not skipped. With those that were, there are fewer than 2^63.
    pub count: u64,
    pub skipped: u64,
    /// The finite elements. It means nothing once an extreme is not finite, and may then be left incomplete.
    pub sum: ExactSum,
    /// `None` while the count is 0. A NaN that is not skipped is both.
    pub(super) max: Option<Extreme>,
    pub(super) min: Option<Extreme>,
}

impl Summary {
    pub const fn new(dtype: Dtype) -> Self {
        Self { dtype, count: 0, skipped: 0, sum: ExactSum::ZERO, max: None, min: None }
    }

    /// How many elements were added, skipped or not.
    pub fn elements(&self) -> u64 {
        self.count + self.skipped
    }

    /// Lets an element compete for the max or the min. Its index is at least `earliest`, and `locate` is asked for it
    /// only if the element may win.
    #[inline]
    pub fn offer(&mut self, op: Op, bits: u64, earliest: i64, locate: impl FnOnce() -> i64) {
        let order = Order::new(op, self.dtype, false);
        let best = if op == Op::Max { &mut self.max } else { &mut self.min };
        let to_beat = best.map(|best| rank(&order, best));
        let wins = |index| Some(rank(&order, Extreme { bits, index })) > to_beat;
        if wins(earliest)
            && let index = locate()
            && wins(index)
        {
            *best = Some(Extreme { bits, index });
        }
    }

    /// Adds at least one NaN. `earliest` and `locate` tell of the first, as for [`Self::offer`].
    pub fn add_nans(&mut self, nans: u64, skip_nan: bool, earliest: i64, locate: impl FnOnce() -> i64) {
        if skip_nan {
            self.skipped += nans;
        } else {
            self.count += nans;
            self.offer(Op::Max, Number::Nan.to_bits(self.dtype), earliest, locate);
            self.min = self.max;
        }
    }

    /// The other has the same type, and the two have fewer than 2^63 elements.
    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.skipped += other.skipped;
        self.sum.merge(&other.sum);
        for (op, extreme) in [(Op::Max, other.max), (Op::Min, other.min)] {
            if let Some(Extreme { bits, index }) = extreme {
                self.offer(op, bits, index, || index);
            }
        }
    }

    /// The result's bits, and its index or -1.
    pub fn finish(&self, op: Op, output: Dtype) -> (u64, i64) {
        if op.is_extreme() {
            // The largest absolute value, too, is that of the max or the min.
            let order = Order::new(op, self.dtype, false);
            let winner = self.extremes().map(|extreme| rank(&order, extreme)).max();
            return winner.map_or_else(
                || (Number::Nan.to_bits(output), -1),
                |(key, Reverse(index))| (order.value(key, output), index),
            );
        }
        let mut sum = self.sum;
        self.extremes().filter(|_| !self.is_finite()).for_each(|extreme| sum.add(self.dtype, extreme.bits, false));
        (if op == Op::Sum { sum.sum(output) } else { sum.mean(self.count, output) }, -1)
    }

    /// Whether every element that counts is finite.
    pub fn is_finite(&self) -> bool {
        self.extremes().all(|extreme| matches!(Number::from_bits(self.dtype, extreme.bits), Number::Finite(_)))
    }

    fn extremes(&self) -> impl Iterator<Item = Extreme> {
        self.max.into_iter().chain(self.min)
    }
}

/// The greater key wins, then the lower index.
#[inline]
fn rank(order: &Order, extreme: Extreme) -> (u64, Reverse<i64>) {
    (order.key(extreme.bits), Reverse(extreme.index))
}
