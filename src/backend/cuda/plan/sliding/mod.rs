//! The `sliding` kernel: the extremes of undilated windows that overlap enough to pay for sharing their work.

mod shape;
mod tables;

use bytemuck::Zeroable;
use shape::Shape;
use tables::{Ranges, Tables};

use super::launch::{DeviceTraits, Launch, MAX_BLOCKS, Plan};
use super::{job, reducer};
use crate::backend::cuda::catalog::Branch;
use crate::backend::cuda::params::{Fold, SlidingParams, Strips};
use crate::backend::cuda::tuning;
use crate::problem::{Axis, BATCH, CHANNELS, INNER, OUTER, Problem};

/// Below this size, the positions around a window fit 63 bits with room to spare.
const MAX_SIZE: usize = 1 << 60;

/// A problem whose windows overlap enough that `sliding` beats reading each of them whole.
pub struct Candidate<'a> {
    /// With its axes as the kernel takes them.
    problem: Problem,
    /// Whether it also beats `pooling`, which shares each column's work among a line's windows.
    pub beats_pooling: bool,
    shape: Shape,
    device: &'a DeviceTraits,
}

impl<'a> Candidate<'a> {
    pub fn new(normalised: &Problem, device: &'a DeviceTraits) -> Option<Self> {
        let overlaps = |axis: &Axis| axis.results > 1 && axis.step < axis.size;
        let suits = |axis: &Axis| axis.dilation == 1 && axis.size < MAX_SIZE;
        if !normalised.has_elements() || !normalised.axes.iter().any(overlaps) || !normalised.axes.iter().all(suits) {
            return None;
        }
        let problem = channels_as_columns(normalised).unwrap_or(*normalised);
        let shape = Shape::new(&problem, device)?;

        let [_, columns, rows, _] = normalised.axes;
        let (width, height, cells) = (columns.most_taps(), rows.most_taps(), cells(&problem, &shape));
        let pooling_cost = height * columns.step.min(width) + width + tuning::POOLING_RESULT_COST;
        let beats_pooling = product(&[problem.results(), pooling_cost]) / tuning::SLIDING_CELL_COST >= cells;
        let beats_reading =
            product(&[2, problem.results(), width, height]) / tuning::SLIDING_TAPS_PER_TWO_CELLS >= cells;
        beats_reading.then_some(Self { problem, beats_pooling, shape, device })
    }

    pub fn plan(&self) -> Option<Plan> {
        plan_within_scratch(&self.problem, self.shape, self.device)
    }
}

/// A window one column wide has had its columns made channels. It is better slid down them.
fn channels_as_columns(problem: &Problem) -> Option<Problem> {
    let [channels, inner, outer, batch] = problem.axes;
    let applies = channels.len > tuning::SLIDING_CHANNELS && outer.is_kept() && batch.len == 1;
    applies.then_some(Problem { axes: [Axis::UNIT, channels, inner, outer], ..*problem })
}

/// How many cells the blocks would work on, idle ones included.
fn cells(problem: &Problem, shape: &Shape) -> u128 {
    let [_, _, rows, batch] = problem.axes;
    let Shape { build, strip, band, .. } = *shape;
    let band_rows = ((band - 1) * rows.step + 1).next_multiple_of(build.step);
    let cells =
        product(&[strip.channel_groups, strip.count, strip.threads, rows.results.div_ceil(band), band_rows, batch.len]);
    cells.max(product(&problem.axes.map(|axis| axis.len)))
}

fn product(factors: &[usize]) -> u128 {
    factors.iter().fold(1, |product: u128, &factor| product.saturating_mul(factor as u128))
}

/// Where to cut a problem in two: an axis, and a result. Pieces narrower than a strip's channels waste bandwidth, and
/// those shorter than a window are mostly halo, so such cuts come last.
fn middle(problem: &Problem) -> Option<(usize, usize)> {
    let cut = |(channels, share): (usize, usize)| {
        let least = |axis_index: usize| match &problem.axes[axis_index] {
            _ if axis_index == CHANNELS => channels,
            axis => axis.most_taps().div_ceil(axis.step).div_ceil(share),
        };
        let pieces = |axis_index: usize| problem.axes[axis_index].results.div_ceil(least(axis_index));
        let axis_index =
            if pieces(BATCH) > 1 { BATCH } else { [CHANNELS, INNER, OUTER].into_iter().max_by_key(|&s| pieces(s))? };
        (pieces(axis_index) > 1).then(|| (axis_index, pieces(axis_index) / 2 * least(axis_index)))
    };
    [(tuning::SLIDING_CHANNELS, 1), (1, 1), (1, tuning::SLIDING_PIECES_PER_WINDOW)].into_iter().find_map(cut)
}

