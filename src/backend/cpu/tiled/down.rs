//! The first step: reads a tile's elements, and reduces them down into a sheet.

use std::ops::Range;

use super::buffer::Buffer;
use super::plan::{Loading, Plan};
use super::sheet::Sheet;
use crate::backend::cpu::memory::{Grid, PAGE, Steps, copy};
use crate::backend::cpu::vector::{Block, Evidence, Kernels, Line};
use crate::error::Result;
use crate::problem::{LANES, OUTER, Problem};

/// The most rows for one call of a loop. Fewer would add calls; more would loosen a sum's error bound.
const ROWS_PER_CALL: usize = 32;
/// The most rows on different pages for one call: about as many streams as a processor prefetches well.
const STREAMS: usize = 8;
/// How many bytes are prefetched ahead of the loops.
const AHEAD: usize = 4096;
/// Shorter runs of contiguous elements are first copied together.
const SHORTEST_RUN: usize = 16;

#[derive(Default)]
pub struct Space {
    sheet: Buffer,
    prefix: Buffer,
    gathered: Buffer,
    index_offsets: Vec<i64>,
    /// The lanes of a position and the positions of a row that `index_offsets` was made for.
    index_layout: (usize, usize),
}

struct Reader<'a> {
    plan: &'a Plan,
    kernels: &'a Kernels,
    tile: &'a Problem,
    sheet: &'a Sheet,
    /// The tile's first element.
    origin: Block,
    gathered: &'a mut Buffer,
    evidence: Evidence,
}

/// # Safety
/// The tile is a piece of the plan's problem, whose input is host memory.
pub unsafe fn reduce(
    plan: &Plan,
    kernels: &Kernels,
    tile: &Problem,
    sheet: &Sheet,
    space: &mut Space,
) -> Result<(Line, Evidence)> {
    let [lanes, x, y, _] = &tile.axes;
    let states = space.sheet.line(kernels, y.results * sheet.row_stride())?;
    let input = Grid { address: tile.data, strides: [lanes.stride, x.stride, y.stride] };
    let is_one_run = plan.loading == Loading::Spread
        && y.is_kept()
        && sheet.pitch == x.len
        && input.packed_axes(tile.dtype.size(), [lanes.len, x.len, y.len]) == 3;
    if tile.indices.is_some() {
        match plan.loading {
            Loading::Spread if is_one_run => space.number(tile, 1, x.len, x.len * y.len)?,
            Loading::Spread => space.number(tile, 1, usize::MAX, x.len)?,
            Loading::Wrapped(width) | Loading::Rows(width) => space.number(tile, x.dilation, usize::MAX, width)?,
        }
    }
    let index_offsets = space.index_offsets.as_ptr() as usize;
    let origin = Block { address: tile.data, index: tile.first_index, rows: [Steps::ONE; 2], index_offsets, ahead: 0 };
    let mut reader =
        Reader { plan, kernels, tile, sheet, origin, gathered: &mut space.gathered, evidence: Evidence::NONE };
    // SAFETY: the sheet has a row for each window, and the reader stays within the tile's elements.
    unsafe {
        if let Loading::Rows(width) = plan.loading
            && kernels.wrap_widths().contains(&width)
        {
            let ahead = y.stride.saturating_mul(AHEAD.div_ceil(x.len * tile.dtype.size()) as isize);
            let ahead = if y.stride.unsigned_abs() < 2 * x.len * tile.dtype.size() { AHEAD as isize } else { ahead };
            let block = Block { rows: [Steps::along(x, x.len, 1), Steps::along(y, y.len, 1)], ahead, ..origin };
            return Ok((states, (kernels.wrap)(&plan.rules, &block, width, states).deepened(x.len / width)));
        }
        if is_one_run {
            let depth = reader.absorb_runs(origin, None, states, y.len * sheet.row_stride());
            return Ok((states, reader.evidence.deepened(depth)));
        }
        let row = |window: usize| states.skip(window * sheet.row_stride() + sheet.before * sheet.lanes);
        if sheet.filled < sheet.pitch {
            clear_padding(sheet, states, y.results);
        }
        let mut depth = 0;
        for first in (0..y.results).step_by(plan.group) {
            let windows = first..y.results.min(first + plan.group);
            depth = depth.max(if windows.len() == 1 {
                let taps = y.taps(first);
                reader.read(taps.first, taps.count, None, row(first))?
            } else {
                reader.read_group(windows, row, space.prefix.line(kernels, sheet.row_stride())?)?
            });
        }
        Ok((states, reader.evidence.deepened(depth)))
    }
}

