//! Results from a sum and a sum of squares that are each given as a few multiples of powers of two.

use ruint::Uint;

use super::moments::Sums;
use super::quadratic::Totals;
use super::{Moments, Quadratic};
use crate::problem::Dtype;

/// A multiple, and the exponent of its power of two.
type Multiple = (i64, i32);

/// The bits of the result over `n` positions. The sums are those of some finite elements, and each has fewer than 2^9
/// multiples that [`SquareSum::add_scaled`](super::SquareSum::add_scaled) would take.
pub fn finish_multiples(
    op: Quadratic,
    sum: impl Iterator<Item = Multiple> + Clone,
    squares: impl Iterator<Item = Multiple> + Clone,
    n: u64,
    output: Dtype,
) -> u64 {
    let (sum, squares) = (sum.filter(|&(multiple, _)| multiple != 0), squares.filter(|&(multiple, _)| multiple != 0));
    let (mut exponent, mut top) = (i32::MAX, i32::MIN);
    for (multiple, unit) in squares.clone() {
        (exponent, top) = (exponent.min(unit >> 1), top.max(unit + multiple.unsigned_abs().ilog2() as i32 + 1));
    }
    let exponent = if top == i32::MIN { 0 } else { sum.clone().fold(exponent, |least, (_, unit)| least.min(unit)) };
    // S² <= nQ < 2^bits units.
    let bits = top.saturating_add(9 + (u64::BITS - n.leading_zeros()) as i32 - 2 * exponent);
    match bits {
        ..0 => Totals::<256, 4> { sum: Uint::ZERO, squares: Uint::ZERO, exponent }.finish(op, n, output),
        0..256 => totals::<256, 4>(sum, squares, exponent).finish(op, n, output),
        256..512 => totals::<512, 8>(sum, squares, exponent).finish(op, n, output),
        512.. => {
            let mut moments = Moments::ZERO;
            sum.for_each(|(multiple, unit)| moments.sum.add_scaled(multiple, unit));
            squares.for_each(|(multiple, unit)| moments.squares.add_scaled(multiple, unit));
            Sums::of(&moments).finish(op, n, output)
        }
    }
}

/// The additions wrap around, which changes no total that fits.
fn totals<const BITS: usize, const LIMBS: usize>(
    sum: impl Iterator<Item = Multiple>,
    squares: impl Iterator<Item = Multiple>,
    exponent: i32,
) -> Totals<BITS, LIMBS> {
    let add = |exponent: i32| {
        move |total: Uint<BITS, LIMBS>, (multiple, unit): Multiple| {
            let term = Uint::from(multiple.unsigned_abs()).wrapping_shl((unit - exponent) as usize);
            if multiple < 0 { total.wrapping_sub(term) } else { total.wrapping_add(term) }
        }
    };
    let sum = sum.fold(Uint::ZERO, add(exponent));
    Totals { sum: sum.min(sum.wrapping_neg()), squares: squares.fold(Uint::ZERO, add(2 * exponent)), exponent }
}
