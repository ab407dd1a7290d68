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

// Hides where a pointer came from. Otherwise nvcc rebuilds each load's address from a loop's inputs, which takes
// several times the registers and instructions of stepping the one pointer.
DEVICE const char *opaque(const char *pointer) {
#ifdef __CUDACC__
  asm("" : "+l"(pointer));
#endif
  return pointer;
}

// Hides a number from nvcc, which then cannot work out ahead of a loop what follows from it, and hold that in
// registers.
DEVICE u32 afresh(u32 number) {
#ifdef __CUDACC__
  asm volatile("" : "+r"(number));
#endif
  return number;
}

DEVICE u64 afresh64(u64 number) { return u64(afresh(number >> 32)) << 32 | afresh(number); }

// `steps` strides on from an address. Written with a carry, this becomes one instruction; ptxas would make three of a
// wide multiply-add.
DEVICE const char *stepped(const char *at, int steps, int stride) {
#ifdef __CUDACC__
  uint2 halves;
  asm("mov.b64 {%0,%1},%2;" : "=r"(halves.x), "=r"(halves.y) : "l"(at));
  asm("mad.lo.cc.u32 %0,%2,%3,%4;madc.hi.s32 %1,%2,%3,%5;"
      : "=r"(halves.x), "=r"(halves.y)
      : "r"(stride), "r"(steps), "r"(halves.x), "r"(halves.y));
  asm("mov.b64 %0,{%1,%2};" : "=l"(at) : "r"(halves.x), "r"(halves.y));
  return at;
#else
  return at + i64(steps) * stride;
#endif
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

// The nearest position in [0, len).
DEVICE int clamped(int position, int len) { return greater(lesser(position, len - 1), 0); }

// A type that one instruction stores.
template <u32 BYTES>
using Block = std::conditional_t<
    BYTES == 1, u8,
    std::conditional_t<BYTES == 2, u16,
                       std::conditional_t<BYTES == 4, u32, std::conditional_t<BYTES == 8, uint2, uint4>>>>;

// For results, which nobody here reads again.
template <class T> DEVICE void store_if(bool wanted, const char *at, T value) {
  if (wanted)
    __stcs(reinterpret_cast<T *>(const_cast<char *>(at)), value);
}

// The shuffle tells ptxas that the whole warp has the same number, so what follows from it takes no thread's registers
// or instructions. The whole warp calls it.
DEVICE u32 warp_in_block() { return __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0); }

DEVICE u64 thread_in_grid() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

DEVICE u64 operator/(u64 number, const Divisor &divisor) {
  return __umul64hi(2 * number, divisor.magic) >> divisor.shift;
}
DEVICE u32 operator/(u32 number, const Divisor &divisor) {
  return __umulhi(2 * number, divisor.magic32) >> divisor.shift;
}

// Divides a block's count of elements by the lanes, given 2^31 / lanes, rounded up.
DEVICE u32 whole_pixels(u32 elements, u32 lanes_reciprocal) { return __umulhi(2 * elements, lanes_reciprocal); }

// Removes and returns the lowest digit of a mixed-radix number.
template <class Number> DEVICE Number take_digit(Number &number, const Divisor &radix) {
  if (sizeof(Number) == 8 && radix.value == 1)
    return 0;
  const Number whole = number;
  number = whole / radix;
  return whole - number * Number(radix.value);
}
