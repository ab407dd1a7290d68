//! The `interleaved` kernel: results that lie side by side in memory, such as those of columns or channels.

use super::job::divisor;
use super::launch::{CACHE_LINE_BYTES, DeviceTraits, Launch, MAX_BLOCKS, Plan, are_aligned};
use super::split::{self, Merger, Parts, Unsplit};
use super::{job, reducer};
use crate::backend::cuda::catalog::{Branch, CHUNK_BYTES, Kernel, Traversal};
use crate::backend::cuda::params::InterleavedParams;
use crate::backend::cuda::tuning::{self, LOADS_IN_FLIGHT, NARROW_BLOCK};
use crate::problem::{CHANNELS, INNER, OUTER, Problem};

/// The kernel counts the taps of a thread in 32 bits, with room to spare.
const MOST_TAPS_LOG2: u32 = 23;

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Option<Plan> {
    plan_with(problem, reducer::kernel(Traversal::Interleaved, problem)?, device)
}

pub fn plan_with(problem: &Problem, kernel: Kernel, device: &DeviceTraits) -> Option<Plan> {
    let size = problem.dtype.size();
    if problem.axes[CHANNELS].len < 2 || problem.axes[CHANNELS].stride != size as isize || !problem.has_elements() {
        return None;
    }
    let mut problem = *problem;
    if problem.axes[INNER].size == 1 {
        // Only loads along the inner axis are in flight together.
        problem.axes.swap(INNER, OUTER);
    }
    let [channels, inner, outer, batch] = problem.axes;
    let channel_bytes = channels.len * size;

    // The fewest taps whose channels fill whole chunks, if those taps follow each other without a gap.
    let period = CHUNK_BYTES / num_integer::gcd(channel_bytes, CHUNK_BYTES);
    let is_packed = inner.stride == channel_bytes as isize && inner.dilation == 1;
    let wraps =
        is_packed && inner.most_taps() >= period && fills_block(channel_bytes.saturating_mul(period) / CHUNK_BYTES);
    let period = if wraps { period } else { 1 };
    let shape = Team::choose(&problem, period, kernel, device);
    let Team { width, inner_threads, outer_threads, segments, count: unsplit_teams } = shape;
    let (team, teams_per_block) = (shape.threads(), NARROW_BLOCK / shape.threads());

    let unsplit = Unsplit {
        threads: unsplit_teams * NARROW_BLOCK.div_ceil(teams_per_block),
        split_threads: kernel.bounds().resident_blocks.min(tuning::INTERLEAVED_SPLIT_BLOCKS) * NARROW_BLOCK,
        most_rounds: most_taps(kernel) / LOADS_IN_FLIGHT,
        inner_round: inner_threads * LOADS_IN_FLIGHT * period,
        outer_round: outer_threads,
    };
    let split = split::choose(&problem, kernel, &unsplit, device);
    let teams = unsplit_teams * split.parts.value as usize;
    let inner_taps = (split.inner_share as usize).min(inner.most_taps()).div_ceil(inner_threads * period);
    let outer_taps = (split.outer_share as usize).min(outer.most_taps()).div_ceil(outer_threads);
    if teams > MAX_BLOCKS || inner_taps * outer_taps > most_taps(kernel) {
        return None;
    }
    let blocks = teams.div_ceil(teams_per_block);

    let starts_on_periods = inner.start == 0 && (inner.results == 1 || inner.step % period == 0);
    let offsets = [problem.data as isize, inner.stride * period as isize, outer.stride, batch.stride];
    let aligned = (period == 1 || starts_on_periods) && are_aligned(offsets, CHUNK_BYTES);
    let job = job::job(&problem);
    let params = InterleavedParams {
        job,
        split,
        segments: divisor(segments),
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
        (false, true) => Branch::Aligned,
        (false, false) => Branch::Shifted,
        (true, true) => Branch::Wrapped,
        (true, false) => Branch::WrappedShifted,
    };
    let launch = Launch::new(kernel, branch, blocks, NARROW_BLOCK, &params);
    Some(Parts::new(&problem, kernel, &split, Merger::Kernel).complete(launch, job, device))
}

/// The threads that work on the same results.
struct Team {
    width: usize,
    inner_threads: usize,
    outer_threads: usize,
    /// How many teams share the channels, and how many there are in all without a split.
    segments: usize,
    count: usize,
}

