//! A sum and a sum of squares as [`Cascade`]s, and intervals around the results that they give.
//!
//! `nQ - S²` cancels where the spread is small beside the level, but never by more than twice the elements' precision
//! and the bits of `n`. The cascades are chosen so long that such data settles like any other.

use super::cascade::{Cascade, ROUNDING, growth};
use super::error_free::power_of_two;
use super::interval::Interval;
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
const GREATEST_REACH: f64 = power_of_two(900);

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

/// The levels of a cascade that has so many bits, as far as three levels go.
pub fn levels_for(bits: u32) -> u32 {
    bits.div_ceil(BITS_PER_LEVEL).clamp(1, 3)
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
    /// How far a sum is off, where its terms' magnitudes add up to at most `reach`. The last level adds multiples of the
    /// unit, so it is exact while it stays below 2^53 of them.
    pub fn sum_error<const K: usize>(&self, reach: f64) -> f64 {
        let last_level = growth(self.depth).powi(K as i32 - 1) * reach;
        // A bound that underflows is too small only by less than the least double, of which the error is a multiple.
        if last_level * f64::EPSILON < power_of_two(self.unit) { 0.0 } else { last_level * growth(self.depth) }
    }
}

/// An op that uses the squares, prepared for a loop.
#[derive(Clone, Copy)]
pub struct Formula {
    fraction: Fraction,
    /// The numerator is off by at most this share of `nQ`, or of `Q` if it is not centred, and by `underflow`.
    relative_error: f64,
    underflow: f64,
    /// Every step gives a multiple of this, so a smaller error is none.
    unit: f64,
    /// A numerator that is not zero is at least twice this share of `Q`, and twice `n - 1` times `least_step`.
    least_share: f64,
    least_step: f64,
    /// The results where the divisor is zero, and where the squares are infinite.
    undefined: f64,
    infinite: Interval,
    /// Results from here on are beyond the rounding of doubles to integers.
    limit: f64,
}

impl Formula {
    pub fn new<const K: usize>(op: Quadratic, accuracy: &Accuracy, output: Dtype) -> Self {
        // With the growth g and B = nQ, which bounds the square of the sum of magnitudes: the cascades bring errors of
        // 3.1 g^K B, and the products beyond the last level are at most 2.1 g^K B. The terms at the last level add up to
        // at most 1, 4 g or 10 g² times B, and are rounded at most 3, 6 or 12 times.
        let (growth, roundings) = (growth(accuracy.depth), [4.0, 32.0, 128.0][K - 1]);
        let may_underflow = accuracy.unit < LEAST_UNIT;
        let infinite = Interval::point(if op.is_centred() { f64::NAN } else { f64::INFINITY });
        Self {
            fraction: op.fraction,
            relative_error: (6.0 * growth + roundings * ROUNDING) * growth.powi(K as i32 - 1),
            underflow: if may_underflow { UNDERFLOW } else { 0.0 },
            unit: if may_underflow { 0.0 } else { power_of_two(2 * accuracy.unit.min(f64::MAX_EXP / 2 - 1)) },
            // nQ - S² is the sum of (x - y)² over all pairs. Unless it is zero, n - 1 pairs differ in the element M of
            // the greatest magnitude, each by at least the gap and by M / 2^precision; and M² (n - 1) >= Q / 2.
            least_share: power_of_two(-2 * precision(accuracy.dtype) as i32 - 2),
            least_step: accuracy.gap * accuracy.gap / 2.0,
            undefined: if output.is_float() { f64::NAN } else { 0.0 },
            infinite: infinite.provided(!accuracy.may_overflow),
            limit: if output.is_float() || output.size() < size_of::<i64>() { f64::MAX } else { power_of_two(50) },
        }
    }

