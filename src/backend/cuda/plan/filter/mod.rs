//! The `filter` kernel: a window for each element, with results of the elements' type. [`FilterParams`] explains the
//! terms.

mod passes;
mod strip;

use bytemuck::Zeroable;
use passes::{Pass, Passes};
use strip::{History, LIMIT, Row, Strip};

use super::bands::band_for;
use super::launch::{DeviceTraits, Launch, MAX_BLOCKS, SECTOR_BYTES, are_aligned};
use super::{job, reducer, sieve};
use crate::backend::cuda::catalog::{Branch, Kernel, Traversal};
use crate::backend::cuda::params::{FilterParams, FilterPass, MOST_SMALL_DIVISOR, PACKED_COLUMN_ROWS};
use crate::backend::cuda::tuning::{self, FILTER_STEP};
use crate::problem::{Axis, INNER, OUTER, Problem, Sieve};

/// The total of so many 16-bit integers fits an int.
const MOST_SUM_AREA: usize = 1 << 15;

/// The inner axis may be dilated.
pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Launch> {
    let kernel = reducer::kernel(Traversal::Filter, problem)?;
    // A sum of integers, unlike their mean, may have to be clamped.
    let area = problem.axes[INNER].size.saturating_mul(problem.axes[OUTER].size);
    let most_area = match (problem.dtype.size(), problem.sieve) {
        (1, None) => MOST_SMALL_DIVISOR,
        (1, Some(_)) => sum_capacity(problem).min(MOST_SMALL_DIVISOR),
        _ => MOST_SUM_AREA,
    };
    let is_served = problem.op.reduction().selects() || (problem.op.divides() && area <= most_area);
    if !is_served || job::converts(problem) || !problem.has_elements() || !problem.axes.iter().any(Axis::overlaps) {
        return None;
    }
    // A window one column wide has had its columns made channels. It is better slid down them.
    let [channels, inner, outer, batch] = problem.axes;
    let turns = batch.len == 1 && channels.len * problem.dtype.size() >= SECTOR_BYTES;
    let arrangements = [
        (turns && outer.is_kept()).then_some([Axis::UNIT, channels, inner, outer]),
        (turns && inner.is_kept()).then_some([Axis::UNIT, channels, outer, inner]),
        Some(problem.axes),
    ];
    let mut problems = arrangements.into_iter().flatten().map(|axes| Problem { axes, ..*problem });
    problems.find_map(|problem| suits(&problem).then(|| launch(&problem, kernel, device))?)
}

fn suits(problem: &Problem) -> bool {
    let [channels, columns, rows, batch] = &problem.axes;
    let is_packed = |axis: &Axis, elements: usize| {
        let bytes = (elements * problem.dtype.size()) as isize;
        (axis.len == 1 || axis.stride == bytes) && (axis.results == 1 || axis.values_stride == bytes)
    };
    let fits = |axis: &Axis, each: usize| {
        let positions = [axis.len, axis.span(), axis.counted_before, axis.counted_after];
        axis.step == 1 && positions.iter().all(|positions| positions.saturating_mul(each) < LIMIT)
    };
    // Only a matrix's first and last rows may then have words that reach past an end of the input.
    let rows_lie_apart = rows.len == 1 || rows.stride.unsigned_abs() >= size_of::<u32>();
    fits(columns, channels.len)
        && fits(rows, 1)
        && is_packed(channels, 1)
        && is_packed(columns, channels.len)
        && rows.dilation == 1
        && rows_lie_apart
        && problem.sieve.is_none_or(|sieve| can_sift(problem, &sieve))
        && [rows.stride.unsigned_abs(), rows.values_stride.unsigned_abs(), batch.len].iter().all(|&n| n < LIMIT)
}

/// The packed states that sift count no padding, and those of an extreme count only to 1.
fn can_sift(problem: &Problem, sieve: &Sieve) -> bool {
    let has_state = if problem.op.reduction().selects() {
        problem.missing.min_count <= 1 && (problem.dtype.size() < size_of::<u32>() || problem.dtype.is_float())
    } else {
        !sieve::counts_padding(problem)
    };
    has_state && sieve::has_even_mask(problem, sieve, LIMIT)
}

/// The most elements in the packed state of a sum.
fn sum_capacity(problem: &Problem) -> usize {
    match (problem.dtype.size(), problem.sieve) {
        // Their count and their sum share 32 bits.
        (_, Some(_)) => (1 << ((u32::BITS - problem.dtype.bits()) / 2)) - 1,
        (1, None) => PACKED_COLUMN_ROWS,
        (_, None) => MOST_SUM_AREA,
    }
}

