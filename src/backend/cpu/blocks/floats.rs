//! The exact sum of a block of floats, as a few integers.

use std::array;
use std::ops::Range;

use num_traits::{AsPrimitive, Bounded, One, WrappingSub, Zero};

use crate::backend::cpu::arithmetic::{Float, Shifter};
use crate::backend::isa::{InstructionSet, Isa, with_isa};
use crate::exact::Number;

/// Each float is cut into whole multiples of a few units, this many bits apart.
const LEVEL_BITS: i32 = 50;
/// A multiple is at most 2^50, so the sum of this many is at most 2^62, and fits an `i64`.
pub const MOST_TERMS: usize = 1 << 12;

/// What bounds the magnitudes of some floats, as bits of their type.
#[derive(Clone, Copy)]
pub struct Extent {
    pub largest: u64,
    /// The value just below the least that is not zero; not finite where there is no such number.
    pub below_least: u64,
}

impl Extent {
    pub const NONE: Self = Self { largest: 0, below_least: u64::MAX / 2 };

    #[inline(never)]
    pub fn of<F: Float>(instructions: InstructionSet, block: &[F::Bits]) -> Self {
        with_isa!(instructions, |isa| isa.run(
            #[inline(always)]
            move || {
                let (mut largest, mut below_least) = (F::Bits::zero(), F::Bits::max_value());
                for &element in block {
                    // Doubling drops the sign, and taking one off wraps a zero round to the top.
                    let doubled = element << 1;
                    (largest, below_least) = (largest.max(doubled), below_least.min(doubled.wrapping_sub(&One::one())));
                }
                Self { largest: largest.as_() / 2, below_least: below_least.as_() / 2 }
            }
        ))
    }

    pub fn merge(self, other: Self) -> Self {
        Self { largest: self.largest.max(other.largest), below_least: self.below_least.min(other.below_least) }
    }

    /// Every element is a multiple of `2^start`, and below `2^end` in magnitude. `None` where one is not finite.
    pub fn exponents<F: Float>(self) -> Option<Range<i32>> {
        match [self.largest, self.below_least].map(|bits| Number::from_bits(F::DTYPE, bits)) {
            _ if self.largest == 0 => Some(0..0),
            [Number::Finite(largest), Number::Finite(below_least)] => {
                Some(below_least.exponent..largest.exponent + F::FRACTION_BITS as i32 + 1)
            }
            _ => None,
        }
    }
}

/// As [`add_terms`], for the elements themselves.
#[inline(never)]
pub fn add_floats<F: Float>(
    instructions: InstructionSet,
    block: &[F::Bits],
    exponents: Range<i32>,
    add: &mut dyn FnMut(i64, i32),
) -> bool {
    add_terms(instructions, block, |element| F::native(element).into(), exponents, add)
}

/// Gives `add` the sum of the terms, as a few multiples of powers of two. Each term is a multiple of `2^start`, and at
/// most `2^end` in magnitude. Returns false, and adds nothing, where those are too far apart or too large.
pub fn add_terms<E: Copy>(
    instructions: InstructionSet,
    elements: &[E],
    term: impl Fn(E) -> f64,
    exponents: Range<i32>,
    add: &mut dyn FnMut(i64, i32),
) -> bool {
    let levels = (exponents.end - exponents.start + LEVEL_BITS - 1) / LEVEL_BITS;
    match (exponents.end - LEVEL_BITS <= Shifter::GREATEST_UNIT).then_some(levels) {
        Some(..=1) => add_in_levels::<E, 1>(instructions, elements, term, exponents, add),
        Some(2) => add_in_levels::<E, 2>(instructions, elements, term, exponents, add),
        Some(3) => add_in_levels::<E, 3>(instructions, elements, term, exponents, add),
        Some(4..=6) => add_in_levels::<E, 6>(instructions, elements, term, exponents, add),
        Some(7..) | None => return false,
    }
    true
}

/// Each level rounds what is left of a term to whole units, and passes the exact rest on to the next.
fn add_in_levels<E: Copy, const LEVELS: usize>(
    instructions: InstructionSet,
    elements: &[E],
    term: impl Fn(E) -> f64,
    Range { start, end }: Range<i32>,
    add: &mut dyn FnMut(i64, i32),
) {
    let units: [i32; LEVELS] = array::from_fn(|level| start.max(end - LEVEL_BITS * (level as i32 + 1)));
    let shifters = units.map(Shifter::new);
    let totals = with_isa!(instructions, |isa| isa.run(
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
    ));
    for level in 0..LEVELS {
        add(shifters[level].unbiased(totals[level], elements.len()), units[level]);
    }
}
