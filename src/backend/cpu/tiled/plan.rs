//! Cuts a problem into tiles whose work space fits the caches. A pure function of the problem and its kernels.

use std::array;

use num_integer::gcd;

use crate::backend::cpu::vector::{Kernels, MOST_STEPS, Rules, Tiers};
use crate::problem::{Axis, INNER, OUTER, Problem};

/// The sizes that shape a plan, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The states that pass through the loops together.
    pub line: usize,
    /// The most for one row of a sheet, which large sliding windows stretch.
    pub longest_row: usize,
    /// The most for a whole sheet.
    pub sheet: usize,
    /// The most for the partial results of a split problem.
    pub partials: usize,
    /// The input that is worth handing to another thread.
    pub task: usize,
    /// The least that a window reads in each row for a call of its own to pay.
    pub long_window: usize,
    /// No size, but the number of windows that must hold each element for running sums to pay.
    pub running_overlap: usize,
}

impl Tuning {
    pub const DEFAULT: Self = Self {
        // Three such lines are live at once, and the smallest first-level caches hold 32 KiB.
        line: 16 << 10,
        longest_row: 4 << 20,
        sheet: 32 << 20,
        partials: 1 << 20,
        // Takes longer to read than a sleeping thread takes to wake.
        task: 256 << 10,
        long_window: 512,
        // With data around zero, the cost of redoing results grows as the square of this.
        running_overlap: 1000,
    };
}

/// How the elements along [`INNER`] enter a row of states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loading {
    /// Each has its own state, and neighbouring windows share them.
    Spread,
    /// Each window has states for this many positions, and its taps wrap around over them.
    Wrapped(usize),
    /// Wrapped, where each window is one contiguous row, so that one call takes many windows.
    Rows(usize),
}

pub struct Plan {
    pub problem: Problem,
    pub rules: Rules,
    pub tiers: Tiers,
    pub loading: Loading,
    /// How many windows along [`OUTER`] share their work on the rows that all of them hold.
    pub group: usize,
    /// How many rows of a sheet are reduced across together.
    pub stack: usize,
    /// A tile's results along each axis.
    pub shape: [usize; 4],
    /// How many tiles lie along each axis.
    counts: [usize; 4],
    /// The slot of a whole axis, and into how many parts each tile is split along it.
    pub split: Option<(usize, usize)>,
    pub tiles_per_task: usize,
}

