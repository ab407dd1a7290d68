// A total that floats enclose, over a divisor, rounded once without f64 arithmetic. Where both ends of the enclosure
// round to the same bits, so does the exact total.
#pragma once
#include "exact/error_free.cuh"
#include "exact/fixed_quotient.cuh"

// `bits` hold only if it is settled. Infinite totals never are, nor are those near the subnormals.
struct Rounded {
  u32 bits;
  bool is_settled;
};

// From this size on, no step of a division underflows.
constexpr float LEAST_SAFE_QUOTIENT = 0x1p-90f;

// total / divisor * scale as f16 or bf16, where the divisor is at most 2^12 and `scale` a power of two, 1 or more.
//
// A tie of those formats times the divisor has at most 12 + 12 bits, and so is a float. Hence an end's exact quotient
// is either a tie, or over half a float's spacing from one; one Newton step lands on it in the first case, and keeps
// its side in the second. The step also turns a total of -0 into the +0 that is promised.
DEVICE Rounded round_enclosed(Interval<float> total, const FloatDivisor &divisor, float scale, u32 fraction_bits) {
  const float low = refined_quotient(total.low, divisor.value, divisor.reciprocal);
  const float high = refined_quotient(total.high, divisor.value, divisor.reciprocal);
  const u32 bits = round_odd_float(__fmul_rn(high, scale), fraction_bits);
  const bool is_safe = (fabsf(high) >= LEAST_SAFE_QUOTIENT) | ((total.low == 0) & (total.high == 0));
  return {bits, bool(is_safe & (bits == round_odd_float(__fmul_rn(low, scale), fraction_bits)))};
}

// (head + tail) / divisor * scale in any format but f64, where the divisor is at most MOST_FLOAT_DIVISOR.
//
// Each end is a FloatQuotient. Its argument needs the rests to stay below a quarter of the estimate, so that a boundary
// times the divisor is a float: the remainder takes less than a tenth, and the tail's width may take a sixteenth.
DEVICE Rounded round_enclosed(float head, Interval<float> tail, const FloatDivisor &divisor, float scale,
                              u32 fraction_bits) {
  const float lost = two_sum(head, tail.low), width = add_up(tail.high, -tail.low);
  const float estimate = __fmul_rn(head, divisor.reciprocal);
  const Interval<float> rest = Interval<float>(__fmaf_rn(-estimate, divisor.value, head)) + lost;
  const auto bits_with = [&](float rest) {
    const float correction = refined_quotient(rest, divisor.value, divisor.reciprocal);
    // The estimate may be a tie of a narrower format, which even a correction that underflows must tip.
    const bool is_lost = fraction_bits != F32::FRACTION_BITS && correction == 0;
    return FloatQuotient{estimate, is_lost ? rest : correction}.rounded(scale, fraction_bits);
  };
  const u32 bits = bits_with(add_up(rest.high, width));
  const bool is_safe = (fabsf(estimate) >= __fmaf_rn(width, 16, LEAST_SAFE_QUOTIENT)) | ((head == 0) & (width == 0));
  return {bits, bool(is_safe & (bits == bits_with(rest.low)))};
}
