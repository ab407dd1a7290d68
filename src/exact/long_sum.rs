//! A fixed-point number of many digits, to which a term is added without passing a carry on.

use std::hint;
use std::ops::Range;

use ruint::Uint;

use super::{Finite, Number};

const DIGIT_BITS: u32 = 32;
const DIGIT_MASK: i64 = (1 << DIGIT_BITS) - 1;
/// A term changes a digit by at most 2^32, and a carry leaves it below 2^32, so it stays within 2^32 * (2^30 + 1) <
/// 2^63.
const TERMS_BETWEEN_CARRIES: u32 = 1 << 30;

/// The sum must fit `N` digits in two's complement.
#[derive(Clone, Copy, Debug)]
pub struct LongSum<const N: usize, const UNIT: usize> {
    /// Digit `i` has the weight `2^(32 * (i - UNIT))`, and may be negative or await a carry.
    digits: [i64; N],
    terms_since_carry: u32,
}

/// The exact sum of the squares of fewer than 2^63 finite elements of any type. The square of a double is a multiple of
/// 2^-2148 and below 2^2048, so these digits, from 2^-2176 to a sign at 2^2111, hold it.
pub type SquareSum = LongSum<134, 68>;

impl<const N: usize, const UNIT: usize> LongSum<N, UNIT> {
    pub const DIGITS: usize = N;
    /// The digit that counts ones.
    pub const UNIT_DIGIT: usize = UNIT;
    pub const ZERO: Self = Self { digits: [0; N], terms_since_carry: 0 };

    const LEAST_EXPONENT: i32 = -(UNIT as i32 * DIGIT_BITS as i32);
    /// A term takes three digits.
    const GREATEST_EXPONENT: i32 = Self::LEAST_EXPONENT + (N as i32 - 2) * DIGIT_BITS as i32 - 1;

    /// Adds `multiple * 2^exponent`, with an exponent from the lowest digit's on. Where it lies in the top two digits,
    /// the magnitude must be below `2^(GREATEST_EXPONENT + 64)`.
    #[inline]
    pub fn add_scaled(&mut self, multiple: i64, exponent: i32) {
        let place = exponent.min(Self::GREATEST_EXPONENT);
        self.add_term(multiple < 0, multiple.unsigned_abs() << (exponent - place), place);
    }

    /// Adds a sum that is given as digits with the weights of this one's. Each may be any `i64`.
    pub fn add_digits(&mut self, digits: &[i64; N]) {
        let mut carry = 0;
        for (digit, &other) in self.digits.iter_mut().zip(digits) {
            carry += i128::from(*digit) + i128::from(other);
            *digit = carry as i64 & DIGIT_MASK;
            carry >>= DIGIT_BITS;
        }
        self.digits[N - 1] |= (carry << DIGIT_BITS) as i64;
        self.terms_since_carry = 0;
    }

    pub fn merge(&mut self, other: &Self) {
        self.add_digits(&other.digits);
    }

    /// The sum as one integer, lowest digit first.
    pub(super) fn twos_complement(&self) -> [u32; N] {
        let mut carried = *self;
        carried.add_digits(&[0; N]);
        carried.digits.map(|digit| digit as u32)
    }

    pub(super) fn from_twos_complement(words: &[u32; N]) -> Self {
        let mut digits = words.map(i64::from);
        digits[N - 1] = words[N - 1].cast_signed().into();
        Self { digits, terms_since_carry: 0 }
    }

    #[inline(always)]
    pub(super) fn add_term(&mut self, negative: bool, magnitude: u64, exponent: i32) {
        let position = (exponent - Self::LEAST_EXPONENT) as u32;
        let shifted = u128::from(magnitude) << (position % DIGIT_BITS);
        let signed = hint::select_unpredictable(negative, shifted.wrapping_neg(), shifted);
        let parts = [signed as i64 & DIGIT_MASK, (signed >> DIGIT_BITS) as i64 & DIGIT_MASK, (signed >> 64) as i64];
        for (digit, part) in self.digits[(position / DIGIT_BITS) as usize..][..3].iter_mut().zip(parts) {
            *digit += part;
        }
        self.terms_since_carry += 1;
        if self.terms_since_carry == TERMS_BETWEEN_CARRIES {
            self.add_digits(&[0; N]);
        }
    }

