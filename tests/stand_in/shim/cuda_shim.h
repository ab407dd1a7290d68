// The part of CUDA C++ that the kernels use, for a host compiler.
#pragma once
#include "../device/intrinsics.h"

#include <math.h>
#include <string.h>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...) // the driver reads the bound from the PTX
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ thread_local
#define __builtin_assume(condition) ((condition) ? void() : __builtin_trap())

#define threadIdx (::stand_in::thread_index())
#define blockIdx (::stand_in::block_index())
#define blockDim (::stand_in::block_size())
#define gridDim (::stand_in::grid_size())
constexpr int warpSize = stand_in::kWarpSize;

inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }

// ---- Barriers and warp steps ----

inline int __syncthreads_count(int vote, const char *file = __builtin_FILE(), int line = __builtin_LINE()) {
  return stand_in::block_barrier(vote, file, line);
}
#define __syncthreads() ((void)__syncthreads_count(0))
#define __syncthreads_or(...) int(__syncthreads_count(__VA_ARGS__) != 0)
#define __syncthreads_and(...) int(__syncthreads_count(!(__VA_ARGS__)) == 0)
inline void __syncwarp(unsigned mask = ~0u) { stand_in::warp_exchange(stand_in::WarpStep::sync, mask, 0, 0); }

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return stand_in::warp_exchange(stand_in::WarpStep::vote, mask, vote != 0, 0).ballot;
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

namespace stand_in {
inline unsigned lane() { return threadIdx.x % kWarpSize; }

// Narrow integers come back as int, as from CUDA's overloads.
template <typename T> auto shuffle(unsigned mask, T value, unsigned source_lane) {
  auto promoted = +value;
  static_assert(sizeof promoted <= sizeof(uint64_t));
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &promoted, sizeof promoted);
  bits = warp_exchange(WarpStep::shuffle, mask, bits, source_lane % kWarpSize).value;
  __builtin_memcpy(&promoted, &bits, sizeof promoted);
  return promoted;
}
} // namespace stand_in

template <typename T> auto __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return stand_in::shuffle(mask, value, (stand_in::lane() & -width) | (source & (width - 1)));
}
template <typename T> auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const unsigned lane = stand_in::lane(), step = delta % warpSize;
  return stand_in::shuffle(mask, value, (lane & (width - 1)) >= step ? lane - step : lane);
}
template <typename T> auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const unsigned lane = stand_in::lane(), source = lane + delta % warpSize;
  return stand_in::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);
}
template <typename T> auto __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize) {
  const unsigned lane = stand_in::lane(), source = lane ^ (flip % warpSize);
  return stand_in::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);
}

// ---- Memory. Only one thread runs at a time, so every access is atomic and in order. ----

#define STAND_IN_ATOMIC(name, update)                                                                                  \
  template <typename T> T name(T *address, decltype(T()) value) {                                                      \
    const T old = *address;                                                                                            \
    *address = (update);                                                                                               \
    return old;                                                                                                        \
  }
STAND_IN_ATOMIC(atomicAdd, old + value)
STAND_IN_ATOMIC(atomicOr, old | value)
STAND_IN_ATOMIC(atomicAnd, old bitand value)
STAND_IN_ATOMIC(atomicMax, old < value ? value : old)
STAND_IN_ATOMIC(atomicMin, value < old ? value : old)
STAND_IN_ATOMIC(atomicExch, value)
STAND_IN_ATOMIC(atomicInc, old >= value ? 0 : old + 1)

inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}
template <typename T> T __ldg(const T *address) { return *address; }
template <typename T> T __ldcs(const T *address) { return *address; }
template <typename T> T __ldcg(const T *address) { return *address; }
template <typename T> void __stcs(T *address, decltype(T()) value) { *address = value; }
template <typename T> void __stcg(T *address, decltype(T()) value) { *address = value; }

// ---- Integers ----

// CUDA's overloads follow the usual conversions, and its float ones drop a NaN.
template <typename A, typename B> auto min(A a, B b) {
  const decltype(a + b) x = a, y = b;
  return y < x || x != x ? y : x;
}
template <typename A, typename B> auto max(A a, B b) {
  const decltype(a + b) x = a, y = b;
  return y > x || x != x ? y : x;
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t{a} * b >> 64; }

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) >> shift % 32;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) << shift % 32 >> 32;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (unsigned i = 0; i < 4; i++)
    result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}
inline unsigned __vmaxu4(unsigned a, unsigned b) {
  unsigned result = 0;
  for (unsigned mask = 0xff; mask; mask <<= 8)
    result |= max(a & mask, b & mask);
  return result;
}
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (unsigned shift = 0; shift < 32; shift += 8)
    sum += (a >> shift & 0xff) * (b >> shift & 0xff);
  return sum;
}

// ---- Floating point ----

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __double2hiint(double x) { return static_cast<int>(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return static_cast<int>(__double_as_longlong(x)); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(static_cast<uint64_t>(high) << 32 | static_cast<unsigned>(low));
}

inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
// Rounding down twice is rounding down once.
inline float __fadd_rd(float a, float b) {
  return stand_in::to_float(stand_in::add_down(a, b), stand_in::Rounding::down);
}
inline float __fadd_ru(float a, float b) { return -__fadd_rd(-a, -b); }
inline float __fmaf_rd(float a, float b, float c) {
  return stand_in::to_float(stand_in::add_down(double(a) * b, c), stand_in::Rounding::down);
}
inline float __fmaf_ru(float a, float b, float c) { return -__fmaf_rd(-a, b, -c); }
inline int __float2int_rz(float x) { return x != x ? 0 : x >= 0x1p31f ? INT32_MAX : x < -0x1p31f ? INT32_MIN : int(x); }
inline int __float2int_rn(float x) { return __float2int_rz(rintf(x)); }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dadd_rd(double a, double b) { return stand_in::add_down(a, b); }
inline double __dadd_ru(double a, double b) { return -stand_in::add_down(-a, -b); }
inline double __dsub_rn(double a, double b) { return a - b; }
inline double __dsub_rd(double a, double b) { return __dadd_rd(a, -b); }
inline double __dsub_ru(double a, double b) { return __dadd_ru(a, -b); }
inline double __ll2double_rn(long long x) { return static_cast<double>(x); }
inline double __ull2double_rn(unsigned long long x) { return static_cast<double>(x); }

#define STAND_IN_ROUNDED(suffix, rounding)                                                                             \
  inline double __dmul_##suffix(double a, double b) { return stand_in::multiply(a, b, rounding); }                     \
  inline double __ddiv_##suffix(double a, double b) { return stand_in::divide(a, b, rounding); }                       \
  inline double __drcp_##suffix(double x) { return stand_in::divide(1, x, rounding); }                                 \
  inline double __fma_##suffix(double a, double b, double c) { return stand_in::multiply_add(a, b, c, rounding); }     \
  inline float __double2float_##suffix(double x) { return stand_in::to_float(x, rounding); }                           \
  inline long long __double2ll_##suffix(double x) { return stand_in::to_integer(x, rounding); }
STAND_IN_ROUNDED(rn, stand_in::Rounding::nearest)
STAND_IN_ROUNDED(rd, stand_in::Rounding::down)
STAND_IN_ROUNDED(ru, stand_in::Rounding::up)
STAND_IN_ROUNDED(rz, stand_in::Rounding::zero)
