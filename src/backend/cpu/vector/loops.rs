//! The loops that make states. Each is written once, over an array of lanes that the compiler keeps in vectors.
//!
//! # Safety
//! Each function here needs a processor with `I`, and lines and blocks as long as it is told.
#![expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]

use super::bracket::{Evidence, Watch};
use super::isa::{Isa, Portable, prefetch};
use super::reducer::{Reducer, Rules};
use super::state::{Chunk, Line, State, load};
use crate::backend::cpu::memory::Steps;

/// Rows of contiguous elements, laid out along two axes.
#[derive(Clone, Copy)]
pub struct Block {
    pub address: usize,
    pub index: i64,
    pub rows: [Steps; 2],
    /// The address of an `i64` for each element of a row: what it adds to the row's index.
    pub index_offsets: usize,
    /// The bytes from an element to one that a later call will read.
    pub ahead: isize,
}

impl Block {
    #[inline(always)]
    pub fn advanced(self, along: Steps, steps: usize) -> Self {
        let (address, index) = along.advance((self.address, self.index), steps);
        Self { address, index, ..self }
    }
}

/// How many states a loop handles at a time: four vectors hide the latency of an addition.
pub const fn lanes<I: Isa, S: State>() -> usize {
    match (S::WORD, S::PLANES) {
        (16, _) => 4,
        // The compiler unrolls a shorter loop over such large states, and then fails to vectorise it.
        (_, 2..) => 32,
        _ => 4 * I::VECTOR_BYTES / S::WORD,
    }
}

/// Evaluates `$body` with constants for some fractions of the lanes, which generic code cannot compute for itself.
macro_rules! with_lanes {
    ($lanes:expr, [$($name:ident = $divisor:literal),+], $body:expr) => {
        with_lanes!(@each $lanes, [$($name = $divisor),+], $body, 256 128 64 32 16 8 4)
    };
    (@each $lanes:expr, $names:tt, $body:expr, $($count:literal)+) => {
        match const { $lanes } {
            $($count => with_lanes!(@one $count, $names, $body),)+
            _ => unreachable!("lanes are a power of two from 4 to 256"),
        }
    };
    (@one $count:literal, [$($name:ident = $divisor:literal),+], $body:expr) => {{
        $(const $name: usize = usize::div_ceil($count, $divisor);)+
        $body
    }};
}

/// Fills a line of at least `N` states chunk by chunk. The last chunk overlaps the one before it, so there is no scalar
/// tail. It is made first and stored last, so `make` may read the line.
#[inline(always)]
unsafe fn sweep<S: State, const N: usize>(to: Line, len: usize, mut make: impl FnMut(usize) -> S::Chunk<N>) {
    let mut last = S::Chunk::<N>::empty();
    // SAFETY: each chunk ends within the line.
    unsafe {
        for turn in 0..len.div_ceil(N) {
            let first = turn.checked_sub(1).map_or(len - N, |chunks| chunks * N);
            let chunk = make(first);
            if turn == 0 {
                last = chunk;
            } else {
                chunk.store(to, first);
            }
        }
        last.store(to, len - N);
    }
}

