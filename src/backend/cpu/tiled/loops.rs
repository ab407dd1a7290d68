//! The loops that make and merge states. Each is written once, over an array of lanes that the compiler keeps in
//! vectors.
//!
//! The traversal calls them a line at a time through [`Loops`], so it is compiled once and knows neither types nor ops.

use crate::backend::cpu::line::{Layout, Line, LineMut};
use crate::backend::cpu::memory::Runs;
use crate::backend::cpu::reducers::{Evidence, Fragment, Fragments, Reducer, Run, Witness};
use crate::backend::cpu::state::{Chunk, State, States, StatesMut};
use crate::backend::cpu::tuning::{LANES_OF_WIDE_STATES, NARROW_LANES_OF_WIDE_STATES, PAGE, VECTORS_IN_FLIGHT};
use crate::backend::cpu::writer::Writer;
use crate::backend::isa::{InstructionSet, Isa, Portable};
use crate::error::Result;

/// The numbers of neighbours that [`Loops::fold`] can merge.
pub const FOLD_FACTORS: [usize; 2] = [2, 3];

/// The input of one call.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub runs: Runs<'a>,
    /// Where indices are wanted: what each element of a run adds to the run's index.
    pub index_offsets: &'a [i64],
    /// The bytes from an element to one that a later call will read.
    pub ahead: isize,
}

/// States to start from: those that lie this far after the ones being made, in the same line. 0 is in place.
pub type Seed = Option<usize>;

/// One reducer, compiled for one instruction set. Every length is at least 1.
pub trait Loops: Sync {
    /// `to[i]` becomes the reduction of the seed's state `i` and element `i` of each run.
    fn absorb(&self, block: &Block, seed: Seed, to: &mut LineMut) -> Evidence;

    /// Reduces each run along the near axis to `width` states, one of [`wrap_widths`]. The runs are at least that long,
    /// and each of their elements adds `index_weight` to the index.
    fn wrap(&self, block: &Block, index_weight: i64, width: usize, to: LineMut) -> Evidence;

    /// As [`Reducer::add_run`], for bytes and the first state of a line.
    fn add_run(&self, instructions: InstructionSet, run: Run<u8>, to: LineMut) -> usize;

    /// `to[i]` becomes the reduction of state `i` of each line: two or three, or four where states are idempotent.
    fn merge(&self, from: &[Line], to: LineMut, len: usize);

    /// `to[i]` becomes the reduction of itself and `from[i]`.
    fn merge_into(&self, from: Line, to: LineMut, len: usize);

    /// `to[i]` becomes the reduction of `factor` neighbours from `from[i * factor]` on.
    fn fold(&self, factor: usize, from: Line, to: LineMut, len: usize);

    fn finish(&self, states: Line, evidence: Evidence, writer: &mut Writer) -> Result<()>;
}

/// How many states a loop handles at a time.
pub const fn lanes<I: Isa, S: State>() -> usize {
    match (S::LAYOUT.field_bytes, S::LAYOUT.planes) {
        // A field of 128 bits fits no lane, so each counts as a vector.
        (16, _) => VECTORS_IN_FLIGHT,
        (_, 2..) if !S::IDEMPOTENT => LANES_OF_WIDE_STATES,
        (field_bytes, _) => VECTORS_IN_FLIGHT * I::VECTOR_BYTES / field_bytes,
    }
}

/// Whether adding elements keeps several wide fields in registers. Bytes are added up in narrower lanes first.
const fn has_wide_states<R: Reducer>() -> bool {
    let Layout { field_bytes, planes } = R::State::LAYOUT;
    planes > 1 && field_bytes <= 8 && !R::State::IDEMPOTENT && size_of::<R::Element>() > 1
}

