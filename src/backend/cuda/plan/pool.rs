//! The `pool` kernel: small windows of bytes, side by side and not clipped, with results that are bytes.

use super::reducer::Reducer;
use super::{DeviceTraits, Launch, MAX_BLOCKS, Plan, WARP, job, patch, tuning};
use crate::backend::cuda::params::{CHUNK_BYTES, NARROW_BLOCK, POOL_HEIGHT, POOL_LINES, PoolParams};
use crate::problem::{Axis, Op, Problem};

const SEGMENT_BYTES: usize = WARP * CHUNK_BYTES;

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let [lanes, columns, rows, batch] = problem.axes;
    let is_bytes = problem.dtype.size() == 1 && !job::converts(problem) && problem.op != Op::Sum;
    let is_packed = (lanes.len == 1 || (lanes.stride, lanes.values_stride) == (1, 1))
        && (columns.stride, columns.values_stride) == (lanes.len as isize, lanes.len as isize);
    let is_stacked = rows.step == rows.size && rows.stride > 0 && i32::try_from(rows.values_stride).is_ok();
    let is_small = (2..=tuning::POOL_TALLEST.min(POOL_HEIGHT)).contains(&rows.size);
    if !(is_bytes && is_packed && is_stacked && is_small && is_unclipped(&columns) && is_unclipped(&rows))
        || patch::halves_in_vectors(problem)
    {
        return None;
    }
    let kernel = Reducer::of(problem).kernel_if_built("pool_")?;

    let (window, step) = (columns.size.checked_mul(lanes.len)?, columns.step.checked_mul(lanes.len)?);
    let fitting = |bytes: usize| Some(bytes.checked_sub(window)? / step + 1);
    let is_aligned = [problem.data as isize, rows.stride, batch.stride, (fitting(SEGMENT_BYTES)? * step) as isize]
        .iter()
        .all(|offset| offset % CHUNK_BYTES as isize == 0);
    let windows = fitting(if is_aligned { SEGMENT_BYTES } else { SEGMENT_BYTES - CHUNK_BYTES })?;
    let segments = columns.results.div_ceil(windows);
    let used_bytes = columns.results.checked_mul(window.min(step))? / segments;
    if 100 * used_bytes < tuning::POOL_LEAST_USE * SEGMENT_BYTES {
        return None;
    }

    let side_by_side = segments.checked_mul(batch.len)?;
    let busy_lines = side_by_side.saturating_mul(rows.results) / (device.multiprocessors * tuning::POOL_WARPS);
    let lines = tuning::POOL_ROWS.div_ceil(rows.size).min(busy_lines.max(1));
    // Under high windows, it costs little to finish lines that are not there.
    let lines = if rows.size < tuning::POOL_HIGH_WINDOW { lines.next_multiple_of(POOL_LINES) } else { lines };
    let strips = rows.results.div_ceil(lines);
    let warps = side_by_side.checked_mul(strips).filter(|&warps| warps <= MAX_BLOCKS - NARROW_BLOCK)?;
    // Few, high windows are better split, which this kernel cannot do.
    if warps * WARP < device.multiprocessors * tuning::BUSY_THREADS / 4 && rows.size > tuning::LOADS_WORTH_SPLITTING {
        return None;
    }
    let params = PoolParams {
        job: job::job(problem),
        segments: job::divisor(segments),
        strips: job::divisor(strips),
        warps: warps as u32,
        windows: windows as u32,
        lines: lines as u32,
        lanes_reciprocal: (1u32 << 31).div_ceil(lanes.len as u32),
    };
    let branch = if is_aligned { "aligned" } else { "shifted" };
    Some(Launch::new(kernel, branch, warps.div_ceil(NARROW_BLOCK / WARP), NARROW_BLOCK, &params).into())
}

fn is_unclipped(axis: &Axis) -> bool {
    axis.dilation == 1 && axis.start == 0 && axis.len > 0 && axis.taps(axis.results - 1).count == axis.size
}
