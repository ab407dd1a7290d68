//! Cuts a problem into tiles for running sums. A pure function of the problem and its terms.

use super::terms::Terms;
use crate::backend::cpu::arithmetic::{MOST_TERMS, Scale, most_integers};
use crate::backend::cpu::memory::HostProblem;
use crate::backend::cpu::reducers::sum_bits;
use crate::backend::cpu::sheet::Sheet;
use crate::backend::cpu::tiles::{Tiles, even_share, overlap, spread_span, usable_channels};
use crate::backend::cpu::tuning::{
    ENOUGH_TILES, LEAST_RUN_STEP, LEAST_RUNNING_CHANNELS, LEAST_SPANS_PER_SIGNAL, LEAST_STACK, LeastOverlaps,
    MOST_IDLE_POSITIONS, MOST_REREADS_ACROSS, SPANS_PER_RUNNING_TILE, SPANS_PER_TILE, Tuning,
};
use crate::problem::{Axis, Dtype, INNER, OUTER, Problem, Reduction};

pub struct Plan<'a> {
    /// The windows run along [`OUTER`], which is not dilated.
    pub tiles: Tiles,
    pub terms: &'a dyn Terms,
    /// Those of a sieve's flags, where the results need their sums.
    pub counts: Option<&'a dyn Terms>,
    /// How many rows pass through the loops together.
    pub stack: usize,
    /// How many rows at each end of a tile its scale is guessed from.
    pub sample: usize,
    pub tiles_per_task: usize,
}

/// Whether the windows overlap enough, and their sums fit the terms' integers.
pub fn pays(problem: &HostProblem, tuning: &Tuning) -> bool {
    let [_, x, y, _] = &problem.axes;
    let LeastOverlaps { costly_states, costly_elements, others, strided } = tuning.running_overlaps;
    let least = match problem.dtype {
        Dtype::F64 | Dtype::U64 | Dtype::I64 => costly_states,
        Dtype::U8 | Dtype::I8 if sum_bits(problem) <= u16::BITS => costly_states,
        Dtype::F16 => costly_elements,
        Dtype::F32 | Dtype::Bf16 if problem.skip_nan => costly_elements,
        Dtype::F32 | Dtype::Bf16 | Dtype::U8 | Dtype::I8 | Dtype::U16 | Dtype::I16 | Dtype::U32 | Dtype::I32 => {
            if x.step == 1 { others } else { strided }
        }
    };
    // The tiled traversal's sums of integers are exact too, and it adds up a long run of them in registers.
    let adds_runs = !problem.dtype.is_float() && overlap(x) <= MOST_REREADS_ACROSS && x.most_taps() >= LEAST_RUN_STEP;
    let fits_moments = problem.most_taps() <= most_integers(problem.dtype);
    let fits = problem.most_taps() <= MOST_TERMS && (problem.reduction() != Reduction::Moments || fits_moments);
    overlap(x) * overlap(y) >= least && !adds_runs && fits
}

impl<'a> Plan<'a> {
    /// The problem is normalised and has elements. `None` where the windows can run along neither axis.
    pub fn new(
        mut problem: Problem,
        terms: &'a dyn Terms,
        counts: Option<&'a dyn Terms>,
        tuning: &Tuning,
    ) -> Option<Self> {
        let line = (tuning.running_line / terms.layout(&Scale::default()).field_bytes).max(1);
        let usable_channels = usable_channels(&problem);
        let [_, x, y, _] = &problem.axes;
        let is_possible = |across, down| spread_span(across) <= tuning.longest_running_row && can_run_along(down);
        // A halo costs nothing along the axis that the windows run along, so a long window on one axis runs there.
        let is_signal = x.len / LEAST_SPANS_PER_SIGNAL >= spread_span(x) || usable_channels >= LEAST_RUNNING_CHANNELS;
        let is_long =
            y.size == 1 && is_signal && spread_span(x).saturating_mul(usable_channels) > line / SPANS_PER_TILE;
        // Otherwise that reads against the grain of the memory, which only a large overlap there repays.
        let is_forced = !is_possible(x, y) && overlap(x) > MOST_REREADS_ACROSS;
        let is_transposed = is_possible(y, x) && (is_long || is_forced);
        if is_transposed {
            problem.axes.swap(INNER, OUTER);
        } else if !is_possible(x, y) {
            return None;
        }

        let [_, x, y, _] = &problem.axes;
        let span = spread_span(x);
        let positions = (x.results - 1).saturating_mul(x.step).saturating_add(span);
        let least_positions = if is_transposed && x.size == 1 {
            1
        } else {
            positions.min(span * SPANS_PER_TILE).min(2 * tuning.longest_running_row)
        };
        let most_channels = (line / least_positions).max(LEAST_RUNNING_CHANNELS.min(tuning.longest_running_row / span));
        let channels = even_share(usable_channels, most_channels);
        let room = if is_transposed && x.size == 1 { 1 } else { least_positions.max(line / channels) };
        let columns = even_share(x.results, (room - span) / x.step + 1);
        let row = channels * ((columns - 1) * x.step + span);

        let task = (tuning.task / problem.dtype.size()).max(1);
        let strips = Tiles::new(problem, [channels, columns, y.results, 1]).count();
        let rows = if y.step > y.size {
            1
        } else {
            let even_load = y.results.div_ceil(ENOUGH_TILES.div_ceil(strips));
            let window = y.most_taps().div_ceil(y.step);
            even_share(y.results, even_load.clamp(window, SPANS_PER_RUNNING_TILE * window).max(task / row / y.step))
        };
        let tiles = Tiles::new(problem, [channels, columns, rows, 1]);
        let stack =
            if line / row < LEAST_STACK { 1 } else { line / Sheet::spread(&tiles.get(0)).row_stride().min(line) };
        let tile_rows = y.len.min((rows - 1) * y.step + y.most_taps()).max(rows);
        let (sample, tiles_per_task) = (tuning.sample.div_ceil(row), task / row / tile_rows);
        Some(Self { tiles, terms, counts, stack, sample, tiles_per_task })
    }

    pub fn name(&self) -> &'static str {
        if self.stack == 1 { "running" } else { "running:stacked" }
    }
}

/// The windows move a position at a time, so they must not spend most of those in the padding.
fn can_run_along(y: &Axis) -> bool {
    y.dilation == 1 && (y.results - 1) * y.step / MOST_IDLE_POSITIONS <= y.len + y.results
}
