// Combines the states of a team: the threads that work on the same results.
#pragma once
#include "reducer.cuh"

template <class State> DEVICE State shuffle_xor(State state, u32 distance) {
  struct Words {
    u32 at[sizeof(State) / sizeof(u32)];
  } words = bit_cast<Words>(state);
  UNROLLED for (u32 &word : words.at) word = __shfl_xor_sync(ALL_LANES, word, distance);
  return bit_cast<State>(words);
}

// Gives the first thread of each team of 2^team_log2 the merged state of them all. The whole block calls it, once.
template <class R> DEVICE typename R::State merge_over_team(typename R::State state, u32 team_log2) {
  const u32 team = 1u << team_log2;
  ROLLED for (u32 distance = lesser(team, WARP) / 2; distance > 0; distance /= 2) state =
      R::merge(state, shuffle_xor(state, distance));
  if (team > WARP) {
    __shared__ typename R::State of_warp[WIDE_BLOCK / WARP];
    if (threadIdx.x % WARP == 0)
      of_warp[threadIdx.x / WARP] = state;
    __syncthreads();
    if (threadIdx.x % team == 0) {
      ROLLED for (u32 warp = 1; warp < team / WARP; warp++) state = R::merge(state, of_warp[threadIdx.x / WARP + warp]);
    }
  }
  return state;
}

// How many narrow blocks should fit a multiprocessor, which sets their register limit, where a thread holds this
// many bytes of states.
constexpr int resident_blocks(int state_bytes) { return state_bytes <= 64 ? 8 : state_bytes <= 128 ? 6 : 4; }

// COUNT states in shared memory, which threads write RUN at a time. Where a run is longer than one vector, a gap after
// every 128 bytes keeps neighbouring threads on different banks.
template <class State, int COUNT, int RUN> struct alignas(16) SharedStates {
  static constexpr u32 PER_LINE = 128 / sizeof(State);
  static constexpr u32 GAP = RUN * sizeof(State) > CHUNK_BYTES ? (CHUNK_BYTES + sizeof(State) - 1) / sizeof(State) : 0;
  State states[COUNT + COUNT / PER_LINE * GAP];

  DEVICE State &operator[](u32 i) { return states[i + i / PER_LINE * GAP]; }

  // The merge of every `step`-th state in [first, end), of which there is at least one.
  template <class R> DEVICE State merged(u32 first, u32 end, u32 step) {
    State state = (*this)[first];
    ROLLED for (u32 i = first + step; i < end; i += step) state = R::merge(state, (*this)[i]);
    return state;
  }

  // Writes the first N of `run`, in vectors. `first` is a multiple of N.
  template <u32 N> DEVICE void write(u32 first, const State (&run)[RUN]) {
    constexpr u32 GROUP = lesser<u32>(N, greater<u32>(CHUNK_BYTES / sizeof(State), 1));
    struct alignas(lesser<u32>(GROUP * sizeof(State), CHUNK_BYTES)) Group {
      State at[GROUP];
    };
    UNROLLED for (u32 i = 0; i < N; i += GROUP) {
      Group group;
      UNROLLED for (u32 j = 0; j < GROUP; j++) group.at[j] = run[i + j];
      *reinterpret_cast<Group *>(&(*this)[first + i]) = group;
    }
  }
};
