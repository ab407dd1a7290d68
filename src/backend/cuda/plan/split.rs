//! Results that are too few to fill the GPU are cut into parts, whose partial results are merged afterwards.

use super::job::divisor;
use super::launch::{DeviceTraits, Launch, MAX_SCRATCH_BYTES, Plan, WARP, threads_for};
use super::reducer;
use crate::backend::cuda::catalog::{Branch, Kernel, Traversal};
use crate::backend::cuda::params::{
    COUNTER_BYTES, Deferred, ExactMoments, ExactParams, ExactSum, Job, MergeParams, Split,
};
use crate::backend::cuda::tuning::{self, LOADS_IN_FLIGHT, WIDE_BLOCK};
use crate::problem::{CHANNELS, INNER, OUTER, Problem};

/// Room for the counters, and for aligning the three arrays in the scratch memory.
const RESERVED_BYTES: usize = COUNTER_BYTES + 256;

/// How a traversal would work without a split.
pub struct Unsplit {
    pub threads: usize,
    /// How many threads a split should make for each multiprocessor.
    pub split_threads: usize,
    /// The most rounds that a part should have.
    pub most_rounds: usize,
    /// Taps that a team takes in one round of loads, along the inner and the outer axis.
    pub inner_round: usize,
    pub outer_round: usize,
}

pub fn choose(problem: &Problem, kernel: Kernel, unsplit: &Unsplit, device: &DeviceTraits) -> Split {
    let (inner, outer) = (problem.axes[INNER].most_taps().max(1), problem.axes[OUTER].most_taps().max(1));
    let (inner_rounds, outer_rounds) = (inner.div_ceil(unsplit.inner_round), outer.div_ceil(unsplit.outer_round));
    let is_busy = unsplit.threads >= device.multiprocessors * tuning::BUSY_THREADS;
    let rounds = inner_rounds * outer_rounds;
    // Rounding the shares may make a part twice as long as the average.
    let needed = if rounds > unsplit.most_rounds { rounds.div_ceil(unsplit.most_rounds / 2) } else { 1 };
    let wanted = if needed == 1 && (is_busy || rounds <= tuning::LOADS_WORTH_SPLITTING / LOADS_IN_FLIGHT) {
        1
    } else {
        let filling = device.multiprocessors * unsplit.split_threads / unsplit.threads;
        filling.max(needed).min(most_parts(problem, kernel))
    };
    let outer_share = outer_rounds.div_ceil(wanted) * unsplit.outer_round;
    let outer_parts = outer.div_ceil(outer_share);
    let inner_share = inner_rounds.div_ceil(wanted / outer_parts) * unsplit.inner_round;
    let inner_parts = inner.div_ceil(inner_share);
    Split {
        parts: divisor(inner_parts * outer_parts),
        inner_parts: divisor(inner_parts),
        inner_share: inner_share as u64,
        outer_share: outer_share as u64,
        large_parts: inner_parts as u64,
        small_share: 0,
    }
}

/// As many as fit the scratch memory, and have states that are small beside their input.
pub fn most_parts(problem: &Problem, kernel: Kernel) -> usize {
    let state = kernel.state();
    let room = ((MAX_SCRATCH_BYTES - RESERVED_BYTES) / problem.results()).saturating_sub(deferred_bytes(kernel));
    let worthwhile = problem.most_taps() / tuning::input_bytes_per_state_byte(state.bytes) * problem.dtype.size();
    (room.min(worthwhile) / state.bytes).max(1)
}

/// Follows the parts of one long run with smaller ones, which go to whichever multiprocessor is free first. Each
/// part of `split` has many rounds.
pub fn tapered(split: Split, taps: usize, round: usize) -> Split {
    let large_parts = split.parts.value as usize;
    // The last part merges the others. More than it loads at once would add a wait at the very end.
    let at_once = WIDE_BLOCK * LOADS_IN_FLIGHT;
    let small_parts = if at_once >= large_parts * 3 / 2 { large_parts.min(at_once - large_parts) } else { large_parts };
    let small_share = taps.div_ceil(large_parts * tuning::CONTIGUOUS_TAPER + small_parts).next_multiple_of(round);
    let inner_share = (taps - small_parts * small_share).div_ceil(large_parts).next_multiple_of(round);
    let parts = divisor(large_parts + taps.saturating_sub(large_parts * inner_share).div_ceil(small_share));
    Split { parts, inner_parts: parts, inner_share: inner_share as u64, small_share: small_share as u64, ..split }
}

pub fn merge_kernel(traversal: Kernel) -> Option<Kernel> {
    Kernel::find(Traversal::Merge, traversal.reducer().merger())
}

/// Who merges the parts of a split result.
#[derive(PartialEq)]
pub enum Merger {
    /// The traversal's block that finishes last, which saves a launch.
    LastPart,
    Kernel,
}

/// What the parts of split results need, besides the traversal that makes them.
pub struct Parts<'a> {
    problem: &'a Problem,
    kernel: Kernel,
    count: usize,
    merger: Merger,
    /// All zero where no `exact` kernel follows.
    pub deferred: Deferred,
    scratch_bytes: usize,
}

