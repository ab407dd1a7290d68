// The part of CUDA's half-precision header that the kernels use.
#pragma once
#include "../device/intrinsics.h"

struct __half {
  unsigned short bits;
};

inline __half __ushort_as_half(unsigned short bits) { return {bits}; }
inline unsigned short __half_as_ushort(__half value) { return value.bits; }
inline float __half2float(__half value) { return stand_in::from_half_bits(value.bits); }
inline __half __double2half(double value) { return {stand_in::to_half_bits(value)}; }
inline __half __float2half_rn(float value) { return __double2half(value); }
