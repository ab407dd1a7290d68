//! Exact arithmetic on the bits of any element type: sums, the order of extremes, and rounding.
//!
//! It uses integers alone, so the caller's floating-point mode cannot change a result. An element travels as its bits
//! in the low end of a `u64`.

mod accumulator;
mod number;
mod order;
mod short_sum;
mod sum;
mod summary;

pub use accumulator::Accumulator;
pub use number::{Finite, Number};
pub use order::{Order, Word};
pub use short_sum::ShortSum;
pub use sum::ExactSum;
pub use summary::Summary;
