//! The `slide` kernel: undilated windows that overlap enough to pay for sharing their work.

use bytemuck::Zeroable;

use super::slide_shape::Shape;
use super::slide_tables::{Ranges, Tables};
use super::{
    COUNTER_BYTES, DeviceTraits, Launch, MAX_BLOCKS, MAX_SCRATCH_BYTES, Plan, SLOT_BYTES, filter, job, tile, tuning,
};
use crate::backend::cuda::params::{FilterGrid, Fold, SlideParams, Strips};
use crate::problem::{Axis, BATCH, INNER, LANES, OUTER, Problem};

/// Below this size, the positions around a window fit 63 bits with room to spare.
const MAX_SIZE: usize = 1 << 60;

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let overlaps = |axis: &Axis| axis.results > 1 && axis.step < axis.size;
    let suits = |axis: &Axis| axis.dilation == 1 && axis.size < MAX_SIZE;
    if !problem.has_elements() || !problem.axes.iter().any(overlaps) || !problem.axes.iter().all(suits) {
        return None;
    }
    let (normalised, problem) = (problem, lanes_as_columns(problem).unwrap_or(*problem));
    let shape = Shape::new(&problem, device)?;
    if !is_worthwhile(normalised, cells(&problem, &shape), device) {
        return None;
    }
    if problem.op.is_extreme()
        && let Some((launch, _)) = filter::plan(&problem, 0, device)
    {
        return Some(launch.into());
    }
    plan_whole(&problem, shape, device).or_else(|| plan_halves(&problem, device))
}

/// A window one column wide has had its columns made lanes. It is better slid down them.
fn lanes_as_columns(problem: &Problem) -> Option<Problem> {
    let [lanes, inner, outer, batch] = problem.axes;
    let applies = lanes.len > tuning::SLIDE_LANES && outer.is_kept() && batch.len == 1;
    applies.then_some(Problem { axes: [Axis::UNIT, lanes, inner, outer], ..*problem })
}

/// How many cells the blocks would work on, idle ones included.
fn cells(problem: &Problem, shape: &Shape) -> u128 {
    let [_, _, rows, batch] = problem.axes;
    let Shape { build, strip, band, .. } = *shape;
    let band_rows = ((band - 1) * rows.step + 1).next_multiple_of(build.step);
    let cells = product(&[strip.tiles, strip.count, strip.threads, rows.results.div_ceil(band), band_rows, batch.len]);
    cells.max(product(&problem.axes.map(|axis| axis.len)))
}

fn product(factors: &[usize]) -> u128 {
    factors.iter().fold(1, |product: u128, &factor| product.saturating_mul(factor as u128))
}

/// Whether the windows overlap enough that `slide` beats the other kernels.
fn is_worthwhile(problem: &Problem, cells: u128, device: &DeviceTraits) -> bool {
    let [_, columns, rows, _] = problem.axes;
    let (width, height) = (columns.most_taps(), rows.most_taps());
    let tile_cost = height * columns.step.min(width) + width + tuning::TILE_RESULT_COST;
    let beats_tile = product(&[problem.results(), tile_cost]) / tuning::SLIDE_CELL_COST >= cells;
    product(&[2, problem.results(), width, height]) / tuning::SLIDE_TAPS_PER_TWO_CELLS >= cells
        && (beats_tile || tile::plan(problem, device).is_none())
}

/// Where to cut a problem in two: an axis, and a result. Pieces narrower than a strip's lanes waste bandwidth, and those
/// shorter than a window are mostly halo, so such cuts come last.
fn middle(problem: &Problem) -> Option<(usize, usize)> {
    let cut = |(lanes, share): (usize, usize)| {
        let least = |slot: usize| match &problem.axes[slot] {
            _ if slot == LANES => lanes,
            axis => axis.most_taps().div_ceil(axis.step).div_ceil(share),
        };
        let pieces = |slot: usize| problem.axes[slot].results.div_ceil(least(slot));
        let slot =
            if pieces(BATCH) > 1 { BATCH } else { [LANES, INNER, OUTER].into_iter().max_by_key(|&s| pieces(s))? };
        (pieces(slot) > 1).then(|| (slot, pieces(slot) / 2 * least(slot)))
    };
    [(tuning::SLIDE_LANES, 1), (1, 1), (1, tuning::SLIDE_PIECES_PER_WINDOW)].into_iter().find_map(cut)
}

/// Halves the problem until the tables of each piece fit the scratch memory, which the pieces use in turn.
fn plan_halves(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let (slot, half) = middle(problem)?;
    let results = problem.axes[slot].results;
    let mut plan = Plan::default();
    for range in [0..half, half..results] {
        let piece = problem.select(slot, range);
        let part = plan_whole(&piece, Shape::new(&piece, device)?, device).or_else(|| plan_halves(&piece, device))?;
        plan.scratch_bytes = plan.scratch_bytes.max(part.scratch_bytes);
        plan.append(part);
    }
    Some(plan)
}

