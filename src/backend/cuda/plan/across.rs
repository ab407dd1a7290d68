//! The `across` kernel: results that lie side by side in memory, such as those of columns or channels.

use super::job::divisor;
use super::reducer::Reducer;
use super::split::{self, Merger, Parts, Unsplit};
use super::{DeviceTraits, Launch, MAX_BLOCKS, Plan, job, tuning};
use crate::backend::cuda::params::{
    ACROSS_BYTE_BLOCKS, ACROSS_HEAVY_BLOCKS, ACROSS_LIGHT_BLOCKS, ACROSS_LIGHT_BYTES, ACROSS_THREAD_TAPS, AcrossParams,
    CHUNK_BYTES, LOADS_IN_FLIGHT, NARROW_BLOCK, SHORT_SUM_HALVES,
};
use crate::problem::{INNER, LANES, OUTER, Problem};

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    let size = problem.dtype.size();
    if problem.axes[LANES].len < 2 || problem.axes[LANES].stride != size as isize || !problem.has_elements() {
        return None;
    }
    let mut problem = *problem;
    if problem.axes[INNER].size == 1 {
        // Only loads along the inner axis are in flight together.
        problem.axes.swap(INNER, OUTER);
    }
    let [lanes, inner, outer, batch] = problem.axes;
    let lane_bytes = lanes.len * size;

    // The fewest taps whose lanes fill whole chunks, if those taps follow each other without a gap.
    let period = CHUNK_BYTES / num_integer::gcd(lane_bytes, CHUNK_BYTES);
    let is_packed = inner.stride == lane_bytes as isize && inner.dilation == 1;
    let wraps =
        is_packed && inner.most_taps() >= period && fills_block(lane_bytes.saturating_mul(period) / CHUNK_BYTES);
    let period = if wraps { period } else { 1 };
    let chunks = (lane_bytes * period).div_ceil(CHUNK_BYTES);

    let periods = inner.most_taps() / period;
    let (build, loads) = (Build::of(&problem), periods * outer.most_taps());
    let resident_threads = build.resident_blocks * NARROW_BLOCK;
    let filling_depth = device.multiprocessors * resident_threads / chunks / (problem.results() / lanes.len);
    let each = if period > 1 { tuning::WRAPPED_LOADS_PER_THREAD } else { tuning::ACROSS_LOADS_PER_THREAD };
    let useful_depth = (loads / each).max(filling_depth.min(loads / tuning::ACROSS_FEWEST_TAPS)).clamp(1, NARROW_BLOCK);
    let shape_for = |depth: usize, least_width: usize| {
        let widest = (NARROW_BLOCK >> depth.ilog2()).max(least_width);
        let even_share = if chunks < 2 * NARROW_BLOCK { chunks.div_ceil(chunks.div_ceil(widest)) } else { widest };
        let width = if period > 1 { chunks } else { even_share };
        let depth = depth.min(NARROW_BLOCK / width);
        let inner_threads = periods.div_ceil(LOADS_IN_FLIGHT).min(depth);
        let outer_threads = (depth / inner_threads).min(outer.most_taps());
        Team { width, inner_threads, outer_threads, count: chunks.div_ceil(width) * (problem.results() / lanes.len) }
    };
    let mut shape = shape_for(useful_depth, tuning::DEEP_TEAM_WIDTH);
    let resident = device.multiprocessors * build.resident_blocks;
    if (resident + 1..resident * tuning::ACROSS_RAGGED_WAVES / 100)
        .contains(&shape.count.div_ceil(NARROW_BLOCK / shape.threads()))
    {
        shape = shape_for((shape.inner_threads * shape.outer_threads).div_ceil(2), 1);
    }
    let Team { width, inner_threads, outer_threads, count: unsplit_teams } = shape;
    let (team, tiles) = (shape.threads(), chunks.div_ceil(width));
    let teams_per_block = NARROW_BLOCK / team;

    let unsplit = Unsplit {
        threads: unsplit_teams * NARROW_BLOCK.div_ceil(teams_per_block),
        split_threads: build.resident_blocks.min(tuning::ACROSS_SPLIT_BLOCKS) * NARROW_BLOCK,
        most_rounds: build.most_taps / LOADS_IN_FLIGHT,
        inner_round: inner_threads * LOADS_IN_FLIGHT * period,
        outer_round: outer_threads,
    };
    let split = split::choose(&problem, &unsplit, device);
    let teams = unsplit_teams * split.parts.value as usize;
    let inner_taps = (split.inner_share as usize).min(inner.most_taps()).div_ceil(inner_threads * period);
    let outer_taps = (split.outer_share as usize).min(outer.most_taps()).div_ceil(outer_threads);
    if teams > MAX_BLOCKS || inner_taps * outer_taps > build.most_taps {
        return None;
    }
    let blocks = teams.div_ceil(teams_per_block);

    let starts_on_periods = inner.start == 0 && (inner.results == 1 || inner.step % period == 0);
    let offsets = [problem.data as isize, inner.stride * period as isize, outer.stride, batch.stride];
    let aligned = (period == 1 || starts_on_periods) && offsets.iter().all(|offset| offset % CHUNK_BYTES as isize == 0);
    let job = job::job(&problem);
    let params = AcrossParams {
        job,
        split,
        tiles: divisor(tiles),
        teams: teams as u32,
        teams_per_block: teams_per_block as u32,
        team: divisor(team),
        width: divisor(width),
        inner_threads: divisor(inner_threads),
        outer_threads: outer_threads as u32,
        period: period as u32,
        step: job.inner.tap_stride.wrapping_mul((inner_threads * period) as i64),
        index_step: job.inner.tap_weight.wrapping_mul((inner_threads * period) as i64),
        aligned: aligned.into(),
    };
    let branch = match (period > 1, aligned) {
        (false, true) => "aligned",
        (false, false) => "shifted",
        (true, true) => "wrapped",
        (true, false) => "wrapped-shifted",
    };
    let launch = Launch::new(Reducer::of(&problem).kernel("across_"), branch, blocks, NARROW_BLOCK, &params);
    Some(Parts::new(&problem, &split, Merger::Kernel).complete(launch, job, device))
}

