//! A sum and a sum of squares as [`Cascade`]s, and the numerators that they give.
//!
//! `nQ - S²` cancels where the spread is small beside the level, but never by more than twice the elements' precision
//! and the bits of `n`. The cascades are chosen so long that such data settles like any other.

use super::cascade::{Cascade, MOST_LEVELS, ROUNDING, growth};
use super::error_free::power_of_two;
use super::numerator::{Denominator, Numerator};
use crate::backend::cpu::state::State;
use crate::backend::cpu::tuning::{BITS_PER_LEVEL, SPARE_BITS_TO_SETTLE};
use crate::exact::{Fraction, Quadratic};
use crate::problem::{Dtype, Encoding, Op};

/// From this unit on, a square is at least 2^-700, and no step from there to a result underflows.
const LEAST_UNIT: i32 = -350;
/// Covers all that underflows lose where the unit is smaller, and any part below 2^[`NEGLIGIBLE`] that a sum leaves
/// out. In `nQ` that is less than `2^47 * 2^NEGLIGIBLE`. In `S²` it is `2 * |S| * 2^NEGLIGIBLE`, which is less than
/// this or than the relative error.
const UNDERFLOW: f64 = power_of_two(-700);
pub const NEGLIGIBLE: i32 = -830;
/// Below this `nQ`, no step overflows.
pub const GREATEST_REACH: f64 = power_of_two(900);
/// A numerator and its error, whose ends no output type rounds alike.
const UNSETTLED: (f64, f64) = (1.0, f64::INFINITY);

/// The significant bits of a type's values.
pub const fn precision(dtype: Dtype) -> u32 {
    match dtype.encoding() {
        Encoding::Float { fraction_bits } => fraction_bits + 1,
        Encoding::Unsigned | Encoding::Signed => dtype.bits(),
    }
}

/// The bits that settle nearly every result of an op that is built on sums.
pub fn bits_to_settle(op: Op, input: Dtype, output: Dtype) -> u32 {
    let cancelled = if Quadratic::of(op).is_some_and(Quadratic::is_centred) { 2 * precision(input) } else { 0 };
    if op == Op::Count { 0 } else { cancelled + precision(output) + SPARE_BITS_TO_SETTLE }
}

/// The levels of a cascade that has so many bits, as far as cascades go.
pub fn levels_for(bits: u32) -> usize {
    (bits.div_ceil(BITS_PER_LEVEL) as usize).clamp(1, MOST_LEVELS)
}

/// Level 0 of each sum is a plain sum, so it tells of the terms that are not finite.
#[derive(Clone, Copy)]
pub struct FloatMoments<const K: usize> {
    pub sum: Cascade<K>,
    pub squares: Cascade<K>,
    /// How many NaNs were left out.
    pub skipped: f64,
}

macro_rules! state {
    ($levels:literal: [$($sum:ident)+] [$($square:ident)+]) => {
        impl State for FloatMoments<$levels> {
            type Field = f64;
            type Fields<T> = [T; 2 * $levels + 1];

            #[inline(always)]
            fn from_fields([$($sum,)+ $($square,)+ skipped]: Self::Fields<f64>) -> Self {
                Self { sum: Cascade([$($sum),+]), squares: Cascade([$($square),+]), skipped }
            }

            #[inline(always)]
            fn into_fields(self) -> Self::Fields<f64> {
                let Self { sum: Cascade([$($sum),+]), squares: Cascade([$($square),+]), skipped } = self;
                [$($sum,)+ $($square,)+ skipped]
            }

            #[inline(always)]
            fn merge(self, other: Self) -> Self {
                let (sum, squares) = (self.sum.merge(other.sum), self.squares.merge(other.squares));
                Self { sum, squares, skipped: self.skipped + other.skipped }
            }
        }
    };
}

state!(1: [s0] [q0]);
state!(2: [s0 s1] [q0 q1]);
state!(3: [s0 s1 s2] [q0 q1 q2]);
state!(4: [s0 s1 s2 s3] [q0 q1 q2 q3]);

/// What is known of the elements behind some [`FloatMoments`], and of how they were added.
#[derive(Clone, Copy)]
pub struct Accuracy {
    pub dtype: Dtype,
    /// As for [`growth`].
    pub depth: usize,
    /// Each element is a multiple of 2 to this power.
    pub unit: i32,
    /// Two elements that differ, or an element and zero, differ by at least this.
    pub gap: f64,
    /// Whether an infinite sum may be that of finite elements.
    pub may_overflow: bool,
}