impl Team {
    fn choose(problem: &Problem, period: usize, kernel: Kernel, device: &DeviceTraits) -> Self {
        let resident = device.multiprocessors * kernel.bounds().resident_blocks;
        let [channels, inner, outer, _] = &problem.axes;
        let chunks = (channels.len * problem.dtype.size() * period).div_ceil(CHUNK_BYTES);
        let (periods, pixels) = (inner.most_taps() / period, problem.results() / channels.len);
        let with = |depth: usize, least_width: usize| {
            let widest = (NARROW_BLOCK >> depth.ilog2()).max(least_width);
            let even_share = if chunks < 2 * NARROW_BLOCK { chunks.div_ceil(chunks.div_ceil(widest)) } else { widest };
            let width = if period > 1 { chunks } else { even_share };
            let (depth, segments) = (depth.min(NARROW_BLOCK / width), chunks.div_ceil(width));
            let inner_threads = periods.div_ceil(LOADS_IN_FLIGHT).min(depth);
            let outer_threads = (depth / inner_threads).min(outer.most_taps());
            Self { width, inner_threads, outer_threads, segments, count: segments * pixels }
        };

        let loads = periods * outer.most_taps();
        let each = if period > 1 { tuning::WRAPPED_LOADS_PER_THREAD } else { tuning::INTERLEAVED_LOADS_PER_THREAD };
        // Threads take fewer loads than that to fill the GPU, or to read whole cache lines together.
        let filling = (resident * NARROW_BLOCK / chunks / pixels).min(loads / tuning::INTERLEAVED_FEWEST_TAPS);
        let coalescing = (CACHE_LINE_BYTES / CHUNK_BYTES).div_ceil(chunks).min(loads / tuning::LOADS_PER_THREAD);
        let team = with((loads / each).max(filling).max(coalescing).clamp(1, NARROW_BLOCK), tuning::DEEP_TEAM_WIDTH);
        let ragged = resident + 1..resident * tuning::INTERLEAVED_RAGGED_WAVES / 100;
        let is_ragged = team.segments > 1 && ragged.contains(&team.count.div_ceil(NARROW_BLOCK / team.threads()));
        let team = if is_ragged { with(team.depth().div_ceil(2), 1) } else { team };

        // Where a thread would have too many taps even in the most parts, narrower teams are deeper.
        let needed = loads.div_ceil(most_taps(kernel) / 2);
        let needed = if needed > team.depth() { needed.div_ceil(split::most_parts(problem, kernel)) } else { 1 };
        if needed > team.depth() { with(needed.min(NARROW_BLOCK).next_power_of_two(), 1) } else { team }
    }

    fn threads(&self) -> usize {
        self.width * self.depth()
    }

    /// How many threads share a chunk's taps.
    fn depth(&self) -> usize {
        self.inner_threads * self.outer_threads
    }
}

/// Whether rows of this many threads leave few of a block's idle.
fn fills_block(width: usize) -> bool {
    width <= NARROW_BLOCK && NARROW_BLOCK % width <= NARROW_BLOCK / tuning::INTERLEAVED_WASTE
}

/// For one thread.
fn most_taps(kernel: Kernel) -> usize {
    1 << kernel.thread_state().capacity_log2.min(MOST_TAPS_LOG2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::{Axis, Dtype, Op};

    #[test]
    fn a_thread_adds_no_more_bytes_than_32_bits_hold() {
        let device = DeviceTraits { multiprocessors: 100, shared_bytes_per_block: 64 << 10 };
        for (rows, cols) in
            [(1 << 45, 3), (1 << 40, 64), (1 << 31, 1 << 15), (300_000_000, 80_000), (20_000_000, 1 << 20)]
        {
            let channels = Axis { values_stride: 1, ..Axis::kept(cols, 1) };
            let problem = Problem {
                op: Op::Mean,
                skip_nan: false,
                sieve: None,
                missing: Default::default(),
                dtype: Dtype::U8,
                output_dtype: Dtype::U8,
                data: 1 << 40,
                values: Some(1 << 30),
                indices: None,
                first_index: 0,
                axes: [channels, Axis::whole(rows, cols as isize), Axis::UNIT, Axis::UNIT],
            };
            let launch = &plan(&problem, &device).expect("columns are interleaved").launches[0];
            let slots = launch.blocks as usize * NARROW_BLOCK * CHUNK_BYTES;
            assert!(rows * cols <= slots << 23, "{rows}x{cols} has {} blocks", launch.blocks);
        }
    }
}
