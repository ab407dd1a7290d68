//! Adds a block of elements to a Kulisch accumulator, by summing them in a few integers first.
//!
//! An accumulator keeps the exact sum, and not only its rounding, so none of the reducers that may stay unsettled
//! serves.

use std::array;
use std::ops::Range;

use num_traits::{AsPrimitive, PrimInt, Zero};

use crate::backend::cpu::arithmetic::{Float, Shifter};
use crate::backend::isa::Isa;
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

impl Magnitudes {
    /// Every element is a multiple of `2^start`, and below `2^end` in magnitude. `None` where none is finite but zero.
    pub fn exponents<F: Float>(self) -> Option<Range<i32>> {
        let [Number::Finite(max), Number::Finite(min), Number::Finite(below_least)] =
            [self.extremes[0], self.extremes[1], self.below_least].map(|bits| Number::from_bits(F::DTYPE, bits))
        else {
            return None;
        };
        Some(below_least.exponent..max.exponent.max(min.exponent) + F::FRACTION_BITS as i32 + 1)
    }
}

/// Adds floats whose extremes are finite, and leaves NaNs out.
pub fn add_floats<F: Float>(
    isa: impl Isa,
    elements: &[F::Bits],
    magnitudes: Magnitudes,
    has_nans: bool,
    sum: &mut KulischSum,
) {
    let Some(exponents) = magnitudes.exponents::<F>() else { return };
    let mut add = |multiple, unit| sum.add_scaled(multiple, unit);
    let is_added = if has_nans {
        add_terms(isa, elements, unless_nan::<F>, exponents, &mut add)
    } else {
        add_terms(isa, elements, |element| F::native(element).into(), exponents, &mut add)
    };
    if !is_added {
        let numbers = elements.iter().map(|element| Number::from_bits(F::DTYPE, element.as_()));
        numbers.filter(|&number| number != Number::Nan).for_each(|number| sum.add(number, false));
    }
}

/// An element's value, or zero for a NaN.
#[inline(always)]
pub fn unless_nan<F: Float>(element: F::Bits) -> f64 {
    if F::is_nan(element) { F::Native::zero() } else { F::native(element) }.into()
}

/// Gives `add` the sum of the terms, as a few multiples of powers of two. Each term is a multiple of `2^start`, and at
/// most `2^end` in magnitude. Returns false, and adds nothing, where those are too far apart or too large.
pub fn add_terms<E: Copy>(
    isa: impl Isa,
    elements: &[E],
    term: impl Fn(E) -> f64,
    exponents: Range<i32>,
    add: &mut dyn FnMut(i64, i32),
) -> bool {
    let levels = (exponents.end - exponents.start + LEVEL_BITS - 1) / LEVEL_BITS;
    match (exponents.end - LEVEL_BITS <= Shifter::GREATEST_UNIT).then_some(levels) {
        Some(..=1) => add_in_levels::<E, 1>(isa, elements, term, exponents, add),
        Some(2) => add_in_levels::<E, 2>(isa, elements, term, exponents, add),
        Some(3) => add_in_levels::<E, 3>(isa, elements, term, exponents, add),
        Some(4..=6) => add_in_levels::<E, 6>(isa, elements, term, exponents, add),
        Some(7..) | None => return false,
    }
    true
}

/// Each level rounds what is left of a term to whole units, and passes the exact rest on to the next.
fn add_in_levels<E: Copy, const LEVELS: usize>(
    isa: impl Isa,
    elements: &[E],
    term: impl Fn(E) -> f64,
    Range { start, end }: Range<i32>,
    add: &mut dyn FnMut(i64, i32),
) {
    let units: [i32; LEVELS] = array::from_fn(|level| start.max(end - LEVEL_BITS * (level as i32 + 1)));
    let shifters = units.map(Shifter::new);
    let totals = isa.run(
        #[inline(always)]
        move || {
            let (term, mut totals) = (term, [0_u64; LEVELS]);
            for &element in elements {
                let mut rest = term(element);
                for level in 0..LEVELS {
                    let multiple;
                    (multiple, rest) = shifters[level].split(rest);
                    totals[level] = totals[level].wrapping_add(multiple);
                }
            }
            totals
        },
    );
    for level in 0..LEVELS {
        add(shifters[level].unbiased(totals[level], elements.len()), units[level]);
    }
}
