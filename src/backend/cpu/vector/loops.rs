//! The loops that make states. Each is written once, over an array of lanes that the compiler keeps in vectors.
//!
//! # Safety
//! Each function here needs a processor with `I`, and lines and blocks as long as it is told.
#![expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]

use std::hint::{black_box, select_unpredictable};

use num_traits::AsPrimitive;

use super::bracket::{Evidence, Watch};
use super::isa::{Isa, Portable, prefetch};
use super::reducer::{Reducer, Rules};
use super::state::{Chunk, Line, State, load};
use crate::backend::cpu::memory::{PAGE, Steps};
use crate::exact::Word;

/// The most rows along a block's first axis, and the most wraps of a row: a byte can count them.
pub const MOST_STEPS: usize = 256;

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

/// The terms of `N` elements from an address.
#[inline(always)]
unsafe fn terms<R: Reducer, const N: usize>(
    rules: &Rules,
    watch: &mut Watch<R::Element, N>,
    at: &Block,
) -> [R::Term; N] {
    for line in 0..size_of::<[R::Element; N]>().div_ceil(64) {
        prefetch(at.address.wrapping_add_signed(at.ahead).wrapping_add(64 * line));
    }
    // SAFETY: as for the module.
    let elements = unsafe { *(at.address as *const [R::Element; N]) };
    if R::WATCHED.is_some() {
        watch.see(&elements);
    }
    let mut terms = [R::Term::default(); N];
    for lane in 0..N {
        terms[lane] = R::term(rules, elements[lane]);
    }
    terms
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
    // SAFETY: as for the module.
    let (mut terms, offsets) = unsafe {
        (terms::<R, N>(rules, watch, &at), if R::NEEDS_INDEX { *(at.index_offsets as *const [i64; N]) } else { [0; N] })
    };
    if !R::State::IDEMPOTENT && left_out > 0 {
        for lane in 0..N {
            terms[lane] = if (lane as u8) < left_out as u8 { R::Term::default() } else { terms[lane] };
        }
    }
    for lane in 0..N {
        chunk.set(lane, R::add(rules, chunk.get(lane), terms[lane], at.index.wrapping_add(offsets[lane])));
    }
}

/// Adds `N` elements at each of at most [`MOST_STEPS`] steps from the start of a block. Each step prefetches `skew`
/// bytes further ahead.
#[inline(always)]
unsafe fn add_steps<R: Reducer, const N: usize>(
    rules: &Rules,
    chunk: &mut <R::State as State>::Chunk<N>,
    watch: &mut Watch<R::Element, N>,
    at: Block,
    steps: Steps,
    skew: isize,
) {
    let step_on =
        |step: usize| Block { ahead: at.ahead.wrapping_add(step as isize * skew), ..at.advanced(steps, step) };
    // SAFETY: as for the module.
    unsafe {
        if !R::NEEDS_INDEX || steps.count < 4 {
            for step in 0..steps.count {
                add::<R, N>(rules, chunk, watch, step_on(step), 0);
            }
            return;
        }
        // The leader in each lane is found at the elements' width, and only it is widened to a state.
        let (mut leaders, mut leaders_steps) = ([R::Term::default(); N], [R::Element::default(); N]);
        for step in 0..steps.count {
            let terms = terms::<R, N>(rules, watch, &step_on(step));
            for lane in 0..N {
                let leads = terms[lane] > leaders[lane];
                leaders[lane] = select_unpredictable(leads, terms[lane], leaders[lane]);
                leaders_steps[lane] = select_unpredictable(leads, Word::truncated(step as u64), leaders_steps[lane]);
            }
        }
        // Otherwise the compiler narrows the loop above to the lanes of the one below.
        let (leaders, leaders_steps) = black_box((leaders, leaders_steps));
        let offsets = *(at.index_offsets as *const [i64; N]);
        for lane in 0..N {
            let index = at.advanced(steps, leaders_steps[lane].as_() as usize).index.wrapping_add(offsets[lane]);
            chunk.set(lane, R::add(rules, chunk.get(lane), leaders[lane], index));
        }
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
                    // Short rows without gaps are prefetched in the order of the memory, which doubles its speed.
                    let size = size_of::<R::Element>();
                    let in_order = near.stride == (len * size) as isize && len * size < PAGE;
                    let (lead, skew) =
                        if in_order { (near.count - 1, (N * size) as isize - near.stride) } else { (0, 0) };
                    sweep::<R::State, N>(
                        to,
                        len,
                        #[inline(always)]
                        |first| {
                            let mut chunk = <R::State as State>::Chunk::<N>::empty();
                            let address = block.address + first * size;
                            let ahead = block.ahead.wrapping_add((first * size * lead) as isize);
                            let index_offsets = block.index_offsets + first * size_of::<i64>();
                            for j in 0..far.count {
                                let rows = Block { address, index_offsets, ahead, ..block }.advanced(far, j);
                                add_steps::<R, N>(&rules, &mut chunk, &mut watch, rows, near, skew);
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
                    let wraps = Steps {
                        count: last.div_ceil(N),
                        stride: size_of::<[R::Element; N]>() as isize,
                        index_weight: elements.index_weight * N as i64,
                    };
                    for row in 0..rows.count {
                        let (mut chunk, start) = (Chunk::empty(), block.advanced(rows, row));
                        add_steps::<R, N>(&rules, &mut chunk, &mut watch, start, wraps, 0);
                        add::<R, N>(
                            &rules,
                            &mut chunk,
                            &mut watch,
                            start.advanced(elements, last),
                            wraps.count * N - last,
                        );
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
