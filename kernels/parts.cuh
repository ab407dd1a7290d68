// A split result is made from the states that its parts leave in the scratch memory.
#pragma once
#include "team.cuh"

template <class R> DEVICE typename R::State *states_of(char *scratch, u64 result, u64 parts) {
  return reinterpret_cast<typename R::State *>(scratch + COUNTER_BYTES) + result * parts;
}

// Gives the first thread of each team the merged states of its result. The whole block calls it.
template <class R> DEVICE typename R::State merge_parts(const typename R::State *states, u32 parts, u32 team_log2) {
  const u32 team = 1 << team_log2;
  typename R::State state = R::identity();
  ROLLED for (u32 first = threadIdx.x & (team - 1); first < parts; first += LOADS_IN_FLIGHT * team) {
    typename R::State loaded[LOADS_IN_FLIGHT];
    UNROLLED for (u32 i = 0; i < LOADS_IN_FLIGHT; i++) loaded[i] =
        first + i * team < parts ? states[first + i * team] : R::identity();
    UNROLLED for (const typename R::State &other : loaded) state = R::merge(state, other);
  }
  return merge_over_team<R>(state, team_log2);
}

// Writes a result, or flags a sum that stays unsettled for the `exact` kernel.
template <class R>
DEVICE void finish_or_flag(const Job &job, const Redo &redo, char *scratch, typename R::State state,
                           const Target &target, u64 result) {
  const bool settled = R::finish(job, state, target);
  if (!R::ALWAYS_SETTLES) {
    reinterpret_cast<u32 *>(scratch + redo.flags_offset)[result] = !settled;
    if (!settled)
      clear(reinterpret_cast<ExactSum *>(scratch + redo.sums_offset)[result], digits_of(job.input));
  }
}
