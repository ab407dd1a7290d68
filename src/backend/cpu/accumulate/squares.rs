//! Adds the squares of a block of elements to their exact sum, by summing them in a few integers first.

use num_traits::AsPrimitive;

use super::digits::{self, Magnitudes};
use crate::backend::cpu::arithmetic::{DIGIT_BITS, Float, Integer, MOST_INTEGER_DIGITS, digit_counts, power_of_two};
use crate::backend::isa::Isa;
use crate::exact::{Number, SquareSum};
use crate::problem::Dtype;

/// Takes at most 2^16 elements.
pub fn add_integers<E: Integer>(isa: impl Isa, elements: &[E], squares: &mut SquareSum) {
    let totals = isa.run(
        #[inline(always)]
        move || {
            let mut totals = [0_i64; MOST_INTEGER_DIGITS];
            if size_of::<E>() == 1 {
                // The square of a byte is below 2^16, so their sum is below 2^32.
                totals[1] = elements.iter().fold(0, |sum: u32, byte| sum.wrapping_add(byte.digits()[1] as u32)).into();
                return totals;
            }
            for element in elements {
                let digits = element.digits();
                for digit in const { digit_counts(E::DTYPE)[0] }..MOST_INTEGER_DIGITS {
                    totals[digit] = totals[digit].wrapping_add(digits[digit]);
                }
            }
            totals
        },
    );
    let [own, of_square] = digit_counts(E::DTYPE);
    (0..).zip(&totals[own..][..of_square]).for_each(|(digit, &total)| squares.add_scaled(total, DIGIT_BITS * digit));
}

/// As [`digits::add_floats`].
pub fn add_floats<F: Float>(isa: impl Isa, elements: &[F::Bits], magnitudes: Magnitudes, squares: &mut SquareSum) {
    let Some(exponents) = magnitudes.exponents::<F>() else { return };
    // Scaling brings the top within 2^±80. The levels reach down 300 bits from its square, so where they serve, no
    // square overflows or underflows.
    let is_double = const { matches!(F::DTYPE, Dtype::F64) };
    let scale = if is_double { exponents.end.clamp(-1000, 1000) } else { 0 };
    let (factor, exponents) = (power_of_two(-scale), 2 * (exponents.start - scale)..2 * (exponents.end - scale));
    let value = move |element| match digits::unless_nan::<F>(element) {
        value if is_double => value * factor,
        value => value,
    };
    let mut add = |multiple, unit| squares.add_scaled(multiple, unit + 2 * scale);
    if !digits::add_terms(isa, elements, move |element| value(element) * value(element), exponents.clone(), &mut add) {
        return elements.iter().for_each(|element| squares.add_square(Number::from_bits(F::DTYPE, element.as_())));
    }
    if is_double {
        // What a product lost is at most half of its last place, and so below 2^(top - 53).
        let lost = move |element| value(element).mul_add(value(element), -(value(element) * value(element)));
        digits::add_terms(isa, elements, lost, exponents.start..exponents.end - 53, &mut add);
    }
}
