//! What an accumulator knows of its elements: how many, their exact sums, and both extremes with their indices.

use super::order::Rank;
use super::{KulischSum, Moments, Number, Order, SquareSum};
use crate::problem::{Dtype, Extreme, Op, Reduction};

/// An element and where it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Candidate {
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
    pub sum: KulischSum,
    /// Those of the same elements as the sum, where they are kept.
    pub squares: Option<SquareSum>,
    /// `None` while the count is 0. A NaN that is not skipped is both.
    pub(super) max: Option<Candidate>,
    pub(super) min: Option<Candidate>,
}

impl Summary {
    /// That of no elements, which keeps no squares.
    pub const fn new(dtype: Dtype) -> Self {
        Self { dtype, count: 0, skipped: 0, sum: KulischSum::ZERO, squares: None, max: None, min: None }
    }

    /// How many elements were added, skipped or not.
    pub fn elements(&self) -> u64 {
        self.count + self.skipped
    }

    /// Lets an element compete for the max. Its index is at least `earliest`, and `locate` is asked for it only if the
    /// element may win.
    #[inline]
    pub fn offer_max(&mut self, bits: u64, earliest: i64, locate: impl FnOnce() -> i64) {
        offer(&mut self.max, &Order::new(Extreme::Max, self.dtype, false), bits, earliest, locate);
    }

    /// As [`Self::offer_max`], for the min.
    #[inline]
    pub fn offer_min(&mut self, bits: u64, earliest: i64, locate: impl FnOnce() -> i64) {
        offer(&mut self.min, &Order::new(Extreme::Min, self.dtype, false), bits, earliest, locate);
    }

    /// Adds at least one NaN. `earliest` and `locate` tell of the first, as for [`Self::offer_max`].
    pub fn add_nans(&mut self, nans: u64, skip_nan: bool, earliest: i64, locate: impl FnOnce() -> i64) {
        if skip_nan {
            self.skipped += nans;
        } else {
            self.count += nans;
            self.offer_max(Number::Nan.to_bits(self.dtype), earliest, locate);
            self.min = self.max;
        }
    }

    /// The other has the same type and keeps the same sums, and the two have fewer than 2^63 elements.
    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.skipped += other.skipped;
        self.sum.merge(&other.sum);
        if let Some((squares, others)) = self.squares.as_mut().zip(other.squares.as_ref()) {
            squares.merge(others);
        }
        if let Some(Candidate { bits, index }) = other.max {
            self.offer_max(bits, index, || index);
        }
        if let Some(Candidate { bits, index }) = other.min {
            self.offer_min(bits, index, || index);
        }
    }

    /// The result's bits, and its index or -1. The squares must be kept if the op uses them.
    pub fn finish(&self, op: Op, output: Dtype) -> (u64, i64) {
        match op.reduction() {
            Reduction::Extreme(extreme) => {
                // The largest absolute value, too, is that of the max or the min.
                let order = Order::new(extreme, self.dtype, false);
                match self.extremes().map(|candidate| candidate.rank(&order)).max() {
                    Some(winner) => (order.value(winner.key, output), winner.index()),
                    None => (Number::Nan.to_bits(output), -1),
                }
            }
            Reduction::Sum | Reduction::Moments => (self.moments().finish(op, self.count, self.count, output), -1),
        }
    }

    /// Those of the elements that count. The extremes tell of any that are not finite.
    pub(super) fn moments(&self) -> Moments {
        let mut sum = self.sum;
        for candidate in self.extremes().filter(|_| !self.is_finite()) {
            sum.add(Number::from_bits(self.dtype, candidate.bits), false);
        }
        Moments { sum, squares: self.squares.unwrap_or(SquareSum::ZERO) }
    }

    /// Whether every element that counts is finite.
    pub fn is_finite(&self) -> bool {
        self.extremes().all(|extreme| matches!(Number::from_bits(self.dtype, extreme.bits), Number::Finite(_)))
    }

    fn extremes(&self) -> impl Iterator<Item = Candidate> {
        self.max.into_iter().chain(self.min)
    }
}

impl Candidate {
    #[inline]
    fn rank(self, order: &Order) -> Rank {
        Rank::new(order.key(self.bits), self.index)
    }
}

#[inline]
fn offer(best: &mut Option<Candidate>, order: &Order, bits: u64, earliest: i64, locate: impl FnOnce() -> i64) {
    let to_beat = best.map(|best| best.rank(order));
    let wins = |index| Some(Candidate { bits, index }.rank(order)) > to_beat;
    if wins(earliest)
        && let index = locate()
        && wins(index)
    {
        *best = Some(Candidate { bits, index });
    }
}
