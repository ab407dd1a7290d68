//! Cuts a problem into tiles whose work space fits the caches. A pure function of the problem and its reducers.

use std::num::NonZeroUsize;

use num_integer::gcd;

use super::loops::wrap_widths;
use super::tiers::{Tier, Tiers};
use crate::backend::cpu::reducers::MOST_FRAGMENTS;
use crate::backend::cpu::sheet::Loading;
use crate::backend::cpu::tiles::{Tiles, even_share, overlap, spread_span, usable_channels};
use crate::backend::cpu::tuning::{
    CALL_COST, CHUNKS_PER_WRAP, INNER_SPLIT_GAIN, LEAST_COILED_LINES, LEAST_PADDED_STACK, LEAST_TILE_CHANNELS,
    MOST_REREADS_ACROSS, MOST_REREADS_DOWN, MOST_ROWS_PER_LINE, MOST_TASKS, NARROW_ROW, ROWS_PER_CALL, SHORTEST_RUN,
    SIFTED_TILE_BYTES, SPANS_PER_TILE, SPARSE_RATIO, TURNS_PER_LINE, Tuning, WIDE_CHANNELS, WRAPS_PER_WINDOW,
};
use crate::backend::isa::InstructionSet;
use crate::problem::{Axis, INNER, OUTER, Problem};

/// Each tile is split into this many parts along a whole axis.
#[derive(Clone, Copy)]
pub struct Split {
    pub axis: usize,
    pub parts: usize,
}

pub struct Plan<'a> {
    pub tiles: Tiles,
    pub tiers: Tiers<'a>,
    pub loading: Loading,
    /// Where the rows of wrapped windows go through the loops for blocks: the instruction set for those.
    pub runs: Option<InstructionSet>,
    /// How many windows along [`OUTER`] share their work on the rows that all of them hold.
    pub group: usize,
    /// How many rows of a sheet are reduced across together; or how many windows, where it is coiled.
    pub stack: usize,
    pub split: Option<Split>,
    pub tiles_per_task: usize,
}

impl<'a> Plan<'a> {
    /// The problem is normalised and has elements.
    pub fn new(
        mut problem: Problem,
        tiers: Tiers<'a>,
        instructions: InstructionSet,
        tuning: &Tuning,
        threads: Option<NonZeroUsize>,
    ) -> Self {
        let size = problem.dtype.size();
        let line = (tuning.line / tiers.first.layout.state_bytes()).max(1);
        let longest_row = tuning.longest_row / tiers.state_bytes();
        if let Some(plan) = Self::coiled(problem, tiers, tuning) {
            return plan;
        }
        if is_better_transposed(&problem, longest_row) {
            problem.axes.swap(INNER, OUTER);
        }
        let [_, x, y, _] = problem.axes;
        let spread_span = spread_span(&x);
        let span_and_halo = if overlap(&x) > 1 { spread_span.saturating_mul(SPANS_PER_TILE) } else { spread_span };
        let usable_channels = usable_channels(&problem);
        let spread_channels = even_share(usable_channels, (line / span_and_halo).max(LEAST_TILE_CHANNELS));
        let fits = spread_span.saturating_add(x.step) <= longest_row / spread_channels;

        let task = (tuning.task / size).max(1);
        let (loading, tile_channels, columns, positions);
        let runs = has_long_runs(&problem, &tiers.first, tuning).then_some(instructions);
        if let Some(width) = row_width(&problem, &tiers.first).filter(|_| runs.is_none()) {
            (loading, tile_channels, columns, positions) = (Loading::Rows(width), 1, 1, width);
        } else if runs.is_some() || !fits || is_better_wrapped(&problem, tuning) {
            tile_channels = even_share(usable_channels, line);
            let width =
                if runs.is_some() { tiers.first.lanes } else { wrap_width(&problem, tile_channels, &tiers.first) };
            let window = problem.most_taps() * tile_channels;
            columns = even_share(x.results, (line / (width * tile_channels)).min(task / window));
            (loading, positions) = (Loading::Wrapped(width), columns * width);
        } else {
            tile_channels = spread_channels;
            let room = (line / tile_channels).max(span_and_halo).min(longest_row / tile_channels);
            columns = even_share(x.results, (room - spread_span) / x.step + 1);
            (loading, positions) = (Loading::Spread, (columns - 1) * x.step + spread_span);
        }

        let row = positions * tile_channels;
        let row_elements = tile_channels * elements_under(&x, columns);
        let most_rows = (tuning.sheet / tiers.state_bytes() / row).max(1);
        let group =
            if y.dilation == 1 && overlap(&y) > MOST_REREADS_DOWN { y.size.div_ceil(y.step).min(most_rows) } else { 1 };
        let stack = (line / row).min(task / (row_elements * fresh_taps(&y))).clamp(1, y.results);
        let mut rows = (group * (stack / group).max(1)).min(y.results);
        let stack = if stack < LEAST_PADDED_STACK && x.step == 1 && x.overlaps() { 1 } else { stack };
        if problem.sieve.is_some() && loading == Loading::Spread && y.overlaps() && group == 1 {
            // As many as are gathered at once, so that few rows pass through the sieve again for the next tile.
            let gathered = (SIFTED_TILE_BYTES / (row * size)).saturating_sub(y.span()) / y.step + 1;
            rows = rows.max(gathered.min(most_rows).min(y.results));
        }

        let tiles = Tiles::new(problem, [tile_channels, columns, rows, 1]);
        let tile_elements = row_elements * elements_under(&y, rows);
        let tile_results = tile_channels * columns * rows;
        let most_parts = (tile_elements / task)
            .min(tuning.partials / tiers.state_bytes() / tile_results / tiles.count())
            .min(MOST_TASKS / tiles.count());
        // One thread needs parts only to keep the error bounds of sums small, and runs are added up exactly.
        let most_parts = if runs.is_some() && threads == Some(NonZeroUsize::MIN) { 1 } else { most_parts };
        let split = [OUTER, INNER]
            .into_iter()
            .filter(|&axis| problem.axes[axis].is_whole() && rows <= stack && !matches!(loading, Loading::Rows(_)))
            .map(|axis| Split { axis, parts: most_parts.min(problem.axes[axis].len) })
            .filter(|split| split.parts > 1)
            .reduce(|outer, inner| if inner.parts > INNER_SPLIT_GAIN * outer.parts { inner } else { outer });
        let tiles_per_task = task / tile_elements.max(tile_results);
        Self { tiles, tiers, loading, runs, group, stack, split, tiles_per_task }
    }

