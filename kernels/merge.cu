// Finishes split results from the states that their parts left. A sum that stays unsettled is flagged for `exact`.
#include "team.cuh"

using R = REDUCER;

extern "C" __global__ void __launch_bounds__(WIDE_BLOCK)
    KERNEL_NAME(const __grid_constant__ MergeParams params, char *scratch) {
  const Job &job = params.job;
  const u32 team = 1 << params.team_log2, member = threadIdx.x & (team - 1);
  const u64 result = thread_in_grid() >> params.team_log2;
  const u32 parts = result < job.results ? params.parts : 0;
  const R::State *states = reinterpret_cast<const R::State *>(scratch) + result * parts;

  R::State state = R::identity();
  ROLLED for (u32 first = member; first < parts; first += LOADS_IN_FLIGHT * team) {
    R::State loaded[LOADS_IN_FLIGHT];
    UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) loaded[i] =
        first + i * team < parts ? states[first + i * team] : R::identity();
    UNROLLED for (const R::State &other : loaded) state = R::merge(state, other);
  }
  state = merge_over_team<R>(state, params.team_log2);
  if (member != 0 || parts == 0)
    return;

  const bool settled = R::finish(job, state, result_of(job, place_of(job, result)).target);
  if (!R::ALWAYS_SETTLES) {
    reinterpret_cast<u32 *>(scratch + params.redo.flags_offset)[result] = !settled;
    if (!settled)
      clear(reinterpret_cast<ExactSum *>(scratch + params.redo.sums_offset)[result], digits_of(job.input));
  }
}
