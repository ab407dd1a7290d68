//! The first step: reads a tile's elements, and reduces them down into a sheet.

use std::ops::Range;

use super::index_offsets::IndexOffsets;
use super::loops::{Block, Seed, wrap_widths};
use super::plan::Plan;
use super::tiers::Tier;
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::line::{Line, LineBuffer, LineMut};
use crate::backend::cpu::memory::{Elements, Runs, Steps};
use crate::backend::cpu::reducers::{Evidence, MOST_FRAGMENTS, Run};
use crate::backend::cpu::sheet::{Loading, Sheet};
use crate::backend::cpu::tuning::{
    BLOCK_BYTES, LEAST_SIFTED_ROWS, PAGE, PREFETCH_BYTES, ROWS_PER_CALL, ROWS_PER_LONG_CALL, SHORTEST_RUN,
    SIFTED_BYTES, SIFTED_TILE_BYTES, STREAMS,
};
use crate::backend::isa::InstructionSet;
use crate::error::Result;
use crate::problem::{BATCH, CHANNELS, INNER, OUTER, Problem};

const _: () =
    assert!(ROWS_PER_LONG_CALL <= MOST_FRAGMENTS && ROWS_PER_CALL <= ROWS_PER_LONG_CALL && STREAMS <= ROWS_PER_CALL);

#[derive(Default)]
pub struct Space {
    sheet: LineBuffer,
    prefix: LineBuffer,
    gathered: Buffer,
    tile: Buffer,
    index_offsets: IndexOffsets,
}

impl Space {
    /// What the last [`reduce`] made.
    pub fn sheet(&self) -> Line<'_> {
        self.sheet.line()
    }
}

pub fn reduce<'a>(
    plan: &Plan,
    tier: &Tier,
    tile: &Problem,
    elements: Elements,
    sheet: &Sheet,
    space: &'a mut Space,
) -> Result<(Line<'a>, Evidence)> {
    let [channels, x, y, _] = &tile.axes;
    let is_reread = elements.are_sifted() && sheet.loading == Loading::Spread && y.overlaps() && y.dilation == 1;
    let is_gathered = is_reread && y.len <= SIFTED_TILE_BYTES / (channels.len * x.len * elements.size());
    let elements = if is_gathered { elements.gathered(&mut space.tile)? } else { elements };
    let mut states = space.sheet.fresh(tier.layout, y.results * sheet.row_stride())?;
    let is_copy = sheet.loading == Loading::Spread && y.is_kept() && sheet.pitch == x.len;
    let is_one_run = is_copy && (elements.are_sifted() || elements.as_packed().is_some());
    if plan.tiles.problem.indices.is_some() {
        let (dilation, period, positions) = match sheet.loading {
            Loading::Spread if is_one_run => (1, x.len, x.len * y.len),
            Loading::Spread => (1, usize::MAX, x.len),
            Loading::Wrapped(width) | Loading::Rows(width) | Loading::Coiled(width) => (x.dilation, usize::MAX, width),
        };
        space.index_offsets.list(&plan.tiles.problem, sheet.channels, dilation, period, positions)?;
    }
    let index_offsets = &space.index_offsets.offsets;
    let mut reader = Reader { plan, tier, tile, elements, sheet, index_offsets, evidence: Evidence::NONE };

    let depth = if let Loading::Rows(width) = sheet.loading
        && wrap_widths(tier.lanes).contains(&width)
    {
        reader.read_rows(width, states, &mut space.gathered)?
    } else if let Loading::Coiled(width) = sheet.loading {
        let prefix = space.prefix.fresh(tier.layout, width * sheet.channels)?;
        reader.read_coil(width, states, prefix, &mut space.gathered)?
    } else if is_one_run {
        let bytes = elements.packed(&mut space.gathered)?;
        reader.absorb_runs(Runs::packed(bytes, bytes.len(), 1, elements.first_index(), 0), None, states)
    } else {
        if sheet.filled < sheet.pitch {
            sheet.clear_padding(&mut states, y.results);
        }
        let mut depth = 0;
        for first in (0..y.results).step_by(plan.group) {
            let windows = first..y.results.min(first + plan.group);
            depth = depth.max(if windows.len() == 1 {
                let taps = y.taps(first);
                reader.read(taps.first, taps.count, None, states.skip(sheet.start(first)), &mut space.gathered)?
            } else {
                let prefix = space.prefix.fresh(tier.layout, sheet.row_stride())?;
                reader.read_group(windows, &mut states, prefix, &mut space.gathered)?
            });
        }
        depth
    };
    Ok((space.sheet.line(), reader.evidence.deepened(depth)))
}

