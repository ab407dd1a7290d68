//! The `tile` kernel: small windows, and the short rows that `rows` leaves, as windows over one long line.

use super::reducer::Reducer;
use super::split::is_better_split;
use super::{DeviceTraits, Launch, MAX_BLOCKS, Plan, WARP, job, threads_for, tuning};
use crate::backend::cuda::params::{
    CHUNK_BYTES, LOADS_IN_FLIGHT, NARROW_BLOCK, SHORT_SUM_HALVES, TILE_STATE_BYTES, TILE_WINDOW_ELEMENTS, TileParams,
};
use crate::problem::{Axis, INNER, OUTER, Problem};

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let (problem, result_weight) = as_line_of_windows(problem)?;
    let [lanes, inner, outer, batch] = problem.axes;
    let size = problem.dtype.size();
    let reducer = Reducer::of(&problem);
    let slots = CHUNK_BYTES / size;
    let thread_elements = slots * (TILE_STATE_BYTES / (slots * reducer.small_state_bytes)).clamp(1, LOADS_IN_FLIGHT);

    let line = Line { axis: inner, lanes: lanes.len, slots };
    let (window, step) = (inner.size.saturating_mul(lanes.len), inner.step.saturating_mul(lanes.len));
    let is_small = window.max(step) <= NARROW_BLOCK * thread_elements / tuning::TILE_FEWEST_WINDOWS
        && inner.size.saturating_mul(outer.size)
            <= if reducer.is_quick_f16() { SHORT_SUM_HALVES } else { TILE_WINDOW_ELEMENTS };
    if !is_small
        || (window * size >= tuning::TILE_ROW_BYTES && outer.size == 1 && lanes.len == 1 && step >= window)
        || step.saturating_sub(window) * size > tuning::GAP_BYTES.max(window * size)
    {
        return None;
    }

    let team = line.team(thread_elements);
    let windows = line.windows_in(team * thread_elements);
    let segments = inner.results.div_ceil(windows);
    let teams = segments * outer.results * batch.results;

    if teams > MAX_BLOCKS - NARROW_BLOCK || is_better_split(teams * team, &outer, device) {
        return None;
    }

    let fold = line.fold();
    let results = windows * lanes.len;
    let sharers = (team.min(WARP * results) / results).min(inner.size / fold / 2).max(1);
    let is_packed =
        inner.values_stride == (lanes.len * size) as isize && (lanes.len == 1 || lanes.values_stride == size as isize);
    let batches = is_packed && !job::converts(&problem) && results > team;
    let aligned = [problem.data as isize, outer.stride, batch.stride].iter().all(|at| at % CHUNK_BYTES as isize == 0);
    let mut job = job::job(&problem);
    job.inner.result_weight = result_weight;
    let params = TileParams {
        job,
        segments: job::divisor(segments),
        teams: teams as u64,
        windows: windows as u32,
        step: step as u32,
        size: window as u32,
        team_log2: team.ilog2(),
        sharers_log2: sharers.ilog2(),
        fold_log2: fold.ilog2(),
        state_step: (step / fold) as u32,
        state_size: (window / fold) as u32,
        aligned: aligned.into(),
        lanes_reciprocal: job::lanes_reciprocal(&lanes),
        results: results as u32,
        batches: batches.into(),
        row_start: inner.start as i64 * lanes.len as i64,
        row_len: (inner.len * lanes.len) as i64,
    };
    let branch = match (fold > 1, aligned) {
        (false, true) => "aligned",
        (false, false) => "shifted",
        (true, true) => "folded",
        (true, false) => "folded-shifted",
    };
    Some(
        Launch::new(reducer.kernel("tile_"), branch, teams.div_ceil(NARROW_BLOCK / team), NARROW_BLOCK, &params).into(),
    )
}

/// The problem as several undilated windows along a contiguous inner axis, if it can be put so. Also what each result
/// must then add to an index, which the kernel counts from the start of that axis.
fn as_line_of_windows(problem: &Problem) -> Option<(Problem, i64)> {
    let size = problem.dtype.size() as isize;
    let [lanes, inner, outer, batch] = problem.axes;
    if (lanes.len > 1 && lanes.stride != size) || !problem.has_elements() {
        return None;
    }
    let is_line = Some(inner.stride) == size.checked_mul(lanes.len as isize) && inner.dilation == 1;
    if is_line && inner.results > 1 {
        return Some((*problem, 0));
    }
    if lanes.len >= WARP && inner.size < tuning::ACROSS_FEWEST_TAPS && outer.is_kept() && batch.len == 1 {
        // Many lanes with hardly any taps are windows one column wide.
        return Some((Problem { axes: [Axis::UNIT, lanes, inner, outer], ..*problem }, 0));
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
    lanes: usize,
    /// Elements in a chunk.
    slots: usize,
}

impl Line {
    fn reach(&self, windows: usize) -> usize {
        ((windows - 1) * self.axis.step + self.axis.size) * self.lanes
    }

    /// How many windows a segment has, where its team loads `capacity` elements; 0 if not even one fits.
    fn windows_in(&self, capacity: usize) -> usize {
        let step = self.axis.step * self.lanes;
        let fitting = |lead: usize| capacity.checked_sub(lead + self.reach(1)).map_or(0, |room| room / step + 1);
        // Loads begin at a chunk's boundary, so a segment that starts between two loses some room.
        let first_lead = (self.axis.start * self.lanes as isize).rem_euclid(self.slots as isize) as usize;
        if fitting(first_lead) >= self.axis.results {
            return self.axis.results;
        }
        // Eight results more or less decide whether segments write whole sectors.
        let trimmed = |windows: usize| if windows >= 64 { windows / 8 * 8 } else { windows };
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
            .find(|&team| threads_per_row(team) - fewest <= fewest / tuning::TILE_WASTE)
            .unwrap_or(NARROW_BLOCK)
    }

    /// How many neighbouring elements merge before they go to shared memory: a power of two within a chunk, on whose
    /// multiples every window begins and ends.
    fn fold(&self) -> usize {
        let Axis { size, step, start, .. } = self.axis;
        if self.lanes > 1 { 1 } else { 1 << (self.slots | size | step | start.unsigned_abs()).trailing_zeros() }
    }
}
