// Additions of doubles that account for what they lose to rounding.
#pragma once
#include "core/base.cuh"

DEVICE bool is_finite(double value) { return (~__double2hiint(value) & 0x7ff00000) != 0; }

// The SAW_* bit of a value that is not finite.
DEVICE u32 kind_of_special(double value) {
  return value > 0 ? SAW_PLUS_INFINITY : value < 0 ? SAW_MINUS_INFINITY : SAW_NAN;
}

// Knuth's TwoSum: adds to `sum`, and returns exactly what the rounding lost.
DEVICE double two_sum(double &sum, double term) {
  const double before = sum;
  sum = before + term;
  const double taken = sum - before;
  return (before - (sum - taken)) + (term - taken);
}

// Interval arithmetic: the same sum rounded down and rounded up, so that the exact sum lies between the two.
struct alignas(16) Interval {
  double low, high;

  Interval() = default;
  DEVICE Interval(double low, double high) : low(low), high(high) {}
  DEVICE Interval(double point) : low(point), high(point) {}

  DEVICE Interval operator+(Interval other) const { return {__dadd_rd(low, other.low), __dadd_ru(high, other.high)}; }

  // Whether nothing was lost, and the sum is finite: the difference of two infinities is NaN.
  DEVICE bool is_point() const { return high - low == 0; }
};
