//! Integers as the terms of running sums.

use std::marker::PhantomData;

use super::prefix::{Lanes, Prefixes};
use super::rounding;
use super::terms::{Change, Nans, Scaling, Terms, with_pairs};
use crate::backend::cpu::arithmetic::Scale;
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::isa::Isa;
use crate::backend::cpu::line::{Layout, Line, LineMut};
use crate::backend::cpu::reducers::write_integers;
use crate::backend::cpu::state::{State, States};
use crate::backend::cpu::writer::Writer;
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
        write_integers::<T>(self.lanes.isa, &States::new(sums, writer.results()), self.bits, writer)
    }
}

/// Elements of 64 bits, whose lower and upper halves are summed apart.
pub struct Halves<I, M, E> {
    lanes: Lanes<I, i64>,
    dtype: Dtype,
    divides: bool,
    /// Results that are floats are rounded as the sums of floats are.
    scale: Scale,
    terms: PhantomData<(M, E)>,
}

impl<I, M, E> Halves<I, M, E> {
    pub fn new(isa: I, problem: &Problem) -> Self {
        let scale = Scale::of_halves(problem.most_taps());
        Self { lanes: Lanes::new(isa), dtype: problem.dtype, divides: problem.op.divides(), scale, terms: PhantomData }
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
        let sums = States::<HalfSums>::new(sums, writer.results());
        if self.divides && writer.takes_long_means(self.dtype) {
            return writer.long_means(self.lanes.isa, &sums, |HalfSums([lower, upper])| [upper, lower]);
        }
        writer.numbers(&sums, |HalfSums([lower, upper])| ((i128::from(upper) << 32) + i128::from(lower)).into());
        Ok(())
    }
}

/// The sums of the lower and of the upper halves.
#[derive(Clone, Copy)]
struct HalfSums([i64; 2]);

impl State for HalfSums {
    type Field = i64;
    type Fields<T> = [T; 2];

    #[inline(always)]
    fn from_fields(fields: [i64; 2]) -> Self {
        Self(fields)
    }

    #[inline(always)]
    fn into_fields(self) -> [i64; 2] {
        self.0
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self([self.0[0] + other.0[0], self.0[1] + other.0[1]])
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