fn plan_whole(problem: &Problem, shape: Shape, device: &DeviceTraits) -> Option<Plan> {
    let [_, columns, rows, batch] = problem.axes;
    let Shape { build, strip, period, band } = shape;
    let bands = rows.results.div_ceil(band);
    let blocks = product(&[strip.tiles, strip.count, bands, batch.len]).try_into().ok().filter(|&n| n <= MAX_BLOCKS)?;
    let (job, gap) = (job::job(problem), columns.size - strip.width);
    let pitch = if strip.count > 1 { strip.windows * columns.step } else { 0 };

    let mut tables = Tables::new(problem, job, build, device);
    let input = tables.input;
    let windows = Ranges { slot: OUTER, start: rows.start, step: rows.step, size: rows.size, count: rows.results };
    let below_periods = Ranges { size: rows.size - period * build.step, count: bands, ..windows };
    let totals = tables.totals_for(&input, &below_periods)?;
    let mut gaps_offset = 0;
    if gap > 0 {
        let start = columns.start + strip.split as isize;
        let of_rows =
            tables.fold(&input, &Ranges { slot: INNER, start, step: pitch, size: gap, count: strip.count })?;
        gaps_offset = if rows.is_kept() { of_rows } else { tables.fold(&of_rows, &windows)? }.offset?;
    }

    let reach = rows.size.max(build.step);
    let row_step = if band > 1 { rows.step } else { build.step };
    let has_runs = strip.width >= build.step;
    let strips = Strips {
        tiles: job::divisor(strip.tiles),
        count: job::divisor(strip.count),
        bands: job::divisor(bands),
        lanes: job::divisor(strip.lanes),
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
        lane_records: if has_runs { strip.pixels as u32 } else { 1 },
        pixel_records: if has_runs { 1 } else { strip.lanes as u32 },
        band: band as u32,
        row_step: row_step as u32,
        starts: (0..build.step).step_by(row_step).map(|row| 1 << row).sum(),
        period: period as u32,
        is_usual: (!job::converts(problem) && i32::try_from(rows.values_stride).is_ok()).into(),
    };
    let branch = if gap > 0 {
        "gap"
    } else if has_runs {
        "runs"
    } else {
        "neighbours"
    };
    let filtered = filter_first(problem, &mut tables.plan, device).unwrap_or(FilterGrid::zeroed());
    let params = SlideParams { job, strips, fold: Fold::zeroed(), filtered };
    let launch = Launch::new(build.kernel, branch, blocks, strip.threads, &params);
    tables.plan.push(Launch { shared_bytes: shape.shared_bytes() as u32, ..launch });
    Some(tables.plan)
}

/// Lets `filter` try a sum, so that `slide` only has to do what that gives up.
fn filter_first(problem: &Problem, plan: &mut Plan, device: &DeviceTraits) -> Option<FilterGrid> {
    if problem.op.is_extreme() || problem.results() < device.multiprocessors * tuning::FILTER_SUM_RESULTS {
        return None;
    }
    let flags_offset = plan.scratch_bytes.max(COUNTER_BYTES);
    let spares_counters = plan.scratch_bytes == 0;
    let (launch, grid) = filter::plan(problem, flags_offset, device)?;
    let end = flags_offset + launch.blocks as usize * size_of::<u32>();
    plan.scratch_bytes = Some(end).filter(|&end| end <= MAX_SCRATCH_BYTES)?;
    // Counters that nobody uses still let the plan have the stream's slot.
    plan.zeroed_bytes = if spares_counters && end <= SLOT_BYTES { COUNTER_BYTES } else { 0 };
    plan.push(launch);
    Some(grid)
}

#[cfg(test)]
mod tests {
    use super::super::plan;
    use super::*;
    use crate::problem::{Dtype, Input, Layout, Op, Output, Scope, Window, WindowAxis};

    /// A mean that keeps the size, with windows that are centred or end at their result.
    fn sliding(dtype: Dtype, [rows, cols, channels]: [usize; 3], sizes: [usize; 2], is_centred: bool) -> Problem {
        let layout = Layout { rows, cols, channels, batch: 1, strides: [None; 4] };
        let [down, along] = sizes.map(|size| {
            let pad_after = if is_centred { size / 2 } else { 0 };
            WindowAxis { size, stride: 1, pad_before: size - 1 - pad_after, pad_after, dilation: 1 }
        });
        let scope = Scope::PerWindow(Window { rows: down, cols: along, ceil: false, count_padding: false });
        let len = rows * cols * channels;
        let output = Output { values: Some(1 << 44), dtype: Some(dtype), len, indices: None, row_stride: None };
        Problem::new(Op::Mean, false, &Input::new(1 << 20, dtype, layout).unwrap(), &scope, &output).unwrap().unwrap()
    }

    #[test]
    fn huge_windows_slide_within_the_scratch_memory() {
        let problems = [
            sliding(Dtype::F64, [2048, 2048, 16], [513, 513], true),
            sliding(Dtype::F32, [2048, 2048, 16], [769, 769], true),
            sliding(Dtype::F32, [8192, 8192, 1], [6145, 6145], true),
            sliding(Dtype::F32, [32768, 32768, 1], [16385, 16385], true),
            sliding(Dtype::F32, [8192, 8192, 1], [8192, 8192], false),
            sliding(Dtype::F64, [4096, 4096, 3], [4096, 4096], false),
            sliding(Dtype::F64, [1_000_000, 16, 1], [1_000_000, 1], false),
            sliding(Dtype::F64, [1, 100_000_000, 1], [1, 100_000_000], false),
        ];
        for (problem, shared_kib) in problems.iter().flat_map(|problem| [(problem, 64), (problem, 227)]) {
            let plan = plan(problem, &DeviceTraits { multiprocessors: 100, shared_bytes_per_block: shared_kib << 10 })
                .unwrap();
            let slides = plan.launches.iter().all(|launch| launch.kernel.name.to_bytes().starts_with(b"slide"));
            assert!(slides && plan.scratch_bytes <= MAX_SCRATCH_BYTES, "{problem} with {shared_kib} KiB: {plan}");
        }
    }
}