unsafe fn clear_padding(sheet: &Sheet, states: Line, rows: usize) {
    let Sheet { lanes, before, filled, pitch, .. } = *sheet;
    // SAFETY: the caller vouches for the rows.
    unsafe {
        states.clear(before * lanes);
        for row in 0..rows {
            let gap = pitch - filled - if row + 1 == rows { before } else { 0 };
            states.skip((row * pitch + before + filled) * lanes).clear(gap * lanes);
        }
    }
}

impl Space {
    /// Lists what each element adds to the index of a row's first. After `period` positions, the next row begins.
    fn number(&mut self, tile: &Problem, dilation: usize, period: usize, positions: usize) -> Result<()> {
        let [lanes, x, y, _] = &tile.axes;
        if self.index_layout != (lanes.len, period) || self.index_offsets.len() < positions * lanes.len {
            self.index_layout = (lanes.len, period);
            self.index_offsets.clear();
            self.index_offsets.try_reserve_exact(positions * lanes.len)?;
            for row in 0..positions.div_ceil(period) {
                for position in 0..period.min(positions) {
                    let first = row as i64 * y.index_weight + (position * dilation) as i64 * x.index_weight;
                    self.index_offsets.extend((0..lanes.len as i64).map(|lane| first + lane * lanes.index_weight));
                }
            }
        }
        Ok(())
    }
}

