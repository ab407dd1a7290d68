//! Sums along a line of integers that wrap around.
#![expect(clippy::needless_range_loop, reason = "with one index for all sides, the compiler drops the bounds checks")]

use std::marker::PhantomData;

use crate::backend::cpu::tuning::LONG_LAG_BYTES;
use crate::backend::isa::Isa;
use crate::exact::Word;

/// The most lines that [`Prefixes::add`] takes.
pub const MOST_LINES: usize = 6;

/// The loops, for one width of integer and one instruction set. Each fills all of `to`, and counts in integers.
pub trait Prefixes: Sync {
    /// `to[i]` becomes the sum of item `i` of each line, of which there are from 2 to [`MOST_LINES`].
    fn add(&self, lines: &[&[u8]], to: &mut [u8]);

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
    fn add(&self, lines: &[&[u8]], to: &mut [u8]) {
        let (line, to) = (|line: usize| bytemuck::cast_slice(lines[line]), bytemuck::cast_slice_mut(to));
        match lines.len() {
            2 => add::<T, 2>(self.isa, &std::array::from_fn(line), to),
            3 => add::<T, 3>(self.isa, &std::array::from_fn(line), to),
            4 => add::<T, 4>(self.isa, &std::array::from_fn(line), to),
            5 => add::<T, 5>(self.isa, &std::array::from_fn(line), to),
            _ => add::<T, MOST_LINES>(self.isa, &std::array::from_fn(line), to),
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
fn add<T: Word, const TAPS: usize>(isa: impl Isa, lines: &[&[T]; TAPS], to: &mut [T]) {
    isa.run(
        #[inline(always)]
        move || {
            // The lines are written out, so that they stay in registers. Beyond `TAPS`, the last is repeated and
            // unused.
            let (len, to) = (to.len(), to);
            let tap = |tap: usize| &lines[tap.min(TAPS - 1)][..len];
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
    if head < line.len() {
        add::<T, LANES>(isa, &std::array::from_fn(|tap| &from[tap * lag..]), &mut line[head..]);
    }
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
