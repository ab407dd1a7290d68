//! The witness of the sums of floats whose error bounds follow from their elements' sizes.
#![expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]

use std::hint::black_box;

use num_traits::{AsPrimitive, Bounded, One, Saturating, WrappingAdd, WrappingSub, Zero};

use super::{Evidence, Witness};
use crate::backend::cpu::arithmetic::Float;
use crate::exact::Word;

/// The greatest and the least magnitude in each lane. The bits are doubled to drop the sign. They are then offset, so
/// that values that are not finite drop out of the greatest, and zeros out of the least, by wrapping around.
pub struct Magnitudes<F: Float, const N: usize> {
    largest: [F::Bits; N],
    smallest: [F::Bits; N],
}

impl<F: Float, const N: usize> Magnitudes<F, N> {
    /// One step of the exponent field, doubled.
    #[inline(always)]
    fn offset() -> F::Bits {
        Word::truncated(2 << F::FRACTION_BITS)
    }

    #[inline(always)]
    pub fn see(&mut self, elements: &[F::Bits; N]) {
        for lane in 0..N {
            let doubled = elements[lane] << 1;
            self.largest[lane] = self.largest[lane].max(doubled.wrapping_add(&Self::offset()));
            self.smallest[lane] = self.smallest[lane].min(doubled.wrapping_sub(&One::one()));
        }
    }

    #[inline(always)]
    pub fn merge(&mut self, other: &Self) {
        for lane in 0..N {
            self.largest[lane] = self.largest[lane].max(other.largest[lane]);
            self.smallest[lane] = self.smallest[lane].min(other.smallest[lane]);
        }
    }

    /// The bits of a lane's greatest finite magnitude.
    #[inline(always)]
    pub fn largest(&self, lane: usize) -> F::Bits {
        self.largest[lane].wrapping_sub(&Self::offset()) >> 1
    }

    /// Whether in each lane, the exponents of the finite elements that are not zero differ by at most this many.
    #[inline(always)]
    pub fn lie_within(&self, binades: u32) -> bool {
        let mut widest = F::Bits::zero();
        for lane in 0..N {
            widest = widest.max(self.largest(lane).saturating_sub(self.smallest[lane] >> 1));
        }
        widest.as_() <= u64::from(binades) << F::FRACTION_BITS
    }
}

impl<F: Float, const N: usize> Witness for Magnitudes<F, N> {
    #[inline(always)]
    fn new() -> Self {
        Self { largest: [Self::offset(); N], smallest: [Bounded::max_value(); N] }
    }

    #[inline(always)]
    fn evidence(&self) -> Evidence {
        // Otherwise the compiler orders the lanes to suit the loop below, and shuffles every element into that order.
        let lanes = black_box((self.largest, self.smallest));
        let (mut largest, mut smallest) = (Self::offset(), F::Bits::max_value());
        for lane in 0..N {
            (largest, smallest) = (largest.max(lanes.0[lane]), smallest.min(lanes.1[lane]));
        }
        Evidence { largest: (largest - Self::offset()).as_() / 2, smallest: smallest.as_() / 2, depth: 0 }
    }
}
