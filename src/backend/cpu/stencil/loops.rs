//! The loops of a stencil. The traversal calls them a row at a time through [`Loops`], so it is compiled once.
#![expect(clippy::needless_range_loop, reason = "with one index for all sides, the compiler drops the bounds checks")]

use bytemuck::{Pod, Zeroable, cast, cast_slice, cast_slice_mut};

use super::reducers::StencilReducer;
use crate::backend::cpu::blocks::Extent;
use crate::backend::cpu::line::{Layout, Line, LineMut};
use crate::backend::cpu::state::{Chunk, State, States, StatesMut};
use crate::backend::cpu::tuning::CACHE_LINE;
use crate::backend::isa::{InstructionSet, Isa, prefetch};

/// The rows, and the taps along a row, that the loops merge.
pub const TAPS: usize = 3;

/// One reducer, compiled for one instruction set. Results are divided by `positions`, where the op has a divisor.
/// `upcoming` is the address of a row that a later call needs, which the loop prefetches.
pub trait Loops: Sync {
    fn layout(&self) -> Layout;

    /// Adds a row to the extent of some others. Returns whether the loops give the right results for any windows over
    /// them all.
    fn admits(&self, instructions: InstructionSet, row: &[u8], extent: &mut Extent) -> bool;

    /// `to[i]` becomes the reduction of element `i` of each row.
    fn down(&self, rows: [&[u8]; TAPS], to: LineMut, upcoming: usize);

    /// `to[i]` becomes the result of the states that lie each of the distances after `from[i]`.
    fn across(&self, from: Line, distances: &[usize; TAPS], positions: usize, to: &mut [u8], upcoming: usize);

    /// `to[i]` becomes the result of the elements `2i` and `2i + 1` of both rows. It prefetches so many bytes ahead of
    /// the rows, and of the results.
    fn halve(&self, rows: [&[u8]; 2], positions: usize, to: &mut [u8], ahead: [isize; 2]);
}

/// The loops take `N` results at a time.
pub struct Compiled<I, R, const N: usize>(pub I, pub R);

/// Calls `$step` with the reducer for each chunk of `$len` items, whose first is `$first`. The last chunk overlaps the
/// one before it. A line that fills none is taken an item at a time.
macro_rules! for_each_chunk {
    ($loops:expr, $len:expr, |$reducer:ident, $first:ident| $step:ident($($argument:expr),+)) => {{
        let (&Compiled(isa, $reducer), len) = ($loops, $len);
        isa.run(
            #[inline(always)]
            move || {
                if len < N {
                    return (0..len).for_each(|$first| $step::<R, 1>($reducer, $($argument),+));
                }
                $reducer.specialised(
                    #[inline(always)]
                    move |$reducer| {
                        for chunk in 0..len.div_ceil(N) {
                            let $first = (chunk * N).min(len - N);
                            $step::<R, N>($reducer, $($argument),+);
                        }
                    },
                );
            },
        );
    }};
}

impl<I: Isa, R: StencilReducer, const N: usize> Loops for Compiled<I, R, N> {
    fn layout(&self) -> Layout {
        R::State::LAYOUT
    }

    fn admits(&self, instructions: InstructionSet, row: &[u8], extent: &mut Extent) -> bool {
        R::admits(instructions, row, extent)
    }

    fn down(&self, rows: [&[u8]; TAPS], to: LineMut, upcoming: usize) {
        let [a, b, c] = rows.map(cast_slice::<u8, R::Element>);
        let (len, mut to) = (a.len(), StatesMut::new(to, a.len()));
        for_each_chunk!(self, len, |reducer, first| down([&a[..len], &b[..len], &c[..len]], &mut to, first, upcoming));
    }

    fn across(&self, from: Line, distances: &[usize; TAPS], positions: usize, to: &mut [u8], upcoming: usize) {
        let to = cast_slice_mut::<u8, R::Element>(to);
        let (len, tap) = (to.len(), |tap: usize| States::<R::State>::new(from.skip(distances[tap]), to.len()));
        let taps = [tap(0), tap(1), tap(2)];
        if !R::State::IDEMPOTENT && positions == 4 {
            let result = |reducer: R, state| reducer.result_of_four(state, true);
            for_each_chunk!(self, len, |reducer, first| across(&taps, result, &mut to[..len], first, upcoming));
        } else {
            let divisor = R::divisor::<I>(positions);
            for_each_chunk!(self, len, |reducer, first| across(
                &taps,
                #[inline(always)]
                move |reducer: R, state| reducer.result(state, divisor),
                &mut to[..len],
                first,
                upcoming
            ));
        }
    }

