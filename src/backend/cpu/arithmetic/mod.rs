//! Floating-point arithmetic for the vector loops, written without branches so that it vectorises.
//!
//! It needs the default floating-point mode. It gives the bits that [`crate::exact`] does, or says that it cannot.

mod cascade;
mod division;
mod error_free;
mod expansion;
mod fixed_point;
mod formats;
mod integer_digits;
mod interval;
mod moments;
mod numerator;

pub use cascade::Cascade;
pub use division::{ByteDivisor, Divisor, RunDivisors};
pub use error_free::{SMALL_INTEGER, Shifter, fast_two_sum, power_of_two, two_sum};
pub use expansion::{
    Expansion, LEAST_UNIT as LEAST_COMPACT_UNIT, NARROW_DIVISOR_LIMIT, Place, Rescaling, WIDE_DIVISOR_LIMIT,
};
pub use fixed_point::{Digit, Limb, MOST_DIGITS, MOST_TERMS, MOST_ZONE_LIMBS, Scale, Spread, ZONES, Zone};
pub use formats::{Bf16, F16, Float, nearest_of_single, round, to_single, widen, widen_halves};
pub use integer_digits::{DIGIT_BITS, Integer, MOST_INTEGER_DIGITS, digit_counts, most_integers};
pub use interval::{DIVISOR_LIMIT, Interval, SMALL_DIVISOR};
pub use moments::{Accuracy, FloatMoments, Formula, GREATEST_REACH, NEGLIGIBLE, bits_to_settle, levels_for};
pub use numerator::{Denominator, Numerator};
