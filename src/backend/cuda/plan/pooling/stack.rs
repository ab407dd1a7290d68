//! The walk down a stack of lines: windows of bytes that lie one below the other and are not clipped, with results that
//! are bytes.

use super::Teams;
use crate::backend::cuda::catalog::{Branch, CHUNK_BYTES, Traversal};
use crate::backend::cuda::params::PACKED_COLUMN_ROWS;
use crate::backend::cuda::plan::launch::{DeviceTraits, Launch, Plan, WARP, are_aligned};
use crate::backend::cuda::plan::reducer;
use crate::backend::cuda::tuning::{self, NARROW_BLOCK, STACK_LINES};
use crate::problem::{Axis, Problem};

const SEGMENT_BYTES: usize = WARP * CHUNK_BYTES;

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let kernel = reducer::kernel(Traversal::StackedPooling, problem)?;
    if !applies(problem) || !reducer::rounds_to_element(kernel, problem) {
        return None;
    }
    let [channels, columns, rows, batch] = problem.axes;

    let (window, step) = (columns.size.checked_mul(channels.len)?, columns.step.checked_mul(channels.len)?);
    let fitting = |bytes: usize| Some(bytes.checked_sub(window)? / step + 1);
    let offsets = [problem.data as isize, rows.stride, batch.stride, (fitting(SEGMENT_BYTES)? * step) as isize];
    let is_aligned = are_aligned(offsets, CHUNK_BYTES);
    let windows = fitting(if is_aligned { SEGMENT_BYTES } else { SEGMENT_BYTES - CHUNK_BYTES })?;
    let segments = columns.results.div_ceil(windows);
    let used_bytes = columns.results.checked_mul(window.min(step))? / segments;
    // Windows of whole chunks would start on the same banks here, while the walk over one line folds them in registers.
    let is_folded = is_aligned && channels.len == 1 && step.is_multiple_of(CHUNK_BYTES);
    if is_folded || 100 * used_bytes < tuning::STACK_LEAST_USE * SEGMENT_BYTES {
        return None;
    }

    let side_by_side = segments.checked_mul(batch.len)?;
    let busy_lines = side_by_side.saturating_mul(rows.results) / (device.multiprocessors * tuning::STACK_WARPS);
    let lines = tuning::STACK_ROWS.div_ceil(rows.size).min(busy_lines.max(1));
    let lines = if rows.size < tuning::STACK_HIGH_WINDOW { lines.next_multiple_of(STACK_LINES) } else { lines };
    let (blocks, params) = Teams { threads: WARP, windows, lines, fold: 1 }.launch(problem, device)?;
    let branch = if is_aligned { Branch::Stacked } else { Branch::StackedShifted };
    Some(Launch::new(kernel, branch, blocks, NARROW_BLOCK, &params).into())
}

fn applies(problem: &Problem) -> bool {
    let [channels, columns, rows, _] = &problem.axes;
    let is_unclipped =
        |axis: &Axis| (axis.dilation, axis.start) == (1, 0) && axis.taps(axis.results - 1).count == axis.size;
    let is_packed = (channels.len == 1 || (channels.stride, channels.values_stride) == (1, 1))
        && [columns.stride, columns.values_stride] == [channels.len as isize; 2];
    let is_stacked = rows.step == rows.size && (2..=PACKED_COLUMN_ROWS).contains(&rows.size) && rows.stride > 0;
    let overlaps_little = columns.size.div_ceil(columns.step) <= rows.size.saturating_mul(tuning::STACK_TAPS_PER_BYTE);
    let is_cheap = problem.op.reduction().selects() || columns.size.saturating_mul(rows.size) <= tuning::STACK_SUM_AREA;
    is_packed
        && is_cheap
        && is_stacked
        && overlaps_little
        && problem.has_elements()
        && is_unclipped(columns)
        && is_unclipped(rows)
        && i32::try_from(rows.values_stride).is_ok()
}
