//! Interval arithmetic for quotients. Rounding is monotonic, so where both ends round to the same output, the true
//! result between them does too.

use super::error_free::two_sum;

/// Below this divisor, an exact sum may be divided in doubles and rounded again to a narrower type.
///
/// Rounding twice errs only where the first rounding lands on a tie `t` of the second. A tie has at most 25 bits and
/// the divisor `d` at most 28, so `t * d` is a double. Any other double `s` differs from it by at least one part in
/// 2^53, which keeps `s / d` more than half a last place away from `t`.
pub const SMALL_DIVISOR: f64 = (1 << 28) as f64;
/// Below this divisor, the same holds for the correction in [`Interval::double_quotient`]: it meets a tie at a few
/// quarters of the quotient's last place, which have at most 6 bits, and 6 + 47 <= 53.
pub const DIVISOR_LIMIT: usize = 1 << 47;

#[derive(Clone, Copy)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// No output type rounds these ends alike.
    pub const UNSETTLED: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    #[inline(always)]
    pub fn point(value: f64) -> Self {
        Self { low: value, high: value }
    }

    /// The margin must cover the sum's error, and the two roundings of each end here.
    #[inline(always)]
    pub fn quotient(sum: f64, margin: f64, divisor: f64) -> Self {
        Self { low: (sum - margin) / divisor, high: (sum + margin) / divisor }
    }

    /// The quotient of `high + low ± error`, for rounding to a type narrower than a double.
    #[inline(always)]
    pub fn narrow_quotient(high: f64, low: f64, error: f64, divisor: f64) -> Self {
        let (sum, rest) = two_sum(high, low);
        let error = rest.abs() + error;
        let margin = if (error == 0.0) & (divisor < SMALL_DIVISOR) { 0.0 } else { margin(error, sum) };
        Self::quotient(sum, margin, divisor).provided(error.is_finite())
    }

    /// The quotient of `high + low ± error`, with each end rounded to a double just once.
    #[inline(always)]
    pub fn double_quotient(high: f64, low: f64, error: f64, divisor: f64) -> Self {
        /// Above this sum, a quarter of the quotient's last place is a normal number, and so is any correction that can
        /// reach a tie: 1e-250 / 2^47 * 2^-55 > 2^-1022.
        const LEAST_SUM: f64 = 1e-250;
        let (sum, rest) = two_sum(high, low);
        let may_underflow = (sum.abs() < LEAST_SUM) & (sum.abs() + error != 0.0) & (divisor > 1.0);
        let quotient = sum / divisor;
        // The remainder of a rounded quotient is a double, so the fused multiply-add is exact.
        let (remainder, loss) = two_sum((-quotient).mul_add(divisor, sum), rest);
        let error = loss.abs() + error;
        let correction = Self::quotient(remainder, if error == 0.0 { 0.0 } else { margin(error, remainder) }, divisor);
        // A divisor of zero makes both ends NaN, which is the mean of nothing.
        Self { low: quotient + correction.low, high: quotient + correction.high }
            .provided((error.is_finite() | (divisor == 0.0)) & !may_underflow)
    }

    /// Unsettled where the condition fails.
    #[inline(always)]
    pub fn provided(self, condition: bool) -> Self {
        if condition { self } else { Self::UNSETTLED }
    }
}

/// A margin for [`Interval::quotient`]. Doubling the error covers the roundings in its own sum. Each end is rounded
/// twice, which moves it by at most `2 * 2^-53 * (|centre| + margin)`, which the second term and the rest of the first
/// cover.
#[inline(always)]
fn margin(error: f64, centre: f64) -> f64 {
    2.0 * error + 2.0 * f64::EPSILON * centre.abs()
}
