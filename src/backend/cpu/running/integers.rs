//! Integers as the terms of running sums.

use std::marker::PhantomData;

use super::prefix::{Lanes, Prefixes};
use super::rounding;
use super::terms::{Change, Nans, Scaling, Terms, with_pairs};
use crate::backend::cpu::arithmetic::{Integer, MOST_INTEGER_DIGITS, Scale, digit_counts};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::line::{Layout, Line, LineMut};
use crate::backend::cpu::reducers::{DigitSums, sum_bits, write_halves, write_integers};
use crate::backend::cpu::writer::Writer;
use crate::backend::isa::Isa;
use crate::error::Result;
use crate::exact::{Summand, Word};
use crate::problem::{Dtype, Problem};

/// Elements of the type `E`, in a type `T` that a window's sum fits.
pub struct Integers<I, M, E, T> {
    lanes: Lanes<I, T>,
    /// A sum's magnitude is below 2 to this power.
    bits: u32,
    terms: PhantomData<(M, E)>,
}

impl<I, M, E, T> Integers<I, M, E, T> {
    pub fn new(isa: I, bits: u32) -> Self {
        Self { lanes: Lanes::new(isa), bits, terms: PhantomData }
    }
}

impl<I: Isa, M: Summand, E: Word + Into<i64>, T: Word + Into<i128>> Terms for Integers<I, M, E, T> {
    fn prefixes(&self) -> &dyn Prefixes {
        &self.lanes
    }

    fn scaling(&self) -> Option<&dyn Scaling> {
        None
    }

    fn layout(&self, _: &Scale) -> Layout {
        Layout { field_bytes: size_of::<T>(), planes: 1 }
    }

    fn slide(&self, _: &Scale, change: Change, mut sums: LineMut, _: &mut Buffer) -> Result<bool> {
        let term = |element: E| T::truncated(M::native(element.into()).cast_unsigned());
        slide(self.lanes.isa, change, sums.fields(0), term);
        Ok(true)
    }

    fn finish(&self, _: &Scale, sums: Line, writer: &mut Writer, _: &mut Buffer) -> Result<()> {
        write_integers::<T>(self.lanes.isa, sums, self.bits, writer)
    }
}

/// Elements of 64 bits, whose lower and upper halves are summed apart.
pub struct Halves<I, M, E> {
    lanes: Lanes<I, i64>,
    dtype: Dtype,
    /// As [`sum_bits`].
    bits: u32,
    /// Results that are floats are rounded as the sums of floats are.
    scale: Scale,
    terms: PhantomData<(M, E)>,
}

impl<I, M, E> Halves<I, M, E> {
    pub fn new(isa: I, problem: &Problem) -> Self {
        let scale = Scale::of_halves(problem.most_taps());
        Self { lanes: Lanes::new(isa), dtype: problem.dtype, bits: sum_bits(problem), scale, terms: PhantomData }
    }
}

impl<I: Isa, M: Summand, E: Word + Into<i128>> Terms for Halves<I, M, E> {
    fn prefixes(&self) -> &dyn Prefixes {
        &self.lanes
    }

    fn scaling(&self) -> Option<&dyn Scaling> {
        None
    }

    fn layout(&self, _: &Scale) -> Layout {
        Layout { field_bytes: size_of::<i64>(), planes: 2 }
    }

    fn slide(&self, _: &Scale, change: Change, mut sums: LineMut, _: &mut Buffer) -> Result<bool> {
        let term = |element: E| M::native(element.into());
        slide(self.lanes.isa, change, sums.fields(0), |element| i64::from(term(element) as u32));
        slide(self.lanes.isa, change, sums.fields(1), |element| (term(element) >> 32) as i64);
        Ok(true)
    }

    fn finish(&self, _: &Scale, sums: Line, writer: &mut Writer, spare: &mut Buffer) -> Result<()> {
        if writer.output_dtype().is_float() {
            return rounding::write(self.lanes.isa, &self.scale, sums, Nans::ChangeNothing, writer, spare);
        }
        write_halves(self.lanes.isa, sums, self.dtype, self.bits, writer)
    }
}

/// Elements of the type `E` and their squares, with a plane of the type `T` for each of their digits.
pub struct Digits<I, E, T> {
    lanes: Lanes<I, T>,
    sums: DigitSums,
    elements: PhantomData<E>,
}

impl<I: Isa, E: Integer, T: Word> Digits<I, E, T> {
    const PLANES: usize = digit_counts(E::DTYPE)[0] + digit_counts(E::DTYPE)[1];

    pub fn new(isa: I, sums: DigitSums) -> Self {
        Self { lanes: Lanes::new(isa), sums, elements: PhantomData }
    }

    /// The digit is a constant, so that its loop works out no other.
    fn slide_digit<const DIGIT: usize>(&self, change: Change, sums: &mut LineMut) {
        if const { DIGIT < Self::PLANES } {
            let term = |element: E| T::truncated(element.digits()[DIGIT].cast_unsigned());
            slide(self.lanes.isa, change, sums.fields(DIGIT), term);
        }
    }
}

impl<I: Isa, E: Integer, T: Word + Into<i64> + Into<i128>> Terms for Digits<I, E, T> {
    fn prefixes(&self) -> &dyn Prefixes {
        &self.lanes
    }

    fn scaling(&self) -> Option<&dyn Scaling> {
        None
    }

    fn layout(&self, _: &Scale) -> Layout {
        Layout { field_bytes: size_of::<T>(), planes: Self::PLANES }
    }

    fn slide(&self, _: &Scale, change: Change, mut sums: LineMut, _: &mut Buffer) -> Result<bool> {
        let digits: [_; MOST_INTEGER_DIGITS] = [
            Self::slide_digit::<0>,
            Self::slide_digit::<1>,
            Self::slide_digit::<2>,
            Self::slide_digit::<3>,
            Self::slide_digit::<4>,
            Self::slide_digit::<5>,
        ];
        digits[..Self::PLANES].iter().for_each(|slide| slide(self, change, &mut sums));
        Ok(true)
    }

    fn finish(&self, _: &Scale, sums: Line, writer: &mut Writer, _: &mut Buffer) -> Result<()> {
        self.sums.write::<T>(self.lanes.isa, sums, writer)
    }
}

#[inline(always)]
fn slide<E: Word, T: Word>(isa: impl Isa, change: Change, sums: &mut [T], term: impl Fn(E) -> T) {
    isa.run(
        #[inline(always)]
        move || {
            with_pairs!(change, E, |pairs| for (sum, (entering, leaving)) in sums.iter_mut().zip(pairs) {
                *sum = sum.wrapping_add(&term(entering).wrapping_sub(&term(leaving)));
            });
        },
    );
}
