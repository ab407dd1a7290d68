// A total in doubles over a divisor, rounded once. Each function states the range in which it is exact.
#pragma once
#include "exact/error_free.cuh"
#include "exact/integer_quotient.cuh"

// For a format narrower than a double: the bits that both ends of the interval give, or else UNSETTLED. Its ends are
// far from underflow.
OUT_OF_LINE u64 round_interval_quotient(Interval<double> sum, u64 divisor, Format format) {
  if (!is_finite(sum.high - sum.low))
    return UNSETTLED;
  const double value = divisor, reciprocal = __drcp_rn(value);
  const auto bits_of = [&](double total, double margin) {
    // Below 2^28, a tie of the format times the divisor is a double. Hence the exact quotient is either a tie, or over
    // half a double's spacing from one; one Newton step lands on it in the first case, and keeps its side in the
    // second. It also turns -0 into +0. From there on, a margin covers the roundings, and leaves a tie unsettled.
    const double quotient = refined_quotient(total, value, reciprocal);
    return round_to_float(divisor >> 28 ? __fma_rn(fabs(quotient), margin, quotient) : quotient, format.fraction_bits);
  };
  const u64 bits = bits_of(sum.low, -0x1p-50);
  return bits == bits_of(sum.high, 0x1p-50) ? bits : UNSETTLED;
}

// The same for (head + tail) * scale, a power of two. A head that is not finite must come from such an element. A
// tail may have overflowed, since each of many millions of roundings can widen it by its last place.
OUT_OF_LINE u64 round_scaled_quotient(float head, Interval<float> tail, float scale, u64 divisor, Format format) {
  if (!is_finite(head))
    return special_sum(kind_of_special(head), format);
  const Interval<double> sum = Interval<double>(tail.low, tail.high) + head;
  return round_interval_quotient({sum.low * scale, sum.high * scale}, divisor, format);
}

// The bits of (sum + error) / divisor, or of a value a hair beyond it in the direction that `up` says.
OUT_OF_LINE u64 round_compensated_end(double sum, double error, double divisor, bool up, u32 fraction_bits) {
  const double tail = two_sum(sum, error);
  if (sum == 0)
    return 0;
  // Far above the subnormals, a rounded quotient leaves a remainder that is a double.
  if (!is_finite(tail) || (sum < 0x1p-900 && sum > -0x1p-900 && divisor != 1))
    return UNSETTLED;
  double quotient = sum, rest = tail;
  if (divisor != 1) {
    quotient = __ddiv_rn(sum, divisor);
    const double remainder = __fma_rn(-quotient, divisor, sum);
    // Rounding up is rounding the negation down, so one directed division serves both ends.
    const double side = up ? -1 : 1;
    rest = side * __ddiv_rd(__dadd_rd(side * remainder, side * tail), divisor);
  }
  if (fraction_bits == F64::FRACTION_BITS)
    return __double_as_longlong(quotient + rest);
  return round_to_float(sum_to_odd(quotient, rest), fraction_bits);
}

// For any float format: the bits of (sum + error) / divisor that both ends of the error give, or else UNSETTLED.
DEVICE u64 round_compensated_quotient(double sum, Interval<double> error, u64 divisor, u32 fraction_bits) {
  if (divisor >> 53)
    return UNSETTLED;
  const u64 bits = round_compensated_end(sum, error.low, divisor, false, fraction_bits);
  return bits == round_compensated_end(sum, error.high, divisor, true, fraction_bits) ? bits : UNSETTLED;
}

// An element's bits, rounded to another format.
OUT_OF_LINE u64 convert_element(u64 bits, Format input, Format output) {
  if (!input.fraction_bits)
    return round_integer_quotient<0>(Any::widen_integer(bits, input), 1, output);
  const double value = Any::widen(bits, 0, input.fraction_bits);
  return value == value ? round_to_float(value, output.fraction_bits) : output.nan;
}
