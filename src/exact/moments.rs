//! The exact sum of some elements and that of their squares, which give every op that is built on sums.

use super::long_sum::Carried;
use super::quadratic::{Quadratic, Totals};
use super::{KulischSum, Number, SquareSum};
use crate::problem::{Dtype, Op};

/// Of fewer than 2^63 elements of any type. `sum` also tells of those that are not finite.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    pub sum: KulischSum,
    pub squares: SquareSum,
}

/// Wide enough for any moments: `n * Q` and `S²` are below `2^(2 * 1087)`, and multiples of `2^(-2 * 1088)`.
type Longest = Totals<4352, 68>;

impl Moments {
    pub const ZERO: Self = Self { sum: KulischSum::ZERO, squares: SquareSum::ZERO };

    #[inline(always)]
    pub fn add(&mut self, element: Number, skip_nan: bool) {
        self.sum.add(element, skip_nan);
        self.squares.add_square(element);
    }

    pub fn merge(&mut self, other: &Self) {
        self.sum.merge(&other.sum);
        self.squares.merge(&other.squares);
    }

    /// The bits of an op that is built on sums, rounded once. `positions` are the `elements` and any counted padding.
    /// The skipped NaNs are among both, and are taken off here. An undefined result is NaN, or 0 in an integer type.
    pub fn finish(&self, op: Op, elements: u64, positions: u64, output: Dtype) -> u64 {
        let n = positions - self.sum.skipped;
        match Quadratic::of(op) {
            Some(op) if self.sum.is_finite() => Sums::of(self).finish(op, n, output),
            Some(op) => op.of_special(self.sum.saw_nan, output),
            None if op == Op::Count => Number::from(i128::from(elements - self.sum.skipped)).to_bits(output),
            None if op.divides() && n == 0 => Number::undefined(output),
            None => self.sum.finish(op.divides().then_some(positions), output),
        }
    }

    /// Whether `count` finite elements, of which `largest` has the greatest magnitude, could have these moments as far
    /// as `largest² <= Q <= count * largest²` and `S² <= count * Q` tell. What passes still passes after a merge.
    pub(super) fn are_possible(&self, count: u64, largest: Number) -> bool {
        let mut square = SquareSum::ZERO;
        square.add_square(largest);
        let sums = Sums::of(self);
        // Any digits fit here: 63 + 134 * 32 - 1 and 2 * (68 * 32 - 1) are both below 4352.
        let totals: Longest = sums.totals(-(KulischSum::UNIT_DIGIT as i32 * 32));
        let least = square.carried().in_units(2 * totals.exponent);
        let bounds = least..=least.wrapping_mul(ruint::Uint::from(count));
        !sums.squares.negative && bounds.contains(&totals.squares) && totals.spread(count).is_some()
    }
}

/// Finite moments, with their carries passed on.
pub(super) struct Sums {
    sum: Carried<{ KulischSum::DIGITS }, { KulischSum::UNIT_DIGIT }>,
    squares: Carried<{ SquareSum::DIGITS }, { SquareSum::UNIT_DIGIT }>,
}

impl Sums {
    pub fn of(Moments { sum, squares }: &Moments) -> Self {
        Self { sum: sum.finite().carried(), squares: squares.carried() }
    }

    /// Works in 512 bits where the digits in use allow it, as they do unless the elements' sizes differ greatly.
    pub fn finish(&self, op: Quadratic, n: u64, output: Dtype) -> u64 {
        let squares = self.squares.exponents().unwrap_or(0..0);
        let of_squares = squares.start.div_euclid(64) * 32..squares.end / 2;
        let sum = self.sum.exponents().unwrap_or(of_squares.clone());
        let exponent = sum.start.min(of_squares.start);
        if 2 * (sum.end.max(of_squares.end + 32) - exponent) <= 512 {
            self.totals::<512, 8>(exponent).finish(op, n, output)
        } else {
            Longest::finish(&self.totals(exponent), op, n, output)
        }
    }

    fn totals<const BITS: usize, const LIMBS: usize>(&self, exponent: i32) -> Totals<BITS, LIMBS> {
        Totals { sum: self.sum.in_units(exponent), squares: self.squares.in_units(2 * exponent), exponent }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(dtype: Dtype, elements: &[u64], op: Op, output: Dtype) -> u64 {
        let mut moments = Moments::ZERO;
        elements.iter().for_each(|&bits| moments.add(Number::from_bits(dtype, bits), false));
        moments.finish(op, elements.len() as u64, elements.len() as u64, output)
    }

    fn of_doubles(values: &[f64], op: Op) -> f64 {
        f64::from_bits(of(Dtype::F64, bytemuck::cast_slice(values), op, Dtype::F64))
    }

    #[test]
    fn squares_and_roots_agree_with_the_processor() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let [a, b] = [(); 2].map(|()| f64::from_bits(random.u64(..0x7ff << 52) | random.u64(..) << 63));
            let b = if random.bool() { b } else { a * random.f64() };
            assert_eq!(of_doubles(&[a], Op::SumSquares), a * a, "{a:e}");
            assert_eq!(of_doubles(&[a, -a, a], Op::Rms), a.abs(), "{a:e}");
            assert_eq!(of_doubles(&[a, a, a], Op::SampleVariance).to_bits(), 0, "{a:e}");
            if (a - b).is_normal() && (a - b).abs() > 1e-300 {
                assert_eq!(of_doubles(&[a, b], Op::Stddev), (a - b).abs() / 2.0, "{a:e} {b:e}");
            }
            let whole = [(); 3].map(|()| f64::from(random.i32(-1 << 24..1 << 24)));
            assert_eq!(of_doubles(&whole, Op::Norm), whole.iter().map(|x| x * x).sum::<f64>().sqrt());
        }
    }

    #[test]
    fn the_smallest_square_breaks_the_tie_of_a_root() {
        // 1 + 2 * 2^-53 + (2^-53)^2 is the square of the tie between 1 and the next double.
        let norm = |nudge| of_doubles(&[1.0, 2f64.powi(-26), 2f64.powi(-53), nudge], Op::Norm);
        assert_eq!([0.0, 5e-324].map(norm), [1.0, 1.0 + f64::EPSILON]);
    }

    #[test]
    fn integer_results_round_to_even_and_then_clamp() {
        let deviation = |high| of(Dtype::U64, &[0, high], Op::Stddev, Dtype::U64);
        assert_eq!([1, 3, u64::MAX - 2, u64::MAX].map(deviation), [0, 2, (1 << 63) - 2, 1 << 63]);
        assert_eq!(of(Dtype::U64, &[u64::MAX - 1], Op::Norm, Dtype::U64), u64::MAX - 1);
        assert_eq!(of(Dtype::U64, &[u64::MAX; 3], Op::SumSquares, Dtype::I64), i64::MAX as u64);
        assert_eq!(of(Dtype::U64, &[7], Op::SampleVariance, Dtype::U8), 0);
    }

    #[test]
    fn the_most_elements_of_the_largest_size_fit() {
        let mut moments = Moments::ZERO;
        for value in [f64::MAX, f64::MIN, 5e-324, 5e-324] {
            moments.add(Number::from_bits(Dtype::F64, value.to_bits()), false);
        }
        (0..60).for_each(|_| moments.merge(&{ moments }));
        let deviation = f64::from_bits(moments.finish(Op::Stddev, 1 << 62, 1 << 62, Dtype::F64));
        assert!((deviation / f64::MAX - 0.5f64.sqrt()).abs() < 1e-15, "{deviation:e}");
        assert!(moments.are_possible(1 << 62, Number::from_bits(Dtype::F64, f64::MAX.to_bits())));
    }
}
