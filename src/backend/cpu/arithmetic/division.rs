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
                let value: T = value.as_();
                let divisor = Divisor { value, reciprocal: I::FUSES.then(|| value.recip()) };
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