    fn halve(&self, rows: [&[u8]; 2], positions: usize, to: &mut [u8], ahead: [isize; 2]) {
        let [a, b] = rows.map(|row| cast_slice::<u8, R::Element>(row).as_chunks::<2>().0);
        let to = cast_slice_mut::<u8, R::Element>(to);
        let len = to.len();
        for_each_chunk!(self, len, |reducer, first| halve(
            [&a[..len], &b[..len]],
            positions > 1,
            &mut to[..len],
            first,
            ahead
        ));
    }
}

/// Asks for the cache lines of `N` items from `first` on, in a row at this address.
#[inline(always)]
fn prefetch_chunk<T, const N: usize>(row: usize, first: usize) {
    for line in 0..size_of::<[T; N]>() / CACHE_LINE {
        prefetch(row.wrapping_add(first * size_of::<T>() + line * CACHE_LINE));
    }
}

#[inline(always)]
fn down<R: StencilReducer, const N: usize>(
    reducer: R,
    [a, b, c]: [&[R::Element]; TAPS],
    to: &mut StatesMut<R::State>,
    first: usize,
    upcoming: usize,
) {
    prefetch_chunk::<R::Element, N>(upcoming, first);
    let (a, b, c, mut chunk) = (&a[first..][..N], &b[first..][..N], &c[first..][..N], Chunk::<_, N>::empty());
    for lane in 0..N {
        chunk.set(lane, reducer.term(a[lane]).merge(reducer.term(b[lane])).merge(reducer.term(c[lane])));
    }
    to.store(first, &chunk);
}

#[inline(always)]
fn across<R: StencilReducer, const N: usize>(
    reducer: R,
    [a, b, c]: &[States<R::State>; TAPS],
    result: impl Fn(R, R::State) -> R::Element,
    to: &mut [R::Element],
    first: usize,
    upcoming: usize,
) {
    prefetch_chunk::<R::Element, N>(upcoming, first);
    let (a, b, c, mut chunk) = (a.slice(first, N), b.slice(first, N), c.slice(first, N), [R::Element::zeroed(); N]);
    for lane in 0..N {
        chunk[lane] = result(reducer, a.get(lane).merge(b.get(lane)).merge(c.get(lane)));
    }
    to[first..][..N].copy_from_slice(&chunk);
}

#[inline(always)]
fn halve<R: StencilReducer, const N: usize>(
    reducer: R,
    [a, b]: [&[[R::Element; 2]]; 2],
    divides: bool,
    to: &mut [R::Element],
    first: usize,
    [rows_ahead, results_ahead]: [isize; 2],
) {
    prefetch_chunk::<[R::Element; 2], N>(a.as_ptr().addr().wrapping_add_signed(rows_ahead), first);
    prefetch_chunk::<[R::Element; 2], N>(b.as_ptr().addr().wrapping_add_signed(rows_ahead), first);
    prefetch_chunk::<R::Element, N>(to.as_ptr().addr().wrapping_add_signed(results_ahead), first);
    let (a, b, mut chunk) = (&a[first..][..N], &b[first..][..N], [R::Element::zeroed(); N]);
    for lane in 0..N {
        let widens = R::State::LAYOUT.field_bytes > size_of::<R::Element>();
        let ([p, q], [r, s]) = if widens { (parted(a[lane]), parted(b[lane])) } else { (a[lane], b[lane]) };
        let (left, right) = (reducer.term(p).merge(reducer.term(r)), reducer.term(q).merge(reducer.term(s)));
        chunk[lane] = reducer.result_of_four(left.merge(right), divides);
    }
    to[first..][..N].copy_from_slice(&chunk);
}

/// The same pair. Narrow ones are loaded as one word and parted by a shift, which also widens them.
#[inline(always)]
fn parted<E: Pod>(pair: [E; 2]) -> [E; 2] {
    match size_of::<E>() {
        1 => [cast(cast::<_, u16>(pair) as u8), cast((cast::<_, u16>(pair) >> 8) as u8)],
        2 => [cast(cast::<_, u32>(pair) as u16), cast((cast::<_, u32>(pair) >> 16) as u16)],
        _ => pair,
    }
}
