//! The walk over one line: any small windows, and the short rows that `short_rows` leaves, as windows over one long
//! line.

use super::Teams;
use crate::backend::cuda::catalog::{Branch, CHUNK_BYTES, Traversal};
use crate::backend::cuda::params::PoolingParams;
use crate::backend::cuda::plan::launch::{DeviceTraits, Launch, Plan, SECTOR_BYTES, WARP, are_aligned, threads_for};
use crate::backend::cuda::plan::reducer;
use crate::backend::cuda::tuning::{self, NARROW_BLOCK};
use crate::problem::{Axis, INNER, OUTER, Problem};

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let (problem, result_weight) = as_line_of_windows(problem)?;
    let [channels, inner, outer, batch] = problem.axes;
    let size = problem.dtype.size();
    let kernel = reducer::kernel(Traversal::Pooling, &problem)?;
    let slots = kernel.slots();
    let thread_elements = slots * kernel.chunks_per_thread();

    let line = Line { axis: inner, channels: channels.len, slots };
    let (window, step) = (inner.size.saturating_mul(channels.len), inner.step.saturating_mul(channels.len));
    let is_small = window.max(step) <= NARROW_BLOCK * thread_elements / tuning::POOLING_FEWEST_WINDOWS
        && inner.size.saturating_mul(outer.size) <= tuning::POOLING_WINDOW_ELEMENTS;
    if !is_small
        || (window * size >= tuning::POOLING_ROW_BYTES && outer.size == 1 && channels.len == 1 && step >= window)
        || step.saturating_sub(window) * size > tuning::GAP_BYTES.max(window * size)
    {
        return None;
    }

    let team = line.team(thread_elements);
    let (windows, fold) = (line.windows_in(team * thread_elements), line.fold());
    let (blocks, params) = Teams { threads: team, windows, lines: 1, fold }.launch(&problem, device)?;

    let results = windows * channels.len;
    let group = (team.min(WARP * results) / results).min(inner.size / fold / 2).max(1);
    let value_bytes = problem.output_dtype.size() as isize;
    let is_packed = inner.values_stride == channels.len as isize * value_bytes
        && (channels.len == 1 || channels.values_stride == value_bytes);
    let rounds_directly = reducer::rounds_to_element(kernel, &problem) || reducer::rounds_to_float(kernel, &problem);
    let aligned = are_aligned([problem.data as isize, outer.stride, batch.stride], CHUNK_BYTES);
    let mut params = PoolingParams {
        group_log2: group.ilog2(),
        aligned: aligned.into(),
        batches: (is_packed && rounds_directly && results > team).into(),
        row_start: inner.start as i64 * channels.len as i64,
        row_len: (inner.len * channels.len) as i64,
        ..params
    };
    params.job.inner.result_weight = result_weight;
    let branch = match (fold > 1, aligned) {
        (false, true) => Branch::Aligned,
        (false, false) => Branch::Shifted,
        (true, true) => Branch::Folded,
        (true, false) => Branch::FoldedShifted,
    };
    Some(Launch::new(kernel, branch, blocks, NARROW_BLOCK, &params).into())
}

/// The problem as several undilated windows along a contiguous inner axis, if it can be put so. Also what each result
/// must then add to an index, which the kernel counts from the start of that axis.
fn as_line_of_windows(problem: &Problem) -> Option<(Problem, i64)> {
    let size = problem.dtype.size() as isize;
    let [channels, inner, outer, batch] = problem.axes;
    if (channels.len > 1 && channels.stride != size) || !problem.has_elements() {
        return None;
    }
    let is_line = Some(inner.stride) == size.checked_mul(channels.len as isize) && inner.dilation == 1;
    if is_line && inner.results > 1 {
        return Some((*problem, 0));
    }
    if channels.len >= WARP && inner.size < tuning::INTERLEAVED_FEWEST_TAPS && outer.is_kept() && batch.len == 1 {
        // Many channels with hardly any taps are windows one column wide.
        return Some((Problem { axes: [Axis::UNIT, channels, inner, outer], ..*problem }, 0));
    }
    if is_line { rows_as_windows(problem) } else { None }
}

/// Turns whole rows that follow each other closely into windows over one line.
fn rows_as_windows(problem: &Problem) -> Option<(Problem, i64)> {
    let [_, row, rows, _] = problem.axes;
    let gap = rows.stride.checked_sub(row.stride.checked_mul(row.len as isize)?)?;
    let is_close = (0..=tuning::GAP_BYTES as isize).contains(&gap) && gap % row.stride == 0;
    if !(row.is_whole() && rows.is_kept() && rows.len > 1 && is_close) {
        return None;
    }
    let step = (rows.stride / row.stride) as usize;
    let Axis { results, values_stride, indices_stride, .. } = rows;
    let mut line = *problem;
    line.axes[INNER] =
        Axis { len: (results - 1) * step + row.len, step, results, values_stride, indices_stride, ..row };
    line.axes[OUTER] = Axis::UNIT;
    Some((line, rows.index_weight - step as i64 * row.index_weight))
}

/// A row of windows, measured in elements.
struct Line {
    axis: Axis,
    channels: usize,
    /// Elements in a chunk.
    slots: usize,
}

impl Line {
    fn reach(&self, windows: usize) -> usize {
        ((windows - 1) * self.axis.step + self.axis.size) * self.channels
    }

    /// How many windows a segment has, where its team loads `capacity` elements; 0 if not even one fits.
    fn windows_in(&self, capacity: usize) -> usize {
        let step = self.axis.step * self.channels;
        let fitting = |lead: usize| capacity.checked_sub(lead + self.reach(1)).map_or(0, |room| room / step + 1);
        // Loads begin at a chunk's boundary, so a segment that starts between two loses some room.
        let first_lead = (self.axis.start * self.channels as isize).rem_euclid(self.slots as isize) as usize;
        if fitting(first_lead) >= self.axis.results {
            return self.axis.results;
        }
        let sector = SECTOR_BYTES / size_of::<f32>();
        let trimmed = |windows: usize| {
            if windows >= tuning::POOLING_TRIMMED_WINDOWS { windows / sector * sector } else { windows }
        };
        let windows = trimmed(fitting(first_lead));
        if (windows * step).is_multiple_of(self.slots) { windows } else { trimmed(fitting(self.slots - 1)) }
    }

    /// The smallest team that wastes little on halos and ragged ends. Up to a warp, it needs no barrier.
    fn team(&self, thread_elements: usize) -> usize {
        let threads_per_row = |team: usize| match self.windows_in(team * thread_elements) {
            0 => usize::MAX,
            windows => self.axis.results.div_ceil(windows).saturating_mul(team),
        };
        let smallest = threads_for(self.reach(self.axis.results), thread_elements, WARP);
        let teams = (smallest.ilog2()..=NARROW_BLOCK.ilog2()).map(|log| 1 << log);
        let fewest = teams.clone().map(threads_per_row).min().unwrap_or(0);
        teams
            .into_iter()
            .find(|&team| threads_per_row(team) - fewest <= fewest / tuning::POOLING_WASTE)
            .unwrap_or(NARROW_BLOCK)
    }

    /// How many neighbouring elements merge before they go to shared memory: a power of two within a chunk, on whose
    /// multiples every window begins and ends.
    fn fold(&self) -> usize {
        let Axis { size, step, start, .. } = self.axis;
        if self.channels > 1 { 1 } else { 1 << (self.slots | size | step | start.unsigned_abs()).trailing_zeros() }
    }
}