impl Accuracy {
    /// How far a sum is off, where its terms' magnitudes add up to at most `reach`. The last level adds multiples of
    /// the unit, so it is exact while it stays below 2^53 of them.
    pub fn sum_error<const K: usize>(&self, reach: f64) -> f64 {
        let last_level = growth(self.depth).powi(K as i32 - 1) * reach;
        // A bound that underflows is too small only by less than the least double, of which the error is a multiple.
        if last_level * f64::EPSILON < power_of_two(self.unit) { 0.0 } else { last_level * growth(self.depth) }
    }
}

/// An op that uses the squares, prepared for a loop.
#[derive(Clone, Copy)]
pub struct Formula {
    divides: bool,
    denominator: Denominator,
    /// The numerator is off by at most this share of `nQ`, or of `Q` if it is not centred, and by `underflow`.
    relative_error: f64,
    underflow: f64,
    /// Every step gives a multiple of this, so a smaller error is none.
    unit: f64,
    /// A numerator that is not zero is at least twice this share of `Q`, and twice `n - 1` times `least_step`.
    least_share: f64,
    least_step: f64,
    /// The result where the divisor is zero, and the numerator with its error where the squares are infinite.
    undefined: f64,
    infinite: (f64, f64),
}

impl Formula {
    pub fn new<const K: usize>(op: Quadratic, accuracy: &Accuracy, output: Dtype) -> Self {
        // With the growth g and B = nQ, which bounds the square of the sum of magnitudes: the cascades bring errors of
        // 3.1 g^K B, and the products beyond the last level are at most 3.1 g^K B. The terms at the last level add up
        // to at most 1, 4 g, 10 g² or 32 g³ times B, and are rounded at most 3, 6, 12 or 24 times.
        let (growth, roundings) = (growth(accuracy.depth), [4.0, 32.0, 128.0, 1024.0][K - 1]);
        let may_underflow = accuracy.unit < LEAST_UNIT;
        let infinite = (if op.is_centred() { f64::NAN } else { f64::INFINITY }, 0.0);
        Self {
            divides: op.fraction != Fraction::SumOfSquares,
            denominator: Denominator::new(op.fraction, output),
            relative_error: (7.0 * growth + roundings * ROUNDING) * growth.powi(K as i32 - 1),
            underflow: if may_underflow { UNDERFLOW } else { 0.0 },
            unit: if may_underflow { 0.0 } else { power_of_two(2 * accuracy.unit.min(f64::MAX_EXP / 2 - 1)) },
            // nQ - S² is the sum of (x - y)² over all pairs. Unless it is zero, n - 1 pairs differ in the element M of
            // the greatest magnitude, each by at least the gap and by M / 2^precision; and M² (n - 1) >= Q / 2.
            least_share: if op.is_centred() { power_of_two(-2 * precision(accuracy.dtype) as i32 - 2) } else { 0.0 },
            least_step: if op.is_centred() { accuracy.gap * accuracy.gap / 2.0 } else { 0.0 },
            undefined: if output.is_float() { f64::NAN } else { 0.0 },
            infinite: if accuracy.may_overflow { UNSETTLED } else { infinite },
        }
    }

    pub fn denominator(&self) -> Denominator {
        self.denominator
    }

    /// `CENTRED` is the op's. The positions are below 2^47, and include the skipped NaNs. The result must be
    /// [decided](Self::decide) unless it [is clear](Numerator::is_clear).
    #[inline(always)]
    pub fn numerator<const K: usize, const CENTRED: bool>(
        &self,
        moments: FloatMoments<K>,
        positions: f64,
    ) -> Numerator {
        let n = if CENTRED | self.divides { positions - moments.skipped } else { 1.0 };
        let squares = moments.squares.0[0];
        let (numerator, reach) = if CENTRED { (moments.spread(n), n * squares) } else { (moments.squares, squares) };
        let (high, low, lost) = numerator.condensed();
        let error = reach * self.relative_error + self.underflow;
        let error = if reach < GREATEST_REACH { if error < self.unit { 0.0 } else { error } } else { f64::INFINITY };
        Numerator { high, low, error: error + lost, n }
    }

