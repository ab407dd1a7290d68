//! Steps on doubles that lose nothing.

/// The rounded sum and exactly what the rounding lost (Knuth's TwoSum). After an overflow the second is NaN.
#[inline(always)]
pub fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

/// As [`two_sum`], where `large` is a multiple of the last place of `small` (Dekker).
#[inline(always)]
pub fn fast_two_sum(large: f64, small: f64) -> (f64, f64) {
    let sum = large + small;
    (sum, small - (sum - large))
}

/// For an exponent from -1074 to 1023.
#[inline(always)]
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(if exponent > -1023 { ((exponent + 1023) as u64) << 52 } else { 1 << (exponent + 1074) })
}

/// A [`Shifter`] counts fewer units than this, of either sign.
pub const SMALL_INTEGER: i64 = 1 << 51;

/// Converts between doubles and whole numbers of a unit. Unlike a cast, it vectorises before AVX-512.
///
/// It is 1.5 * 2^52 units. Adding `|x| < 2^51` units to that gives a double from 2^52 to 2^53 units, whose last place
/// is one unit. So the addition rounds `x` to whole units, ties to even, and leaves their number in the low bits.
#[derive(Clone, Copy)]
pub struct Shifter(f64);

impl Shifter {
    pub const INTEGERS: Self = Self::new(0);
    /// 2^53 of a greater unit are not finite.
    pub const GREATEST_UNIT: i32 = 970;

    /// For the unit `2^exponent`, which is at least the last place of the subnormals.
    #[inline(always)]
    pub const fn new(exponent: i32) -> Self {
        Self(f64::from_bits(((exponent + 52 + 1023) as u64) << 52 | 1 << 51))
    }

    /// For a unit `2^bits` times as large.
    #[inline(always)]
    pub fn larger(self, bits: u64) -> Self {
        Self(f64::from_bits(self.0.to_bits().wrapping_add(bits << 52)))
    }

    /// The nearest whole number of units plus a bias, and the exact rest. [`Self::unbiased`] takes the bias off.
    #[inline(always)]
    pub fn split(self, value: f64) -> (u64, f64) {
        let shifted = value + self.0;
        (shifted.to_bits(), value - (shifted - self.0))
    }

    /// As [`Self::split`], for a unit `2^scale` times as large. The steps are fused, so none overflows.
    #[inline(always)]
    pub fn split_scaled(self, value: f64, scale: i32) -> (u64, f64) {
        let shifted = value.mul_add(power_of_two(-scale), self.0);
        (shifted.to_bits(), (self.0 - shifted).mul_add(power_of_two(scale), value))
    }

    /// The units in a wrapping sum of `count` biased numbers.
    #[inline(always)]
    pub fn unbiased(self, sum: u64, count: usize) -> i64 {
        sum.wrapping_sub(self.0.to_bits().wrapping_mul(count as u64)).cast_signed()
    }

    /// The nearest whole number of units.
    #[inline(always)]
    pub fn units(self, value: f64) -> i64 {
        self.unbiased(self.split(value).0, 1)
    }

    #[inline(always)]
    pub fn value(self, units: i64) -> f64 {
        f64::from_bits(self.0.to_bits().wrapping_add_signed(units)) - self.0
    }
}
