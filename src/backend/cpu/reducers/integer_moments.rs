//! Sums of integers and of their squares, digit by digit, which are exact.
#![expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]

use std::hint::black_box;
use std::marker::PhantomData;
use std::ops::Add;

use arrayvec::ArrayVec;
use num_traits::AsPrimitive;

use super::{Evidence, Fragment, Fragments, MOST_FRAGMENTS, Reducer, Run, sum_bits, write_halves, write_integers};
use crate::backend::cpu::arithmetic::{DIGIT_BITS, Integer, MOST_INTEGER_DIGITS, SMALL_INTEGER, digit_counts};
use crate::backend::cpu::blocks;
use crate::backend::cpu::divisors::most_positions;
use crate::backend::cpu::line::Line;
use crate::backend::cpu::state::{Chunk, State, Totals};
use crate::backend::cpu::tuning::{ROWS_PER_CALL, ROWS_PER_LONG_CALL};
use crate::backend::cpu::writer::{Limbs, Place, Writer};
use crate::backend::isa::{InstructionSet, Isa};
use crate::error::Result;
use crate::exact::{Number, Quadratic, Word, finish_multiples};
use crate::problem::{Dtype, Problem};

/// Elements of the type `E`, which with their squares have `DIGITS` digits. Those are added up in the type `T`: an
/// `i64` for up to [`most_integers`](crate::backend::cpu::arithmetic::most_integers), and an `i128` for more.
#[derive(Clone, Copy)]
pub struct IntegerMoments<E, T, const DIGITS: usize> {
    sums: DigitSums,
    elements: PhantomData<(E, T)>,
}

impl<E: Integer, T, const DIGITS: usize> IntegerMoments<E, T, DIGITS> {
    pub fn new(problem: &Problem) -> Self {
        const { assert!(DIGITS == digit_counts(E::DTYPE)[0] + digit_counts(E::DTYPE)[1]) };
        Self { sums: DigitSums::new(problem), elements: PhantomData }
    }
}

impl<E: Integer, T: Word + From<i64>, const DIGITS: usize> Reducer for IntegerMoments<E, T, DIGITS>
where
    Totals<T, DIGITS>: State,
{
    type Element = E;
    type State = Totals<T, DIGITS>;
    type Witness<const N: usize> = ();

    const FRAGMENTS_PER_CALL: usize = if size_of::<E>() == 1 { ROWS_PER_LONG_CALL } else { ROWS_PER_CALL };
    const TAKES_RUNS: bool = true;

    #[inline(always)]
    fn add<const N: usize>(self, states: &mut Chunk<Self::State, N>, _: &mut (), fragment: Fragment<E, N>) {
        let elements = fragment.terms(|element| element);
        for lane in 0..N {
            let (Totals(mut totals), digits) = (states.get(lane), elements[lane].digits());
            for digit in 0..DIGITS {
                totals[digit] = totals[digit].wrapping_add(&digits[digit].into());
            }
            states.set(lane, Totals(totals));
        }
    }

    /// Bytes are added up in 16 bits first, where a vector holds four times as many. The squares wrap around there, but
    /// the sum of their upper bytes does not, and neither does that of their lower bytes, which is the difference.
    #[inline(always)]
    fn add_all<const N: usize>(self, states: &mut Chunk<Self::State, N>, _: &mut (), fragments: Fragments<E, N>) {
        const { assert!(MOST_FRAGMENTS <= 256, "a sum of bytes fits 16 bits") };
        if size_of::<E>() > 1 {
            for step in 0..fragments.count() {
                self.add(states, &mut (), fragments.get(step));
            }
            return;
        }
        let (mut sums, mut squares, mut uppers) = ([0_u16; N], [0_u16; N], [0_u16; N]);
        for step in 0..fragments.count() {
            let values = fragments.get(step).all_terms(|element| AsPrimitive::<i32>::as_(element) as u16);
            for lane in 0..N {
                let square = values[lane].wrapping_mul(values[lane]);
                sums[lane] = sums[lane].wrapping_add(values[lane]);
                squares[lane] = squares[lane].wrapping_add(square);
                uppers[lane] = uppers[lane].wrapping_add(square >> 8);
            }
        }
        // Otherwise the compiler narrows the loop above to the lanes of the one below.
        let (sums, squares, uppers) = black_box((sums, squares, uppers));
        for lane in 0..N {
            let sum: i64 = if E::min_value().is_zero() { sums[lane].into() } else { sums[lane].cast_signed().into() };
            let square =
                (u32::from(uppers[lane]) << 8).wrapping_add(squares[lane].wrapping_sub(uppers[lane] << 8).into());
            let Totals(mut totals) = states.get(lane);
            totals[0] = totals[0].wrapping_add(&sum.into());
            totals[1] = totals[1].wrapping_add(&i64::from(square).into());
            states.set(lane, Totals(totals));
        }
    }

    fn add_run(self, instructions: InstructionSet, state: &mut Self::State, run: Run<E>) -> usize {
        for (_, block) in blocks::of_run(run.elements, blocks::most_elements(E::DTYPE)) {
            let digits = blocks::digit_totals::<E, true>(instructions, block);
            *state = state.merge(Totals(std::array::from_fn(|digit| digits[digit].into())));
        }
        run.elements.len()
    }

    fn finish(self, isa: impl Isa, states: Line, _: Evidence, writer: &mut Writer) -> Result<()> {
        if const { size_of::<T>() == size_of::<i64>() } {
            return self.sums.write::<i64>(isa, states, writer);
        }
        self.sums.write_long(states, writer);
        Ok(())
    }
}