    /// `CENTRED` and `ROOT` are the op's. `WIDE` is for a result that is a double; its ends are then rounded already.
    /// The positions are below 2^47, and include the skipped NaNs.
    #[inline(always)]
    pub fn interval<const K: usize, const CENTRED: bool, const ROOT: bool, const WIDE: bool>(
        &self,
        moments: FloatMoments<K>,
        positions: f64,
    ) -> Interval {
        let n = if self.fraction == Fraction::SumOfSquares { 1.0 } else { positions - moments.skipped };
        let other = match CENTRED {
            true if self.fraction == Fraction::SampleVariance => n - 1.0,
            true => n,
            false => 1.0,
        };
        let squares = moments.squares.0[0];
        let (numerator, reach) = if CENTRED { (moments.spread(n), n * squares) } else { (moments.squares, squares) };
        let (high, low, lost) = numerator.condensed();
        let error = reach * self.relative_error + self.underflow;
        let numerator = Numerator { high, low, error: lost + if error < self.unit { 0.0 } else { error } };

        let interval = if WIDE { numerator.wide::<ROOT>(n, other) } else { numerator.narrow::<ROOT>(n * other) };
        let interval = interval.provided((high > 0.0) & (interval.high < self.limit));
        let most = high + numerator.error;
        let is_flat = CENTRED & ((most < squares * self.least_share) | (most < (n - 1.0) * self.least_step));
        let is_zero = is_flat | ((high == 0.0) & (numerator.error == 0.0));
        let interval = if is_zero { Interval::point(0.0) } else { interval }.provided(reach < GREATEST_REACH);

        let interval = if squares == f64::INFINITY { self.infinite } else { interval };
        let interval = if squares.is_nan() { Interval::point(f64::NAN) } else { interval };
        if n * other == 0.0 { Interval::point(self.undefined) } else { interval }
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
    }
}

/// `high + low ± error`, where `low` is at most half of the last place of `high`, which is positive.
///
/// Both methods carry a margin `m` around `v` through the root by `|sqrt(v ± m) - sqrt(v)| <= m / sqrt(v)`.
#[derive(Clone, Copy)]
struct Numerator {
    high: f64,
    low: f64,
    error: f64,
}

impl Numerator {
    /// Leaving out `low`, and rounding the divisor, its reciprocal, the quotient, the root and each end, are six errors
    /// of 2^-53. A result that is exact has no margin, so that a tie settles.
    #[inline(always)]
    fn narrow<const ROOT: bool>(self, divisor: f64) -> Interval {
        let reciprocal = divisor.recip();
        let quotient = self.high * reciprocal;
        let margin = 2.0 * self.error * reciprocal + 8.0 * ROUNDING * quotient;
        let is_whole = (self.error == 0.0) & (self.low == 0.0) & (divisor < 1.0 / ROUNDING);
        let is_exact = is_whole & (quotient.mul_add(divisor, -self.high) == 0.0);
        let (value, margin, is_exact) = if ROOT {
            let root = quotient.sqrt();
            (root, margin / root, is_exact & (root.mul_add(root, -quotient) == 0.0))
        } else {
            (quotient, margin, is_exact)
        };
        let margin = if is_exact { 0.0 } else { margin };
        Interval { low: if value > margin { value - margin } else { 0.0 }, high: value + margin }
    }

    /// With `e = 2^-53`, the quotient's correction is at most `4.1 e` of it, and seven roundings put it off by less
    /// than `32 e²`. The root's is at most `3.1 e`, and its four roundings and second-order term add less than `32 e²`.
    /// Dividing by a power of two is exact, so there a tie settles.
    #[inline(always)]
    fn wide<const ROOT: bool>(self, n: f64, other: f64) -> Interval {
        let divisor = n * other;
        let (divisor_rest, reciprocal) = (n.mul_add(other, -divisor), divisor.recip());
        let quotient = self.high * reciprocal;
        let correction = ((-quotient).mul_add(divisor, self.high) + self.low - quotient * divisor_rest) * reciprocal;
        let margin = 2.0 * self.error * reciprocal + 128.0 * ROUNDING * ROUNDING * quotient;
        let (value, correction, margin) = if ROOT {
            let root = quotient.sqrt();
            let reciprocal = root.recip();
            (root, ((-root).mul_add(root, quotient) + correction) * (0.5 * reciprocal), margin * reciprocal)
        } else {
            let is_exact = (self.error == 0.0) & (divisor_rest == 0.0) & (divisor.to_bits() << 12 == 0);
            (quotient, correction, if is_exact { 0.0 } else { margin })
        };
        Interval { low: value + (correction - margin), high: value + (correction + margin) }
    }
}
