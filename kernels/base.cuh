// The names and small steps that every kernel uses.
#pragma once
#include <string.h>
#include <type_traits>

#include "params.h"

#define DEVICE __device__ __forceinline__
// For rare paths: inlined, they would cost the hot loops registers and the first call compile time.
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

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = ~0u;

template <class T> DEVICE constexpr T lesser(T a, T b) { return b < a ? b : a; }
template <class T> DEVICE constexpr T greater(T a, T b) { return a < b ? b : a; }

template <class To, class From> DEVICE To bit_cast(const From &from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

DEVICE u64 thread_in_grid() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

// Removes and returns the lowest digit of a mixed-radix number. Most problems have one axis with many results, and
// then need no division.
DEVICE u64 take_digit(u64 &number, u64 radix) {
  if (radix == 1)
    return 0;
  const u64 whole = number;
  number = whole < radix ? 0 : whole / radix;
  return whole - number * radix;
}