/// The widths that [`Loops::wrap`] is compiled for, the wider first.
pub fn wrap_widths(lanes: usize) -> [usize; 2] {
    [lanes.div_ceil(2), lanes.div_ceil(8)]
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

/// Evaluates `$body` with the most lanes `$n` that a line of `$len` states fills, and the instruction set for them.
macro_rules! with_filled_lanes {
    ($lanes:expr, $len:expr, |$isa:ident, $n:ident| $body:expr) => {
        with_lanes!(
            $lanes,
            [MANY = 1, FEW = 8],
            match $len {
                MANY.. => {
                    const $n: usize = MANY;
                    $body
                }
                FEW.. => {
                    const $n: usize = FEW;
                    $body
                }
                _ => {
                    const $n: usize = 1;
                    let $isa = Portable;
                    $body
                }
            }
        )
    };
}

impl<I: Isa, R: Reducer> Loops for (I, R) {
    fn absorb(&self, block: &Block, seed: Seed, to: &mut LineMut) -> Evidence {
        let (isa, reducer, len) = (self.0, &self.1, block.runs.bytes() / size_of::<R::Element>());
        if const { has_wide_states::<R>() && I::VECTOR_BYTES < 64 } && len >= NARROW_LANES_OF_WIDE_STATES {
            return absorb::<R, NARROW_LANES_OF_WIDE_STATES>(isa, reducer, block, seed, to);
        }
        with_filled_lanes!(lanes::<I, R::State>(), len, |isa, N| absorb::<R, N>(isa, reducer, block, seed, to))
    }

    fn wrap(&self, block: &Block, index_weight: i64, width: usize, to: LineMut) -> Evidence {
        with_lanes!(
            lanes::<I, R::State>(),
            [WIDE = 2, NARROW = 8],
            match width {
                WIDE => wrap::<R, WIDE>(self.0, &self.1, block, index_weight, to),
                _ => wrap::<R, NARROW>(self.0, &self.1, block, index_weight, to),
            }
        )
    }

    fn add_run(&self, instructions: InstructionSet, run: Run<u8>, to: LineMut) -> usize {
        add_run(&self.1, instructions, run, to)
    }

    fn merge(&self, from: &[Line], to: LineMut, len: usize) {
        match from.len() {
            2 => merge::<I, R::State, 2>(self.0, from, to, len),
            3 => merge::<I, R::State, 3>(self.0, from, to, len),
            4 if R::State::IDEMPOTENT => merge::<I, R::State, 4>(self.0, from, to, len),
            _ => unreachable!("no pass merges more lines"),
        }
    }

    fn merge_into(&self, from: Line, to: LineMut, len: usize) {
        merge_into::<I, R::State>(self.0, from, to, len);
    }

    fn fold(&self, factor: usize, from: Line, to: LineMut, len: usize) {
        match factor {
            2 => fold::<R::State, 2>(self.0, from, to, len),
            3 => fold::<R::State, 3>(self.0, from, to, len),
            _ => unreachable!("the factor is one of FOLD_FACTORS"),
        }
    }

    fn finish(&self, states: Line, evidence: Evidence, writer: &mut Writer) -> Result<()> {
        self.1.finish(self.0, states, evidence, writer)
    }
}

/// Fills `len >= N` states chunk by chunk. The last chunk overlaps the one before it, so there is no scalar tail. It is
/// made first and stored last, so `make` may read the states that it replaces.
#[inline(always)]
fn sweep<S: State, const N: usize>(
    mut to: StatesMut<S>,
    len: usize,
    mut make: impl FnMut(States<S>, usize) -> Chunk<S, N>,
) {
    assert!(len >= N);
    let (mut last, mut remaining) = (Chunk::empty(), N);
    // `make` is called in one place, so that its code is not there twice.
    for turn in 0..len.div_ceil(N) {
        // The limits change nothing, but they let the compiler drop each check that the chunk is within bounds.
        let first = len - remaining.max(N).min(len);
        let chunk = make(to.as_states(), first);
        if turn == 0 {
            (last, remaining) = (chunk, len);
        } else {
            to.front(len).store(first, &chunk);
            remaining -= N;
        }
    }
    to.store(len - N, &last);
}

/// Calls can be short, so the line comes by reference: copying it just after it was written stalls the processor.
#[inline(never)]
fn absorb<R: Reducer, const N: usize>(
    isa: impl Isa,
    reducer: &R,
    block: &Block,
    seed: Seed,
    to: &mut LineMut,
) -> Evidence {
    isa.run(
        #[inline(always)]
        move || {
            let (reducer, Block { runs, index_offsets, ahead }, seed) = (*reducer, *block, seed);
            let (size, [near, far]) = (size_of::<R::Element>(), runs.rows());
            let (len, mut witness) = (runs.bytes() / size, R::Witness::<N>::new());
            // Short rows without gaps are prefetched in the order of the memory, which doubles its speed.
            let in_order = near.stride == runs.bytes() as isize && runs.bytes() < PAGE;
            let (lead, skew) = if in_order { (near.count - 1, (N * size) as isize - near.stride) } else { (0, 0) };
            sweep::<R::State, N>(
                StatesMut::new(to.reborrow(), len + seed.unwrap_or(0)),
                len,
                #[inline(always)]
                |line, first| {
                    let (mut chunk, ahead) = (Chunk::empty(), ahead.wrapping_add((first * size * lead) as isize));
                    for j in 0..far.count {
                        let fragments = Fragments::new(runs.down(j, first), index_offsets, first, ahead, skew);
                        reducer.add_all(&mut chunk, &mut witness, fragments);
                    }
                    if let Some(distance) = seed {
                        let seeds = line.slice(distance, len);
                        let seeds = seeds.slice(first, N);
                        for lane in 0..N {
                            chunk.set(lane, chunk.get(lane).merge(seeds.get(lane)));
                        }
                    }
                    chunk
                },
            );
            witness.evidence()
        },
    )
}

#[inline(always)]
fn wrap<R: Reducer, const N: usize>(
    isa: impl Isa,
    reducer: &R,
    block: &Block,
    index_weight: i64,
    to: LineMut,
) -> Evidence {
    isa.run(
        #[inline(always)]
        move || {
            let (reducer, Block { runs, index_offsets, ahead }, index_weight) = (*reducer, *block, index_weight);
            let (rows, repeats) = (runs.rows()[0].count, (runs.bytes() / size_of::<R::Element>()).wrapping_neg() % N);
            let (mut to, mut witness) = (StatesMut::new(to, rows * N), R::Witness::<N>::new());
            for row in 0..rows {
                let ([wraps, last], mut chunk) = (runs.across::<R::Element, N>(row, index_weight), Chunk::empty());
                reducer.add_all(&mut chunk, &mut witness, Fragments::new(wraps, index_offsets, 0, ahead, 0));
                let last = Fragments::new(last, index_offsets, 0, ahead, 0).get(0);
                reducer.add(&mut chunk, &mut witness, Fragment { repeats, ..last });
                to.store(row * N, &chunk);
            }
            witness.evidence()
        },
    )
}

/// Apart from [`Loops`], so that all instruction sets share its code.
#[inline(never)]
fn add_run<R: Reducer>(reducer: &R, instructions: InstructionSet, run: Run<u8>, to: LineMut) -> usize {
    let mut to = StatesMut::<R::State>::new(to, 1);
    let (mut state, Run { elements, index, index_weight }) = (to.as_states().get(0), run);
    let taken = reducer.add_run(
        instructions,
        &mut state,
        Run { elements: bytemuck::cast_slice(elements), index, index_weight },
    );
    to.set(0, state);
    taken
}

#[inline(never)]
fn merge<I: Isa, S: State, const K: usize>(isa: I, from: &[Line], to: LineMut, len: usize) {
    with_filled_lanes!(lanes::<I, S>(), len, |isa, N| merge_chunks::<S, K, N>(isa, from, to, len));
}

#[inline(always)]
fn merge_chunks<S: State, const K: usize, const N: usize>(isa: impl Isa, from: &[Line], to: LineMut, len: usize) {
    isa.run(
        #[inline(always)]
        move || {
            // The lines are written out, so that they stay in registers. Beyond `K`, the last is repeated and unused.
            let (a, b) = (States::<S>::new(from[0], len), States::<S>::new(from[1], len));
            let (c, d) = (States::<S>::new(from[2.min(K - 1)], len), States::<S>::new(from[K - 1], len));
            sweep::<S, N>(
                StatesMut::new(to, len),
                len,
                #[inline(always)]
                |_, first| {
                    let (a, b, c, d) = (a.slice(first, N), b.slice(first, N), c.slice(first, N), d.slice(first, N));
                    let mut chunk = Chunk::empty();
                    for lane in 0..N {
                        let state = a.get(lane).merge(b.get(lane));
                        let state = if K > 2 { state.merge(c.get(lane)) } else { state };
                        chunk.set(lane, if K > 3 { state.merge(d.get(lane)) } else { state });
                    }
                    chunk
                },
            );
        },
    );
}

/// Like [`merge`] and [`fold`] it stays apart, so that reducers with the same state share its code.
#[inline(never)]
fn merge_into<I: Isa, S: State>(isa: I, from: Line, to: LineMut, len: usize) {
    with_filled_lanes!(lanes::<I, S>(), len, |isa, N| merge_chunks_into::<S, N>(isa, from, to, len));
}

#[inline(always)]
fn merge_chunks_into<S: State, const N: usize>(isa: impl Isa, from: Line, to: LineMut, len: usize) {
    isa.run(
        #[inline(always)]
        move || {
            let from = States::<S>::new(from, len);
            sweep::<S, N>(
                StatesMut::new(to, len),
                len,
                #[inline(always)]
                |to, first| {
                    let (to, from, mut chunk) = (to.slice(first, N), from.slice(first, N), Chunk::empty());
                    for lane in 0..N {
                        chunk.set(lane, to.get(lane).merge(from.get(lane)));
                    }
                    chunk
                },
            );
        },
    );
}

#[inline(never)]
fn fold<S: State, const BY: usize>(isa: impl Isa, from: Line, to: LineMut, len: usize) {
    isa.run(
        #[inline(always)]
        move || {
            let (from, mut to) = (States::<S>::new(from, len * BY), StatesMut::new(to, len));
            let neighbour = from.groups::<BY>(len);
            for i in 0..len {
                let mut state = neighbour(i, 0);
                for j in 1..BY {
                    state = state.merge(neighbour(i, j));
                }
                to.set(i, state);
            }
        },
    );
}
