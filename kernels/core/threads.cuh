// Where a thread is, and how it exchanges registers with its warp.
#pragma once
#include "core/base.cuh"

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = ~0u;

DEVICE u32 lane_in_warp() { return threadIdx.x % WARP; }

// The shuffle tells ptxas that the whole warp has the same number, so what follows from it takes no thread's registers
// or instructions. The whole warp calls it.
DEVICE u32 warp_in_block() { return __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0); }

DEVICE u64 thread_in_grid() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

template <class T, class Shuffle> DEVICE T shuffle_words(T value, Shuffle shuffle) {
  struct Words {
    u32 at[sizeof(T) / sizeof(u32)];
  } words = bit_cast<Words>(value);
  UNROLLED for (u32 &word : words.at) word = shuffle(word);
  return bit_cast<T>(words);
}

template <class T> DEVICE T shuffle_xor(T value, u32 distance) {
  return shuffle_words(value, [&](u32 word) { return __shfl_xor_sync(ALL_LANES, word, distance); });
}

// The value of the lane `distance` before this one, if there is one.
template <class T> DEVICE T shuffle_up(T value, u32 distance) {
  return shuffle_words(value, [&](u32 word) { return __shfl_up_sync(ALL_LANES, word, distance); });
}
