//! The count, the sum and the sum of squares of a result's values, and the ops that follow from them.

use super::Number;
use crate::case::Op;
use crate::dtype::Dtype;

#[derive(Clone)]
pub struct Totals {
    pub count: u64,
    pub sum: Number,
    pub squares: Number,
}

impl Totals {
    pub const EMPTY: Self = Self { count: 0, sum: Number::ZERO, squares: Number::ZERO };

    /// Of one value. Squares take time, so they stay 0 unless they are asked for.
    pub fn of(value: Number, with_squares: bool) -> Self {
        match value {
            Number::NegativeZero => Self { count: 1, ..Self::EMPTY },
            sum => Self { count: 1, squares: if with_squares { sum.squared() } else { Number::ZERO }, sum },
        }
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum.plus(&other.sum),
            squares: self.squares.plus(&other.squares),
        }
    }

    /// The bits of the op's result, where so many zeros of padding count beside the values. `None` if undefined.
    pub fn result(&self, op: Op, zeros: u64, output: Dtype) -> Option<u64> {
        let n = self.count + zeros;
        let scatter = || self.squares.times_less(n, &self.sum.squared());
        let (numerator, divisor) = match op {
            Op::Count => (Number::decode(Dtype::U64, self.count), 1),
            Op::Sum => (self.sum.clone(), 1),
            Op::Mean => (self.sum.clone(), n.into()),
            Op::SumSquares | Op::Norm => (self.squares.clone(), 1),
            Op::Rms => (self.squares.clone(), n.into()),
            Op::Variance | Op::Stddev => (scatter(), u128::from(n) * u128::from(n)),
            Op::SampleVariance | Op::SampleStddev => (scatter(), u128::from(n) * u128::from(n.saturating_sub(1))),
            Op::Max | Op::Min | Op::MaxAbs => panic!("{op:?} is not built on sums"),
        };
        match divisor {
            0 => None,
            _ if op.is_root() => Some(numerator.root(divisor).round(1, output)),
            _ => Some(numerator.round(divisor, output)),
        }
    }
}