    /// For an extreme over windows that lie in one row, and are so long that the passes across would leave the cache.
    fn coiled(problem: Problem, tiers: Tiers<'a>, tuning: &Tuning) -> Option<Self> {
        let ([_, x, y, _], channels) = (&problem.axes, usable_channels(&problem));
        let line = (tuning.line / tiers.state_bytes() / channels).max(1);
        let (width, span) = ((line / TURNS_PER_LINE).next_power_of_two(), spread_span(x));
        let slides = x.dilation == 1 && x.step <= width && overlap(x) > MOST_REREADS_ACROSS;
        let is_long = span >= LEAST_COILED_LINES * line;
        let are_idempotent = tiers.census.iter().flatten().chain([&tiers.first]).all(|tier| tier.idempotent);
        if !(are_idempotent && y.size == 1 && channels < WIDE_CHANNELS && slides && is_long) {
            return None;
        }
        let longest = (tuning.longest_row / tiers.state_bytes() / channels).max(1);
        let positions = span.max(tuning.task / problem.dtype.size() / channels).min(longest);
        let tiles = Tiles::new(problem, [channels, even_share(x.results, positions / x.step), 1, 1]);
        let (loading, stack) = (Loading::Coiled(width), line.div_ceil(x.step));
        Some(Self { tiles, tiers, loading, runs: None, group: 1, stack, split: None, tiles_per_task: 1 })
    }

    /// How a tier of the census loads the same tiles. Rows wrap at a width that suits its own lanes.
    pub fn loading_for(&self, tier: &Tier) -> Loading {
        match self.loading {
            Loading::Rows(_) => row_width(&self.tiles.problem, tier).map_or(self.loading, Loading::Rows),
            Loading::Spread | Loading::Wrapped(_) | Loading::Coiled(_) => self.loading,
        }
    }

    pub fn name(&self) -> &'static str {
        match (self.loading, self.group > 1, self.split.is_some()) {
            _ if self.runs.is_some() => "runs",
            (Loading::Rows(_), ..) => "rows",
            (Loading::Coiled(_), ..) => "coiled",
            (Loading::Spread, false, false) => "spread",
            (Loading::Spread, false, true) => "spread:split",
            (Loading::Spread, true, _) => "spread:grouped",
            (Loading::Wrapped(_), false, false) => "wrapped",
            (Loading::Wrapped(_), false, true) => "wrapped:split",
            (Loading::Wrapped(_), true, _) => "wrapped:grouped",
        }
    }
}