    /// Passes the carries on, among those digits alone that are in use.
    #[inline]
    pub(super) fn carried(&self) -> Carried<N, UNIT> {
        let mut carried = Carried { negative: false, digits: [0; N], used: 0..0 };
        let Some(first) = self.digits.iter().position(|&digit| digit != 0) else { return carried };
        let last = self.digits.iter().rposition(|&digit| digit != 0).unwrap_or(first);
        carried.negative = self.digits[first..=last].iter().fold(0, |carry, digit| (carry + digit) >> DIGIT_BITS) < 0;

        let (mut carry, end) = (0, N.min(last + 2));
        for (absolute, &digit) in carried.digits[first..end].iter_mut().zip(&self.digits[first..]) {
            carry += if carried.negative { -digit } else { digit };
            (*absolute, carry) = (carry as u32, carry >> DIGIT_BITS);
        }
        let absolute = &carried.digits[first..end];
        let ends = absolute.iter().position(|&digit| digit != 0).zip(absolute.iter().rposition(|&digit| digit != 0));
        carried.used = ends.map_or(0..0, |(lowest, highest)| first + lowest..first + highest + 1);
        carried
    }
}

impl SquareSum {
    /// Adds the square of an element, unless that is not finite.
    #[inline(always)]
    pub fn add_square(&mut self, element: Number) {
        let Number::Finite(Finite { magnitude, exponent, .. }) = element else { return };
        let square = u128::from(magnitude as u64) * u128::from(magnitude as u64);
        self.add_term(false, square as u64, 2 * exponent);
        self.add_term(false, (square >> 64) as u64, 2 * exponent + 64);
    }
}

/// A [`LongSum`] as a sign and a magnitude.
pub(super) struct Carried<const N: usize, const UNIT: usize> {
    pub negative: bool,
    digits: [u32; N],
    /// From the lowest digit that is not zero to the highest.
    used: Range<usize>,
}

impl<const N: usize, const UNIT: usize> Carried<N, UNIT> {
    /// The magnitude is a multiple of `2^start` and below `2^end`, which are weights of digits. `None` for zero.
    pub fn exponents(&self) -> Option<Range<i32>> {
        (!self.used.is_empty()).then(|| Self::exponent_of(self.used.start)..Self::exponent_of(self.used.end))
    }

    /// The magnitude in units of `2^exponent`, which is the weight of a digit. It must be whole, and fit.
    pub fn in_units<const BITS: usize, const LIMBS: usize>(&self, exponent: i32) -> Uint<BITS, LIMBS> {
        let mut limbs = [0; LIMBS];
        for i in self.used.clone() {
            let position = (Self::exponent_of(i) - exponent) as usize;
            limbs[position / 64] |= u64::from(self.digits[i]) << (position % 64);
        }
        Uint::from_limbs(limbs)
    }

    /// The leading 128 bits.
    #[inline]
    pub fn to_number(&self) -> Number {
        if self.used.is_empty() {
            return Number::from(0);
        }
        let from_top = |place: usize| self.used.end.checked_sub(place + 1).map_or(0, |i| self.digits[i]);
        let leading = (0..4).fold(0, |high, place| high << DIGIT_BITS | u128::from(from_top(place)));
        let shift = leading.leading_zeros();
        let next = u64::from(from_top(4)) << shift;
        Number::Finite(Finite {
            negative: self.negative,
            magnitude: leading << shift | u128::from(next >> DIGIT_BITS),
            exponent: Self::exponent_of(self.used.end) - (u128::BITS + shift) as i32,
            inexact: next as u32 != 0 || self.used.len() > 5,
        })
    }

    fn exponent_of(digit: usize) -> i32 {
        (digit as i32 - UNIT as i32) * DIGIT_BITS as i32
    }
}
