//! A value apart from any type: read from an element's bits, divided, and rounded once to another type's.

use crate::problem::{Dtype, Encoding};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Finite(Finite),
    Infinite { negative: bool },
    Nan,
}

/// `±magnitude * 2^exponent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finite {
    pub negative: bool,
    pub magnitude: u128,
    pub exponent: i32,
    /// Something less than 1 was cut off the magnitude, which then has enough bits for the steps that remain: 128
    /// before a division, 65 before rounding.
    pub inexact: bool,
}

/// The fields of an IEEE 754 type.
#[derive(Clone, Copy)]
pub(super) struct Format {
    fraction_bits: u32,
    sign: u64,
    pub infinity: u64,
    /// The weight of a subnormal's last bit is 2 to this power.
    least_exponent: i32,
}

impl Format {
    pub const fn new(dtype: Dtype, fraction_bits: u32) -> Self {
        let sign = 1 << (dtype.bits() - 1);
        let bias = (1 << (dtype.bits() - fraction_bits - 2)) - 1;
        Self {
            fraction_bits,
            sign,
            infinity: sign - (1 << fraction_bits),
            least_exponent: 1 - bias - fraction_bits as i32,
        }
    }
}

impl Number {
    #[inline(always)]
    pub fn from_bits(dtype: Dtype, bits: u64) -> Self {
        let unused = 64 - dtype.bits();
        let format = match dtype.encoding() {
            Encoding::Unsigned => return Self::from(i128::from(bits)),
            Encoding::Signed => return Self::from(i128::from((bits << unused) as i64 >> unused)),
            Encoding::Float { fraction_bits } => Format::new(dtype, fraction_bits),
        };
        let (negative, absolute) = (bits & format.sign != 0, bits & (format.sign - 1));
        if absolute >= format.infinity {
            return if absolute == format.infinity { Self::Infinite { negative } } else { Self::Nan };
        }
        let binade = (absolute >> format.fraction_bits).saturating_sub(1);
        let magnitude = (absolute - (binade << format.fraction_bits)).into();
        Self::Finite(Finite { negative, magnitude, exponent: format.least_exponent + binade as i32, inexact: false })
    }

    /// The bits of a result that is undefined: NaN, or 0 in an integer type.
    pub fn undefined(dtype: Dtype) -> u64 {
        if dtype.is_float() { Self::Nan.to_bits(dtype) } else { 0 }
    }

    /// The divisor is below 2^63. A zero, which is a mean over nothing, gives NaN.
    #[inline]
    pub fn divided_by(self, divisor: u64) -> Self {
        match self {
            _ if divisor == 0 => Self::Nan,
            Self::Finite(finite) if divisor > 1 && finite.magnitude > 0 => {
                let shift = finite.magnitude.leading_zeros();
                let dividend = finite.magnitude << shift;
                let magnitude = dividend / u128::from(divisor);
                let inexact = finite.inexact || magnitude * u128::from(divisor) != dividend;
                Self::Finite(Finite { magnitude, exponent: finite.exponent - shift as i32, inexact, ..finite })
            }
            _ => self,
        }
    }

    /// Rounds to nearest, ties to even. A float overflows to infinity and an integer is clamped. Only a finite number
    /// may go to an integer type.
    #[inline]
    pub fn to_bits(self, dtype: Dtype) -> u64 {
        let Encoding::Float { fraction_bits } = dtype.encoding() else {
            let Self::Finite(finite) = self else { unreachable!("floats give no integer results") };
            return finite.to_integer(dtype);
        };
        let format = Format::new(dtype, fraction_bits);
        let (negative, absolute) = match self {
            Self::Finite(finite) => (finite.negative, finite.to_absolute_float(format)),
            Self::Infinite { negative } => (negative, format.infinity),
            Self::Nan => (false, format.infinity | 1 << (fraction_bits - 1)),
        };
        absolute | if negative { format.sign } else { 0 }
    }
}

impl From<i128> for Number {
    fn from(integer: i128) -> Self {
        Self::Finite(Finite { negative: integer < 0, magnitude: integer.unsigned_abs(), exponent: 0, inexact: false })
    }
}

impl Finite {
    fn to_absolute_float(self, format: Format) -> u64 {
        let Some(top_bit) = self.magnitude.checked_ilog2() else { return 0 };
        let unit = format.least_exponent.max(self.exponent + top_bit as i32 - format.fraction_bits as i32);
        // The significand's leading bit, and a carry out of it, add to the exponent field.
        let bits = (((unit - format.least_exponent) as u128) << format.fraction_bits) + self.in_units(unit);
        bits.min(format.infinity.into()) as u64
    }

    fn to_integer(self, dtype: Dtype) -> u64 {
        let all = u64::MAX >> (64 - dtype.bits());
        let limit = match (dtype.encoding(), self.negative) {
            (Encoding::Signed, negative) => all / 2 + u64::from(negative),
            (_, true) => 0,
            (_, false) => all,
        };
        let is_huge = self.magnitude.checked_ilog2().is_some_and(|top_bit| self.exponent + top_bit as i32 >= 64);
        let absolute = if is_huge { limit } else { self.in_units(0).min(limit.into()) as u64 };
        if self.negative { absolute.wrapping_neg() & all } else { absolute }
    }

    /// The nearest whole number of `2^unit`s, which must fit.
    fn in_units(self, unit: i32) -> u128 {
        if unit <= self.exponent {
            return self.magnitude << (self.exponent - unit);
        }
        let below_half = (unit - self.exponent - 1) as u32;
        let half_units = self.magnitude.unbounded_shr(below_half);
        let beyond_half = self.inexact || self.magnitude.trailing_zeros() < below_half;
        (half_units >> 1) + u128::from(half_units & 1 == 1 && (beyond_half || half_units & 2 == 2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_survives_a_round_trip() {
        let mut random = fastrand::Rng::with_seed(1);
        for dtype in Dtype::ALL {
            for _ in 0..20_000 {
                let bits = random.u64(..) >> random.u32(64 - dtype.bits()..64);
                let number = Number::from_bits(dtype, bits);
                assert!(number == Number::Nan || number.to_bits(dtype) == bits, "{dtype} {bits:#x}");
            }
        }
    }

    #[test]
    fn rounding_and_division_agree_with_the_processor() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200_000 {
            let wide = f64::from_bits(random.u64(..) & u64::MAX << random.u32(0..40));
            let divisor = random.u64(1..1 << 53) >> random.u32(0..53) | 1 << random.u32(0..3);
            if !wide.is_nan() {
                let number = Number::from_bits(Dtype::F64, wide.to_bits());
                assert_eq!(number.to_bits(Dtype::F32), u64::from((wide as f32).to_bits()), "{wide:e}");
                assert_eq!(number.divided_by(divisor).to_bits(Dtype::F64), (wide / divisor as f64).to_bits());
            }
        }
    }

    #[test]
    fn integers_round_to_even_and_then_clamp() {
        let half = |twice: i128, dtype| Number::from(twice).divided_by(2).to_bits(dtype);
        assert_eq!([1, 3, 5, 511, -3].map(|twice| half(twice, Dtype::U8)), [0, 2, 2, 255, 0]);
        assert_eq!([-1, -3, -259, 255].map(|twice| half(twice, Dtype::I8) as i8), [0, -2, -128, 127]);
        assert_eq!(half(2 * i128::from(u64::MAX) - 1, Dtype::U64), u64::MAX - 1);
    }
}
