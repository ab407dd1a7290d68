//! What is reduced: how an element enters a state, and which code turns states into results.

use std::marker::PhantomData;
use std::ops::Add;

use num_traits::{AsPrimitive, PrimInt};

use super::convert::Float;
use super::finish::{self, Batch};
use super::isa::Isa;
use super::state::{Compensated, Greatest, State, Total};
use crate::exact::{Order, Word};
use crate::problem::{Dtype, Problem};

/// What a reducer learns only at run time.
#[derive(Clone, Copy)]
pub struct Rules {
    pub order: Order,
    pub skip_nan: bool,
}

impl Rules {
    pub fn of(problem: &Problem) -> Self {
        Self { order: Order::new(problem.op, problem.dtype, problem.skip_nan), skip_nan: problem.skip_nan }
    }
}

/// An element becomes a term and then enters a state. The two steps are apart because the first can use narrower lanes.
pub trait Reducer {
    type Element: Word;
    type Term: Copy + Default + PartialOrd;
    type State: State;
    /// Then only the first of the greatest terms matters.
    const NEEDS_INDEX: bool = false;
    /// The elements' type, where the range of their sizes is what proves the results.
    const WATCHED: Option<Dtype> = None;

    fn term(rules: &Rules, element: Self::Element) -> Self::Term;

    fn add(rules: &Rules, state: Self::State, term: Self::Term, index: i64) -> Self::State;

    /// Picks the code for [`Kernels::finish`](super::Kernels::finish).
    unsafe fn finish<I: Isa>(batch: &Batch) -> bool;
}

/// Any extreme of any type as wide as `W`.
pub struct Extreme<W>(PhantomData<W>);

impl<W: Word> Reducer for Extreme<W> {
    type Element = W;
    type Term = W;
    type State = Greatest<W>;

    #[inline(always)]
    fn term(rules: &Rules, element: W) -> W {
        rules.order.loose_key(element)
    }

    #[inline(always)]
    fn add(_: &Rules, state: Self::State, key: W, _: i64) -> Self::State {
        state.merge(Greatest(key))
    }

    unsafe fn finish<I: Isa>(batch: &Batch) -> bool {
        // SAFETY: as for this function.
        unsafe { finish::keys::<I, W>(batch) };
        false
    }
}

/// An extreme with its index. `K` has the key in its upper half and the complement of the index in its lower, so that
/// of equal keys the lowest index wins.
pub struct IndexedExtreme<W, K>(PhantomData<(W, K)>);

impl<W: Word, K: PrimInt + Default + From<u64> + AsPrimitive<u64>> Reducer for IndexedExtreme<W, K> {
    type Element = W;
    type Term = W;
    type State = Greatest<K>;
    const NEEDS_INDEX: bool = true;

    #[inline(always)]
    fn term(rules: &Rules, element: W) -> W {
        rules.order.tight_key(element)
    }

    #[inline(always)]
    fn add(_: &Rules, state: Self::State, key: W, index: i64) -> Self::State {
        let half = 4 * size_of::<K>();
        let rank = index as u64 ^ u64::MAX >> (64 - half);
        state.merge(Greatest(<K as From<u64>>::from(key.as_()) << half | rank.into()))
    }

    unsafe fn finish<I: Isa>(batch: &Batch) -> bool {
        // SAFETY: as for this function.
        unsafe { finish::indexed_keys::<I, W, K>(batch) };
        false
    }
}

/// Integers, in a type `T` that their sum cannot overflow.
pub struct IntegerSum<E, T>(PhantomData<(E, T)>);

impl<E: Word, T: Copy + Default + Add<Output = T> + From<E> + Into<i128>> Reducer for IntegerSum<E, T> {
    type Element = E;
    type Term = E;
    type State = Total<T>;

    #[inline(always)]
    fn term(_: &Rules, element: E) -> E {
        element
    }

    #[inline(always)]
    fn add(_: &Rules, state: Self::State, term: E, _: i64) -> Self::State {
        state.merge(Total(term.into()))
    }

    unsafe fn finish<I: Isa>(batch: &Batch) -> bool {
        // SAFETY: as for this function.
        unsafe { finish::integers::<I, T>(batch) };
        false
    }
}

/// Narrow floats in one double, which has so many bits to spare that ordinary data settles.
pub struct QuickSum<F>(PhantomData<F>);

impl<F: Float> Reducer for QuickSum<F> {
    type Element = F::Bits;
    type Term = F::Native;
    type State = Total<f64>;
    const WATCHED: Option<Dtype> = Some(F::DTYPE);

    #[inline(always)]
    fn term(_: &Rules, element: F::Bits) -> F::Native {
        F::native(element)
    }

    #[inline(always)]
    fn add(_: &Rules, state: Self::State, term: F::Native, _: i64) -> Self::State {
        state.merge(Total(term.into()))
    }

    unsafe fn finish<I: Isa>(batch: &Batch) -> bool {
        // SAFETY: as for this function.
        unsafe { finish::doubles::<I>(batch) }
    }
}

/// Any floats, with an error bound for each result.
pub struct CarefulSum<F>(PhantomData<F>);

impl<F: Float> Reducer for CarefulSum<F> {
    type Element = F::Bits;
    type Term = F::Native;
    type State = Compensated;

    #[inline(always)]
    fn term(_: &Rules, element: F::Bits) -> F::Native {
        F::native(element)
    }

    #[inline(always)]
    fn add(rules: &Rules, state: Self::State, term: F::Native, _: i64) -> Self::State {
        state.plus(term.into(), rules.skip_nan)
    }

    unsafe fn finish<I: Isa>(batch: &Batch) -> bool {
        // SAFETY: as for this function.
        unsafe { finish::compensated::<I>(batch) };
        true
    }
}