/// The threads that work on the same results, and how many such teams there are without a split.
struct Team {
    width: usize,
    inner_threads: usize,
    outer_threads: usize,
    count: usize,
}

impl Team {
    fn threads(&self) -> usize {
        self.width * self.inner_threads * self.outer_threads
    }
}

/// Whether rows of this many threads leave few of a block's idle.
fn fills_block(width: usize) -> bool {
    width <= NARROW_BLOCK && NARROW_BLOCK % width <= NARROW_BLOCK / tuning::ACROSS_WASTE
}

/// The kernel as it is compiled for a problem's reducer.
struct Build {
    resident_blocks: usize,
    /// For one thread.
    most_taps: usize,
}

impl Build {
    fn of(problem: &Problem) -> Self {
        let (reducer, size) = (Reducer::of(problem), problem.dtype.size());
        let (state_bytes, most_taps) = match size {
            _ if reducer.is_quick_f16() => (size_of::<f64>(), SHORT_SUM_HALVES),
            1 => (reducer.small_state_bytes, ACROSS_THREAD_TAPS),
            _ => (reducer.state_bytes, ACROSS_THREAD_TAPS),
        };
        let resident_blocks = match state_bytes * CHUNK_BYTES / size {
            ..=ACROSS_LIGHT_BYTES if size == 1 => ACROSS_BYTE_BLOCKS,
            ..=ACROSS_LIGHT_BYTES => ACROSS_LIGHT_BLOCKS,
            _ => ACROSS_HEAVY_BLOCKS,
        };
        Self { resident_blocks, most_taps }
    }
}