fn passes(problem: &Problem, row: &Row) -> Option<Passes> {
    let [_, columns, rows, _] = problem.axes;
    let mut passes = if problem.op.reduction().selects() {
        passes::overlapping(columns.size)?
    } else {
        passes::disjoint(columns.size, Some(sum_capacity(problem) / rows.size).filter(|&capacity| capacity > 0)?)?
    };
    if passes.is_empty() && row.lead > 0 {
        passes.push(Pass::EMPTY);
    }
    let taps = passes.iter().map(|pass| pass.taps()).sum::<usize>() + usize::from(row.lead > 0);
    let most = tuning::filter_most_taps(problem.op.reduction().selects(), problem.dtype.size(), row.spacing > 1);
    (taps <= most).then_some(passes)
}

fn launch(problem: &Problem, kernel: Kernel, device: &DeviceTraits) -> Option<Launch> {
    let [_, _, rows, batch] = problem.axes;
    let row = Row::of(problem)?;
    let mut params = FilterParams::zeroed();
    let halo = describe_passes(&passes(problem, &row)?, &row, kernel, &mut params);
    let strip = Strip::new(problem, &row, halo, kernel, device)?;
    let used = 100.0 * problem.results() as f64 / (strip.count * strip.threads * row.slots) as f64;
    if used < (tuning::FILTER_LEAST_USE * rows.results.next_multiple_of(FILTER_STEP)) as f64 {
        return None;
    }
    params.passes.iter_mut().for_each(|pass| pass.threads += strip.words as u32);

    let band = band_for(&rows, strip.count, device.multiprocessors * strip.resident).min(rows.results);
    let blocks = strip.count.checked_mul(rows.results.div_ceil(band)).filter(|&blocks| blocks <= MAX_BLOCKS)?;
    let word_bytes = kernel.reducer().element.word_bytes();
    let (branch, delayed_rows) = match strip.history {
        History::Delayed(rows) => (Branch::Delayed, rows),
        History::Reread => (Branch::Reread, 0),
    };
    let params = FilterParams {
        job: job::job(problem),
        strips: job::divisor(strip.count),
        map_words: job::divisor(row.map_words),
        words: strip.words as u32,
        band: band as u32,
        row_results: row.results as u32,
        first: row.first as i32,
        real_first: row.real.start as i32,
        real_end: row.real.end as i32,
        delayed_rows: delayed_rows as u32,
        rereads: (branch == Branch::Reread).into(),
        shifts_loads: row.is_shifted.into(),
        shifts_stores: (!are_aligned([problem.values? as isize, rows.values_stride, batch.values_stride], word_bytes))
            .into(),
        ..params
    };
    Some(Launch::new(kernel, branch, blocks, strip.threads, &params).with_shared_bytes(strip.shared_bytes))
}

/// Fills in the passes, whose threads are as yet only those of the halo. Returns the words of the whole halo.
fn describe_passes(passes: &Passes, row: &Row, kernel: Kernel, params: &mut FilterParams) -> usize {
    let cell_bytes = FILTER_STEP * kernel.packed_bytes() / row.slots;
    let offset = |column: usize| column / row.slots * strip::record_bytes(kernel) + column % row.slots * cell_bytes;
    let (mut halo, mut taps) = (0, 0);
    // From the last pass back, since each needs the threads that the later ones read.
    for (number, pass) in passes.iter().enumerate().rev() {
        // The first pass also takes each window from its own first column.
        let lead = if number == 0 { row.lead } else { 0 };
        // Returns the end of the taps, and the words that they reach over.
        let mut describe = |positions: &mut dyn Iterator<Item = usize>| {
            let mut reach = 0;
            for distance in positions.map(|position| lead + position * row.spacing) {
                for slot in 0..row.slots {
                    params.offsets[taps * row.slots + slot] = offset(distance + slot) as u32;
                }
                (taps, reach) = (taps + 1, reach.max(distance.div_ceil(row.slots)));
            }
            (taps as u32, reach)
        };
        let (first, _) = describe(&mut [].into_iter());
        let (end, merged_reach) = describe(&mut (lead > 0).then_some(0).into_iter().chain(pass.merged()));
        let (end_of_totals, added_reach) = describe(&mut pass.added());
        params.passes[number] =
            FilterPass { first, end, end_of_totals, replaces: (lead > 0).into(), threads: halo as u32 };
        halo = (halo + merged_reach).max(added_reach);
    }
    params.pass_count = passes.len() as u32;
    halo
}
