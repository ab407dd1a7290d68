//! Sums along a line of integers that wrap around.
#![expect(clippy::needless_range_loop, reason = "with one index for all sides, the compiler drops the bounds checks")]

use std::marker::PhantomData;

use crate::backend::cpu::tuning::LONG_LAG_BYTES;
use crate::backend::isa::Isa;
use crate::exact::Word;

/// The most taps that [`Prefixes::add_taps`] takes. More cost less as the difference of two prefix sums.
pub const MOST_TAPS: usize = 5;

/// The loops, for one width of integer and one instruction set. Each fills all of `to`, and counts in integers.
pub trait Prefixes: Sync {
    /// `to[i]` becomes `from[i] + from[i + lag] + ...`, with from 2 to [`MOST_TAPS`] terms.
    fn add_taps(&self, from: &[u8], taps: usize, lag: usize, to: &mut [u8]);

    /// `to[i]` becomes `from[i] + from[i - lag] + ...`, back to the line's start.
    fn scan(&self, from: &[u8], lag: usize, to: &mut [u8]);

    /// `to[i]` becomes the sum of `size` neighbours from `from[i * step]` on.
    fn add_runs(&self, from: &[u8], size: usize, step: usize, to: &mut [u8]);

    /// `to[i]` becomes `from[i + distance] - from[i]`.
    fn differences(&self, from: &[u8], distance: usize, to: &mut [u8]);
}

pub struct Lanes<I, T> {
    pub isa: I,
    width: PhantomData<T>,
}

impl<I, T> Lanes<I, T> {
    pub fn new(isa: I) -> Self {
        Self { isa, width: PhantomData }
    }
}

impl<I: Isa, T: Word> Prefixes for Lanes<I, T> {
    fn add_taps(&self, from: &[u8], taps: usize, lag: usize, to: &mut [u8]) {
        let (from, to): (&[T], _) = (bytemuck::cast_slice(from), bytemuck::cast_slice_mut(to));
        match taps {
            2 => add_taps::<T, 2>(self.isa, from, lag, to),
            3 => add_taps::<T, 3>(self.isa, from, lag, to),
            4 => add_taps::<T, 4>(self.isa, from, lag, to),
            _ => add_taps::<T, MOST_TAPS>(self.isa, from, lag, to),
        }
    }

    fn scan(&self, from: &[u8], lag: usize, to: &mut [u8]) {
        let (from, to): (&[T], &mut [T]) = (bytemuck::cast_slice(from), bytemuck::cast_slice_mut(to));
        // The lanes fill at least the shortest vector.
        match size_of::<T>() {
            size if lag * size >= LONG_LAG_BYTES => scan_by_rows(self.isa, from, lag, to),
            2 => scan_in_lanes::<T, 8>(self.isa, from, lag, to),
            _ => scan_in_lanes::<T, 4>(self.isa, from, lag, to),
        }
    }

    fn add_runs(&self, from: &[u8], size: usize, step: usize, to: &mut [u8]) {
        let (from, to): (&[T], &mut [T]) = (bytemuck::cast_slice(from), bytemuck::cast_slice_mut(to));
        self.isa.run(
            #[inline(always)]
            move || {
                for (i, to) in to.iter_mut().enumerate() {
                    *to = from[i * step..][..size].iter().fold(T::zero(), |sum, term| sum.wrapping_add(term));
                }
            },
        );
    }

    fn differences(&self, from: &[u8], distance: usize, to: &mut [u8]) {
        let (from, to): (&[T], &mut [T]) = (bytemuck::cast_slice(from), bytemuck::cast_slice_mut(to));
        self.isa.run(
            #[inline(always)]
            move || {
                for ((to, end), start) in to.iter_mut().zip(&from[distance..]).zip(from) {
                    *to = end.wrapping_sub(start);
                }
            },
        );
    }
}

#[inline(never)]
fn add_taps<T: Word, const TAPS: usize>(isa: impl Isa, from: &[T], lag: usize, to: &mut [T]) {
    if to.is_empty() {
        return;
    }
    isa.run(
        #[inline(always)]
        move || {
            // The taps are written out, so that they stay in registers. Beyond `TAPS`, the last is repeated and unused.
            let (len, to) = (to.len(), to);
            let tap = |tap: usize| &from[tap.min(TAPS - 1) * lag..][..len];
            let taps: [&[T]; 8] = [tap(0), tap(1), tap(2), tap(3), tap(4), tap(5), tap(6), tap(7)];
            for i in 0..len {
                let mut sum = taps[0][i];
                for tap in 1..TAPS {
                    sum = sum.wrapping_add(&taps[tap][i]);
                }
                to[i] = sum;
            }
        },
    );
}

fn scan_by_rows<T: Word>(isa: impl Isa, from: &[T], lag: usize, to: &mut [T]) {
    isa.run(
        #[inline(always)]
        move || {
            let mut rows = to.chunks_mut(lag).zip(from.chunks(lag));
            let Some((mut above, first)) = rows.next() else { return };
            above.copy_from_slice(&first[..above.len()]);
            for (sums, row) in rows {
                for ((sum, above), term) in sums.iter_mut().zip(&*above).zip(row) {
                    *sum = above.wrapping_add(term);
                }
                above = sums;
            }
        },
    );
}

/// Each sum waits for the one before it. Adding up `LANES` neighbours first makes that many independent chains, which
/// then stay in a register while it walks along the line.
fn scan_in_lanes<T: Word, const LANES: usize>(isa: impl Isa, from: &[T], lag: usize, line: &mut [T]) {
    let head = line.len().min((LANES - 1) * lag);
    for i in 0..head {
        line[i] = if i < lag { from[i] } else { from[i].wrapping_add(&line[i - lag]) };
    }
    add_taps::<T, LANES>(isa, from, lag, &mut line[head..]);
    let len = line.len();
    let chunks = line.as_chunks_mut::<LANES>().0;
    isa.run(
        #[inline(always)]
        move || {
            let (chunks, stride) = (chunks, lag);
            for first in 0..stride {
                let (mut sums, mut i) = ([T::zero(); LANES], first);
                while i < chunks.len() {
                    let terms = chunks[i];
                    for lane in 0..LANES {
                        sums[lane] = sums[lane].wrapping_add(&terms[lane]);
                    }
                    (chunks[i], i) = (sums, i + stride);
                }
            }
        },
    );
    for i in (len - len % LANES).max(LANES * lag)..len {
        line[i] = line[i].wrapping_add(&line[i - LANES * lag]);
    }
}
