// A total that floats or doubles enclose, over a divisor, rounded once in that same arithmetic. Where both ends of the
// enclosure round to the same bits, so does the exact total.
#pragma once
#include "exact/fixed_quotient.cuh"

// `bits` hold only if it is settled. Infinite totals never are, nor are those near the subnormals.
struct Rounded {
  u64 bits;
  bool is_settled;
};

// From this size on, no step of a division underflows.
template <class Real> constexpr Real LEAST_SAFE_QUOTIENT = sizeof(Real) == sizeof(float) ? 0x1p-90 : 0x1p-950;

// total / divisor * scale as f16 or bf16, where the divisor is at most 2^12 and `scale` a power of two, 1 or more.
//
// A tie of those formats times the divisor has at most 12 + 12 bits, and so is a float. Hence an end's exact quotient
// is either a tie, or over half a float's spacing from one; one Newton step lands on it in the first case, and keeps
// its side in the second. The step also turns a total of -0 into the +0 that is promised.
DEVICE Rounded round_enclosed(Interval<float> total, const FloatDivisor &divisor, float scale, u32 fraction_bits) {
  const float low = refined_quotient(total.low, divisor.value, divisor.reciprocal);
  const float high = refined_quotient(total.high, divisor.value, divisor.reciprocal);
  const u32 bits = round_odd_float(times(high, scale), fraction_bits);
  const bool is_safe = (fabs(high) >= LEAST_SAFE_QUOTIENT<float>) | ((total.low == 0) & (total.high == 0));
  return {bits, bool(is_safe & (bits == round_odd_float(times(low, scale), fraction_bits)))};
}

// (head + tail) / divisor * scale, in any format that is no wider than Real. The divisor is at most its type's MOST.
//
// Each end is a SplitQuotient. Its argument needs the rests to stay below a quarter of the estimate, so that a boundary
// times the divisor is a Real: the remainder takes less than a tenth, and the tail's width may take a sixteenth.
template <class Real>
DEVICE Rounded round_enclosed(Real head, Interval<Real> tail, const RealDivisor<Real> &divisor, Real scale,
                              u32 fraction_bits) {
  const Real lost = two_sum(head, tail.low), width = add_up(tail.high, -tail.low);
  const Real estimate = times(head, divisor.reciprocal);
  const Interval<Real> rest = Interval<Real>(fused(-estimate, divisor.value, head)) + lost;
  const auto bits_with = [&](Real rest) {
    const Real correction = refined_quotient(rest, divisor.value, divisor.reciprocal);
    // The estimate may be a tie of a narrower format, which even a correction that underflows must tip.
    const bool is_lost = fraction_bits != FormatOf<Real>::FRACTION_BITS && correction == 0;
    return SplitQuotient<Real>{estimate, is_lost ? rest : correction}.rounded(scale, fraction_bits);
  };
  const auto bits = bits_with(add_up(rest.high, width));
  const bool is_safe =
      (fabs(estimate) > fused(width, Real(16), LEAST_SAFE_QUOTIENT<Real>)) | ((head == 0) & (width == 0));
  return {bits, bool(is_safe & (bits == bits_with(rest.low)))};
}

// The same for the rare cases, or else UNSETTLED. A head that is not finite must come from such an element. A tail may
// have overflowed, since each of many millions of roundings can widen it by its last place.
OUT_OF_LINE u64 round_any_enclosed(double head, Interval<double> tail, double scale, u64 divisor, Format format) {
  if (!is_finite(head))
    return special_sum(kind_of_special(head), format);
  if (divisor > DoubleDivisor::MOST)
    return UNSETTLED;
  // Taken one by one, the ends may lie any width apart.
  u64 bits = 0;
  ROLLED for (u32 end = 0; end < 2; end++) {
    const Rounded own = round_enclosed<double>(head, end ? tail.high : tail.low, divisor, scale, format.fraction_bits);
    bits = own.is_settled && (!end || own.bits == bits) ? own.bits : UNSETTLED;
  }
  return bits;
}
