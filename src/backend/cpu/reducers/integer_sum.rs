//! Sums of integers in a wider integer, which are exact.

use std::marker::PhantomData;
use std::ops::Add;

use bytemuck::Pod;
use num_traits::{AsPrimitive, Bounded, Signed};

use super::{Evidence, Fragment, Reducer, Run};
use crate::backend::cpu::arithmetic::{DIGIT_BITS, Integer};
use crate::backend::cpu::blocks;
use crate::backend::cpu::line::Line;
use crate::backend::cpu::state::{Chunk, State, States, Total, Totals};
use crate::backend::cpu::writer::Writer;
use crate::backend::isa::{InstructionSet, Isa, with_isa};
use crate::error::Result;
use crate::exact::Summand;
use crate::problem::{Dtype, Problem};

/// The magnitude of each sum of a problem's integers is below 2 to this power.
pub fn sum_bits(problem: &Problem) -> u32 {
    problem.dtype.bits() + problem.most_taps().next_power_of_two().ilog2()
}

/// Elements of the type `E`, in a type `T` that their sum cannot overflow.
#[derive(Clone, Copy)]
pub struct IntegerSum<M, E, T> {
    bits: u32,
    dtype: Dtype,
    terms: PhantomData<(M, E, T)>,
}

impl<M, E, T> IntegerSum<M, E, T> {
    pub fn new(problem: &Problem) -> Self {
        Self { bits: sum_bits(problem), dtype: problem.dtype, terms: PhantomData }
    }
}

impl<M: Summand, E: Integer, T: Pod + Sync + Bounded + Signed + From<E> + Into<i128>> Reducer for IntegerSum<M, E, T>
where
    i128: AsPrimitive<T>,
{
    type Element = E;
    type State = Total<T>;
    type Witness<const N: usize> = ();

    const TAKES_RUNS: bool = M::IS_IDENTITY;

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]
    fn add<const N: usize>(self, states: &mut Chunk<Total<T>, N>, _: &mut (), fragment: Fragment<E, N>) {
        let elements = fragment.terms(|element| element);
        for lane in 0..N {
            states.set(lane, states.get(lane).merge(Total(M::native(elements[lane].into()))));
        }
    }

    fn add_run(self, instructions: InstructionSet, Total(sum): &mut Total<T>, run: Run<E>) -> usize {
        for (_, block) in blocks::of_run(run.elements, blocks::most_elements(E::DTYPE)) {
            let [lower, upper, ..] = blocks::digit_totals::<E, false>(instructions, block);
            *sum = *sum + (i128::from(lower) + (i128::from(upper) << DIGIT_BITS)).as_();
        }
        run.elements.len()
    }

    fn finish(self, isa: impl Isa, states: Line, _: Evidence, writer: &mut Writer) -> Result<()> {
        if const { size_of::<E>() == size_of::<i64>() } && writer.takes_long_means(self.dtype) {
            let states = &States::new(states, writer.results());
            let halves = |Total(sum): Total<T>| [(sum.into() >> 32) as i64, (sum.into() as u32).into()];
            // The states fit no lane, but their halves do, so here the instruction set is worth finding out.
            return with_isa!(InstructionSet::fastest(), |isa| writer.long_means(isa, states, halves));
        }
        write::<T>(isa, states, self.bits, writer)
    }
}

/// Apart from the reducer, so that all element types share its code.
pub fn write<T>(isa: impl Isa, states: Line, bits: u32, writer: &mut Writer) -> Result<()>
where
    T: Pod + Bounded + Add<Output = T> + Into<i128>,
{
    if const { size_of::<T>() == size_of::<u16>() } && writer.takes_byte_means(T::min_value().into() < 0) {
        return writer.byte_means(isa, states.fields(0));
    }
    writer.integers(isa, &States::<Total<T>>::new(states, writer.results()), bits, |Total(sum)| sum.into())
}

/// As [`write`], for 64-bit elements of this type, whose lower and upper halves were summed apart.
pub fn write_halves(isa: impl Isa, sums: Line, dtype: Dtype, bits: u32, writer: &mut Writer) -> Result<()> {
    let sums = &States::<Totals<i64, 2>>::new(sums, writer.results());
    if writer.takes_long_means(dtype) {
        return writer.long_means(isa, sums, |Totals([lower, upper])| [upper, lower]);
    }
    writer.integers(isa, sums, bits, |Totals([lower, upper])| (i128::from(upper) << 32) + i128::from(lower))
}
