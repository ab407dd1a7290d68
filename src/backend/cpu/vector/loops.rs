//! The loops that make states. Each is written once, over an array of lanes that the compiler keeps in vectors.
//!
//! # Safety
//! Each function here needs a processor with `I`, and lines and blocks as long as it is told.

use super::bracket::Evidence;
use super::isa::Isa;
use super::reducer::{Reducer, Rules};
use super::state::{Line, State};

/// Evenly spaced steps through the input.
#[derive(Clone, Copy)]
pub struct Steps {
    pub count: usize,
    pub stride: isize,
    pub index_weight: i64,
}

impl Steps {
    pub const ONE: Self = Self { count: 1, stride: 0, index_weight: 0 };
}

/// Rows of contiguous elements, laid out along two axes.
#[derive(Clone, Copy)]
pub struct Block {
    pub address: usize,
    pub index: i64,
    pub rows: [Steps; 2],
    /// The address of an `i64` for each element of a row: what it adds to the row's index.
    pub index_offsets: usize,
}

impl Block {
    #[inline(always)]
    pub fn advanced(self, along: Steps, steps: usize) -> Self {
        Self {
            address: self.address.wrapping_add_signed((steps as isize).wrapping_mul(along.stride)),
            index: self.index.wrapping_add((steps as i64).wrapping_mul(along.index_weight)),
            ..self
        }
    }
}

/// How many states a loop handles at a time: four vectors hide the latency of an addition.
pub const fn lanes<I: Isa, S: State>() -> usize {
    if S::WORD > 8 { 2 } else { 4 * I::VECTOR_BYTES / size_of::<S>() }
}

/// A loop body for any number of lanes.
trait Body {
    type Output;

    /// Needs at least `N` states to make.
    unsafe fn run<const N: usize>(self) -> Self::Output;
}

/// Runs the body with all its lanes or, for short lines, with fewer.
#[inline(always)]
unsafe fn run<I: Isa, S: State, B: Body>(body: B, len: usize) -> B::Output {
    #[inline(always)]
    unsafe fn tiers<I: Isa, B: Body, const MANY: usize, const FEW: usize>(body: B, len: usize) -> B::Output {
        // SAFETY: as for the module.
        unsafe {
            I::run(
                #[inline(always)]
                move || match len {
                    _ if len >= MANY => body.run::<MANY>(),
                    _ if len >= FEW && FEW > 1 => body.run::<FEW>(),
                    _ => body.run::<1>(),
                },
            )
        }
    }
    // SAFETY: as for the module.
    unsafe {
        match const { lanes::<I, S>() } {
            256 => tiers::<I, B, 256, 32>(body, len),
            128 => tiers::<I, B, 128, 16>(body, len),
            64 => tiers::<I, B, 64, 8>(body, len),
            32 => tiers::<I, B, 32, 8>(body, len),
            16 => tiers::<I, B, 16, 4>(body, len),
            8 => tiers::<I, B, 8, 1>(body, len),
            4 => tiers::<I, B, 4, 1>(body, len),
            _ => tiers::<I, B, 2, 1>(body, len),
        }
    }
}

/// Fills a line chunk by chunk. The last chunk overlaps the one before it, so there is no scalar tail; each is stored
/// only once the next is made, so `make` may read the line.
#[inline(always)]
unsafe fn sweep<S: State, const N: usize>(to: Line, len: usize, mut make: impl FnMut(usize) -> [S; N]) {
    let store = |chunk: &[S; N], first: usize| {
        for (lane, state) in chunk.iter().enumerate() {
            // SAFETY: the chunk ends within the line.
            unsafe { state.store(to, first + lane) };
        }
    };
    let (mut made, mut first) = ([S::default(); N], 0);
    loop {
        let next = make(first.min(len - N));
        if first > 0 {
            store(&made, first - N);
        }
        made = next;
        first += N;
        if first >= len {
            return store(&made, len - N);
        }
    }
}

/// Each lane takes in the state at the same place of the line.
#[inline(always)]
unsafe fn merge_into<S: State, const N: usize>(chunk: &mut [S; N], line: Line, first: usize) {
    for (lane, state) in chunk.iter_mut().enumerate() {
        // SAFETY: as for the module.
        *state = state.merge(unsafe { S::load(line, first + lane) });
    }
}

/// The least and greatest sizes in each lane, offset so that zeros and non-finite values drop out by wrapping.
struct Watch<const N: usize> {
    largest: [i32; N],
    smallest: [u32; N],
}

