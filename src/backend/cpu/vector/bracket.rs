//! Error bounds for sums of floats. Each gives two doubles around the true result; where both round to the same
//! output, so does the truth.

use super::state::{Compensated, two_sum};
use crate::exact::{Number, Word};
use crate::problem::{Dtype, Encoding};

/// Below this divisor, a tie of any type narrower than a double times the divisor is itself a double. A quotient is
/// then never rounded onto a tie, so rounding it twice does no harm.
pub const SMALL_DIVISOR: f64 = (1 << 28) as f64;
/// Below this divisor, the same holds for the correction to a double's last place.
pub const DIVISOR_LIMIT: usize = 1 << 47;

/// Ends that no output type rounds alike.
pub const UNSETTLED: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

/// What is known about the elements behind some plain sums of doubles.
#[derive(Clone, Copy)]
pub struct Evidence {
    /// The bits of the greatest finite size.
    pub largest: u32,
    /// The bits of the value just below the least size that is not zero.
    pub smallest: u32,
    /// The most additions on the way from any element to its result.
    pub depth: usize,
}

impl Evidence {
    pub const NONE: Self = Self { largest: 0, smallest: u32::MAX, depth: 0 };

    pub fn merge(self, other: Self) -> Self {
        Self {
            largest: self.largest.max(other.largest),
            smallest: self.smallest.min(other.smallest),
            depth: self.depth.max(other.depth),
        }
    }

    pub fn deepened(self, additions: usize) -> Self {
        Self { depth: self.depth + additions, ..self }
    }

    /// How far to either side of a sum of `taps` elements the ends must lie. Zero where the sum is exact.
    pub fn margin(self, dtype: Dtype, taps: usize, largest_divisor: f64) -> f64 {
        let Encoding::Float { fraction_bits } = dtype.encoding() else { return 0.0 };
        let size = |bits: u32| f64::from_bits(Number::from_bits(dtype, bits.into()).to_bits(Dtype::F64));
        let reach = size(self.largest) * taps as f64;
        // Every partial sum is a multiple of the smallest element's last place, and exact while below 2^53 of those.
        let exact_up_to = size(self.smallest.min(self.largest)) * (1u64 << (52 - fraction_bits)) as f64;
        if reach <= exact_up_to && largest_divisor < SMALL_DIVISOR {
            return 0.0;
        }
        // Each addition errs by at most 2^-53 of the reach. The rest covers the roundings of the ends themselves.
        (1.01 * self.depth as f64 + 3.0) * (f64::EPSILON / 2.0) * reach
    }
}

/// The greatest and least sizes in each lane. They are doubled to drop the sign, and offset so that values that are not
/// finite, and zeros, drop out by wrapping around.
pub struct Watch<W, const N: usize> {
    largest: [W; N],
    smallest: [W; N],
    two_binades: W,
}

impl<W: Word, const N: usize> Watch<W, N> {
    #[inline(always)]
    pub fn new(dtype: Option<Dtype>) -> Self {
        let two_binades = match dtype.map(Dtype::encoding) {
            Some(Encoding::Float { fraction_bits }) => W::truncated(2 << fraction_bits),
            _ => W::zero(),
        };
        Self { largest: [two_binades; N], smallest: [W::max_value(); N], two_binades }
    }

    #[inline(always)]
    pub fn see(&mut self, elements: &[W; N]) {
        for (lane, &element) in elements.iter().enumerate() {
            let doubled = element << 1;
            self.largest[lane] = self.largest[lane].max(doubled.wrapping_add(&self.two_binades));
            self.smallest[lane] = self.smallest[lane].min(doubled.wrapping_sub(&W::one()));
        }
    }

    #[inline(always)]
    pub fn evidence(&self) -> Evidence {
        let (mut largest, mut smallest) = (self.two_binades, W::max_value());
        for lane in 0..N {
            (largest, smallest) = (largest.max(self.largest[lane]), smallest.min(self.smallest[lane]));
        }
        Evidence {
            largest: (largest - self.two_binades).as_() as u32 / 2,
            smallest: smallest.as_() as u32 / 2,
            depth: 0,
        }
    }
}

impl Compensated {
    /// The ends of the quotient, for rounding to a type narrower than a double.
    #[inline(always)]
    pub fn narrow_ends(self, divisor: f64) -> (f64, f64) {
        let (sum, rest) = two_sum(self.high, self.low);
        let error = rest.abs() + self.lost;
        let margin = if (error == 0.0) & (divisor < SMALL_DIVISOR) { 0.0 } else { widened(error, sum) };
        self.unless_special(error.is_finite(), ((sum - margin) / divisor, (sum + margin) / divisor))
    }

    /// The ends of the quotient, each rounded to a double just once.
    #[inline(always)]
    pub fn wide_ends(self, divisor: f64) -> (f64, f64) {
        /// Above this, the remainder and its quotient are far from underflow.
        const TINY: f64 = 1e-250;
        let (sum, rest) = two_sum(self.high, self.low);
        let quotient = sum / divisor;
        let (remainder, loss) = two_sum((-quotient).mul_add(divisor, sum), rest);
        let error = loss.abs() + self.lost;
        let margin = if error == 0.0 { 0.0 } else { widened(error, remainder) };
        let may_underflow = (sum.abs() < TINY) & (sum.abs() + self.lost != 0.0) & (divisor > 1.0);
        let ends = (quotient + (remainder - margin) / divisor, quotient + (remainder + margin) / divisor);
        // A divisor of zero makes both ends NaN, as it should.
        self.unless_special((error.is_finite() | (divisor == 0.0)) & !may_underflow, ends)
    }

    #[inline(always)]
    fn unless_special(self, valid: bool, ends: (f64, f64)) -> (f64, f64) {
        let ends = if valid { ends } else { UNSETTLED };
        if self.special.is_finite() { ends } else { (self.special, self.special) }
    }
}

/// A margin that still covers `error` after the error's own sum, the ends and their quotients have been rounded.
#[inline(always)]
fn widened(error: f64, centre: f64) -> f64 {
    2.0 * error + 2.0 * f64::EPSILON * centre.abs()
}
