//! Joins the digits of a fixed-point sum into one or two doubles that round as the exact sum does.
//!
//! What does not fit is rounded to odd. That keeps a value on its side of every double whose last bit is zero, so each
//! tie of the final rounding, times the divisor, is met or missed just as by the exact sum.

use super::division::Divisor;
use super::error_free::{Shifter, fast_two_sum, power_of_two, two_sum};
use super::fixed_point::{Digit, Scale};

/// Below this divisor, [`Expansion::high`] alone serves a type narrower than a double. A tie has at most 25 bits, its
/// product with the divisor at most 51, and a sum that is rounded to odd keeps at least 52.
pub const NARROW_DIVISOR_LIMIT: f64 = (1 << 26) as f64;
/// Below this divisor `d`, [`Expansion::quotient`] is right. The ties times `d` lie on a grid of at least `1 / 8d` of
/// the sum's last place, and the expansion keeps its side of every point on a grid of 2^-49 of that place.
pub const WIDE_DIVISOR_LIMIT: f64 = (1u64 << 40) as f64;
/// From this unit on, every step of a quotient is a normal number: 870 + 40 + 55 + 53 < 1022.
pub const LEAST_UNIT: i32 = -870;

/// The power of two that brings all the digits of a scale within the range where doubles are exact.
#[derive(Clone, Copy)]
pub struct Rescaling {
    exponent: i32,
    forth: f64,
    pub back: f64,
    /// Whether nothing is rescaled, and each sum has at most 102 bits.
    pub is_compact: bool,
}

impl Rescaling {
    /// `None` where the digits span nearly every exponent of a double.
    pub fn new(scale: &Scale) -> Option<Self> {
        let (lowest, highest) = (scale.digits.first()?.unit, scale.digits.last()?.unit);
        let (least, most) = (LEAST_UNIT - lowest, Shifter::GREATEST_UNIT - highest);
        let exponent = (least <= most).then(|| 0.clamp(least, most))?;
        let is_compact = exponent == 0 && highest - lowest <= 51;
        Some(Self { exponent, forth: power_of_two(exponent), back: power_of_two(-exponent), is_compact })
    }

    pub fn place(self, digit: &Digit) -> Place {
        Place { shifter: Shifter::new(digit.unit + self.exponent), bits: digit.bits }
    }
}

/// A digit, prepared for a loop.
#[derive(Clone, Copy)]
pub struct Place {
    shifter: Shifter,
    bits: u32,
}

impl Place {
    /// The digit's value, which is at most half of the next digit's unit, and the carry into that one.
    #[inline(always)]
    pub fn split(self, units: i64) -> (f64, i64) {
        let carry = units.wrapping_add(1 << ((self.bits - 1) % 64)) >> (self.bits % 64);
        (self.whole(units.wrapping_sub(carry << (self.bits % 64))), carry)
    }

    /// The lower 32 bits of any number of units, and the rest, which is a multiple of the first's last place.
    #[inline(always)]
    pub fn halves(self, units: i64) -> [f64; 2] {
        [self.whole(units & 0xffff_ffff), self.shifter.larger(32).value(units >> 32)]
    }

    /// The value of fewer than 2^51 units.
    #[inline(always)]
    pub fn whole(self, units: i64) -> f64 {
        self.shifter.value(units)
    }
}

/// The sum of the digits so far, from the lowest on. Without `WIDE`, `low` is unused.
#[derive(Clone, Copy)]
pub struct Expansion<const WIDE: bool> {
    pub high: f64,
    pub low: f64,
}

impl<const WIDE: bool> Expansion<WIDE> {
    /// `next` is a multiple of the last place of `lowest`, so the short form of TwoSum serves.
    #[inline(always)]
    pub fn of_two(lowest: f64, next: f64) -> Self {
        let (high, low) = fast_two_sum(next, lowest);
        if WIDE { Self { high, low } } else { Self { high: to_odd((high, low)), low: 0.0 } }
    }

    #[inline(always)]
    pub fn plus(self, digit: f64) -> Self {
        let sum = Self::of_two(self.high, digit);
        if WIDE { Self { low: to_odd(two_sum(sum.low, self.low)), ..sum } } else { sum }
    }
}

impl Expansion<true> {
    /// The quotient without the rescaling, rounded once to a double.
    #[inline(always)]
    pub fn quotient(self, divisor: Divisor<f64>, Rescaling { forth, back, .. }: Rescaling) -> f64 {
        // The estimate is a finite double without the rescaling, so the last step is the only one that rounds to that
        // range. Its remainder is exact unless the quotient overflows by far.
        let estimate = (divisor.estimate(self.high) * back).clamp(f64::MIN, f64::MAX);
        let remainder = (-estimate * forth).mul_add(divisor.value, self.high);
        divisor.divide(to_odd(two_sum(remainder, self.low))).mul_add(back, estimate)
    }

    /// As [`Self::quotient`], where the rescaling [is compact](Rescaling::is_compact). The remainder and `low` add up
    /// to less than 5 last places of `high`, which are at most 2^50 units each, so their sum is exact.
    #[inline(always)]
    pub fn compact_quotient(self, divisor: Divisor<f64>) -> f64 {
        let estimate = divisor.estimate(self.high);
        estimate + divisor.divide((-estimate).mul_add(divisor.value, self.high) + self.low)
    }
}

/// Takes a sum that was rounded to nearest, and what that lost.
#[inline(always)]
fn to_odd((sum, rest): (f64, f64)) -> f64 {
    let towards_zero = sum.to_bits().wrapping_sub((sum.to_bits() ^ rest.to_bits()) >> 63);
    if rest == 0.0 { sum } else { f64::from_bits(towards_zero | 1) }
}