impl<const N: usize> Watch<N> {
    const BINADE: i32 = 1 << 23;
    const NEW: Self = Self { largest: [Self::BINADE; N], smallest: [Evidence::NONE.smallest; N] };

    #[inline(always)]
    fn see(&mut self, lane: usize, element: f32) {
        let size = element.abs().to_bits();
        self.largest[lane] = self.largest[lane].max((size as i32).wrapping_add(Self::BINADE));
        self.smallest[lane] = self.smallest[lane].min(size.wrapping_sub(1));
    }

    #[inline(always)]
    fn evidence(&self) -> Evidence {
        let largest = self.largest.iter().fold(Self::BINADE, |a, &b| a.max(b)) - Self::BINADE;
        Evidence { largest: largest as u32, smallest: self.smallest.iter().fold(u32::MAX, |a, &b| a.min(b)), depth: 0 }
    }
}

/// As [`super::Kernels::absorb`].
pub unsafe fn absorb<I: Isa, R: Reducer>(
    rules: &Rules,
    block: &Block,
    seed: Option<Line>,
    to: Line,
    len: usize,
) -> Evidence {
    struct Absorb<'a, R>(&'a Rules, &'a Block, Option<Line>, Line, usize, std::marker::PhantomData<R>);

    impl<R: Reducer> Body for Absorb<'_, R> {
        type Output = Evidence;

        #[inline(always)]
        unsafe fn run<const N: usize>(self) -> Evidence {
            let Self(&rules, &block, seed, to, len, _) = self;
            let mut watch = Watch::<N>::NEW;
            let [near, far] = block.rows;
            // SAFETY: as for the module.
            unsafe {
                sweep(
                    to,
                    len,
                    #[inline(always)]
                    |first| {
                        let mut chunk = [R::State::default(); N];
                        let offsets = (block.index_offsets as *const i64).wrapping_add(first);
                        for j in 0..far.count {
                            for i in 0..near.count {
                                let row = block.advanced(far, j).advanced(near, i);
                                let elements = (row.address as *const R::Element).add(first);
                                for (lane, state) in chunk.iter_mut().enumerate() {
                                    let element = *elements.add(lane);
                                    let index =
                                        if R::NEEDS_INDEX { row.index.wrapping_add(*offsets.add(lane)) } else { 0 };
                                    *state = R::add(&rules, *state, element, index);
                                    if let Some(element) = R::watched(element) {
                                        watch.see(lane, element);
                                    }
                                }
                            }
                        }
                        if let Some(seed) = seed {
                            merge_into(&mut chunk, seed, first);
                        }
                        chunk
                    },
                );
            }
            watch.evidence()
        }
    }
    // SAFETY: as for the module.
    unsafe { run::<I, R::State, _>(Absorb::<R>(rules, block, seed, to, len, std::marker::PhantomData), len) }
}

/// As [`super::Kernels::merge`].
pub unsafe fn merge<I: Isa, S: State>(from: &[Line], to: Line, len: usize) {
    struct Merge<'a, S>(&'a [Line], Line, usize, std::marker::PhantomData<S>);

    impl<S: State> Body for Merge<'_, S> {
        type Output = ();

        #[inline(always)]
        unsafe fn run<const N: usize>(self) {
            let Self(from, to, len, _) = self;
            // SAFETY: as for the module.
            unsafe {
                sweep(
                    to,
                    len,
                    #[inline(always)]
                    |first| {
                        let mut chunk = [S::default(); N];
                        for (lane, state) in chunk.iter_mut().enumerate() {
                            *state = S::load(from[0], first + lane);
                        }
                        for &line in &from[1..] {
                            merge_into(&mut chunk, line, first);
                        }
                        chunk
                    },
                );
            }
        }
    }
    // SAFETY: as for the module.
    unsafe { run::<I, S, _>(Merge::<S>(from, to, len, std::marker::PhantomData), len) }
}

/// As [`super::Kernels::fold`].
pub unsafe fn fold<I: Isa, S: State, const BY: usize>(from: Line, to: Line, len: usize) {
    // SAFETY: as for the module.
    unsafe {
        I::run(
            #[inline(always)]
            move || {
                let (from, to) = (from, to);
                for i in 0..len {
                    let first = i.unchecked_mul(BY);
                    let mut state = S::load(from, first);
                    for j in 1..BY {
                        state = state.merge(S::load(from, first.unchecked_add(j)));
                    }
                    state.store(to, i);
                }
            },
        );
    }
}
