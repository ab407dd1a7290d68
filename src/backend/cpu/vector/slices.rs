//! The loops over a packed patch: its extremes, its exact sum, and where an element stands.
//!
//! # Safety
//! Each function here needs a processor with `I`, and at least one element but no more than a patch has.

use std::array;

use num_traits::{AsPrimitive, Float, PrimInt};

use super::isa::Isa;
use crate::exact::ExactSum;
use crate::problem::{Dtype, Encoding};

/// The max, the min, and the sum as `low + high * 2^32`.
pub unsafe fn survey_integers<I: Isa, E>(elements: &[E]) -> (E, E, [i64; 2])
where
    E: PrimInt + AsPrimitive<i32> + AsPrimitive<i64>,
{
    // SAFETY: as for the module.
    unsafe {
        I::run(
            #[inline(always)]
            move || {
                let (mut max, mut min) = (E::min_value(), E::max_value());
                // No total overflows; wrapping only keeps the checks of a debug build out of the loop.
                let (mut narrow, mut low, mut high) = (0_i32, 0_i64, 0_i64);
                for &element in elements {
                    (max, min) = (max.max(element), min.min(element));
                    let wide: i64 = element.as_();
                    match size_of::<E>() {
                        ..4 => narrow = narrow.wrapping_add(element.as_()),
                        4 => low = low.wrapping_add(wide),
                        _ => {
                            (low, high) =
                                (low.wrapping_add(wide & 0xffff_ffff), high.wrapping_add((element >> 32).as_()))
                        }
                    }
                }
                (max, min, [low + i64::from(narrow), high])
            },
        )
    }
}

pub unsafe fn position<I: Isa, E: Copy>(elements: &[E], matches: impl Fn(E) -> bool) -> Option<usize> {
    const STRETCH: usize = 64;
    // SAFETY: as for the module.
    unsafe {
        I::run(
            #[inline(always)]
            move || {
                let mut passed = 0;
                for stretch in elements.as_chunks::<STRETCH>().0 {
                    if stretch.iter().fold(false, |any, &element| any | matches(element)) {
                        break;
                    }
                    passed += STRETCH;
                }
                Some(passed + elements[passed..].iter().position(|&element| matches(element))?)
            },
        )
    }
}

pub trait Bits {
    /// The float just below this one's absolute value; a NaN for zero.
    fn just_smaller(self) -> Self;
}

impl Bits for f32 {
    #[inline(always)]
    fn just_smaller(self) -> Self {
        Self::from_bits(self.abs().to_bits().wrapping_sub(1))
    }
}

impl Bits for f64 {
    #[inline(always)]
    fn just_smaller(self) -> Self {
        Self::from_bits(self.abs().to_bits().wrapping_sub(1))
    }
}

/// The extremes leave NaNs out, and may be either zero.
#[derive(Clone, Copy)]
pub struct Survey<F> {
    pub max: F,
    pub min: F,
    pub nans: usize,
    /// Below the absolute value of every element that is not zero.
    smallest: F,
}

pub unsafe fn survey_floats<I: Isa, F: Float + Bits>(elements: &[F]) -> Survey<F> {
    // SAFETY: as for the module.
    unsafe {
        I::run(
            #[inline(always)]
            move || match I::VECTOR_BYTES / size_of::<F>() {
                16 => survey_in_lanes::<F, 32>(elements),
                8 => survey_in_lanes::<F, 16>(elements),
                _ => survey_in_lanes::<F, 8>(elements),
            },
        )
    }
}