impl Plan {
    /// The problem is normalised and has elements.
    pub fn new(mut problem: Problem, mut tiers: Tiers, tuning: &Tuning) -> Self {
        let size = problem.dtype.size();
        let line = (tuning.line / tiers.first().state_bytes()).max(1);
        let longest_row = tuning.longest_row / tiers.sure.state_bytes();
        if is_better_transposed(&problem, longest_row) {
            problem.axes.swap(INNER, OUTER);
        }
        let [_, x, y, _] = problem.axes;
        let spread_span = spread_span(&x);
        let span_and_halo = if overlap(&x) > 1 { spread_span.saturating_mul(4) } else { spread_span };
        let usable_lanes = usable_lanes(&problem);
        let spread_lanes = even_share(usable_lanes, (line / span_and_halo).max(64));
        let fits = spread_span.saturating_add(x.step) <= longest_row / spread_lanes;

        let task = (tuning.task / size).max(1);
        let (loading, tile_lanes, columns, positions);
        if let Some(width) = row_width(&problem, tiers.first()) {
            (loading, tile_lanes, columns, positions) = (Loading::Rows(width), 1, 1, width);
        } else if !fits || is_better_wrapped(&problem, tuning) {
            tile_lanes = even_share(usable_lanes, line);
            let width = wrap_width(&problem, tile_lanes, tiers.first().lanes);
            let window = x.most_taps() * y.most_taps() * tile_lanes;
            columns = even_share(x.results, (line / (width * tile_lanes)).min(task / window));
            (loading, positions) = (Loading::Wrapped(width), columns * width);
        } else {
            tile_lanes = spread_lanes;
            let room = (line / tile_lanes).max(span_and_halo).min(longest_row / tile_lanes);
            columns = even_share(x.results, (room - spread_span) / x.step + 1);
            (loading, positions) = (Loading::Spread, (columns - 1) * x.step + spread_span);
        }

        let row = positions * tile_lanes;
        let row_elements = tile_lanes * elements_under(&x, columns);
        let most_rows = (tuning.sheet / tiers.sure.state_bytes() / row).max(1);
        // With less overlap, reading the shared rows again costs less than keeping them.
        let group = if y.dilation == 1 && overlap(&y) > 4 { y.size.div_ceil(y.step).min(most_rows) } else { 1 };
        let stack = (line / row).min(task / (row_elements * fresh_taps(&y))).clamp(1, y.results);
        let rows = (group * (stack / group).max(1)).min(y.results);

        let shape = [tile_lanes, columns, rows, 1];
        let counts = array::from_fn(|slot| problem.axes[slot].results.div_ceil(shape[slot]));
        let tiles: usize = counts.iter().product();
        let tile_elements = row_elements * elements_under(&y, rows);
        let tile_results = tile_lanes * columns * rows;
        let most_parts = (tile_elements / task)
            .min(tuning.partials / tiers.sure.state_bytes() / tile_results / tiles)
            .min(MOST_TASKS / tiles);
        let split = [OUTER, INNER]
            .into_iter()
            .filter(|&slot| problem.axes[slot].is_whole() && rows <= stack && !matches!(loading, Loading::Rows(_)))
            .map(|slot| (slot, most_parts.min(problem.axes[slot].len)))
            .filter(|&(_, parts)| parts > 1)
            .reduce(|outer, inner| if inner.1 > 8 * outer.1 { inner } else { outer });
        let tiles_per_task = (task / tile_elements.max(tile_results)).max(tiles.div_ceil(MOST_TASKS));
        let runs = loading == Loading::Spread && split.is_none() && (x.dilation, y.dilation) == (1, 1);
        tiers.fixed_point.take_if(|_| !runs || overlap(&x) * overlap(&y) < tuning.running_overlap);
        Self { problem, rules: Rules::of(&problem), tiers, loading, group, stack, shape, counts, split, tiles_per_task }
    }

    pub fn tiles(&self) -> usize {
        self.counts.iter().product()
    }

    /// Tiles are numbered in the order of the memory.
    pub fn tile(&self, mut number: usize) -> Problem {
        let mut tile = self.problem;
        for slot in (0..4).filter(|&slot| self.counts[slot] > 1) {
            let first = number % self.counts[slot] * self.shape[slot];
            number /= self.counts[slot];
            tile = tile.select(slot, first..(first + self.shape[slot]).min(tile.axes[slot].results));
        }
        tile
    }

    pub fn name(&self) -> &'static str {
        match (self.loading, self.group > 1, self.split.is_some()) {
            _ if self.tiers.fixed_point.is_some() => "running",
            (Loading::Rows(_), ..) => "rows",
            (Loading::Spread, false, false) => "spread",
            (Loading::Spread, false, true) => "spread:split",
            (Loading::Spread, true, _) => "spread:grouped",
            (Loading::Wrapped(_), false, false) => "wrapped",
            (Loading::Wrapped(_), false, true) => "wrapped:split",
            (Loading::Wrapped(_), true, _) => "wrapped:grouped",
        }
    }
}

/// Enough to keep any number of threads evenly busy; more would only cut the runs of memory shorter.
const MOST_TASKS: usize = 1024;

/// How many windows hold an element, roughly.
fn overlap(axis: &Axis) -> usize {
    axis.results.min(axis.size.div_ceil(axis.step))
}

/// The taps that a window adds to those of the window before it.
fn fresh_taps(axis: &Axis) -> usize {
    if axis.results == 1 { axis.most_taps() } else { axis.most_taps().min(axis.step) }
}

