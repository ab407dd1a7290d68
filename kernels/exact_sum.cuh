// An ExactSum is a fixed-point number that holds any sum of doubles. Its digits live in memory, so they are slow.
#pragma once
#include "float_sums.cuh"

// The digits that sums of a format can reach. The others are never touched.
struct Digits {
  int first, end;
};

DEVICE Digits digits_of(const Format &format) {
  const int top_bit = UNIT_BIT + (format.fraction_bits ? exponent_bias(format) : 63) + 64;
  return {lowest_bit(format) / 32, lesser<int>(top_bit / 32 + 2, SUM_DIGITS)};
}

DEVICE void clear(ExactSum &sum, Digits digits) {
  ROLLED for (int i = digits.first; i < digits.end; i++) sum.digits[i] = 0;
  sum.skipped = sum.specials = sum.arrivals = 0;
}

// Multiplies by `sign` and brings every digit but the last, which keeps the sign, into [0, 2^32).
OUT_OF_LINE void carry(ExactSum &sum, Digits digits, int sign) {
  i64 carried = 0;
  ROLLED for (int i = digits.first; i < digits.end; i++) {
    carried += sign * sum.digits[i];
    sum.digits[i] = i + 1 < digits.end ? i64(u32(carried)) : carried;
    carried >>= 32;
  }
}

// Adds a value other than 0. A NaN counts as skipped.
DEVICE void add_to_digits(ExactSum &sum, double value) {
  constexpr int FRACTION_BITS = 52, LOWEST_BIT = UNIT_BIT - 1074;
  if (value != value) {
    sum.skipped++;
  } else if (!is_finite(value)) {
    sum.specials |= kind_of_special(value);
  } else {
    // Taking all but one off the exponent field leaves the leading one in its place.
    const u64 bits = __double_as_longlong(fabs(value));
    const int scale = greater(int(bits >> FRACTION_BITS) - 1, 0);
    u64 magnitude = bits - (u64(scale) << FRACTION_BITS);
    // A double's trailing zeros may lie below a narrower format's digits.
    const int zeros = __ffsll(magnitude) - 1, position = LOWEST_BIT + scale + zeros;
    magnitude >>= zeros;
    const u64 low = magnitude << (position & 31), high = magnitude >> 32 >> (32 - (position & 31));
    const i64 factor = value < 0 ? -1 : 1;
    i64 *digits = sum.digits + (position >> 5);
    digits[0] += factor * u32(low);
    digits[1] += factor * i64(low >> 32);
    if (high)
      digits[2] += factor * i64(high);
  }
}

// Gives each of a group of neighbouring lanes, a power of two, the total of their sums. The whole warp calls it.
DEVICE void total_over_lanes(ExactSum &sum, Digits digits, u32 lanes) {
  ROLLED for (u32 distance = lanes / 2; distance > 0; distance /= 2) {
    ROLLED for (int i = digits.first; i < digits.end; i++) sum.digits[i] +=
        __shfl_xor_sync(ALL_LANES, sum.digits[i], distance);
    sum.skipped += __shfl_xor_sync(ALL_LANES, sum.skipped, distance);
    sum.specials |= __shfl_xor_sync(ALL_LANES, sum.specials, distance);
  }
}

// The bits of an unsettled sum or mean. That met no special value, and skipping leaves its divisor above 0.
DEVICE u64 round_exactly(ExactSum &sum, Digits digits, u64 divisor, const Format &format) {
  // So the divisor 1 belongs to a sum, or to a mean that skipped nothing.
  divisor -= divisor > 1 ? sum.skipped : 0;
  carry(sum, digits, 1);
  const bool negative = sum.digits[digits.end - 1] < 0;
  if (negative)
    carry(sum, digits, -1);
  return round_quotient({sum.digits + digits.first, digits.first, digits.end}, negative, divisor, format);
}
