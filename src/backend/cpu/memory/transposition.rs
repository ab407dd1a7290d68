//! Copies items from a buffer in which one axis is contiguous to results in which another is.

use std::{mem, ptr};

use super::grid::{Grid, GridMut, copy, copy_along};
use crate::backend::cpu::tuning::{CACHE_LINE, TRANSPOSED_RUN_BYTES};
use crate::backend::isa::{SHORTEST_VECTOR, ShortVector, interleave, prefetch};

impl GridMut<'_> {
    /// Copies the items of a grid with the same counts. That is fast where they are contiguous there along the axis
    /// `source`, and here along `target`, once the axes before `source` are taken as part of an item.
    pub fn transpose_from(&mut self, from: Grid, source: usize, target: usize) {
        let (mut from, mut to) = (from.shape, self.shape);
        assert!(from.size == to.size && from.counts == to.counts && source < target);
        if from.packed_axes() <= source || to.packed_axes() < source {
            // SAFETY: the counts agree, one grid can be read, and the other is ours alone.
            return unsafe { copy(from, to) };
        }
        for shape in [&mut from, &mut to] {
            shape.size *= shape.counts[..source].iter_mut().map(|count| mem::replace(count, 1)).product::<usize>();
        }
        let (size, other) = (from.size, 3 - source - target);
        let side = if [1, 2, 4, 8].contains(&size) && to.strides[target] == size as isize {
            SHORTEST_VECTOR / size
        } else {
            0
        };
        let [lines, len] = [source, target].map(|axis| from.counts[axis]);
        let part = |lines: [usize; 2], items: [usize; 2], layer: usize| {
            [from, to].map(|mut shape| {
                for (axis, [first, end]) in [(source, lines), (target, items), (other, [layer, layer + 1])] {
                    shape.address = shape.address.wrapping_add_signed(first as isize * shape.strides[axis]);
                    shape.counts[axis] = end - first;
                }
                shape
            })
        };
        let run = (TRANSPOSED_RUN_BYTES / size).max(1);
        for (layer, first) in (0..from.counts[other]).flat_map(|layer| (0..len).step_by(run).map(move |i| (layer, i))) {
            let end = len.min(first + run);
            // Whole squares go through vectors. The other items go a line at a time, so that the stores are contiguous.
            let (squared_lines, squared_end) =
                if side == 0 { (0, first) } else { (lines - lines % side, end - (end - first) % side) };
            let [from, to] = part([0, squared_lines], [first, squared_end], layer);
            let squares = Squares {
                from: from.address,
                from_stride: from.strides[target],
                to: to.address,
                to_stride: to.strides[source],
                lines: squared_lines,
                len: squared_end - first,
            };
            // SAFETY: each part lies within both grids, of which one can be read and the other is ours alone. The
            // squares have the strides of their part, whose other two strides are the size, as checked above.
            unsafe {
                match side {
                    16 => squares.copy::<1, 16>(),
                    8 => squares.copy::<2, 8>(),
                    4 => squares.copy::<4, 4>(),
                    2 => squares.copy::<8, 2>(),
                    _ => {}
                }
                let rests = [
                    part([0, squared_lines], [squared_end, end], layer),
                    part([squared_lines, lines], [first, end], layer),
                ];
                for [from, to] in rests.into_iter().filter(|[from, _]| !from.counts.contains(&0)) {
                    copy_along(Some(target), from, to);
                }
            }
        }
    }
}

/// `lines` contiguous lines of `len` items in the target, which are contiguous the other way in the source.
#[derive(Clone, Copy)]
struct Squares {
    from: usize,
    from_stride: isize,
    to: usize,
    to_stride: isize,
    lines: usize,
    len: usize,
}

impl Squares {
    /// Each line is put together on the stack first. The target's lines may all fall into one set of the cache, which
    /// would then lose each before it is full.
    ///
    /// # Safety
    /// The items have `SIZE` bytes. Those of the source can be read, those of the target written, and none is in both.
    /// Both counts are multiples of `SIDE`.
    #[inline(never)]
    unsafe fn copy<const SIZE: usize, const SIDE: usize>(self) {
        const VECTORS: usize = TRANSPOSED_RUN_BYTES / SHORTEST_VECTOR;
        const { assert!(SIZE * SIDE == SHORTEST_VECTOR) };
        let (mut lines, vectors) = ([[[0; SHORTEST_VECTOR]; VECTORS]; SIDE], self.len / SIDE);
        let line_at = |line: usize| self.to.wrapping_add_signed((line as isize).wrapping_mul(self.to_stride));
        for first in (0..self.lines).step_by(SIDE) {
            for vector in 0..vectors {
                let mut square = [[0; SHORTEST_VECTOR]; SIDE];
                for (i, row) in square.iter_mut().enumerate() {
                    let offset = (vector * SIDE + i) as isize * self.from_stride + (first * SIZE) as isize;
                    let items = ptr::with_exposed_provenance::<ShortVector>(self.from.wrapping_add_signed(offset));
                    // SAFETY: these are one item of each of the lines from `first` on.
                    *row = unsafe { items.read() };
                }
                for (line, row) in lines.iter_mut().zip(transposed::<SIZE, SIDE>(square)) {
                    line[vector] = row;
                }
            }
            for (i, line) in lines.iter().enumerate() {
                let to = ptr::with_exposed_provenance_mut::<ShortVector>(line_at(first + i));
                for offset in (0..=vectors * SHORTEST_VECTOR).step_by(CACHE_LINE) {
                    prefetch(line_at(first + i + SHORTEST_VECTOR).wrapping_add(offset));
                }
                // SAFETY: these are the items of one line.
                unsafe {
                    match vectors {
                        VECTORS => to.copy_from_nonoverlapping(line.as_ptr(), VECTORS),
                        _ => to.copy_from_nonoverlapping(line[..vectors].as_ptr(), vectors),
                    }
                }
            }
        }
    }
}

/// Each perfect shuffle rotates the bits of an item's row and column together by one, so `log2(SIDE)` swap the two.
#[inline(always)]
fn transposed<const SIZE: usize, const SIDE: usize>(mut rows: [ShortVector; SIDE]) -> [ShortVector; SIDE] {
    for _ in 0..SIDE.ilog2() {
        let before = rows;
        for i in 0..SIDE / 2 {
            [rows[2 * i], rows[2 * i + 1]] = interleave::<SIZE>(before[i], before[i + SIDE / 2]);
        }
    }
    rows
}