/// Cuts the problem in two until the tables of each piece fit the scratch memory, which the pieces use in turn.
fn plan_within_scratch(problem: &Problem, shape: Shape, device: &DeviceTraits) -> Option<Plan> {
    if let Some(plan) = plan_whole(problem, shape, device) {
        return Some(plan);
    }
    let (axis_index, half) = middle(problem)?;
    let mut plan = Plan::default();
    for range in [0..half, half..problem.axes[axis_index].results] {
        let piece = problem.select(axis_index, range);
        let part = plan_within_scratch(&piece, Shape::new(&piece, device)?, device)?;
        plan.append(part);
    }
    Some(plan)
}

fn plan_whole(problem: &Problem, shape: Shape, device: &DeviceTraits) -> Option<Plan> {
    let [_, columns, rows, batch] = problem.axes;
    let Shape { build, strip, period, band } = shape;
    let bands = rows.results.div_ceil(band);
    let blocks =
        product(&[strip.channel_groups, strip.count, bands, batch.len]).try_into().ok().filter(|&n| n <= MAX_BLOCKS)?;
    let (job, gap) = (job::job(problem), columns.size - strip.width);
    let pitch = if strip.count > 1 { strip.windows * columns.step } else { 0 };

    let mut tables = Tables::new(problem, job, build, device);
    let input = tables.input;
    let windows =
        Ranges { axis_index: OUTER, start: rows.start, step: rows.step, size: rows.size, count: rows.results };
    let below_periods = Ranges { size: rows.size - period * build.step, count: bands, ..windows };
    let totals = tables.totals_for(&input, &below_periods)?;
    let mut gaps_offset = 0;
    if gap > 0 {
        let start = columns.start + strip.split as isize;
        let of_rows =
            tables.fold(&input, &Ranges { axis_index: INNER, start, step: pitch, size: gap, count: strip.count })?;
        gaps_offset = if rows.is_kept() { of_rows } else { tables.fold(&of_rows, &windows)? }.offset?;
    }

    let reach = rows.size.max(build.step);
    let row_step = if band > 1 { rows.step } else { build.step };
    let has_runs = strip.width >= build.step;
    let strips = Strips {
        channel_groups: job::divisor(strip.channel_groups),
        count: job::divisor(strip.count),
        bands: job::divisor(bands),
        channels: job::divisor(strip.channels),
        pixels: job::divisor(strip.pixels),
        step: job::divisor(columns.step.min(strip.pixels)),
        totals,
        reach: reach as i64,
        reach_bytes: (reach as i64).wrapping_mul(rows.stride as i64),
        inside_starts: i32::try_from(rows.stride)
            .map_or(0, |_| (rows.len + 1).saturating_sub(reach + build.step) as u64),
        pitch: pitch as i64,
        gap: gap as i64,
        gaps_offset: gaps_offset as u64,
        split: strip.split as u32,
        windows: strip.windows as u32,
        width: strip.width as u32,
        channel_records: if has_runs { strip.pixels as u32 } else { 1 },
        pixel_records: if has_runs { 1 } else { strip.channels as u32 },
        band: band as u32,
        row_step: row_step as u32,
        starts: (0..build.step).step_by(row_step).map(|row| 1 << row).sum(),
        period: period as u32,
        may_round_directly: (reducer::rounds_to_element(build.kernel, problem)
            && i32::try_from(rows.values_stride).is_ok())
        .into(),
    };
    let branch = match (gap, has_runs) {
        (1.., _) => Branch::Gap,
        (0, true) => Branch::Runs,
        (0, false) => Branch::Neighbours,
    };
    let params = SlidingParams { job, strips, fold: Fold::zeroed() };
    let launch = Launch::new(build.kernel, branch, blocks, strip.threads, &params);
    tables.plan.push(launch.with_shared_bytes(shape.shared_bytes()));
    Some(tables.plan)
}
