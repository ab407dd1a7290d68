//! The sum of a block of integers, and of their squares.

use num_traits::AsPrimitive;

use crate::backend::cpu::arithmetic::{Integer, MOST_INTEGER_DIGITS, digit_counts};
use crate::backend::cpu::tuning::BLOCK_BYTES;
use crate::backend::isa::{InstructionSet, Isa, with_isa};

const _: () = assert!(BLOCK_BYTES <= 1 << 15, "the sum of 16-bit elements, and that of squared bytes, fits an `i32`");

/// The sums of the elements' [digits](Integer::digits). Without `SQUARES`, those of the squares are 0.
///
/// Nothing overflows. Wrapping only keeps the checks of a debug build out of the loops.
#[inline(never)]
pub fn digit_totals<E: Integer, const SQUARES: bool>(
    instructions: InstructionSet,
    block: &[E],
) -> [i64; MOST_INTEGER_DIGITS] {
    with_isa!(instructions, |isa| isa.run(
        #[inline(always)]
        move || {
            let mut totals = [0_i64; MOST_INTEGER_DIGITS];
            let done = match size_of::<E>() {
                1 => {
                    let (taken, [sum, squares]) = total_bytes::<E, SQUARES>(isa, block);
                    let rest = block[taken..].iter().map(|&element| AsPrimitive::<i32>::as_(element));
                    totals[0] = sum + i64::from(rest.clone().fold(0, i32::wrapping_add));
                    if SQUARES {
                        totals[1] = squares + i64::from(rest.map(|x| x.wrapping_mul(x)).fold(0, i32::wrapping_add));
                    }
                    return totals;
                }
                2 => {
                    totals[0] = block.iter().map(|&element| element.as_()).fold(0, i32::wrapping_add).into();
                    1
                }
                _ => 0,
            };
            let [own, of_square] = const { digit_counts(E::DTYPE) };
            for element in block {
                let digits = element.digits();
                for digit in done..own + if SQUARES { of_square } else { 0 } {
                    totals[digit] = totals[digit].wrapping_add(digits[digit]);
                }
            }
            totals
        }
    ))
}

/// The sum of the first bytes and that of their squares, and how many they are.
#[inline(always)]
fn total_bytes<E: Integer, const SQUARES: bool>(isa: impl Isa, block: &[E]) -> (usize, [i64; 2]) {
    // Flipping the sign bit adds 128, and (x + 128)² = x² + 256 x + 128².
    let bias = -AsPrimitive::<i64>::as_(E::min_value());
    let (taken, totals) = isa.total_bytes::<SQUARES>(bytemuck::cast_slice(block), bias as u8);
    let ([sum, squares], biases) = (totals.map(i64::from), bias * taken as i64);
    (taken, [sum - biases, if SQUARES { squares - bias * (2 * sum - biases) } else { 0 }])
}
