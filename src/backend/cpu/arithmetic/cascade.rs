//! A sum in a few doubles, each of which takes what the one before it lost to rounding (Ogita, Rump and Oishi's SumK).

use super::error_free::two_sum;
use crate::backend::cpu::state::State;

/// Half of the distance from 1 to the next double.
pub const ROUNDING: f64 = f64::EPSILON / 2.0;

/// So many levels hold all that `nQ - S²` can cancel of 64-bit elements, and a double beyond that.
pub const MOST_LEVELS: usize = 4;

/// Only the last of the `K` levels rounds. It has about `53 * K` bits.
#[derive(Clone, Copy)]
pub struct Cascade<const K: usize>(pub [f64; K]);

macro_rules! state {
    ($($levels:literal)+) => {$(
        impl State for Cascade<$levels> {
            type Field = f64;
            type Fields<T> = [T; $levels];

            #[inline(always)]
            fn from_fields(levels: [f64; $levels]) -> Self {
                Self(levels)
            }

            #[inline(always)]
            fn into_fields(self) -> [f64; $levels] {
                self.0
            }

            #[inline(always)]
            fn merge(mut self, other: Self) -> Self {
                for level in 0..$levels {
                    self = self.plus(level, other.0[level]);
                }
                self
            }
        }
    )+};
}

state!(1 2 3 4);

/// For sums that are `depth` merges deep: where the terms' magnitudes add up to `A`, level `j` is at most
/// `growth^j * A`, and the error at most `growth^K * A`.
///
/// With `e = 2^-53` and `d = depth + 2`, each term passes through fewer than `d` additions at level 0, which with the
/// low parts of products hand on at most `d * e * A`. A merge makes `j + 1` additions at level `j`, so levels 1 to 3 lose
/// at most `2 (d e)² A`, `6 (d e)³ A` and `24 (d e)⁴ A`. A growth of `2.5 d e` leaves room for the factors
/// `1 / (1 - 4 d e)`, which are below 1.07 since `d < 2^47`.
pub fn growth(depth: usize) -> f64 {
    2.5 * (depth + 2) as f64 * ROUNDING
}

impl<const K: usize> Cascade<K> {
    /// `high`, and what its rounding lost.
    #[inline(always)]
    pub fn of_two(high: f64, low: f64) -> Self {
        let mut levels = [0.0; K];
        levels[1.min(K - 1)] = low;
        levels[0] = high;
        Self(levels)
    }

    /// Adds a term that is as small as that level, or as the last.
    #[inline(always)]
    pub fn plus(mut self, level: usize, mut term: f64) -> Self {
        for i in 0..K - 1 {
            if i >= level {
                (self.0[i], term) = two_sum(self.0[i], term);
            }
        }
        self.0[K - 1] += term;
        self
    }

    /// Adds a product of that level: without loss before the last level, rounded there, and not at all beyond it.
    #[inline(always)]
    pub fn plus_product(self, level: usize, a: f64, b: f64) -> Self {
        let product = a * b;
        if level + 1 < K {
            self.plus(level, product).plus(level + 1, a.mul_add(b, -product))
        } else if level < K {
            self.plus(level, product)
        } else {
            self
        }
    }

    /// Zero beyond the last.
    #[inline(always)]
    pub fn level(self, level: usize) -> f64 {
        if level < K { self.0[level] } else { 0.0 }
    }

    /// A double, the rest that its rounding lost, and the magnitude of what fits neither.
    #[inline(always)]
    pub fn condensed(self) -> (f64, f64, f64) {
        const { assert!(K <= MOST_LEVELS) };
        if K == 1 {
            return (self.0[0], 0.0, 0.0);
        }
        let (high, low) = two_sum(self.0[0], self.level(1));
        if K == 2 {
            return (high, low, 0.0);
        }
        let (low, rest) = two_sum(low, self.level(2));
        let (high, low) = two_sum(high, low);
        if K == 3 {
            return (high, low, rest.abs());
        }
        let (rest, lost) = two_sum(rest, self.level(3));
        let (low, rest) = two_sum(low, rest);
        let (high, low) = two_sum(high, low);
        (high, low, lost.abs() + rest.abs())
    }
}
