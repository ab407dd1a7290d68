// Merges the states of a team: the threads that work on the same results.
#pragma once
#include "core/threads.cuh"

// Gives each of a group of neighbouring lanes, a power of two, the merged state of them all. The whole warp calls it.
template <class R, class State> DEVICE State merge_over_lanes(State state, u32 lanes) {
  ROLLED for (u32 distance = lanes / 2; distance > 0; distance /= 2) state =
      R::merge(state, shuffle_xor(state, distance));
  return state;
}

// Gives the first thread of each team of 2^team_log2 the merged state of them all. The whole block calls it, with a
// barrier between one call and the next.
template <class R> DEVICE typename R::State merge_over_team(typename R::State state, u32 team_log2) {
  const u32 team = 1u << team_log2;
  __shared__ typename R::State of_warp[WIDE_BLOCK / WARP];
  // First within each warp, then over the warps.
  ROLLED for (u32 left = team;; left /= WARP) {
    state = merge_over_lanes<R>(state, lesser(left, WARP));
    if (left <= WARP)
      return state;
    if (lane_in_warp() == 0)
      of_warp[threadIdx.x / WARP] = state;
    __syncthreads();
    if ((threadIdx.x & (team - 1)) >= WARP)
      return state;
    state = of_warp[threadIdx.x / WARP + (threadIdx.x & (team / WARP - 1))];
  }
}
