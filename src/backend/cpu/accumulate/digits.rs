//! Adds a block of elements to a Kulisch accumulator, by summing them in a few integers first.
//!
//! An accumulator keeps the exact sum, and not only its rounding, so none of the reducers that may stay unsettled
//! serves.

use std::array;

use num_traits::{AsPrimitive, PrimInt, Zero};

use crate::backend::cpu::arithmetic::{Float, Shifter};
use crate::backend::cpu::isa::Isa;
use crate::exact::{KulischSum, Number};

/// Each float is cut into whole multiples of a few units, this many bits apart.
const LEVEL_BITS: i32 = 50;
/// A multiple is at most 2^50, so the sum of this many is at most 2^62, and fits an `i64`.
pub const MOST_FLOATS: usize = 1 << 12;

/// The sum of a block of integers, as `narrow + low + high * 2^32`. Each width uses the narrowest fields that hold it.
#[derive(Default)]
pub struct IntegerTotal {
    narrow: i32,
    low: i64,
    high: i64,
}

impl IntegerTotal {
    /// No field overflows within a block. Wrapping only keeps the checks of a debug build out of the loop.
    #[inline(always)]
    pub fn add<E: PrimInt + AsPrimitive<i32> + AsPrimitive<i64>>(&mut self, element: E) {
        let wide: i64 = element.as_();
        match size_of::<E>() {
            ..4 => self.narrow = self.narrow.wrapping_add(element.as_()),
            4 => self.low = self.low.wrapping_add(wide),
            _ => {
                self.low = self.low.wrapping_add(wide & 0xffff_ffff);
                self.high = self.high.wrapping_add((element >> 32).as_());
            }
        }
    }

    #[inline]
    pub fn add_to(&self, sum: &mut KulischSum) {
        sum.add_scaled(self.low + i64::from(self.narrow), 0);
        if self.high != 0 {
            sum.add_scaled(self.high, 32);
        }
    }
}

/// What bounds the floats of a block, as bits of their type.
#[derive(Clone, Copy)]
pub struct Magnitudes {
    /// The max and the min.
    pub extremes: [u64; 2],
    /// The value just below the least magnitude that is not zero; not finite where there is no such number.
    pub below_least: u64,
}

/// Adds floats whose extremes are finite, and leaves NaNs out.
pub fn add_floats<F: Float>(
    isa: impl Isa,
    elements: &[F::Bits],
    magnitudes: Magnitudes,
    has_nans: bool,
    sum: &mut KulischSum,
) {
    let [max, min] = magnitudes.extremes;
    let [Number::Finite(max), Number::Finite(min), Number::Finite(below_least)] =
        [max, min, magnitudes.below_least].map(|bits| Number::from_bits(F::DTYPE, bits))
    else {
        return;
    };
    // Every element is below 2^top in magnitude, and a multiple of 2^bottom.
    let (top, bottom) = (max.exponent.max(min.exponent) + F::FRACTION_BITS as i32 + 1, below_least.exponent);
    let levels = (top - LEVEL_BITS <= Shifter::GREATEST_UNIT).then(|| (top - bottom + LEVEL_BITS - 1) / LEVEL_BITS);
    match levels {
        Some(..=1) => add_in_levels::<F, 1>(isa, elements, top, has_nans, sum),
        Some(2) => add_in_levels::<F, 2>(isa, elements, top, has_nans, sum),
        Some(3) => add_in_levels::<F, 3>(isa, elements, top, has_nans, sum),
        Some(4..=6) => add_in_levels::<F, 6>(isa, elements, top, has_nans, sum),
        Some(7..) | None => {
            let numbers = elements.iter().map(|element| Number::from_bits(F::DTYPE, element.as_()));
            numbers.filter(|&number| number != Number::Nan).for_each(|number| sum.add(number, false));
        }
    }
}

/// Each level rounds what is left of an element to whole units, and passes the exact rest on to the next.
fn add_in_levels<F: Float, const LEVELS: usize>(
    isa: impl Isa,
    elements: &[F::Bits],
    top: i32,
    has_nans: bool,
    sum: &mut KulischSum,
) {
    let units: [i32; LEVELS] = array::from_fn(|level| Shifter::LEAST_UNIT.max(top - LEVEL_BITS * (level as i32 + 1)));
    let shifters = units.map(Shifter::new);
    let totals = if has_nans {
        biased_totals::<F, LEVELS, true>(isa, elements, shifters)
    } else {
        biased_totals::<F, LEVELS, false>(isa, elements, shifters)
    };
    for level in 0..LEVELS {
        sum.add_scaled(shifters[level].unbiased(totals[level], elements.len()), units[level]);
    }
}

fn biased_totals<F: Float, const LEVELS: usize, const HAS_NANS: bool>(
    isa: impl Isa,
    elements: &[F::Bits],
    shifters: [Shifter; LEVELS],
) -> [u64; LEVELS] {
    isa.run(
        #[inline(always)]
        move || {
            let mut totals = [0_u64; LEVELS];
            for &element in elements {
                let is_nan = HAS_NANS && F::is_nan(element);
                let mut rest: f64 = if is_nan { F::Native::zero() } else { F::native(element) }.into();
                for level in 0..LEVELS {
                    let multiple;
                    (multiple, rest) = shifters[level].split(rest);
                    totals[level] = totals[level].wrapping_add(multiple);
                }
            }
            totals
        },
    )
}
