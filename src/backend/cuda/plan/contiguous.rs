//! The `contiguous` kernel: long contiguous runs, and whatever no other kernel takes.

use super::launch::{CACHE_LINE_BYTES, DeviceTraits, Launch, MAX_BLOCKS, Plan, WARP, threads_for};
use super::split::{self, Merger, Parts, Unsplit};
use super::{job, reducer};
use crate::backend::cuda::catalog::{Branch, CHUNK_BYTES, Kernel, Reducer, Traversal};
use crate::backend::cuda::params::{COUNTER_BYTES, ContiguousParams};
use crate::backend::cuda::tuning::{self, LOADS_IN_FLIGHT, WIDE_BLOCK};
use crate::problem::{CHANNELS, INNER, OUTER, Problem};

pub fn plan(problem: &Problem, device: &DeviceTraits) -> Plan {
    let kernel = reducer::kernel(Traversal::Contiguous, problem).expect("it is built for every general reducer");
    plan_with(problem, kernel, device)
}

pub fn plan_with(problem: &Problem, kernel: Kernel, device: &DeviceTraits) -> Plan {
    let mut problem = *problem;
    if problem.axes[INNER].size == 1 {
        // Only loads along the inner axis are in flight together.
        problem.axes.swap(INNER, OUTER);
    }
    let [_, inner, outer, _] = problem.axes;
    let (size, results) = (problem.dtype.size(), problem.results());
    let contiguous = inner.stride == size as isize && inner.dilation == 1 && inner.most_taps() >= CHUNK_BYTES / size;
    let taps_per_load = if contiguous { CHUNK_BYTES / size } else { 1 };
    let run_loads = inner.most_taps() / taps_per_load;
    // Single elements are loaded a word's worth in place of each vector.
    let together = if contiguous { 1 } else { kernel.reducer().element.per_word() };

    let busy_threads = device.multiprocessors * tuning::BUSY_THREADS;
    // Where results are neighbours in memory, neighbouring threads should take one each.
    let most = if problem.axes[CHANNELS].len > 1 { threads_for(busy_threads, results, WIDE_BLOCK) } else { WIDE_BLOCK };
    let most = most.min(1 << (MAX_BLOCKS * WIDE_BLOCK / results).max(1).ilog2());
    let loads = run_loads * outer.most_taps();
    let fills_gpu = |each: usize| loads.saturating_mul(results) >= busy_threads * each;
    let most_loads = most_loads(kernel, if contiguous { run_loads } else { 0 });
    let each = tuning::CONTIGUOUS_LOADS.into_iter().find(|&each| each <= most_loads && fills_gpu(each));
    let team = threads_for(loads, each.map_or(LOADS_IN_FLIGHT, |each| each * together), most);
    let group = threads_for(run_loads, LOADS_IN_FLIGHT * together, team);

    let resident_threads = kernel.bounds().resident_blocks * WIDE_BLOCK;
    let wave_loads = device.multiprocessors * resident_threads * tuning::CONTIGUOUS_TWO_WAVES_LOADS;
    let waves = if loads.saturating_mul(results) >= wave_loads { 2 } else { 1 };
    let tapers = waves > 1 && results == 1 && outer.most_taps() == 1;
    let waves = if tapers { 1 } else { waves };
    let has_counters = results <= COUNTER_BYTES / size_of::<u32>();
    let may_split = (team == WIDE_BLOCK && has_counters) || split::merge_kernel(kernel).is_some();
    let unsplit = Unsplit {
        threads: if may_split { results * team } else { busy_threads },
        split_threads: waves * resident_threads,
        most_rounds: usize::MAX,
        inner_round: group * LOADS_IN_FLIGHT * together * taps_per_load,
        outer_round: team / group,
    };
    let split = split::choose(&problem, kernel, &unsplit, device);
    let split = if tapers { split::tapered(split, inner.most_taps(), unsplit.inner_round) } else { split };
    let (branch, alignment) = match contiguous {
        // A whole warp's load then touches no more cache lines than it must.
        true if group >= WARP && group * size >= CACHE_LINE_BYTES => (Branch::Lines, CACHE_LINE_BYTES),
        true => (Branch::Chunks, CHUNK_BYTES),
        false => (Branch::Strided, 0),
    };
    let job = job::job(&problem);
    let last_part_merges = team == WIDE_BLOCK && (split.parts.value == 1 || has_counters);
    let parts = Parts::new(&problem, kernel, &split, if last_part_merges { Merger::LastPart } else { Merger::Kernel });
    let params = ContiguousParams {
        job,
        split,
        team_log2: team.ilog2(),
        group_log2: group.ilog2(),
        alignment: alignment as u32,
        merges: last_part_merges.into(),
        deferred: parts.deferred,
    };
    let blocks = (results * split.parts.value as usize).div_ceil(WIDE_BLOCK / team);
    let launch = Launch::new(kernel, branch, blocks, WIDE_BLOCK, &params);
    parts.complete(launch, job, device)
}

/// The most loads that are worth giving to one thread.
fn most_loads(kernel: Kernel, run_chunks: usize) -> usize {
    let Reducer { method, element, .. } = kernel.reducer();
    let finishes_slowly = method.has_members() || (element.is_float() && !method.selects());
    let run_lines = run_chunks / (CACHE_LINE_BYTES / CHUNK_BYTES);
    tuning::contiguous_loads(kernel.state().bytes).max(if finishes_slowly { run_lines } else { 0 })
}
