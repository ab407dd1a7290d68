//! Sums of integers in a wider integer, which are exact.

use std::marker::PhantomData;

use bytemuck::Pod;
use num_traits::Signed;

use super::{Evidence, Fragment, Reducer};
use crate::backend::cpu::arithmetic::{SMALL_DIVISOR, SMALL_INTEGER, Shifter};
use crate::backend::cpu::isa::Isa;
use crate::backend::cpu::state::{Chunk, State, States, Total};
use crate::backend::cpu::writer::Writer;
use crate::error::Result;
use crate::exact::{Summand, Word};

/// Elements of the type `E`, in a type `T` that their sum cannot overflow.
#[derive(Clone, Copy)]
pub struct IntegerSum<M, E, T>(PhantomData<(M, E, T)>);

impl<M, E, T> IntegerSum<M, E, T> {
    pub const NEW: Self = Self(PhantomData);
}

impl<M: Summand, E: Word, T: Pod + Sync + Signed + From<E> + Into<i128>> Reducer for IntegerSum<M, E, T> {
    type Element = E;
    type State = Total<T>;
    type Witness<const N: usize> = ();

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]
    fn add<const N: usize>(self, states: &mut Chunk<Total<T>, N>, _: &mut (), fragment: Fragment<E, N>) {
        let elements = fragment.terms(|element| element);
        for lane in 0..N {
            states.set(lane, states.get(lane).merge(Total(M::native(elements[lane].into()))));
        }
    }

    fn finish(self, isa: impl Isa, states: &States<Total<T>>, _: Evidence, writer: &mut Writer) -> Result<()> {
        // A small sum is a double, and so is each tie between two integers near its quotient.
        let is_large = |Total(sum): Total<T>| {
            !i64::try_from(sum.into()).is_ok_and(|sum| sum.unsigned_abs() < SMALL_INTEGER.unsigned_abs())
        };
        if writer.largest_divisor() >= SMALL_DIVISOR || states.any(isa, is_large) {
            writer.numbers(states, |Total(sum)| sum.into().into());
            return Ok(());
        }
        writer.sums(isa, states, |Total(sum)| match size_of::<T>() {
            4 => f64::from(sum.into() as i32),
            _ => Shifter::INTEGERS.value(sum.into() as i64),
        })
    }
}
