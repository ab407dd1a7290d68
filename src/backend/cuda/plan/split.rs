//! Results that are too few to fill the GPU are cut into parts, which a second kernel merges.

use super::job::divisor;
use super::reducer::Reducer;
use super::{DeviceTraits, Launch, MAX_SCRATCH_BYTES, Plan, WARP, kernels, threads_for, tuning};
use crate::backend::cuda::params::{ExactParams, ExactSum, Job, LOADS_IN_FLIGHT, MergeParams, Redo, Split, WIDE_BLOCK};
use crate::problem::{INNER, OUTER, Problem};

/// Room for aligning the three arrays in the scratch memory.
const SLACK_BYTES: usize = 256;

/// How a traversal would work without a split.
pub struct Unsplit {
    pub threads: usize,
    /// How many threads a split should make for each multiprocessor.
    pub split_threads: usize,
    /// Taps that a team takes in one round of loads, along the inner and the outer axis.
    pub inner_round: usize,
    pub outer_round: usize,
}

pub fn choose(problem: &Problem, unsplit: &Unsplit, device: &DeviceTraits) -> Split {
    let (inner, outer) = (problem.axes[INNER].most_taps().max(1), problem.axes[OUTER].most_taps().max(1));
    let (inner_rounds, outer_rounds) = (inner.div_ceil(unsplit.inner_round), outer.div_ceil(unsplit.outer_round));
    let is_busy = unsplit.threads >= device.multiprocessors * tuning::BUSY_THREADS;
    let wanted = if is_busy || inner_rounds * outer_rounds <= tuning::LOADS_WORTH_SPLITTING / LOADS_IN_FLIGHT {
        1
    } else {
        let reducer = Reducer::of(problem);
        let room = ((MAX_SCRATCH_BYTES - SLACK_BYTES) / problem.results()).saturating_sub(redo_bytes(&reducer));
        let worthwhile = inner * outer / tuning::INPUT_BYTES_PER_STATE_BYTE * problem.dtype.size();
        let filling = device.multiprocessors * unsplit.split_threads / unsplit.threads;
        filling.min(room.min(worthwhile) / reducer.state_bytes).max(1)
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
    }
}

/// Follows a traversal's launch with those that finish split results.
pub fn complete(first: Launch, problem: &Problem, job: Job, split: &Split, device: &DeviceTraits) -> Plan {
    let mut plan = Plan::from(first);
    if split.parts.value == 1 {
        return plan;
    }
    let (reducer, results, parts) = (Reducer::of(problem), problem.results(), split.parts.value as usize);
    let flags_offset = results * parts * reducer.state_bytes;
    let sums_offset = (flags_offset + results * size_of::<u32>()).next_multiple_of(align_of::<ExactSum>());
    let redo = Redo { flags_offset: flags_offset as u64, sums_offset: sums_offset as u64 };

    let team = threads_for(parts, LOADS_IN_FLIGHT, WIDE_BLOCK);
    let params = MergeParams { job, redo, parts: split.parts.value, team_log2: team.ilog2().into() };
    let blocks = results.div_ceil(WIDE_BLOCK / team);
    plan.launches.push(Launch::new(reducer.merge_kernel(), "parts", blocks, WIDE_BLOCK, &params));
    plan.scratch_bytes = flags_offset;
    if !reducer.always_settles {
        plan.launches.push(exact_launch(problem, job, redo, None, device));
        plan.scratch_bytes = sums_offset + results * size_of::<ExactSum>();
    }
    plan
}

/// Redoes the results that `redo` flags, or else adds all to the sums at the address `running_sums`.
pub fn exact_launch(
    problem: &Problem,
    job: Job,
    redo: Redo,
    running_sums: Option<usize>,
    device: &DeviceTraits,
) -> Launch {
    let elements = problem.axes[INNER].most_taps() * problem.axes[OUTER].most_taps();
    let warps = device.multiprocessors * tuning::EXACT_WARPS;
    // Even one unsettled result among thousands gets several warps, since each warp looks at 32 tasks at once.
    let parts = (elements / tuning::EXACT_WARP_ELEMENTS).min(warps * WARP / problem.results()).clamp(1, warps);
    let blocks = warps.min(problem.results() * parts).div_ceil(WIDE_BLOCK / WARP);
    let params = ExactParams { job, redo, running_sums: running_sums.unwrap_or(0) as u64, parts: divisor(parts) };
    let branch = if running_sums.is_some() { "running" } else { "unsettled" };
    Launch::new(kernels::named("exact", ""), branch, blocks, WIDE_BLOCK, &params)
}

/// Scratch memory for each split result, besides its parts' states.
fn redo_bytes(reducer: &Reducer) -> usize {
    if reducer.always_settles { 0 } else { size_of::<u32>() + size_of::<ExactSum>() }
}
