//! The `pool` kernel: windows of bytes that lie one below the other and are not clipped, with results that are bytes.

use super::reducer::Reducer;
use super::split::is_better_split;
use super::{DeviceTraits, Launch, MAX_BLOCKS, Plan, WARP, job, patch, tuning};
use crate::backend::cuda::params::{CHUNK_BYTES, NARROW_BLOCK, POOL_HEIGHT, POOL_LINES, POOL_MEAN_AREA, PoolParams};
use crate::problem::{Axis, Op, Problem};

const SEGMENT_BYTES: usize = WARP * CHUNK_BYTES;

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    if !applies(problem) || patch::halves_in_vectors(problem) {
        return None;
    }
    let [lanes, columns, rows, batch] = problem.axes;
    let kernel = Reducer::of(problem).kernel_if_built("pool_")?;

    let (window, step) = (columns.size.checked_mul(lanes.len)?, columns.step.checked_mul(lanes.len)?);
    let fitting = |bytes: usize| Some(bytes.checked_sub(window)? / step + 1);
    let is_aligned = [problem.data as isize, rows.stride, batch.stride, (fitting(SEGMENT_BYTES)? * step) as isize]
        .iter()
        .all(|offset| offset % CHUNK_BYTES as isize == 0);
    let windows = fitting(if is_aligned { SEGMENT_BYTES } else { SEGMENT_BYTES - CHUNK_BYTES })?;
    let segments = columns.results.div_ceil(windows);
    let used_bytes = columns.results.checked_mul(window.min(step))? / segments;
    // Windows of whole chunks would start on the same banks here, while `tile` folds them in registers.
    let is_folded = is_aligned && lanes.len == 1 && step.is_multiple_of(CHUNK_BYTES);
    if is_folded || 100 * used_bytes < tuning::POOL_LEAST_USE * SEGMENT_BYTES {
        return None;
    }

    let side_by_side = segments.checked_mul(batch.len)?;
    let busy_lines = side_by_side.saturating_mul(rows.results) / (device.multiprocessors * tuning::POOL_WARPS);
    let lines = tuning::POOL_ROWS.div_ceil(rows.size).min(busy_lines.max(1));
    let lines = if rows.size < tuning::POOL_HIGH_WINDOW { lines.next_multiple_of(POOL_LINES) } else { lines };
    let strips = rows.results.div_ceil(lines);
    let warps = side_by_side.checked_mul(strips).filter(|&warps| warps <= MAX_BLOCKS - NARROW_BLOCK)?;
    if is_better_split(warps * WARP, &rows, device) {
        return None;
    }
    let params = PoolParams {
        job: job::job(problem),
        segments: job::divisor(segments),
        strips: job::divisor(strips),
        warps: warps as u32,
        windows: windows as u32,
        lines: lines as u32,
        lanes_reciprocal: job::lanes_reciprocal(&lanes),
    };
    let branch = if is_aligned { "aligned" } else { "shifted" };
    Some(Launch::new(kernel, branch, warps.div_ceil(NARROW_BLOCK / WARP), NARROW_BLOCK, &params).into())
}

fn applies(problem: &Problem) -> bool {
    let [lanes, columns, rows, _] = &problem.axes;
    let is_unclipped =
        |axis: &Axis| (axis.dilation, axis.start) == (1, 0) && axis.taps(axis.results - 1).count == axis.size;
    let is_packed = (lanes.len == 1 || (lanes.stride, lanes.values_stride) == (1, 1))
        && [columns.stride, columns.values_stride] == [lanes.len as isize; 2];
    let is_stacked = rows.step == rows.size && (2..=POOL_HEIGHT).contains(&rows.size) && rows.stride > 0;
    let overlaps_little = columns.size.div_ceil(columns.step) <= rows.size.saturating_mul(tuning::POOL_TAPS_PER_BYTE);
    let suits_op =
        problem.op.is_extreme() || (problem.op == Op::Mean && columns.size.saturating_mul(rows.size) <= POOL_MEAN_AREA);
    problem.dtype.size() == 1
        && is_packed
        && is_stacked
        && overlaps_little
        && suits_op
        && problem.has_elements()
        && is_unclipped(columns)
        && is_unclipped(rows)
        && i32::try_from(rows.values_stride).is_ok()
        && !job::converts(problem)
}

#[cfg(test)]
mod tests {
    use super::super::plan;
    use super::*;
    use crate::problem::{Dtype, Input, Layout, Output, Scope, Window, WindowAxis};

    #[test]
    fn wide_windows_that_overlap_are_left_to_slide() {
        let layout = Layout { rows: 8192, cols: 8192, channels: 1, batch: 1, strides: [None; 4] };
        let input = Input::new(1 << 20, Dtype::U8, layout).unwrap();
        let output =
            Output { values: Some(1 << 44), dtype: Some(Dtype::U8), len: 1 << 26, indices: None, row_stride: None };
        let axis = |size, stride| WindowAxis { size, stride, pad_before: 0, pad_after: 0, dilation: 1 };
        for (cols, kernel) in [(axis(5, 1), "pool_"), (axis(100, 100), "pool_"), (axis(200, 1), "slide_")] {
            let scope = Scope::PerWindow(Window { rows: axis(2, 2), cols, ceil: false, count_padding: false });
            let problem = Problem::new(Op::Max, false, &input, &scope, &output).unwrap().unwrap();
            let plan =
                plan(&problem, &DeviceTraits { multiprocessors: 100, shared_bytes_per_block: 64 << 10 }).unwrap();
            assert!(plan.to_string().starts_with(kernel), "{problem}: {plan}");
        }
    }
}
