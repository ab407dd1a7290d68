//! Exact arithmetic on the bits of any element type: sums, moments, the order of extremes, and rounding.
//!
//! It uses integers alone, so the caller's floating-point mode cannot change a result. An element travels as its bits
//! in the low end of a `u64`.

mod accumulator;
mod kulisch_sum;
mod long_sum;
mod moments;
mod multiples;
mod number;
mod order;
mod quadratic;
mod reducers;
mod scaled_sum;
mod summand;
mod summary;
mod word_totals;

pub use accumulator::Accumulator;
pub use kulisch_sum::KulischSum;
pub use long_sum::SquareSum;
pub use moments::Moments;
pub use multiples::finish_multiples;
pub use number::{Finite, Number};
pub use order::{Order, Rank, Word};
pub use quadratic::{Fraction, Quadratic};
pub use reducers::{ExactReducer, Outcome, Taps, Traversal, traverse};
pub use summand::{Identity, Summand};
pub use summary::Summary;
