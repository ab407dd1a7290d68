//! The ops that use the sum of the squares, and their exact results from a sum and that sum of squares.

use ruint::Uint;
use ruint::aliases::U256;

use super::{Finite, Number};
use crate::problem::{Dtype, Op};

/// With `n` positions, the sum `S` and the sum of squares `Q`: a fraction, or its root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quadratic {
    pub fraction: Fraction,
    pub takes_root: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fraction {
    /// `Q`
    SumOfSquares,
    /// `Q / n`
    MeanSquare,
    /// `(nQ - S²) / n²`
    Variance,
    /// `(nQ - S²) / (n(n - 1))`
    SampleVariance,
}

impl Quadratic {
    /// `None` for an op that does not use the squares.
    #[inline]
    pub const fn of(op: Op) -> Option<Self> {
        let fraction = match op {
            Op::SumSquares | Op::Norm => Fraction::SumOfSquares,
            Op::Rms => Fraction::MeanSquare,
            Op::Variance | Op::Stddev => Fraction::Variance,
            Op::SampleVariance | Op::SampleStddev => Fraction::SampleVariance,
            Op::Max | Op::Min | Op::MaxAbs | Op::Sum | Op::Mean | Op::Count => return None,
        };
        Some(Self { fraction, takes_root: op.takes_root() })
    }

    /// Whether the numerator is `nQ - S²`, and not `Q`.
    #[inline]
    pub const fn is_centred(self) -> bool {
        match self.fraction {
            Fraction::Variance | Fraction::SampleVariance => true,
            Fraction::SumOfSquares | Fraction::MeanSquare => false,
        }
    }

    /// The result where a value is a NaN, or else an infinity. Such elements give only floats.
    pub fn of_special(self, saw_nan: bool, output: Dtype) -> u64 {
        if saw_nan || self.is_centred() { Number::Nan } else { Number::Infinite { negative: false } }.to_bits(output)
    }

    /// Zero where the op is undefined. Otherwise it is below 2^126, since `n < 2^63`.
    fn divisor(self, n: u64) -> u128 {
        let n = u128::from(n);
        match self.fraction {
            Fraction::SumOfSquares => 1,
            Fraction::MeanSquare => n,
            Fraction::Variance => n * n,
            Fraction::SampleVariance => n * n.saturating_sub(1),
        }
    }
}

/// `|S| = sum * 2^exponent` and `Q = squares * 2^(2 * exponent)`. Both `n * squares` and `sum²` must fit the width.
#[derive(Clone, Copy)]
pub(super) struct Totals<const BITS: usize, const LIMBS: usize> {
    pub sum: Uint<BITS, LIMBS>,
    pub squares: Uint<BITS, LIMBS>,
    pub exponent: i32,
}

impl<const BITS: usize, const LIMBS: usize> Totals<BITS, LIMBS> {
    /// `nQ - S²`, in the units of the squares. `None` where it is negative, which no elements give (Cauchy-Schwarz).
    #[inline]
    pub fn spread(&self, n: u64) -> Option<Uint<BITS, LIMBS>> {
        self.squares.wrapping_mul(Uint::from(n)).checked_sub(self.sum.wrapping_mul(self.sum))
    }

    /// The result's bits, rounded once. One that is undefined is NaN, or 0 in an integer type.
    pub fn finish(&self, op: Quadratic, n: u64, output: Dtype) -> u64 {
        let divisor = op.divisor(n);
        if divisor == 0 {
            return Number::undefined(output);
        }
        let numerator = if op.is_centred() { self.spread(n).unwrap_or(Uint::ZERO) } else { self.squares };
        if numerator.is_zero() {
            return 0;
        }
        // The shift is even, so that a root halves it, and it leaves 255 or 256 bits.
        let shift = (numerator.bit_len() as i32 - U256::BITS as i32 + 1) & !1;
        let lowest = |number: Uint<BITS, LIMBS>| U256::from_limbs(std::array::from_fn(|i| number.as_limbs()[i]));
        let (leading, inexact) = match usize::try_from(shift) {
            Ok(shift) => (lowest(numerator >> shift), numerator.trailing_zeros() < shift),
            Err(_) => (lowest(numerator) << shift.unsigned_abs() as usize, false),
        };
        let numerator = Cut { leading, exponent: 2 * self.exponent + shift, inexact };
        let quotient = numerator.divided_by(divisor);
        Number::Finite(if op.takes_root { quotient.root() } else { quotient.to_finite() }).to_bits(output)
    }
}

/// `leading * 2^exponent`, with an even exponent.
///
/// Cutting the numerator short changes no whole part further on, since `floor(floor(x) / d) = floor(x / d)` and
/// `floor(sqrt(floor(x))) = floor(sqrt(x))`.
#[derive(Clone, Copy)]
struct Cut {
    leading: U256,
    exponent: i32,
    /// Whether something less than 1 was cut off.
    inexact: bool,
}

impl Cut {
    /// At least 2^254 over less than 2^126 leaves at least 129 bits.
    fn divided_by(self, divisor: u128) -> Self {
        if divisor == 1 {
            return self;
        }
        let (leading, remainder) = self.leading.div_rem(U256::from(divisor));
        Self { leading, inexact: self.inexact || !remainder.is_zero(), ..self }
    }

    /// Keeps `bits` bits, which is even, or one fewer.
    fn shortened(self, bits: usize) -> Self {
        let shift = self.leading.bit_len().next_multiple_of(2) - bits;
        let inexact = self.inexact || self.leading.trailing_zeros() < shift;
        Self { leading: self.leading >> shift, exponent: self.exponent + shift as i32, inexact }
    }

    fn to_finite(self) -> Finite {
        let Self { leading, exponent, inexact } = self.shortened(128);
        Finite { negative: false, magnitude: leading.to(), exponent, inexact }
    }

    /// The root's leading 65 bits: 64 from the leading 128 here, and one from a step of the long-hand method.
    fn root(self) -> Finite {
        let Self { leading, exponent, inexact } = self.shortened(130);
        let upper: u128 = (leading >> 2_usize).to();
        let root = upper.isqrt();
        let (rest, step) = (4 * (upper - root * root) + u128::from(leading.as_limbs()[0] & 3), 4 * root + 1);
        let (magnitude, rest) = if rest >= step { (2 * root + 1, rest - step) } else { (2 * root, rest) };
        Finite { negative: false, magnitude, exponent: exponent / 2, inexact: inexact || rest != 0 }
    }
}