/// Adds `N` elements from the start of a block, except the first few.
#[inline(always)]
unsafe fn add<R: Reducer, const N: usize>(
    rules: &Rules,
    chunk: &mut <R::State as State>::Chunk<N>,
    watch: &mut Watch<R::Element, N>,
    at: Block,
    left_out: usize,
) {
    for line in 0..size_of::<[R::Element; N]>().div_ceil(64) {
        prefetch(at.address.wrapping_add_signed(at.ahead).wrapping_add(64 * line));
    }
    // SAFETY: as for the module.
    let (elements, offsets) = unsafe {
        let offsets = if R::NEEDS_INDEX { *(at.index_offsets as *const [i64; N]) } else { [0; N] };
        (*(at.address as *const [R::Element; N]), offsets)
    };
    if R::WATCHED.is_some() {
        watch.see(&elements);
    }
    let mut terms = [R::Term::default(); N];
    for lane in 0..N {
        terms[lane] = R::term(rules, elements[lane]);
    }
    if !R::State::IDEMPOTENT && left_out > 0 {
        for lane in 0..N {
            terms[lane] = if (lane as u8) < left_out as u8 { R::Term::default() } else { terms[lane] };
        }
    }
    for lane in 0..N {
        chunk.set(lane, R::add(rules, chunk.get(lane), terms[lane], at.index.wrapping_add(offsets[lane])));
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
    #[inline(always)]
    unsafe fn chunks<I: Isa, R: Reducer, const N: usize>(
        rules: &Rules,
        block: &Block,
        seed: Option<Line>,
        to: Line,
        len: usize,
    ) -> Evidence {
        // SAFETY: as for the module.
        unsafe {
            I::run(
                #[inline(always)]
                move || {
                    let (rules, block @ Block { rows: [near, far], .. }, seed) = (*rules, *block, seed);
                    let mut watch = Watch::new(R::WATCHED);
                    sweep::<R::State, N>(
                        to,
                        len,
                        #[inline(always)]
                        |first| {
                            let mut chunk = <R::State as State>::Chunk::<N>::empty();
                            let address = block.address + first * size_of::<R::Element>();
                            let index_offsets = block.index_offsets + first * size_of::<i64>();
                            for j in 0..far.count {
                                for i in 0..near.count {
                                    let row =
                                        Block { address, index_offsets, ..block }.advanced(far, j).advanced(near, i);
                                    add::<R, N>(&rules, &mut chunk, &mut watch, row, 0);
                                }
                            }
                            if let Some(seed) = seed {
                                for lane in 0..N {
                                    chunk.set(lane, chunk.get(lane).merge(load(seed, first + lane)));
                                }
                            }
                            chunk
                        },
                    );
                    watch.evidence()
                },
            )
        }
    }
    // SAFETY: as for the module.
    unsafe {
        with_lanes!(
            lanes::<I, R::State>(),
            [MANY = 1, FEW = 8],
            match len {
                MANY.. => chunks::<I, R, MANY>(rules, block, seed, to, len),
                FEW.. => chunks::<I, R, FEW>(rules, block, seed, to, len),
                _ => chunks::<Portable, R, 1>(rules, block, seed, to, len),
            }
        )
    }
}

/// As [`super::Kernels::wrap`].
pub unsafe fn wrap<I: Isa, R: Reducer>(rules: &Rules, block: &Block, width: usize, to: Line) -> Evidence {
    #[inline(always)]
    unsafe fn chunks<I: Isa, R: Reducer, const N: usize>(rules: &Rules, block: &Block, to: Line) -> Evidence {
        // SAFETY: as for the module.
        unsafe {
            I::run(
                #[inline(always)]
                move || {
                    let (rules, block @ Block { rows: [elements, rows], .. }, to) = (*rules, *block, to);
                    let (mut watch, last) = (Watch::new(R::WATCHED), elements.count - N);
                    for row in 0..rows.count {
                        let (mut chunk, row_start, mut first) = (Chunk::empty(), block.advanced(rows, row), 0);
                        while first < last {
                            add::<R, N>(&rules, &mut chunk, &mut watch, row_start.advanced(elements, first), 0);
                            first += N;
                        }
                        add::<R, N>(&rules, &mut chunk, &mut watch, row_start.advanced(elements, last), first - last);
                        chunk.store(to, row * N);
                    }
                    watch.evidence()
                },
            )
        }
    }
    // SAFETY: as for the module.
    unsafe {
        with_lanes!(
            lanes::<I, R::State>(),
            [WIDE = 2, NARROW = 8],
            match width {
                WIDE => chunks::<I, R, WIDE>(rules, block, to),
                _ => chunks::<I, R, NARROW>(rules, block, to),
            }
        )
    }
}

/// As [`super::Kernels::merge`].
pub unsafe fn merge<I: Isa, S: State>(from: &[Line], to: Line, len: usize) {
    #[inline(always)]
    unsafe fn chunks<I: Isa, S: State, const K: usize, const N: usize>(from: [Line; K], to: Line, len: usize) {
        // SAFETY: as for the module.
        unsafe {
            I::run(
                #[inline(always)]
                move || {
                    let from = from;
                    sweep::<S, N>(
                        to,
                        len,
                        #[inline(always)]
                        |first| {
                            let mut chunk = S::Chunk::<N>::empty();
                            for lane in 0..N {
                                let mut state: S = load(from[0], first + lane);
                                for line in 1..K {
                                    state = state.merge(load(from[line], first + lane));
                                }
                                chunk.set(lane, state);
                            }
                            chunk
                        },
                    );
                },
            );
        }
    }
    unsafe fn lines<I: Isa, S: State, const K: usize>(from: [Line; K], to: Line, len: usize) {
        // SAFETY: as for the module.
        unsafe {
            with_lanes!(
                lanes::<I, S>(),
                [MANY = 1, FEW = 8],
                match len {
                    MANY.. => chunks::<I, S, K, MANY>(from, to, len),
                    FEW.. => chunks::<I, S, K, FEW>(from, to, len),
                    _ => chunks::<Portable, S, K, 1>(from, to, len),
                }
            )
        }
    }
    // SAFETY: as for the module.
    unsafe {
        match *from {
            [a, b] => lines::<I, S, 2>([a, b], to, len),
            [a, b, c] => lines::<I, S, 3>([a, b, c], to, len),
            [a, b, c, d] if S::IDEMPOTENT => lines::<I, S, 4>([a, b, c, d], to, len),
            _ => unreachable!("no pass merges more lines"),
        }
    }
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
                    let mut state = load::<S>(from, first);
                    for j in 1..BY {
                        state = state.merge(load(from, first.unchecked_add(j)));
                    }
                    let mut chunk = S::Chunk::<1>::empty();
                    chunk.set(0, state);
                    chunk.store(to, i);
                }
            },
        );
    }
}
