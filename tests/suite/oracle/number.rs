//! Exact numbers, and the one rounding of a result.

use crate::dtype::{Dtype, Float};
use dashu_int::ops::{BitTest, DivRem, SquareRoot, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};
use std::cmp::Ordering;

#[derive(Clone, Debug)]
pub enum Number {
    /// An integer, times 2 to a power.
    Finite(IBig, i32),
    NegativeZero,
    Infinite(Sign),
    Nan,
}
use Number::*;

impl Number {
    pub const ZERO: Self = Finite(IBig::ZERO, 0);

    pub fn decode(dtype: Dtype, bits: u64) -> Self {
        let Some(float) = dtype.float() else { return Finite(dtype.integer(bits).into(), 0) };
        let sign = Sign::from(bits & float.sign() != 0);
        let magnitude = bits & !float.sign();
        match magnitude.cmp(&float.infinity()) {
            Ordering::Greater => Nan,
            Ordering::Equal => Infinite(sign),
            Ordering::Less if bits == float.sign() => NegativeZero,
            Ordering::Less => {
                let binades = (magnitude >> float.fraction).saturating_sub(1);
                let significand = magnitude - (binades << float.fraction);
                Finite(IBig::from_parts(sign, significand.into()), float.least_exponent() + binades as i32)
            }
        }
    }

    pub fn abs(self) -> Self {
        match self {
            Finite(integer, exponent) => Finite(integer.unsigned_abs().into(), exponent),
            NegativeZero => Self::ZERO,
            Infinite(_) => Infinite(Sign::Positive),
            Nan => Nan,
        }
    }

    /// The exact sum. It is never -0.
    pub fn plus(&self, other: &Self) -> Self {
        match (self, other) {
            (Nan, _) | (_, Nan) => Nan,
            (Infinite(a), Infinite(b)) if a != b => Nan,
            (Infinite(sign), _) | (_, Infinite(sign)) => Infinite(*sign),
            (NegativeZero, NegativeZero) => Self::ZERO,
            (NegativeZero, finite) | (finite, NegativeZero) => finite.clone(),
            (Finite(zero, _), finite) | (finite, Finite(zero, _)) if zero.is_zero() => finite.clone(),
            (Finite(a, i), Finite(b, j)) if i <= j => Finite(a + (b << (j - i) as usize), *i),
            (Finite(a, i), Finite(b, j)) => Finite((a << (i - j) as usize) + b, *j),
        }
    }

    pub fn squared(&self) -> Self {
        match self {
            Finite(integer, exponent) => Finite(integer * integer, 2 * exponent),
            other => other.clone().abs(),
        }
    }

    /// `factor * self - other`, or NaN unless both are finite.
    pub fn times_less(&self, factor: u64, other: &Self) -> Self {
        match (self, other) {
            (Finite(a, i), Finite(b, j)) => Finite(a * factor, *i).plus(&Finite(-b, *j)),
            _ => Nan,
        }
    }

    /// A number that rounds to every type as the root of `self / divisor` does.
    ///
    /// The root is cut off at least 64 bits below both its leading bit and the unit of the squared elements. Ties of
    /// every type are multiples of that last place, so any number strictly between it and the next rounds alike.
    pub fn root(&self, divisor: u128) -> Self {
        let Finite(integer, exponent) = self else { return self.clone() };
        let places = 64 + divisor.bit_len();
        let radicand = UBig::try_from(integer.clone()).expect("no negative") << (2 * places + (exponent & 1) as usize);
        let root = (&radicand / divisor).sqrt();
        let is_inexact = root.sqr() * divisor != radicand;
        Finite(((root << 1) + u8::from(is_inexact)).into(), (exponent >> 1) - places as i32 - 1)
    }

    /// The bits of `self / divisor` as a `dtype`: to nearest, ties to even, then clamped.
    pub fn round(&self, divisor: u128, dtype: Dtype) -> u64 {
        let with_sign = |float: Float, sign, bits| if sign == Sign::Negative { float.sign() | bits } else { bits };
        match (self, dtype.float()) {
            (Nan, Some(float)) => float.nan(),
            (NegativeZero, Some(float)) => float.sign(),
            (Infinite(sign), Some(float)) => with_sign(float, *sign, float.infinity()),
            (Finite(integer, exponent), Some(float)) => {
                with_sign(float, integer.sign(), nearest_float(&integer.unsigned_abs(), *exponent, divisor, float))
            }
            (Finite(integer, exponent), None) => {
                let nearest = nearest_integer(&integer.unsigned_abs(), *exponent, divisor);
                let [lowest, highest] = [dtype.lowest(), dtype.highest()].map(|bits| dtype.integer(bits).into());
                let clamped = IBig::from_parts(integer.sign(), nearest).clamp(lowest, highest);
                i128::try_from(clamped).unwrap() as u64 & dtype.mask()
            }
            (_, None) => panic!("{dtype:?} has no {self:?}"),
        }
    }
}

/// `integer * 2^exponent / divisor`, as a numerator and a denominator.
fn fraction(integer: &UBig, exponent: i32, divisor: u128) -> (UBig, UBig) {
    (integer << exponent.max(0) as usize, UBig::from(divisor) << (-exponent).max(0) as usize)
}

fn nearest_integer(integer: &UBig, exponent: i32, divisor: u128) -> UBig {
    let (numerator, denominator) = fraction(integer, exponent, divisor);
    let (quotient, remainder) = numerator.div_rem(&denominator);
    let up = match (remainder << 1).cmp(&denominator) {
        Ordering::Less => false,
        Ordering::Equal => quotient.bit(0),
        Ordering::Greater => true,
    };
    quotient + u8::from(up)
}

fn nearest_float(integer: &UBig, exponent: i32, divisor: u128, float: Float) -> u64 {
    if integer.is_zero() {
        return 0;
    }
    // The lengths in bits give the quotient's binade, or the one above it.
    let guess = integer.bit_len() as i32 - divisor.bit_len() as i32;
    let (numerator, denominator) = fraction(integer, -guess, divisor);
    let binade = exponent + guess - i32::from(numerator < denominator);
    let unit = (binade - float.fraction as i32).max(float.least_exponent());
    let units = u128::try_from(nearest_integer(integer, exponent - unit, divisor)).unwrap();
    // The significand's leading bit, and any carry out of it, add to the exponent field.
    let bits = (((unit - float.least_exponent()) as u128) << float.fraction) + units;
    bits.min(float.infinity().into()) as u64
}
