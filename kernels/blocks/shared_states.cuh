// An array of states in shared memory, which threads write a chunk's worth at a time and read one by one.
#pragma once
#include "core/fragment.cuh"
#include "core/sieve.cuh"

template <class R, u32 CHUNKS> struct alignas(16) SharedStates {
  using State = typename R::State;
  using Stored = typename R::Stored;
  static constexpr u32 SLOTS = Chunk<typename R::Element>::SLOTS, COUNT = CHUNKS * SLOTS;
  static constexpr bool IS_SHIFTED = std::is_integral_v<Stored> && sizeof(Stored) < sizeof(State);
  // Where a chunk's states take more than one vector, a gap after every 128 bytes keeps the writes of neighbouring
  // threads on different banks, unless the states leave no room for gaps in a block's 48 KiB.
  static constexpr u32 PER_LINE = 128 / sizeof(Stored);
  static constexpr u32 GAP = SLOTS * sizeof(Stored) > CHUNK_BYTES &&COUNT * sizeof(Stored) <= 32 << 10
                                 ? (CHUNK_BYTES + sizeof(Stored) - 1) / sizeof(Stored)
                                 : 0;
  Stored stored[COUNT + COUNT / PER_LINE * GAP];

  DEVICE Stored &at(u32 i) { return stored[i + i / PER_LINE * GAP]; }
  DEVICE State get(u32 i) { return state_of(at(i)); }

  // Merges the j-th state into the i-th.
  DEVICE void merge(u32 i, u32 j) { at(i) = R::merge(at(i), at(j)); }

  // What is stored merges as states do, so it needs widening only once, afterwards.
  DEVICE static State state_of(State merged) {
    if constexpr (IS_SHIFTED)
      return merged << 8 * (sizeof(State) - sizeof(Stored));
    else
      return merged;
  }

  DEVICE void set(u32 i, State state) {
    if constexpr (IS_SHIFTED)
      at(i) = state >> 8 * (sizeof(State) - sizeof(Stored));
    else
      at(i) = state;
  }

  // Sets N states from `first` on, a multiple of N.
  template <u32 N> DEVICE void set_run(u32 first, const State (&run)[SLOTS]) {
    if constexpr (sizeof(Stored) >= CHUNK_BYTES || N == 1 || SIFTS) {
      UNROLLED for (u32 i = 0; i < N; i++) set(first + i, run[i]);
    } else {
      constexpr u32 GROUP = lesser<u32>(N, CHUNK_BYTES / sizeof(Stored));
      UNROLLED for (u32 i = 0; i < N; i += GROUP) * reinterpret_cast<Vector<GROUP * sizeof(Stored)> *>(&at(first + i)) =
          pack<GROUP>(run + i);
    }
  }

private:
  template <u32 N> DEVICE static Vector<N * sizeof(Stored)> pack(const State *states) {
    constexpr u32 BYTES = N * sizeof(Stored);
    if constexpr (BYTES == 16) {
      const uint2 low = pack<N / 2>(states), high = pack<N / 2>(states + N / 2);
      return {low.x, low.y, high.x, high.y};
    } else if constexpr (N == 1) {
      return bit_cast<Vector<BYTES>>(states[0]);
    } else if constexpr (BYTES == 8) {
      return {pack<N / 2>(states), pack<N / 2>(states + N / 2)};
    } else if constexpr (N == 2) {
      return __byte_perm(states[0], states[1], sizeof(Stored) == 1 ? 0x73 : 0x7632);
    } else {
      return __byte_perm(__byte_perm(states[0], states[1], 0x73), __byte_perm(states[2], states[3], 0x73), 0x5410);
    }
  }
};
