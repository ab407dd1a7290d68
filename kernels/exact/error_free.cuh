// Additions of floats and doubles that account for what they lose to rounding.
#pragma once
#include "core/base.cuh"

DEVICE bool is_finite(double value) { return (~__double2hiint(value) & 0x7ff00000) != 0; }

// The SAW_* bit of a value that is not finite.
DEVICE u32 kind_of_special(double value) {
  return value > 0 ? SAW_PLUS_INFINITY : value < 0 ? SAW_MINUS_INFINITY : SAW_NAN;
}

// Knuth's TwoSum: adds to `sum`, and returns exactly what the rounding lost.
template <class Real> DEVICE Real two_sum(Real &sum, Real term) {
  const Real before = sum;
  sum = before + term;
  const Real taken = sum - before;
  return (before - (sum - taken)) + (term - taken);
}

// One name for both widths. Each rounds once, and the compiler fuses it with no other.
DEVICE float times(float a, float b) { return __fmul_rn(a, b); }
DEVICE float fused(float a, float b, float c) { return __fmaf_rn(a, b, c); }
DEVICE float fused_down(float a, float b, float c) { return __fmaf_rd(a, b, c); }
DEVICE float fused_up(float a, float b, float c) { return __fmaf_ru(a, b, c); }
DEVICE float add_down(float a, float b) { return __fadd_rd(a, b); }
DEVICE float add_up(float a, float b) { return __fadd_ru(a, b); }
DEVICE double times(double a, double b) { return __dmul_rn(a, b); }
DEVICE double fused(double a, double b, double c) { return __fma_rn(a, b, c); }
DEVICE double fused_down(double a, double b, double c) { return __fma_rd(a, b, c); }
DEVICE double fused_up(double a, double b, double c) { return __fma_ru(a, b, c); }
DEVICE double add_down(double a, double b) { return __dadd_rd(a, b); }
DEVICE double add_up(double a, double b) { return __dadd_ru(a, b); }

// Interval arithmetic: the same sum rounded down and rounded up, so that the exact sum lies between the two.
template <class Real> struct alignas(2 * sizeof(Real)) Interval {
  Real low, high;

  Interval() = default;
  DEVICE Interval(Real low, Real high) : low(low), high(high) {}
  DEVICE Interval(Real point) : low(point), high(point) {}

  DEVICE Interval operator+(Interval other) const { return {add_down(low, other.low), add_up(high, other.high)}; }

  // This plus a * b.
  DEVICE Interval plus_product(Real a, Real b) const { return {fused_down(a, b, low), fused_up(a, b, high)}; }
};