#[inline(always)]
fn survey_in_lanes<F: Float + Bits, const N: usize>(elements: &[F]) -> Survey<F> {
    // Each is one instruction, and keeps `best` against a NaN.
    let greater = |best: F, other: F| if other > best { other } else { best };
    let lesser = |best: F, other: F| if other < best { other } else { best };
    let (mut max, mut min, mut smallest) = ([F::neg_infinity(); N], [F::infinity(); N], [F::infinity(); N]);
    let mut nans = [F::zero(); N];
    let (chunks, rest) = elements.as_chunks::<N>();
    let padded: [F; N] = array::from_fn(|lane| rest.get(lane).copied().unwrap_or(F::nan()));
    for chunks in [chunks, &[padded]] {
        for chunk in chunks {
            for lane in 0..N {
                let element = chunk[lane];
                max[lane] = greater(max[lane], element);
                min[lane] = lesser(min[lane], element);
                smallest[lane] = lesser(smallest[lane], element.just_smaller());
                nans[lane] = nans[lane] + if element.is_nan() { F::one() } else { F::zero() };
            }
        }
    }
    Survey {
        max: max.into_iter().fold(F::neg_infinity(), greater),
        min: min.into_iter().fold(F::infinity(), lesser),
        nans: nans.into_iter().fold(F::zero(), F::add).to_usize().unwrap_or(0) - (N - rest.len()),
        smallest: smallest.into_iter().fold(F::infinity(), lesser),
    }
}

/// Each element is cut into whole multiples of a few units, this many bits apart. A patch's multiples of one unit add
/// up within an `i64`.
const LEVEL_BITS: i32 = 50;
const LEAST_UNIT: i32 = -1074;
/// A shifter for a larger unit could overflow.
const GREATEST_UNIT: i32 = 970;

/// Adds the elements, which were of `dtype`, and leaves NaNs out. The survey's extremes are finite.
pub unsafe fn add_floats<I: Isa, F: Float + Into<f64>>(
    elements: &[F],
    survey: &Survey<F>,
    dtype: Dtype,
    sum: &mut ExactSum,
) {
    let Encoding::Float { fraction_bits } = dtype.encoding() else { unreachable!("the elements are floats") };
    let binade = |size: F| (size.into().to_bits() >> 52) as i32 - 1023;
    // Every element is below 2^top, and a multiple of 2^bottom.
    let top = binade(survey.max.abs().max(survey.min.abs())) + 1;
    let bottom = binade(survey.smallest) - fraction_bits as i32;
    let levels = if top - LEVEL_BITS > GREATEST_UNIT { i32::MAX } else { (top - bottom + LEVEL_BITS - 1) / LEVEL_BITS };
    // SAFETY: as for the module.
    unsafe {
        match levels {
            ..=0 => {}
            1 => add_in_levels::<I, F, 1>(elements, top, sum),
            2 => add_in_levels::<I, F, 2>(elements, top, sum),
            3 => add_in_levels::<I, F, 3>(elements, top, sum),
            4..=6 => add_in_levels::<I, F, 6>(elements, top, sum),
            _ => {
                let numbers = elements.iter().filter(|element| !element.is_nan());
                numbers.for_each(|&number| sum.add(Dtype::F64, number.into().to_bits(), false));
            }
        }
    }
}

/// Adding 1.5 * 2^52 units to an element rounds it to whole units, which then stand in the low bits of the result.
/// What the rounding lost is exact, and goes on to the next level.
unsafe fn add_in_levels<I: Isa, F: Float + Into<f64>, const LEVELS: usize>(
    elements: &[F],
    top: i32,
    sum: &mut ExactSum,
) {
    let units: [i32; LEVELS] = array::from_fn(|level| LEAST_UNIT.max(top - LEVEL_BITS * (level as i32 + 1)));
    let shifters = units.map(|unit| f64::from_bits(((unit + 52 + 1023) as u64) << 52 | 1 << 51));
    // SAFETY: as for the module.
    let totals = unsafe {
        I::run(
            #[inline(always)]
            move || {
                let mut totals = [0_u64; LEVELS];
                for &element in elements {
                    let mut rest: f64 = if element.is_nan() { F::zero() } else { element }.into();
                    for level in 0..LEVELS {
                        let shifted = rest + shifters[level];
                        totals[level] = totals[level].wrapping_add(shifted.to_bits());
                        rest -= shifted - shifters[level];
                    }
                }
                totals
            },
        )
    };
    for level in 0..LEVELS {
        let shifts = shifters[level].to_bits().wrapping_mul(elements.len() as u64);
        sum.add_scaled(totals[level].wrapping_sub(shifts).cast_signed(), units[level]);
    }
}
