// Finishes split results from the states that their parts left.
#include "parts.cuh"

using R = REDUCER;

extern "C" __global__ void __launch_bounds__(WIDE_BLOCK)
    KERNEL_NAME(const __grid_constant__ MergeParams params, char *scratch) {
  const Job &job = params.job;
  const u64 result = thread_in_grid() >> params.team_log2;
  const u32 parts = result < job.results ? params.parts : 0;
  const R::State state = merge_parts<R>(states_of<R>(scratch, result, parts), parts, params.team_log2);
  if (parts > 0 && (threadIdx.x & ((1 << params.team_log2) - 1)) == 0)
    finish_or_flag<R>(job, params.redo, scratch, state, result_of(job, place_of(job, result)).target, result);
}