/// Each method makes `to` the reduction of the seed and some elements of the tile, and returns how many merges deep
/// that made it. All need `to` and the seed to be long enough.
impl Reader<'_> {
    /// Overlapping windows at the cost of two reads of each row (van Herk, Gil and Werman): each is a suffix of the
    /// first window and a prefix of what follows. Nothing is subtracted, so a NaN or a spike stays in its own windows.
    unsafe fn read_group(&mut self, windows: Range<usize>, row: impl Fn(usize) -> Line, prefix: Line) -> Result<usize> {
        let y = &self.tile.axes[OUTER];
        let end_of = |window| y.taps(window).first + y.taps(window).count;
        let pivot = end_of(windows.start);
        let (mut start, mut end, mut seed, mut depths) = (pivot, pivot, None, (0, 0));
        // SAFETY: as for this block of methods.
        unsafe {
            for window in windows.clone().rev() {
                let first = y.taps(window).first;
                depths.0 += self.read(first, start - first, seed, row(window))?;
                (start, seed) = (first, Some(row(window)));
            }
            for window in windows.filter(|&window| end_of(window) > pivot) {
                depths.1 += self.read(end, end_of(window) - end, (end > pivot).then_some(prefix), prefix)?;
                end = end_of(window);
                (self.kernels.merge)(&[row(window), prefix], row(window), self.sheet.filled * self.sheet.lanes);
            }
        }
        Ok(depths.0.max(depths.1) + 1)
    }

    /// Takes `count` rows from `first` on, a dilation apart. Without a seed there is at least one.
    unsafe fn read(&mut self, first: usize, count: usize, seed: Option<Line>, to: Line) -> Result<usize> {
        let [lanes, x, y, _] = &self.tile.axes;
        let rows = Steps::along(y, count, y.dilation);
        let origin = Block { rows: [rows, Steps::ONE], ..self.origin.advanced(Steps::along(y, 1, 1), first) };
        // SAFETY: as for this block of methods.
        unsafe {
            if let (0, Some(seed)) = (count, seed) {
                seed.copy_to(to, self.sheet.filled * lanes.len);
                return Ok(0);
            }
            let (Loading::Wrapped(width) | Loading::Rows(width)) = self.plan.loading else {
                return self.absorb(origin, Steps::along(x, x.len, 1), seed, to);
            };
            let mut depth = 0;
            for window in 0..x.results {
                let (taps, offset) = (x.taps(window), window * width * lanes.len);
                let (seed, to) = (seed.map(|seed| seed.skip(offset)), to.skip(offset));
                let wraps = Steps::along(x, taps.count >> width.ilog2(), width.wrapping_mul(x.dilation));
                let origin = origin.advanced(Steps::along(x, 1, 1), taps.first);
                let mut merges = 0;
                if wraps.count > 0 {
                    merges += self.absorb(
                        Block { rows: [wraps, rows], ..origin },
                        Steps::along(x, width, x.dilation),
                        seed,
                        to,
                    )?;
                } else if let Some(seed) = seed {
                    seed.copy_to(to, width * lanes.len);
                } else {
                    to.clear(width * lanes.len);
                }
                let rest = Steps::along(x, taps.count & (width - 1), x.dilation);
                if rest.count > 0 {
                    merges += self.absorb(origin.advanced(wraps, wraps.count), rest, Some(to), to)?;
                }
                depth = depth.max(merges);
            }
            Ok(depth)
        }
    }

    /// Takes the lanes at some positions of each of the block's rows.
    unsafe fn absorb(&mut self, block: Block, positions: Steps, mut seed: Option<Line>, to: Line) -> Result<usize> {
        let (lanes, size) = (&self.tile.axes[LANES], self.tile.dtype.size());
        let (counts, len) = ([lanes.len, positions.count, 1], lanes.len * positions.count);
        let grid = |block: Block| Grid { address: block.address, strides: [lanes.stride, positions.stride, 0] };
        let mut depth = 0;
        // SAFETY: as for this block of methods.
        unsafe {
            match grid(block).packed_axes(size, counts) {
                2.. => depth = self.absorb_runs(block, seed, to, len),
                1 if lanes.len >= SHORTEST_RUN => {
                    for position in 0..positions.count {
                        let (block, offset) = (block.advanced(positions, position), position * lanes.len);
                        depth = self.absorb_runs(block, seed.map(|seed| seed.skip(offset)), to.skip(offset), lanes.len);
                    }
                }
                _ => {
                    let [near, far] = block.rows;
                    let row_bytes = len * size;
                    let rows_at_once = (PAGE / row_bytes).clamp(1, ROWS_PER_CALL);
                    let gathered = Grid::packed(self.gathered.bytes(rows_at_once * row_bytes)?, size, counts);
                    for j in 0..far.count {
                        for i in (0..near.count).step_by(rows_at_once) {
                            let (first, count) =
                                (block.advanced(far, j).advanced(near, i), rows_at_once.min(near.count - i));
                            let from =
                                Grid { address: first.address, strides: [lanes.stride, positions.stride, near.stride] };
                            copy(from, gathered, size, [lanes.len, positions.count, count]);
                            let rows = [Steps { count, stride: row_bytes as isize, ..near }, Steps::ONE];
                            depth += self.absorb_runs(
                                Block { address: gathered.address, rows, ..first },
                                seed.replace(to),
                                to,
                                len,
                            );
                        }
                    }
                }
            }
        }
        Ok(depth)
    }

    /// Takes `len` contiguous elements of each of the block's rows.
    unsafe fn absorb_runs(&mut self, block: Block, mut seed: Option<Line>, to: Line, len: usize) -> usize {
        let [near, far] = block.rows;
        let most = |rows: Steps| if rows.stride.unsigned_abs() < PAGE { ROWS_PER_CALL } else { STREAMS };
        let near_at_once = near.count.min(most(near));
        let far_at_once = if far.count == 1 { 1 } else { most(far).min(ROWS_PER_CALL / near_at_once) };
        let next_tile = if self.plan.group > 1 {
            self.tile.axes[OUTER].stride
        } else {
            AHEAD.max(len * self.tile.dtype.size()) as isize
        };
        let is_dense = near.stride.unsigned_abs() < PAGE;
        let next_rows =
            near.stride.signum() * AHEAD.max(near.stride.unsigned_abs().wrapping_mul(near_at_once)) as isize;
        let (mut j, mut calls) = (0, 0);
        while j < far.count {
            let mut i = 0;
            while i < near.count {
                let counts = (near_at_once.min(near.count - i), far_at_once.min(far.count - j));
                let rows = [Steps { count: counts.0, ..near }, Steps { count: counts.1, ..far }];
                let ahead =
                    if i + near_at_once < near.count || (is_dense && near.count > 1) { next_rows } else { next_tile };
                let part = Block { rows, ahead, ..block.advanced(far, j).advanced(near, i) };
                // SAFETY: as for this block of methods.
                let evidence = unsafe { (self.kernels.absorb)(&self.plan.rules, &part, seed.replace(to), to, len) };
                self.evidence = self.evidence.merge(evidence.deepened(counts.0 * counts.1 - 1));
                (i, calls) = (i + near_at_once, calls + 1);
            }
            j += far_at_once;
        }
        calls
    }
}