impl<'a> Parts<'a> {
    pub fn new(problem: &'a Problem, kernel: Kernel, split: &Split, merger: Merger) -> Self {
        let (state, results, count) = (kernel.state(), problem.results(), split.parts.value as usize);
        let mut parts = Self { problem, kernel, count, merger, deferred: Deferred::default(), scratch_bytes: 0 };
        if count > 1 {
            parts.scratch_bytes = COUNTER_BYTES + results * count * state.bytes;
        }
        let is_deferred = match parts.merger {
            Merger::Kernel => count > 1,
            // One warp would redo a whole block's work.
            Merger::LastPart => {
                let is_long = problem.most_taps().saturating_mul(results) > tuning::WARP_REDO_INPUT
                    && problem.most_taps() > tuning::WARP_REDO_BYTES / problem.dtype.size();
                let fits = results <= (MAX_SCRATCH_BYTES - RESERVED_BYTES) / deferred_bytes(kernel).max(1);
                (count > 1 && problem.most_taps() > tuning::WARP_REDO_ELEMENTS) || (is_long && fits)
            }
        };
        if is_deferred && !state.always_settles {
            parts.scratch_bytes = parts.scratch_bytes.max(COUNTER_BYTES);
            let sums_offset =
                (parts.scratch_bytes + results * size_of::<u32>()).next_multiple_of(align_of::<ExactSum>());
            parts.deferred = Deferred { flags_offset: parts.scratch_bytes as u64, sums_offset: sums_offset as u64 };
            parts.scratch_bytes = sums_offset + results * total_bytes(kernel);
        }
        parts
    }

    /// Follows the traversal's launch with those that finish its results.
    pub fn complete(self, traversal: Launch, job: Job, device: &DeviceTraits) -> Plan {
        let Self { problem, kernel, count, merger, deferred, scratch_bytes } = self;
        // Counters that nobody uses still let the plan have the stream's scratch memory.
        let has_counters = count > 1 && (merger == Merger::LastPart || scratch_bytes <= tuning::STREAM_SCRATCH_BYTES);
        let mut plan =
            Plan { scratch_bytes, zeroed_bytes: if has_counters { COUNTER_BYTES } else { 0 }, ..traversal.into() };
        if count > 1 && merger == Merger::Kernel {
            let team = threads_for(count, LOADS_IN_FLIGHT, WIDE_BLOCK);
            let merge = merge_kernel(kernel).expect("without one, no traversal leaves it parts");
            let job = Job { converts: job.converts | u32::from(merge.reducer() != kernel.reducer()), ..job };
            let params = MergeParams { job, deferred, parts: count as u64, team_log2: team.ilog2().into() };
            let blocks = problem.results().div_ceil(WIDE_BLOCK / team);
            plan.push(Launch::new(merge, Branch::Partials, blocks, WIDE_BLOCK, &params));
        }
        if deferred.flags_offset != 0 {
            plan.push(exact_launch(problem, job, deferred, None, device));
        }
        plan
    }
}

/// Redoes the results that `deferred` flags, or else adds all to the sums at the address `running_sums`.
pub fn exact_launch(
    problem: &Problem,
    job: Job,
    deferred: Deferred,
    running_sums: Option<usize>,
    device: &DeviceTraits,
) -> Launch {
    // Where results are neighbours in memory, neighbouring lanes should take one each.
    let group = if problem.axes[CHANNELS].len > 1 { WARP } else { tuning::EXACT_RUNS };
    let groups = problem.results().div_ceil(group);
    let worthwhile = problem.most_taps().saturating_mul(group.min(problem.results())) / tuning::EXACT_WARP_ELEMENTS;
    let kernel = reducer::exact(problem);
    let resident_warps = kernel.bounds().resident_blocks * WIDE_BLOCK / WARP;
    let parts = worthwhile.min(device.multiprocessors * resident_warps / groups).max(1);
    let blocks = (groups * parts).div_ceil(WIDE_BLOCK / WARP);
    let params = ExactParams {
        job,
        deferred,
        running_sums: running_sums.unwrap_or(0) as u64,
        group: group as u64,
        parts: divisor(parts),
    };
    let branch = if running_sums.is_some() { Branch::Running } else { Branch::Unsettled };
    Launch::new(kernel, branch, blocks, WIDE_BLOCK, &params)
}

/// Scratch memory for each split result, besides its partial results.
fn deferred_bytes(kernel: Kernel) -> usize {
    if kernel.state().always_settles { 0 } else { size_of::<u32>() + total_bytes(kernel) }
}

fn total_bytes(kernel: Kernel) -> usize {
    if kernel.reducer().method.has_members() { size_of::<ExactMoments>() } else { size_of::<ExactSum>() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tapered_parts_cover_the_run_and_none_is_empty() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..10_000 {
            let (parts, round) = (divisor(random.usize(4..1500)), 2048 << random.u32(0..4));
            let taps = parts.value as usize * round * 31 + (random.usize(..1 << 40) >> random.u32(0..40));
            let even = Split {
                parts,
                inner_parts: parts,
                inner_share: 0,
                outer_share: 1,
                large_parts: parts.value,
                small_share: 0,
            };
            let Split { parts, large_parts, inner_share, small_share, .. } = tapered(even, taps, round);
            let end = large_parts * inner_share + (parts.value - large_parts) * small_share;
            assert!((end - small_share + 1..=end).contains(&(taps as u64)), "{taps} in {large_parts} large parts");
        }
    }
}
