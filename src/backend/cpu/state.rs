//! Partial results as the loops see them: typed, in slices and in local variables.

use std::ops::Add;

use bytemuck::{Pod, Zeroable};
use num_traits::WrappingAdd;

use super::line::{Layout, Line, LineMut};
use crate::backend::isa::Isa;

/// The reduction of some elements, made of fields of one type. That of no elements has all bits zero.
pub trait State: Copy {
    type Field: Pod;
    /// An array with an item for each field.
    type Fields<T>: Fields<T>;

    /// Whether an element may be merged in twice.
    const IDEMPOTENT: bool = false;
    const LAYOUT: Layout = Layout { field_bytes: size_of::<Self::Field>(), planes: Self::Fields::<()>::COUNT };

    fn from_fields(fields: Self::Fields<Self::Field>) -> Self;

    fn into_fields(self) -> Self::Fields<Self::Field>;

    fn merge(self, other: Self) -> Self;
}

pub trait Fields<T>: AsRef<[T]> + AsMut<[T]> {
    const COUNT: usize;

    fn from_fn(item: impl FnMut(usize) -> T) -> Self;
}

/// The items are written out, since a loop over lanes vectorises only where no call or loop is left inside it.
macro_rules! fields {
    ($count:literal: $($plane:literal)+) => {
        impl<T> Fields<T> for [T; $count] {
            const COUNT: usize = $count;

            #[inline(always)]
            fn from_fn(mut item: impl FnMut(usize) -> T) -> Self {
                [$(item($plane)),+]
            }
        }
    };
}

fields!(1: 0);
fields!(2: 0 1);
fields!(3: 0 1 2);
fields!(4: 0 1 2 3);
fields!(5: 0 1 2 3 4);
fields!(6: 0 1 2 3 4 5);
fields!(7: 0 1 2 3 4 5 6);
fields!(9: 0 1 2 3 4 5 6 7 8);

/// The greatest key.
#[derive(Clone, Copy)]
pub struct Greatest<K>(pub K);

impl<K: Pod + Ord> State for Greatest<K> {
    type Field = K;
    type Fields<T> = [T; 1];
    const IDEMPOTENT: bool = true;

    #[inline(always)]
    fn from_fields([key]: [K; 1]) -> Self {
        Self(key)
    }