/// The taps that a window adds to those of the window before it.
fn fresh_taps(axis: &Axis) -> usize {
    if axis.results == 1 { axis.most_taps() } else { axis.most_taps().min(axis.step) }
}

/// The elements that some windows in a row read.
fn elements_under(axis: &Axis, windows: usize) -> usize {
    axis.len.min(((windows - 1).saturating_mul(fresh_taps(axis))).saturating_add(axis.most_taps()))
}

/// Whether [`INNER`] and [`OUTER`] should change places, although the first is the faster in memory.
fn is_better_transposed(problem: &Problem, longest_row: usize) -> bool {
    let [_, x, y, _] = &problem.axes;
    let channels = usable_channels(problem);
    let is_packed_rows = x.is_whole() && y.is_kept() && x.stride.checked_mul(x.len as isize) == Some(y.stride);
    let is_narrow = x.len * channels < NARROW_ROW && y.results > NARROW_ROW && !is_packed_rows;
    let slides_wide_channels = overlap(x) > MOST_REREADS_ACROSS && y.is_kept() && channels >= WIDE_CHANNELS;
    let is_too_long = |axis| {
        overlap(axis) > MOST_REREADS_ACROSS && spread_span(axis) > longest_row / 2 / channels.min(LEAST_TILE_CHANNELS)
    };
    is_narrow || slides_wide_channels || (is_too_long(x) && !is_too_long(y))
}

/// Whether each window is made of long runs that the reducer takes whole.
fn has_long_runs(problem: &Problem, tier: &Tier, tuning: &Tuning) -> bool {
    let ([channels, x, ..], size) = (&problem.axes, problem.dtype.size());
    let is_contiguous = channels.len == 1 && x.dilation == 1 && x.stride == size as isize && problem.sieve.is_none();
    let is_long = x.most_taps() * size >= tuning.long_run && overlap(x) <= MOST_REREADS_ACROSS;
    tier.takes_runs && is_contiguous && is_long && !problem.skip_nan
}

/// For contiguous rows of middling length. Short packed ones that halve evenly fold faster than they wrap.
fn row_width(problem: &Problem, tier: &Tier) -> Option<usize> {
    let [channels, x, y, _] = &problem.axes;
    let size = problem.dtype.size();
    let [wide, narrow] = wrap_widths(tier.lanes);
    let folds = y.stride == (x.len * size) as isize && x.len >> x.len.trailing_zeros() <= 3 && x.len <= wide;
    let applies = channels.len == 1 && x.is_whole() && y.is_kept() && x.stride == size as isize && !folds;
    (applies && (narrow..=MOST_FRAGMENTS * wide).contains(&x.len)).then_some(if x.len >= wide { wide } else { narrow })
}

fn is_better_wrapped(problem: &Problem, tuning: &Tuning) -> bool {
    let [_, x, y, _] = &problem.axes;
    let (channels, taps) = (usable_channels(problem), x.most_taps());
    let position_bytes = channels * problem.dtype.size();
    let rows_per_line = fresh_taps(y).min(MOST_ROWS_PER_LINE);
    let is_long = taps * position_bytes >= tuning.long_window * rows_per_line;
    let is_sparse = (spread_span(x) / x.results).saturating_add(x.step) / SPARSE_RATIO > taps + CALL_COST / channels;
    is_sparse
        || (overlap(x) <= MOST_REREADS_ACROSS && taps > 1 && (is_long || position_bytes >= tuning.long_window / 2))
}

/// Enough positions to fill the vectors, and few enough that a window wraps several times.
fn wrap_width(problem: &Problem, channels: usize, tier: &Tier) -> usize {
    let x = &problem.axes[INNER];
    let is_contiguous = x.dilation == 1 && x.stride == (channels * problem.dtype.size()) as isize;
    if !is_contiguous && channels >= SHORTEST_RUN {
        return 1;
    }
    let filling = tier.lanes / gcd(channels, tier.lanes);
    // Calls of more rows take narrower ones, as far as the vectors stay full.
    let long =
        |rows: usize| (CHUNKS_PER_WRAP * tier.lanes * ROWS_PER_CALL / rows).div_ceil(channels).next_power_of_two();
    let long = long(ROWS_PER_CALL).min(long(tier.rows_per_call).max(filling));
    long.min(1 << (x.most_taps() / WRAPS_PER_WINDOW).max(filling.min(x.most_taps() / 2)).max(1).ilog2())
}