/// The elements that some windows in a row read.
fn elements_under(axis: &Axis, windows: usize) -> usize {
    axis.len.min(((windows - 1).saturating_mul(fresh_taps(axis))).saturating_add(axis.most_taps()))
}

/// The span of a window, less the padding that no window of the axis gets past.
fn spread_span(x: &Axis) -> usize {
    if x.dilation == 1 { x.size.min(x.len.saturating_add((x.results - 1) * x.step)) } else { x.span() }
}

/// The size of the fewest equal shares of `total` that are at most `most`, or 1.
fn even_share(total: usize, most: usize) -> usize {
    total.div_ceil(total.div_ceil(most.max(1)))
}

/// Lanes share a line only where they are the faster axis in memory.
fn usable_lanes(problem: &Problem) -> usize {
    let [lanes, x, y, _] = &problem.axes;
    let is_slower_than =
        |axis: &Axis| axis.len > 1 && (1..lanes.stride.unsigned_abs()).contains(&axis.stride.unsigned_abs());
    if is_slower_than(x) || is_slower_than(y) { 1 } else { lanes.len }
}

/// Whether [`INNER`] and [`OUTER`] should change places, although the first is the faster in memory.
fn is_better_transposed(problem: &Problem, longest_row: usize) -> bool {
    let [_, x, y, _] = &problem.axes;
    let lanes = usable_lanes(problem);
    let is_packed_rows = x.is_whole() && y.is_kept() && x.stride.checked_mul(x.len as isize) == Some(y.stride);
    let is_narrow = x.len * lanes < 8 && y.results > 8 && !is_packed_rows;
    let slides_wide_lanes = overlap(x) > 2 && y.is_kept() && lanes >= 32;
    let is_too_long = |axis| overlap(axis) > 2 && spread_span(axis) > longest_row / 2 / lanes.min(64);
    is_narrow || slides_wide_lanes || (is_too_long(x) && !is_too_long(y))
}

/// For contiguous rows of middling length. Short packed ones that halve evenly fold faster than they wrap.
fn row_width(problem: &Problem, kernels: &Kernels) -> Option<usize> {
    let [lanes, x, y, _] = &problem.axes;
    let size = problem.dtype.size();
    let [wide, narrow] = kernels.wrap_widths();
    let folds = y.stride == (x.len * size) as isize && x.len >> x.len.trailing_zeros() <= 3 && x.len <= wide;
    let applies = lanes.len == 1 && x.is_whole() && y.is_kept() && x.stride == size as isize && !folds;
    (applies && (narrow..=MOST_STEPS * wide).contains(&x.len)).then_some(if x.len >= wide { wide } else { narrow })
}

fn is_better_wrapped(problem: &Problem, tuning: &Tuning) -> bool {
    let [_, x, y, _] = &problem.axes;
    let (lanes, taps) = (usable_lanes(problem), x.most_taps());
    let position_bytes = lanes * problem.dtype.size();
    // Spread rows that have been reduced down first cost little to reduce across.
    let rows_per_line = fresh_taps(y).min(8);
    let is_long = taps * position_bytes >= tuning.long_window * rows_per_line;
    let is_sparse = (spread_span(x) / x.results).saturating_add(x.step) / 4 > taps + 32 / lanes;
    is_sparse || (overlap(x) <= 2 && taps > 1 && (is_long || position_bytes >= tuning.long_window / 2))
}

/// Enough positions to fill the vectors, and few enough that a window wraps several times.
fn wrap_width(problem: &Problem, lanes: usize, vector_lanes: usize) -> usize {
    let x = &problem.axes[INNER];
    let is_contiguous = x.dilation == 1 && x.stride == (lanes * problem.dtype.size()) as isize;
    if !is_contiguous && lanes >= 16 {
        return 1;
    }
    let filling = vector_lanes / gcd(lanes, vector_lanes);
    let long = (4 * vector_lanes).div_ceil(lanes).next_power_of_two();
    long.min(1 << (x.most_taps() / 32).max(filling.min(x.most_taps() / 2)).max(1).ilog2())
}
