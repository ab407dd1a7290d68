//! Division by whole numbers, rounded once. Where many results share a divisor, multiplications replace it.

use num_traits::{AsPrimitive, Float};

use crate::backend::isa::Isa;

/// The divisors of a run of results.
#[derive(Clone, Copy)]
pub enum RunDivisors<'a> {
    Same(f64),
    Listed(&'a [f64]),
}

impl RunDivisors<'_> {
    /// Visits the numbers of `len` results with their divisors, in a loop of its own for each kind.
    #[inline(always)]
    #[expect(
        clippy::needless_range_loop,
        reason = "with one index for all sides, the compiler drops the bounds checks"
    )]
    pub fn for_each<I: Isa, T: Float + 'static>(self, _: I, len: usize, mut visit: impl FnMut(usize, Divisor<T>))
    where
        f64: AsPrimitive<T>,
    {
        match self {
            Self::Same(value) => {
                let divisor = Divisor::shared::<I>(value.as_());
                for i in 0..len {
                    visit(i, divisor);
                }
            }
            Self::Listed(list) => {
                let list = &list[..len];
                for i in 0..len {
                    visit(i, Divisor { value: list[i].as_(), reciprocal: None });
                }
            }
        }
    }
}

/// A whole number below `2^(p - 5)`, where `T` has `p` bits of precision.
#[derive(Clone, Copy)]
pub struct Divisor<T> {
    pub value: T,
    reciprocal: Option<T>,
}

impl<T: Float> Divisor<T> {
    /// For many results.
    #[inline(always)]
    pub fn shared<I: Isa>(value: T) -> Self {
        Self { value, reciprocal: I::FUSES.then(|| value.recip()) }
    }

    /// The quotient to within two last places.
    #[inline(always)]
    pub fn estimate(self, dividend: T) -> T {
        match self.reciprocal {
            Some(reciprocal) => dividend * reciprocal,
            None => dividend / self.value,
        }
    }

    /// The correctly rounded quotient of a finite dividend, unless the estimate's last place is subnormal (Markstein).
    ///
    /// The remainder is at most `2d` last places, so it is exact, and the corrected estimate errs by at most
    /// `2^(2 - p)` of a last place before it is rounded. No quotient by `d` lies within `1 / 4d` of one from a tie.
    #[inline(always)]
    pub fn divide(self, dividend: T) -> T {
        let estimate = self.estimate(dividend);
        match self.reciprocal {
            Some(reciprocal) => (-estimate).mul_add(self.value, dividend).mul_add(reciprocal, estimate),
            None => estimate,
        }
    }
}

/// Divides sums of bytes in 16 bits, where a vector holds twice as many as of floats.
#[derive(Clone, Copy)]
pub struct ByteDivisor {
    value: u16,
    /// `(2^16 - 1) / value`, rounded down, which is at least `2^16 / value - 1`.
    reciprocal: u16,
}

impl ByteDivisor {
    pub const MOST: u16 = u16::MAX / u8::MAX as u16;
    pub const FEW: u16 = 16;

    #[inline(always)]
    pub fn new(value: u16) -> Self {
        Self { value, reciprocal: u16::MAX / value }
    }

    pub fn has_ties(self) -> bool {
        self.value.is_multiple_of(2)
    }

    /// The bits of the nearest integer, ties to even. The sum is that of at most as many bytes as the divisor says.
    /// `may_tie` is set at least where it [has ties](Self::has_ties).
    #[inline(always)]
    pub fn mean(self, sum: u16, is_signed: bool, may_tie: bool) -> u8 {
        self.unsigned(sum, is_signed, |sum| {
            // The product falls short of the quotient by at most `sum / 2^16 < 1`, so the rest is below twice the
            // divisor.
            let estimate = self.estimate(sum);
            let twice_rest = (sum.wrapping_sub(estimate.wrapping_mul(self.value)) << 1).cast_signed();
            let (odd, value) = ((estimate & u16::from(may_tie)).cast_signed(), self.value.cast_signed());
            let steps = [twice_rest.wrapping_add(odd) > value, twice_rest.wrapping_sub(odd) > 3 * value - 1];
            estimate.wrapping_add(steps[0].into()).wrapping_add(steps[1].into())
        })
    }

    /// As [`Self::mean`] in fewer steps, for a divisor `d` of at most [`Self::FEW`].
    #[inline(always)]
    pub fn mean_of_few(self, sum: u16, is_signed: bool) -> u8 {
        self.unsigned(sum, is_signed, |sum| {
            // Adding a half rounds ties up. With a further 1, the quotient has `1 / d` to spare, and the product falls
            // short by at most `256 d / 2^16`, which is no more.
            let raised = sum.wrapping_add(self.value / 2);
            let mean = self.estimate(raised.wrapping_add(1));
            if mean.wrapping_mul(self.value) == raised { mean & (self.value | !1) } else { mean }
        })
    }

    /// Adding 128 to each signed byte makes it unsigned, and changes no tie.
    #[inline(always)]
    fn unsigned(self, sum: u16, is_signed: bool, mean: impl FnOnce(u16) -> u16) -> u8 {
        let bias = if is_signed { 1 << 7 } else { 0 };
        // Clamping changes nothing, but processors narrow that way in one instruction.
        mean(sum.wrapping_add(bias * self.value)).cast_signed().clamp(0, u8::MAX.into()) as u8 ^ bias as u8
    }

    #[inline(always)]
    fn estimate(self, dividend: u16) -> u16 {
        // This changes nothing. But the compiler would widen a constant outside the loop, and then multiply in 32 bits.
        let reciprocal = self.reciprocal.max(dividend >> 15);
        ((u32::from(dividend) * u32::from(reciprocal)) >> 16) as u16
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mean_of_bytes_is_the_nearest_integer() {
        for (count, least) in (1..=ByteDivisor::MOST).flat_map(|count| [(count, 0), (count, -128)]) {
            for sum in least * i32::from(count)..=(least + 255) * i32::from(count) {
                let nearest = (f64::from(sum) / f64::from(count)).round_ties_even() as i32;
                let divisor = ByteDivisor::new(count);
                let means = [true, divisor.has_ties()].map(|may_tie| divisor.mean(sum as u16, least < 0, may_tie));
                assert_eq!(means, [nearest as u8; 2], "{sum} / {count}");
                assert!(count > ByteDivisor::FEW || divisor.mean_of_few(sum as u16, least < 0) == nearest as u8);
            }
        }
    }
}