/// Each method makes `to` the reduction of the seed and some elements of the tile, and returns how many merges deep
/// that made it.
struct Reader<'a> {
    plan: &'a Plan<'a>,
    tier: &'a Tier<'a>,
    tile: &'a Problem,
    elements: Elements<'a>,
    sheet: &'a Sheet,
    index_offsets: &'a [i64],
    evidence: Evidence,
}

impl Reader<'_> {
    /// Overlapping windows at the cost of two reads of each row (van Herk-Gil-Werman): each is a suffix of the first
    /// window and a prefix of what follows. Nothing is subtracted, so a NaN or a spike stays in its own windows.
    fn read_group(
        &mut self,
        windows: Range<usize>,
        to: &mut LineMut,
        mut prefix: LineMut,
        gathered: &mut Buffer,
    ) -> Result<usize> {
        let (y, sheet) = (&self.tile.axes[OUTER], self.sheet);
        let end_of = |window| y.taps(window).first + y.taps(window).count;
        let pivot = end_of(windows.start);
        let (mut start, mut end, mut seed, mut depths) = (pivot, pivot, None, (0, 0));
        for window in windows.clone().rev() {
            let first = y.taps(window).first;
            depths.0 += self.read(first, start - first, seed, to.skip(sheet.start(window)), gathered)?;
            (start, seed) = (first, Some(sheet.row_stride()));
        }
        for window in windows.filter(|&window| end_of(window) > pivot) {
            depths.1 +=
                self.read(end, end_of(window) - end, (end > pivot).then_some(0), prefix.reborrow(), gathered)?;
            end = end_of(window);
            self.tier.loops.merge_into(prefix.as_line(), to.skip(sheet.start(window)), sheet.filled * sheet.channels);
        }
        Ok(depths.0.max(depths.1) + 1)
    }

    /// As [`Self::read_group`], with the turns of a coil for rows. Only idempotent states come here, so it counts no
    /// merges.
    fn read_coil(
        &mut self,
        width: usize,
        mut to: LineMut,
        mut prefix: LineMut,
        gathered: &mut Buffer,
    ) -> Result<usize> {
        let Sheet { before, size, channels, .. } = Sheet::spread(self.tile);
        let (turns, window, states) = (self.sheet.pitch / width, (size / width).max(1), width * channels);
        let positions = |turns: Range<usize>| {
            (turns.start * width).wrapping_sub(before) as isize..(turns.end * width).wrapping_sub(before) as isize
        };
        for first in (0..turns).step_by(window) {
            let (pivot, end) = (first + window, turns.min(first + window));
            let (mut start, mut seed) = (pivot, None);
            for turn in (first..end).rev() {
                self.read_turns(positions(turn..start), width, seed, to.skip(turn * states), gathered)?;
                (start, seed) = (turn, Some(states));
            }
            for turn in first + 1..end {
                let (last, seed) = (turn + window - 1, (turn > first + 1).then_some(0));
                self.read_turns(positions(last..last + 1), width, seed, prefix.reborrow(), gathered)?;
                self.tier.loops.merge_into(prefix.as_line(), to.skip(turn * states), states);
            }
        }
        Ok(0)
    }

    /// Takes the real elements in some whole turns of a coil.
    fn read_turns(
        &mut self,
        positions: Range<isize>,
        width: usize,
        mut seed: Seed,
        mut to: LineMut,
        gathered: &mut Buffer,
    ) -> Result<()> {
        let (elements, channels, len) = (self.elements, self.sheet.channels, self.tile.axes[INNER].len);
        let [mut first, end] =
            [positions.start, positions.end].map(|position| position.clamp(0, len as isize) as usize);
        let offset = positions.start.abs_diff(first as isize) % width;
        if offset > 0 || end - first < width {
            copy_seed(seed.replace(0), &mut to, width * channels);
            let count = (end - first).min(width - offset);
            if count > 0 {
                self.absorb(elements.narrowed(INNER, first, count, 1), seed, to.skip(offset * channels), gathered)?;
            }
            first += count;
        }
        let (wraps, rest) = elements.narrowed(INNER, first, end - first, 1).wrapped(width);
        if end - first >= width {
            self.absorb(wraps, seed, to.reborrow(), gathered)?;
        }
        if rest.steps(INNER).count > 0 {
            self.absorb(rest, Some(0), to, gathered)?;
        }
        Ok(())
    }

    /// Takes `count` rows from `first` on, a dilation apart. Without a seed there is at least one.
    fn read(
        &mut self,
        first: usize,
        count: usize,
        seed: Seed,
        mut to: LineMut,
        gathered: &mut Buffer,
    ) -> Result<usize> {
        let [channels, x, y, _] = &self.tile.axes;
        if count == 0 {
            copy_seed(seed, &mut to, self.sheet.filled * channels.len);
            return Ok(0);
        }
        let rows = self.elements.narrowed(OUTER, first, count, y.dilation);
        let (Loading::Wrapped(width) | Loading::Rows(width)) = self.sheet.loading else {
            return self.absorb(rows, seed, to, gathered);
        };
        let mut depth = 0;
        for window in 0..x.results {
            let (taps, to) = (x.taps(window), to.skip(window * width * channels.len));
            let window = rows.narrowed(INNER, taps.first, taps.count, x.dilation);
            depth = depth.max(match self.plan.runs {
                Some(instructions) => self.read_runs(instructions, window, width, seed, to, gathered)?,
                None => self.read_wrapped(window, width, seed, to, gathered)?,
            });
        }
        Ok(depth)
    }

    /// Takes each row of a window into its first state, as far as the reducer will, and wraps the rest.
    fn read_runs(
        &mut self,
        instructions: InstructionSet,
        window: Elements,
        width: usize,
        seed: Seed,
        mut to: LineMut,
        gathered: &mut Buffer,
    ) -> Result<usize> {
        copy_seed(seed, &mut to, width);
        let (along, mut merges) = (window.steps(INNER), 0);
        for row in (0..window.steps(OUTER).count).map(|row| window.narrowed(OUTER, row, 1, 1)) {
            let elements = row.runs().expect("the row is contiguous").get(0);
            let run = Run { elements, index: row.first_index(), index_weight: along.index_weight };
            let taken = self.tier.loops.add_run(instructions, run, to.reborrow());
            if taken < along.count {
                let rest = row.narrowed(INNER, taken, along.count - taken, 1);
                merges += self.read_wrapped(rest, width, Some(0), to.reborrow(), gathered)?;
            }
        }
        Ok(merges)
    }

    fn read_wrapped(
        &mut self,
        window: Elements,
        width: usize,
        seed: Seed,
        mut to: LineMut,
        gathered: &mut Buffer,
    ) -> Result<usize> {
        let ((wraps, rest), mut merges) = (window.wrapped(width), 0);
        if window.steps(INNER).count >= width {
            merges += self.absorb(wraps, seed, to.reborrow(), gathered)?;
        } else {
            copy_seed(seed, &mut to, width * self.sheet.channels);
        }
        if rest.steps(INNER).count > 0 {
            merges += self.absorb(rest, Some(0), to, gathered)?;
        }
        Ok(merges)
    }

    /// Keeps the channels and the positions along [`INNER`] apart, and reduces along the other two axes.
    #[inline(always)]
    fn absorb(&mut self, elements: Elements, seed: Seed, to: LineMut, gathered: &mut Buffer) -> Result<usize> {
        match elements.runs() {
            Some(runs) => Ok(self.absorb_runs(runs, seed, to)),
            None => self.absorb_strided(elements, seed, to, gathered),
        }
    }

    fn absorb_strided(
        &mut self,
        elements: Elements,
        mut seed: Seed,
        mut to: LineMut,
        gathered: &mut Buffer,
    ) -> Result<usize> {
        let [channels, positions, near, far] = [CHANNELS, INNER, OUTER, BATCH].map(|axis| elements.steps(axis));
        let size = elements.size();
        let mut depth = 0;
        if channels.count >= SHORTEST_RUN && channels.stride == size as isize && !elements.are_sifted() {
            for position in 0..positions.count {
                let runs = elements.narrowed(INNER, position, 1, 1).runs().expect("the channels are contiguous");
                depth = self.absorb_runs(runs, seed, to.skip(position * channels.count));
            }
            return Ok(depth);
        }
        let row_bytes = channels.count * positions.count * size;
        let rows_at_once =
            if elements.are_sifted() { sifted_rows(row_bytes) } else { (PAGE / row_bytes).clamp(1, ROWS_PER_CALL) };
        for j in 0..far.count {
            for i in (0..near.count).step_by(rows_at_once) {
                let count = rows_at_once.min(near.count - i);
                let rows = elements.narrowed(BATCH, j, 1, 1).narrowed(OUTER, i, count, 1);
                let runs =
                    Runs::packed(rows.packed(gathered)?, row_bytes, count, rows.first_index(), near.index_weight);
                depth += self.absorb_runs(runs, seed.replace(0), to.reborrow());
            }
        }
        Ok(depth)
    }

    fn absorb_runs(&mut self, runs: Runs, mut seed: Seed, mut to: LineMut) -> usize {
        let [near, far] = runs.rows();
        // A call is longer only as far as its rows fit the first-level cache.
        let close_rows = match self.tier.rows_per_call {
            ROWS_PER_CALL => ROWS_PER_CALL,
            rows => (BLOCK_BYTES / near.stride.unsigned_abs().max(1)).clamp(ROWS_PER_CALL, rows),
        };
        let most = |rows: Steps| if rows.stride.unsigned_abs() < PAGE { close_rows } else { STREAMS };
        let near_at_once = near.count.min(most(near));
        let far_at_once = if far.count == 1 { 1 } else { most(far).min(close_rows / near_at_once) };
        let next_tile =
            if self.plan.group > 1 { self.tile.axes[OUTER].stride } else { PREFETCH_BYTES.max(runs.bytes()) as isize };
        let is_dense = near.stride.unsigned_abs() < PAGE;
        let next_rows =
            near.stride.signum() * PREFETCH_BYTES.max(near.stride.unsigned_abs().wrapping_mul(near_at_once)) as isize;
        let (mut j, mut calls) = (0, 0);
        while j < far.count {
            let mut i = 0;
            while i < near.count {
                let counts = (near_at_once.min(near.count - i), far_at_once.min(far.count - j));
                let ahead =
                    if i + near_at_once < near.count || (is_dense && near.count > 1) { next_rows } else { next_tile };
                let runs = runs.narrowed(0, i, counts.0).narrowed(1, j, counts.1);
                let block = Block { runs, index_offsets: self.index_offsets, ahead };
                let evidence = self.tier.loops.absorb(&block, seed.replace(0), &mut to);
                self.evidence = self.evidence.merge(evidence.deepened(counts.0 * counts.1 - 1));
                (i, calls) = (i + near_at_once, calls + 1);
            }
            j += far_at_once;
        }
        calls
    }

    /// Takes the rows of the tile, each of which is one window: all in a single call, unless they must be gathered.
    fn read_rows(&mut self, width: usize, mut to: LineMut, gathered: &mut Buffer) -> Result<usize> {
        let [_, x, y, _] = &self.tile.axes;
        if let Some(runs) = self.elements.runs() {
            self.wrap_rows(runs, width, to);
        } else {
            let row_bytes = x.len * self.elements.size();
            for first in (0..y.len).step_by(sifted_rows(row_bytes)) {
                let count = sifted_rows(row_bytes).min(y.len - first);
                let rows = self.elements.narrowed(OUTER, first, count, 1);
                let runs = Runs::packed(rows.packed(gathered)?, row_bytes, count, rows.first_index(), y.index_weight);
                self.wrap_rows(runs, width, to.skip(first * width));
            }
        }
        Ok(x.len / width)
    }

    fn wrap_rows(&mut self, runs: Runs, width: usize, to: LineMut) {
        let stride = runs.rows()[0].stride;
        let is_dense = stride.unsigned_abs() < 2 * runs.bytes();
        let rows_ahead = PREFETCH_BYTES.div_ceil(runs.bytes()) as isize;
        let ahead = if is_dense { PREFETCH_BYTES as isize } else { stride.saturating_mul(rows_ahead) };
        let block = Block { runs, index_offsets: self.index_offsets, ahead };
        self.evidence =
            self.evidence.merge(self.tier.loops.wrap(&block, self.tile.axes[INNER].index_weight, width, to));
    }
}

fn sifted_rows(row_bytes: usize) -> usize {
    (SIFTED_BYTES / row_bytes).max(LEAST_SIFTED_ROWS)
}

/// Makes the first states the reduction of the seed alone.
fn copy_seed(seed: Seed, to: &mut LineMut, states: usize) {
    match seed {
        Some(distance) => to.copy_back(distance, states),
        None => to.clear(states),
    }
}
