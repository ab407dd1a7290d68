//! Rewrites problems that no traversal suits into some that one does.

use super::launch::{DeviceTraits, SECTOR_BYTES};
use crate::backend::cuda::tuning;
use crate::problem::{Axis, BATCH, INNER, OUTER, Problem};

/// The first of these axes whose dilated windows share so many elements that its phases are worth launches of their own.
pub fn axis_with_phases<const N: usize>(problem: &Problem, axes: [usize; N], device: &DeviceTraits) -> Option<usize> {
    let taps = problem.results() as f64 * problem.most_taps() as f64;
    let affordable = (taps / (device.multiprocessors * tuning::TAPS_WORTH_A_LAUNCH) as f64) as usize;
    axes.into_iter().find(|&axis_index| {
        let axis = &problem.axes[axis_index];
        let most = affordable.min(tuning::MOST_PHASE_LAUNCHES);
        axis.phases_overlap() && problem.phases(axis_index).nth(most).is_none()
    })
}

/// Cuts a long axis into overlapping segments that stand side by side, where the others are too short to fill a block.
/// Returns those, and the results before and after them, which include all whose windows are clipped.
pub fn segments(problem: &Problem) -> Option<(Problem, impl Iterator<Item = Problem>)> {
    let [channels, inner, outer, batch] = problem.axes;
    let is_line = channels.len <= tuning::SEGMENTED_WIDTH
        && outer.is_kept()
        && outer.len < tuning::SEGMENTED_LINES
        && (outer.len == 1 || batch.len == 1);
    let is_narrow = !outer.is_kept() && channels.len * inner.len <= tuning::SEGMENTED_WIDTH && batch.len == 1;
    let long = if is_line { INNER } else { is_narrow.then_some(OUTER)? };
    let axis = problem.axes[long];
    let unclipped = axis.unclipped();
    let least = (axis.size / axis.step).saturating_mul(tuning::WINDOWS_PER_SEGMENT).max(tuning::SEGMENT_RESULTS);
    let results = least.min(unclipped.len() / tuning::FEWEST_SEGMENTS) / SECTOR_BYTES * SECTOR_BYTES;
    if axis.dilation != 1
        || !axis.overlaps()
        || results * axis.step < axis.size.max(tuning::SEGMENT_RESULTS / tuning::FEWEST_SEGMENTS)
    {
        return None;
    }
    // The segments' results then keep the alignment of the first.
    let first = unclipped.start.next_multiple_of(SECTOR_BYTES);
    let count = (unclipped.end - first) / results;
    let mut middle = problem.select(long, first..first + results);
    let apart = results * axis.step;
    let side_by_side = Axis {
        index_weight: axis.index_weight * apart as i64,
        values_stride: axis.values_stride * results as isize,
        indices_stride: axis.indices_stride * results as isize,
        ..Axis::kept(count, axis.stride * apart as isize)
    };
    let (segment, others) = (middle.axes[long], if outer.len == 1 { batch } else { outer });
    if !is_line {
        middle.axes[BATCH] = side_by_side;
    } else if channels.len * problem.dtype.size() >= SECTOR_BYTES {
        // Pixels that fill sectors may lie apart, and sliding down columns needs no halo.
        middle.axes = [channels, side_by_side, segment, others];
    } else {
        middle.axes = [channels, segment, side_by_side, others];
    }
    let ends = [0..first, first + count * results..axis.results].into_iter().filter(|range| !range.is_empty());
    Some((middle, ends.map(move |range| problem.select(long, range))))
}