    /// Leaves a numerator that is clear as it is. Any other is that of flat data, of too few values, or of values that
    /// are not finite; or it stays unsettled. `squares` is the first level of their cascade.
    #[inline(always)]
    pub fn decide(&self, numerator: Numerator, squares: f64) -> Numerator {
        let (Numerator { high, error, n, .. }, most) = (numerator, numerator.high + numerator.error);
        let (by_share, by_step) = (squares * self.least_share, (n - 1.0) * self.least_step);
        let is_zero = (most < if by_share > by_step { by_share } else { by_step }) | ((high == 0.0) & (error == 0.0));
        // Each case overrules those before it.
        let other = if is_zero { (0.0, 0.0) } else { UNSETTLED };
        let other = if squares == f64::INFINITY { self.infinite } else { other };
        let other = if squares.is_nan() { (f64::NAN, 0.0) } else { other };
        let (high, error) = if n * self.denominator.cofactor(n) == 0.0 { (self.undefined, 0.0) } else { other };
        if numerator.is_clear() { numerator } else { Numerator { high, low: 0.0, error, n: 2.0 } }
    }
}

impl<const K: usize> FloatMoments<K> {
    /// `nQ - S²`. The product of two levels belongs to the sum of their numbers.
    #[inline(always)]
    fn spread(self, n: f64) -> Cascade<K> {
        let (s, q) = (self.sum, self.squares);
        let product = n * q.0[0];
        Cascade::of_two(product, if K > 1 { n.mul_add(q.0[0], -product) } else { 0.0 })
            .plus_product(0, -s.0[0], s.0[0])
            .plus_product(1, n, q.level(1))
            .plus_product(1, -2.0 * s.0[0], s.level(1))
            .plus_product(2, n, q.level(2))
            .plus_product(2, -2.0 * s.0[0], s.level(2))
            .plus_product(2, -s.level(1), s.level(1))
            .plus_product(3, n, q.level(3))
            .plus_product(3, -2.0 * s.0[0], s.level(3))
            .plus_product(3, -2.0 * s.level(1), s.level(2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exact::{Moments, Number};

    /// Whether the deviation as a double settles, which it must then do on the exact result. The values are added in
    /// runs of 32, whose moments are merged in turn.
    fn settles<const K: usize>(dtype: Dtype, values: &[f64]) -> bool
    where
        FloatMoments<K>: State,
    {
        let empty = FloatMoments { sum: Cascade([0.0; K]), squares: Cascade([0.0; K]), skipped: 0.0 };
        let add = |moments: FloatMoments<K>, &value| FloatMoments {
            sum: moments.sum.plus(0, value),
            squares: moments.squares.plus_product(0, value, value),
            ..moments
        };
        let moments = values.chunks(32).map(|run| run.iter().fold(empty, add)).fold(empty, State::merge);
        let accuracy = Accuracy { dtype, depth: 32 + values.len() / 32, unit: -200, gap: 0.0, may_overflow: false };
        let formula = Formula::new::<K>(Quadratic::of(Op::Stddev).unwrap(), &accuracy, Dtype::F64);
        let numerator = formula.numerator::<K, true>(moments, values.len() as f64);
        let ends = formula.denominator().wide::<true>(formula.decide(numerator, moments.squares.0[0]));

        let (mut exact, n) = (Moments::ZERO, values.len() as u64);
        values.iter().for_each(|value| exact.add(Number::from_bits(Dtype::F64, value.to_bits()), false));
        let exact = f64::from_bits(exact.finish(Op::Stddev, n, n, Dtype::F64));
        assert!(ends.low <= exact && exact <= ends.high, "{exact:e} is not in {:e}..={:e}", ends.low, ends.high);
        ends.low == ends.high
    }

    #[test]
    fn an_interval_holds_the_exact_result_however_much_cancels() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut settled = [0; MOST_LEVELS];
        for _ in 0..3000 {
            let (level, spread) = (1.0 + random.f64(), 0.5f64.powi(random.i32(0..54)));
            let values: Vec<f64> = (0..random.usize(1..200)).map(|_| level + spread * random.f64()).collect();
            let found =
                [settles::<1>, settles::<2>, settles::<3>, settles::<4>].map(|settles| settles(Dtype::F64, &values));
            settled.iter_mut().zip(found).for_each(|(count, settles)| *count += usize::from(settles));
        }
        assert!(settled[0] < 100 && (500..1500).contains(&settled[1]) && settled[2] > 2000, "{settled:?}");
        assert!(settled[3] > 2970, "{settled:?}");
    }

    #[test]
    fn flat_data_and_a_small_spread_on_a_large_level_settle() {
        let mut random = fastrand::Rng::with_seed(2);
        for spread in [0.0, 10.0] {
            let doubles: Vec<f64> = (0..2000).map(|_| 30000.1 + spread * random.f64()).collect();
            let singles: Vec<f64> = doubles.iter().map(|&value| f64::from(value as f32)).collect();
            assert!(settles::<3>(Dtype::F64, &doubles) && settles::<2>(Dtype::F32, &singles), "{spread}");
        }
    }
}
