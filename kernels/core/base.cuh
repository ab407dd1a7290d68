// The names and small steps that every kernel uses.
#pragma once
#include <string.h>
#include <type_traits>

#include "params.h"

#define DEVICE __device__ __forceinline__
// For rare paths: inlined, they would cost the hot loops registers and the first call compile time. They take
// values, never references into the kernel's parameters, or nvcc reads all those through pointers.
#define OUT_OF_LINE __device__ __noinline__ inline
#ifdef __CUDACC__
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#else
#define UNROLLED
#define ROLLED
#endif

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using u128 = unsigned __int128;
using i64 = int64_t;
using i128 = __int128;

// A type of this size that one instruction loads or stores.
template <u32 BYTES>
using Vector = std::conditional_t<
    BYTES == 1, u8,
    std::conditional_t<BYTES == 2, u16,
                       std::conditional_t<BYTES == 4, u32, std::conditional_t<BYTES == 8, uint2, uint4>>>>;

// Whether memory will be touched again soon, or may leave the caches first.
enum class Caching { KEEP, KEEP_IN_L2, STREAM };

template <class T> DEVICE constexpr T lesser(T a, T b) { return b < a ? b : a; }
template <class T> DEVICE constexpr T greater(T a, T b) { return a < b ? b : a; }

template <class To, class From> DEVICE To bit_cast(const From &from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void *>(&to), &from, sizeof to);
  return to;
}

// Calls `use(i)` for each i from FIRST to below `end`, which is at most LIMIT. Unlike a loop's, this i can pick a
// register.
template <u32 FIRST, u32 LIMIT, class Use> DEVICE void count_to(u32 end, Use use) {
  if constexpr (FIRST < LIMIT) {
    if (FIRST < end) {
      use(FIRST);
      count_to<FIRST + 1, LIMIT>(end, use);
    }
  }
}
