//! The `tile` kernel: small windows, and short rows, which are windows over one long line.

use super::reducer::Reducer;
use super::{DeviceTraits, Launch, MAX_BLOCKS, Plan, WARP, job, threads_for, tuning};
use crate::backend::cuda::params::{CHUNK_BYTES, LOADS_IN_FLIGHT, NARROW_BLOCK, TILE_STATE_BYTES, TileParams};
use crate::problem::{Axis, INNER, OUTER, Problem};

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let size = problem.dtype.size();
    let [lanes, inner, ..] = problem.axes;
    let is_line = (lanes.len == 1 || lanes.stride == size as isize)
        && inner.stride.unsigned_abs() == lanes.len.saturating_mul(size)
        && inner.stride > 0
        && inner.dilation == 1;
    if !is_line {
        return None;
    }
    let (problem, result_weight) = if inner.results > 1 { (*problem, 0) } else { rows_as_windows(problem)? };
    let [lanes, inner, outer, batch] = problem.axes;

    let reducer = Reducer::of(&problem);
    let slots = CHUNK_BYTES / size;
    let thread_elements = slots * (TILE_STATE_BYTES / (slots * reducer.state_bytes)).clamp(1, LOADS_IN_FLIGHT);
    let fold = fold(&inner, if lanes.len == 1 { slots } else { 1 });
    let is_small = |pixels: usize| pixels.saturating_mul(lanes.len) <= NARROW_BLOCK * thread_elements / 4;
    if !is_small(inner.size)
        || !is_small(inner.step)
        || inner.size / fold > tuning::TILE_COLUMNS_PER_ROW.saturating_mul(outer.most_taps())
        || inner.step.saturating_sub(inner.size) * inner.stride as usize
            > tuning::TILE_GAP_BYTES.max(inner.size * inner.stride as usize)
    {
        return None;
    }

    // A team of up to a warp needs no barrier, so it is preferred unless it holds too few windows.
    let (window, step) = (inner.size * lanes.len, inner.step * lanes.len);
    let elements_for = |windows: usize| (windows - 1) * step + window;
    let most = threads_for(elements_for(tuning::TILE_WINDOWS), thread_elements, NARROW_BLOCK).max(WARP);
    let team = threads_for(elements_for(inner.results), thread_elements, most);
    let windows = windows_per_segment(&inner, lanes.len, team * thread_elements, slots);
    let segments = inner.results.div_ceil(windows);
    let teams = segments * outer.results * batch.results;
    let blocks = teams.div_ceil(NARROW_BLOCK / team);
    // Few, tall windows are better split, which this kernel cannot do.
    let is_idle = teams.saturating_mul(team) < device.multiprocessors * tuning::BUSY_THREADS / 4;
    let fits_32_bits = teams.max(outer.most_taps()) <= MAX_BLOCKS - NARROW_BLOCK
        && [lanes, inner].iter().all(job::has_short_output_strides);
    if !fits_32_bits || (is_idle && outer.most_taps() > tuning::LOADS_WORTH_SPLITTING) {
        return None;
    }

    let aligned = [problem.data as isize, outer.stride, batch.stride].iter().all(|at| at % CHUNK_BYTES as isize == 0);
    let mut job = job::job(&problem);
    job.inner.result_weight = result_weight;
    let params = TileParams {
        job,
        segments: job::divisor(segments),
        teams: teams as u32,
        windows: windows as u32,
        team_log2: team.ilog2(),
        fold_log2: fold.ilog2(),
        aligned: aligned.into(),
        lanes_reciprocal: (1u32 << 31).div_ceil(lanes.len as u32),
    };
    let branch = match (fold > 1, aligned) {
        (false, true) => "aligned",
        (false, false) => "shifted",
        (true, true) => "folded",
        (true, false) => "folded-shifted",
    };
    Some(Launch::new(reducer.kernel("tile_"), branch, blocks, NARROW_BLOCK, &params).into())
}

/// Turns whole rows that follow each other closely into windows over one line. Also returns what each result must add
/// to an index, which the kernel counts from the start of that line.
fn rows_as_windows(problem: &Problem) -> Option<(Problem, i64)> {
    let [_, row, rows, _] = problem.axes;
    let gap = rows.stride.checked_sub(row.stride.checked_mul(row.len as isize)?)?;
    let is_close = (0..=tuning::TILE_GAP_BYTES as isize).contains(&gap) && gap % row.stride == 0;
    if !(row.is_whole() && rows.is_kept() && rows.len > 1 && is_close) {
        return None;
    }
    let step = (rows.stride / row.stride) as usize;
    let len = (rows.len - 1) * step + row.len;
    let mut line = *problem;
    line.axes[INNER] = Axis {
        len,
        size: row.len,
        step,
        stride: row.stride,
        index_weight: row.index_weight,
        counted_before: 0,
        counted_after: 0,
        ..rows
    };
    line.axes[OUTER] = Axis::UNIT;
    Some((line, rows.index_weight - step as i64 * row.index_weight))
}

/// The largest power of two, up to `most`, on whose multiples every window begins and ends.
fn fold(axis: &Axis, most: usize) -> usize {
    1 << (most | axis.len | axis.size | axis.step | axis.start.unsigned_abs()).trailing_zeros()
}

/// How many windows fit in `capacity` elements.
fn windows_per_segment(axis: &Axis, lanes: usize, capacity: usize, slots: usize) -> usize {
    let (window, step) = (axis.size * lanes, axis.step * lanes);
    let fitting = |capacity: usize| (capacity - window) / step + 1;
    if fitting(capacity) >= axis.results {
        return axis.results;
    }
    // A segment's loads begin at a chunk's boundary, so one that starts between two loses some room.
    let starts_on_chunks = axis.start == 0 && fitting(capacity) * step % slots == 0;
    let windows = fitting(if starts_on_chunks { capacity } else { capacity - (slots - 1) });
    // Whole warps of results waste no lanes and write whole sectors.
    if windows > 4 * WARP { windows / WARP * WARP } else { windows }
}
