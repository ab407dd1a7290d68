//! Floating-point arithmetic for the vector loops, written without branches so that it vectorises.
//!
//! It needs the default floating-point mode. It gives the bits that [`crate::exact`] does, or says that it cannot.

mod division;
mod error_free;
mod expansion;
mod fixed_point;
mod formats;
mod integer_digits;
mod interval;

pub use division::{Divisor, RunDivisors};
pub use error_free::{SMALL_INTEGER, Shifter, power_of_two, two_sum};
pub use expansion::{Expansion, NARROW_DIVISOR_LIMIT, Rescaling, WIDE_DIVISOR_LIMIT};
pub use fixed_point::{Digit, Limb, MOST_TERMS, Scale, Spread};
pub use formats::{Bf16, F16, Float, round, widen, widen_halves};
pub use integer_digits::{DIGIT_BITS, Integer, MOST_INTEGER_DIGITS, digit_counts};
pub use interval::{DIVISOR_LIMIT, Interval, SMALL_DIVISOR};