    #[inline(always)]
    fn into_fields(self) -> [K; 1] {
        [self.0]
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

/// The greatest keys in two orders.
#[derive(Clone, Copy)]
pub struct GreatestPair<K>(pub [K; 2]);

impl<K: Pod + Ord> State for GreatestPair<K> {
    type Field = K;
    type Fields<T> = [T; 2];
    const IDEMPOTENT: bool = true;

    #[inline(always)]
    fn from_fields(keys: [K; 2]) -> Self {
        Self(keys)
    }

    #[inline(always)]
    fn into_fields(self) -> [K; 2] {
        self.0
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self([self.0[0].max(other.0[0]), self.0[1].max(other.0[1])])
    }
}

/// A sum in one number.
#[derive(Clone, Copy)]
pub struct Total<N>(pub N);

impl<N: Pod + Add<Output = N>> State for Total<N> {
    type Field = N;
    type Fields<T> = [T; 1];

    #[inline(always)]
    fn from_fields([total]: [N; 1]) -> Self {
        Self(total)
    }

    #[inline(always)]
    fn into_fields(self) -> [N; 1] {
        [self.0]
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

/// Several sums of integers, which may wrap around.
#[derive(Clone, Copy)]
pub struct Totals<W, const COUNT: usize>(pub [W; COUNT]);

macro_rules! totals {
    ($($count:literal)+) => {$(
        impl<W: Pod + WrappingAdd> State for Totals<W, $count> {
            type Field = W;
            type Fields<T> = [T; $count];

            #[inline(always)]
            fn from_fields(totals: [W; $count]) -> Self {
                Self(totals)
            }

            #[inline(always)]
            fn into_fields(self) -> [W; $count] {
                self.0
            }

            #[inline(always)]
            fn merge(self, other: Self) -> Self {
                Self(Fields::from_fn(|i| self.0[i].wrapping_add(&other.0[i])))
            }
        }
    )+};
}

totals!(1 2 3 6);

/// `N` states in local variables, with an array for each field, which the compiler keeps in vectors.
pub struct Chunk<S: State, const N: usize>(S::Fields<[S::Field; N]>);

impl<S: State, const N: usize> Chunk<S, N> {
    #[inline(always)]
    pub fn empty() -> Self {
        Self(Fields::from_fn(|_| [S::Field::zeroed(); N]))
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> S {
        S::from_fields(Fields::from_fn(|plane| self.0.as_ref()[plane][lane]))
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, state: S) {
        let fields = state.into_fields();
        for plane in 0..S::LAYOUT.planes {
            self.0.as_mut()[plane][lane] = fields.as_ref()[plane];
        }
    }
}

impl<K: Pod + Ord, const N: usize> Chunk<GreatestPair<K>, N> {
    #[inline(always)]
    pub fn halves(&self) -> [Chunk<Greatest<K>, N>; 2] {
        [Chunk([self.0[0]]), Chunk([self.0[1]])]
    }

    #[inline(always)]
    pub fn of_halves([first, second]: [Chunk<Greatest<K>, N>; 2]) -> Self {
        Self([first.0[0], second.0[0]])
    }
}

/// Some states of a line. All planes have one length, so that the compiler checks an index once or not at all.
pub struct States<'a, S: State>(S::Fields<&'a [S::Field]>);

impl<'a, S: State> States<'a, S> {
    #[inline(always)]
    pub fn new(line: Line<'a>, len: usize) -> Self {
        Self(Fields::from_fn(
            #[inline(always)]
            |plane| &bytemuck::cast_slice(&line.plane(plane)[..len * S::LAYOUT.field_bytes])[..len],
        ))
    }

    #[inline(always)]
    pub fn slice(&self, first: usize, len: usize) -> States<'_, S> {
        States(Fields::from_fn(
            #[inline(always)]
            |plane| &self.0.as_ref()[plane][first..][..len],
        ))
    }

    #[inline(always)]
    pub fn get(&self, i: usize) -> S {
        S::from_fields(Fields::from_fn(
            #[inline(always)]
            |plane| self.0.as_ref()[plane][i],
        ))
    }

    /// Tests every state without an early exit, so that the loop vectorises.
    #[inline(always)]
    pub fn any(&self, isa: impl Isa, test: impl Fn(S) -> bool) -> bool {
        isa.run(
            #[inline(always)]
            || {
                let len = self.0.as_ref()[0].len();
                let states = self.slice(0, len);
                (0..len).fold(false, |any, i| any | test(states.get(i)))
            },
        )
    }

    /// The first `len` groups of `BY` neighbours, as a function of a group and a member of it.
    #[inline(always)]
    pub fn groups<const BY: usize>(&self, len: usize) -> impl Fn(usize, usize) -> S {
        let planes = S::Fields::from_fn(
            #[inline(always)]
            |plane| &self.0.as_ref()[plane].as_chunks::<BY>().0[..len],
        );
        #[inline(always)]
        move |group, member| S::from_fields(Fields::from_fn(|plane| planes.as_ref()[plane][group][member]))
    }
}

/// As [`States`], to be written.
pub struct StatesMut<'a, S: State>(S::Fields<&'a mut [S::Field]>);

impl<'a, S: State> StatesMut<'a, S> {
    #[inline(always)]
    pub fn new(line: LineMut<'a>, len: usize) -> Self {
        let mut rest = Some(line);
        Self(Fields::from_fn(
            #[inline(always)]
            |plane| {
                let line = rest.take().expect("the line has each plane");
                let bytes = if plane + 1 == S::LAYOUT.planes {
                    line.into_bytes()
                } else {
                    let (bytes, others) = line.split_first_plane();
                    rest = Some(others);
                    bytes
                };
                &mut bytemuck::cast_slice_mut(&mut bytes[..len * S::LAYOUT.field_bytes])[..len]
            },
        ))
    }

    #[inline(always)]
    pub fn as_states(&self) -> States<'_, S> {
        States(Fields::from_fn(|plane| &*self.0.as_ref()[plane]))
    }

    /// The first `len` states.
    #[inline(always)]
    pub fn front(&mut self, len: usize) -> StatesMut<'_, S> {
        let mut planes = self.0.as_mut().iter_mut();
        StatesMut(Fields::from_fn(
            #[inline(always)]
            |_| &mut planes.next().expect("each plane is taken once")[..len],
        ))
    }

    #[inline(always)]
    pub fn set(&mut self, i: usize, state: S) {
        let fields = state.into_fields();
        for plane in 0..S::LAYOUT.planes {
            self.0.as_mut()[plane][i] = fields.as_ref()[plane];
        }
    }

    #[inline(always)]
    pub fn store<const N: usize>(&mut self, first: usize, chunk: &Chunk<S, N>) {
        for plane in 0..S::LAYOUT.planes {
            *self.0.as_mut()[plane][first..].first_chunk_mut().expect("the line has room") = chunk.0.as_ref()[plane];
        }
    }
}