/// Tells what planes hold that add up the [digits](Integer::digits) of a problem's elements.
#[derive(Clone, Copy)]
pub struct DigitSums {
    dtype: Dtype,
    /// As [`sum_bits`].
    sum_bits: u32,
    /// There are at most 2 to this power positions.
    position_bits: u32,
}

impl DigitSums {
    pub fn new(problem: &Problem) -> Self {
        let position_bits = usize::BITS - most_positions(problem).saturating_sub(1).leading_zeros();
        Self { dtype: problem.dtype, sum_bits: sum_bits(problem), position_bits }
    }

    /// Takes planes of `i128`. Sums of so many elements are few, so they are rounded one by one.
    fn write_long(self, sums: Line, writer: &mut Writer) {
        /// A digit's sum is below `2^(34 + 47)`, so both of its parts fit an `i64`.
        const PART_BITS: i32 = 48;
        let ([own, of_square], op, output) = (digit_counts(self.dtype), writer.op(), writer.output_dtype());
        writer.one_by_one(|result, positions| {
            let digits = |first: usize, count: usize| {
                (0..count).map(move |digit| (sums.fields::<i128>(first + digit)[result], DIGIT_BITS * digit as i32))
            };
            let Some(op) = Quadratic::of(op) else {
                let sum: i128 = digits(0, own).map(|(sum, unit)| sum << unit).sum();
                return Number::from(sum).divided_by(positions).to_bits(output);
            };
            let parts = |(sum, unit): (i128, i32)| {
                [((sum % (1 << PART_BITS)) as i64, unit), ((sum / (1 << PART_BITS)) as i64, unit + PART_BITS)]
            };
            finish_multiples(
                op,
                digits(0, own).flat_map(parts),
                digits(own, of_square).flat_map(parts),
                positions,
                output,
            )
        });
    }

    /// Apart from the reducer, so that all element types share its code.
    #[inline(never)]
    pub fn write<T>(self, isa: impl Isa, sums: Line, writer: &mut Writer) -> Result<()>
    where
        T: Word + Add<Output = T> + Into<i64> + Into<i128>,
    {
        let [own, of_square] = digit_counts(self.dtype);
        let Some(op) = Quadratic::of(writer.op()) else {
            return match own {
                1 => write_integers::<T>(isa, sums, self.sum_bits, writer),
                _ => write_halves(isa, sums, self.dtype, self.sum_bits, writer),
            };
        };
        // No digit reaches 2^34.
        let digit_bits = (2 * self.dtype.bits()).min(34);
        let is_short = digit_bits + self.sum_bits - self.dtype.bits() <= SMALL_INTEGER.ilog2();
        let place = |(plane, digit)| Place { plane, unit: DIGIT_BITS * digit as i32, is_short };
        let places: ArrayVec<Place, MOST_INTEGER_DIGITS> =
            (0..own).chain(0..of_square).enumerate().map(place).collect();
        let ((sum, squares), bits) =
            (places.split_at(own), Some(self.sum_bits + self.dtype.bits() + self.position_bits));
        let limbs = Limbs { dtype: self.dtype, sum, squares, bits, skipped: None, nans: None, infinities: None };
        writer.limbs::<T>(isa, op, sums, &limbs)
    }
}
