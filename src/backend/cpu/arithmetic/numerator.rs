//! The last steps of an op that uses the squares: the division, the root, and an interval around the result.

use super::cascade::ROUNDING;
use super::error_free::power_of_two;
use super::interval::Interval;
use crate::backend::cpu::state::State;
use crate::exact::Fraction;
use crate::problem::Dtype;

/// `high + low ± error`, over a divisor that follows from `n`, which is below 2^47. `low` is at most half of the last
/// place of `high`, which is at least 2^-700; or else `high` is zero, infinite or NaN, which no division and no root
/// changes.
#[derive(Clone, Copy)]
pub struct Numerator {
    pub high: f64,
    pub low: f64,
    pub error: f64,
    pub n: f64,
}

impl Numerator {
    /// Whether it is certainly finite and above zero. Its divisor is then not zero either.
    #[inline(always)]
    pub fn is_clear(self) -> bool {
        self.high > 2.0 * self.error
    }
}

impl State for Numerator {
    type Field = f64;
    type Fields<T> = [T; 4];

    #[inline(always)]
    fn from_fields([high, low, error, n]: [f64; 4]) -> Self {
        Self { high, low, error, n }
    }

    #[inline(always)]
    fn into_fields(self) -> [f64; 4] {
        [self.high, self.low, self.error, self.n]
    }

    fn merge(self, _: Self) -> Self {
        unreachable!("a numerator is that of a whole result")
    }
}

/// A fraction's divisor, prepared for a loop.
///
/// Both methods carry a margin `m` around `v` through the root by `|sqrt(v ± m) - sqrt(v)| <= m / sqrt(v)`.
#[derive(Clone, Copy)]
pub struct Denominator {
    /// It is `n * (slope * n + offset)`.
    slope: f64,
    offset: f64,
    /// Results from here on are beyond the rounding of doubles to the output type.
    limit: f64,
}

impl Denominator {
    pub fn new(fraction: Fraction, output: Dtype) -> Self {
        let (slope, offset) = match fraction {
            Fraction::SumOfSquares | Fraction::MeanSquare => (0.0, 1.0),
            Fraction::Variance => (1.0, 0.0),
            Fraction::SampleVariance => (1.0, -1.0),
        };
        let is_long = !output.is_float() && output.size() == size_of::<i64>();
        Self { slope, offset, limit: if is_long { power_of_two(50) } else { f64::INFINITY } }
    }

    /// What `n` is multiplied by.
    #[inline(always)]
    pub fn cofactor(self, n: f64) -> f64 {
        self.slope * n + self.offset
    }

    /// For any output but a double. Leaving out `low`, and rounding the divisor, its reciprocal, the quotient, the root
    /// and each end, are six errors of 2^-53. A result that is exact has no margin, so that a tie settles.
    #[inline(always)]
    pub fn narrow<const ROOT: bool>(self, Numerator { high, low, error, n }: Numerator) -> Interval {
        let divisor = n * self.cofactor(n);
        let reciprocal = divisor.recip();
        let quotient = high * reciprocal;
        let margin = 2.0 * error * reciprocal + 8.0 * ROUNDING * quotient;
        let is_whole = (error == 0.0) & (low == 0.0) & (divisor < 1.0 / ROUNDING);
        let is_exact = is_whole & (quotient.mul_add(divisor, -high) == 0.0);
        let (value, margin, is_exact) = if ROOT {
            let root = quotient.sqrt();
            (root, margin * at_least_reciprocal(root), is_exact & (root.mul_add(root, -quotient) == 0.0))
        } else {
            (quotient, margin, is_exact)
        };
        let margin = if is_exact | (high == f64::INFINITY) { 0.0 } else { margin };
        let (low, high) = (value - margin, value + margin);
        Interval { low: if low < 0.0 { 0.0 } else { low }, high: if high >= self.limit { f64::INFINITY } else { high } }
    }

    /// For a double, to which each end is rounded once.
    ///
    /// With `e = 2^-53`, the quotient's correction is at most `4.1 e` of it, and seven roundings put it off by less
    /// than `32 e²`. The root's is at most `3.1 e`, and its four roundings and second-order term add less than `32 e²`.
    /// Dividing by a power of two is exact, so there a tie settles.
    #[inline(always)]
    pub fn wide<const ROOT: bool>(self, Numerator { high, low, error, n }: Numerator) -> Interval {
        let (cofactor, divisor) = (self.cofactor(n), n * self.cofactor(n));
        let (divisor_rest, reciprocal) = (n.mul_add(cofactor, -divisor), divisor.recip());
        let quotient = high * reciprocal;
        let correction = ((-quotient).mul_add(divisor, high) + low - quotient * divisor_rest) * reciprocal;
        let margin = 2.0 * error * reciprocal + 128.0 * ROUNDING * ROUNDING * quotient;
        let (value, correction, margin) = if ROOT {
            let root = quotient.sqrt();
            let reciprocal = root.recip();
            (root, ((-root).mul_add(root, quotient) + correction) * (0.5 * reciprocal), margin * reciprocal)
        } else {
            let is_exact = (error == 0.0) & (divisor_rest == 0.0) & (divisor.to_bits() << 12 == 0);
            (quotient, correction, if is_exact { 0.0 } else { margin })
        };
        let is_decided = (high == 0.0) | (high == f64::INFINITY);
        let end = |margin: f64| value + if is_decided { 0.0 } else { correction + margin };
        Interval { low: end(-margin), high: end(margin) }
    }
}

/// For a normal number `2^e * (1 + m)`, it gives `2^-e * (1 - m / 2)`. Their product is from 1 to 9/8.
#[inline(always)]
fn at_least_reciprocal(value: f64) -> f64 {
    f64::from_bits((2 * 1f64.to_bits()).wrapping_sub(value.to_bits()))
}
