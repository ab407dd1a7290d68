//! What is reduced: how an element enters a state, and which code turns states into results.

use std::marker::PhantomData;
use std::ops::Add;

use num_traits::{AsPrimitive, PrimInt};

use super::finish::{self, Batch};
use super::isa::Isa;
use super::state::{Compensated, Greatest, State, Total};
use crate::exact::{Order, Word};
use crate::problem::Problem;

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

pub trait Reducer {
    type Element: Copy;
    type State: State;
    const NEEDS_INDEX: bool = false;

    fn add(rules: &Rules, state: Self::State, element: Self::Element, index: i64) -> Self::State;

    /// The element, where the range of the elements' sizes is what proves the results.
    #[inline(always)]
    fn watched(_: Self::Element) -> Option<f32> {
        None
    }

    /// As [`super::Kernels::finish`].
    unsafe fn finish<I: Isa>(batch: &Batch) -> bool;
}

/// Any extreme of any type as wide as `W`.
pub struct Extreme<W>(PhantomData<W>);

impl<W: Word + Default> Reducer for Extreme<W> {
    type Element = W;
    type State = Greatest<W>;

    #[inline(always)]
    fn add(rules: &Rules, state: Self::State, element: W, _: i64) -> Self::State {
        state.merge(Greatest(rules.order.loose_key(element)))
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

impl<W: Word + Default, K: PrimInt + Default + From<u64> + AsPrimitive<u64>> Reducer for IndexedExtreme<W, K> {
    type Element = W;
    type State = Greatest<K>;
    const NEEDS_INDEX: bool = true;

    #[inline(always)]
    fn add(rules: &Rules, state: Self::State, element: W, index: i64) -> Self::State {
        let half = 4 * size_of::<K>();
        let (key, rank) = (rules.order.tight_key(element).as_(), index as u64 ^ u64::MAX >> (64 - half));
        state.merge(Greatest(<K as From<u64>>::from(key) << half | rank.into()))
    }

    unsafe fn finish<I: Isa>(batch: &Batch) -> bool {
        // SAFETY: as for this function.
        unsafe { finish::indexed_keys::<I, W, K>(batch) };
        false
    }
}

/// Integers, in a type `T` that their sum cannot overflow.
pub struct IntegerSum<E, T>(PhantomData<(E, T)>);

impl<E: Copy, T: Copy + Default + Add<Output = T> + From<E> + Into<i128>> Reducer for IntegerSum<E, T> {
    type Element = E;
    type State = Total<T>;

    #[inline(always)]
    fn add(_: &Rules, state: Self::State, element: E, _: i64) -> Self::State {
        state.merge(Total(element.into()))
    }

    unsafe fn finish<I: Isa>(batch: &Batch) -> bool {
        // SAFETY: as for this function.
        unsafe { finish::integers::<I, T>(batch) };
        false
    }
}

/// Narrow floats in one double, which has so many bits to spare that ordinary data settles.
pub struct QuickSum<E>(PhantomData<E>);

impl<E: Copy + Into<f32>> Reducer for QuickSum<E> {
    type Element = E;
    type State = Total<f64>;

    #[inline(always)]
    fn add(_: &Rules, state: Self::State, element: E, _: i64) -> Self::State {
        state.merge(Total(f64::from(element.into())))
    }

    #[inline(always)]
    fn watched(element: E) -> Option<f32> {
        Some(element.into())
    }

    unsafe fn finish<I: Isa>(batch: &Batch) -> bool {
        // SAFETY: as for this function.
        unsafe { finish::doubles::<I>(batch) }
    }
}

/// Any floats, with an error bound for each result.
pub struct CarefulSum<E>(PhantomData<E>);

impl<E: Copy + Into<f64>> Reducer for CarefulSum<E> {
    type Element = E;
    type State = Compensated;

    #[inline(always)]
    fn add(rules: &Rules, state: Compensated, element: E, _: i64) -> Compensated {
        state.plus(element.into(), rules.skip_nan)
    }

    unsafe fn finish<I: Isa>(batch: &Batch) -> bool {
        // SAFETY: as for this function.
        unsafe { finish::compensated::<I>(batch) };
        true
    }
}
