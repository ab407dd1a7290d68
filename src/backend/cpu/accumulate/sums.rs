//! Adds a block's sum, and that of its squares, to Kulisch accumulators.
//!
//! An accumulator keeps the exact sum, and not only its rounding, so none of the reducers that may stay unsettled
//! serves.

use std::ops::Range;

use num_traits::{AsPrimitive, Zero};

use crate::backend::cpu::arithmetic::{DIGIT_BITS, Float, Integer, digit_counts, power_of_two};
use crate::backend::cpu::blocks::{self, add_terms, digit_totals};
use crate::backend::isa::InstructionSet;
use crate::exact::{Number, SquareSum, Summary};
use crate::problem::Dtype;

pub fn add_integers<E: Integer>(instructions: InstructionSet, block: &[E], summary: &mut Summary) {
    let totals = if summary.squares.is_some() { digit_totals::<E, true> } else { digit_totals::<E, false> };
    let (totals, [own, of_square]) = (totals(instructions, block), digit_counts(E::DTYPE));
    (0..).zip(&totals[..own]).for_each(|(digit, &total)| summary.sum.add_scaled(total, DIGIT_BITS * digit));
    if let Some(squares) = &mut summary.squares {
        (0..)
            .zip(&totals[own..][..of_square])
            .for_each(|(digit, &total)| squares.add_scaled(total, DIGIT_BITS * digit));
    }
}

/// Leaves NaNs out. The others are finite, and take up these bits.
pub fn add_floats<F: Float>(
    instructions: InstructionSet,
    block: &[F::Bits],
    exponents: Range<i32>,
    has_nans: bool,
    summary: &mut Summary,
) {
    let mut add = |multiple, unit| summary.sum.add_scaled(multiple, unit);
    let is_added = if has_nans {
        add_terms(instructions, block, unless_nan::<F>, exponents.clone(), &mut add)
    } else {
        blocks::add_floats::<F>(instructions, block, exponents.clone(), &mut add)
    };
    if !is_added {
        let numbers = block.iter().map(|element| Number::from_bits(F::DTYPE, element.as_()));
        numbers.filter(|&number| number != Number::Nan).for_each(|number| summary.sum.add(number, false));
    }
    if let Some(squares) = &mut summary.squares {
        add_squares::<F>(instructions, block, exponents, squares);
    }
}

/// An element's value, or zero for a NaN.
#[inline(always)]
fn unless_nan<F: Float>(element: F::Bits) -> f64 {
    if F::is_nan(element) { F::Native::zero() } else { F::native(element) }.into()
}

fn add_squares<F: Float>(
    instructions: InstructionSet,
    block: &[F::Bits],
    exponents: Range<i32>,
    squares: &mut SquareSum,
) {
    // Scaling brings the top within 2^±80. The levels reach down 300 bits from its square, so where they serve, no
    // square overflows or underflows.
    let is_double = const { matches!(F::DTYPE, Dtype::F64) };
    let scale = if is_double { exponents.end.clamp(-1000, 1000) } else { 0 };
    let (factor, exponents) = (power_of_two(-scale), 2 * (exponents.start - scale)..2 * (exponents.end - scale));
    let value = move |element| match unless_nan::<F>(element) {
        value if const { matches!(F::DTYPE, Dtype::F64) } => value * factor,
        value => value,
    };
    let mut add = |multiple, unit| squares.add_scaled(multiple, unit + 2 * scale);
    if !add_terms(instructions, block, move |element| value(element) * value(element), exponents.clone(), &mut add) {
        return block.iter().for_each(|element| squares.add_square(Number::from_bits(F::DTYPE, element.as_())));
    }
    if const { matches!(F::DTYPE, Dtype::F64) } {
        // What a product lost is at most half of its last place, and so below 2^(top - 53).
        let lost = move |element| value(element).mul_add(value(element), -(value(element) * value(element)));
        add_terms(instructions, block, lost, exponents.start..exponents.end - 53, &mut add);
    }
}
