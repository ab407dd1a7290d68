// A total in doubles over a divisor, rounded once. Each function states the range in which it is exact.
#pragma once
#include "exact/error_free.cuh"
#include "exact/integer_quotient.cuh"

constexpr u64 REAL_DIVISORS = 1 << 28;

OUT_OF_LINE double reciprocal_of(double value) { return __drcp_rn(value); }

DEVICE RealDivisor real_divisor(const Job &job, u32 divisor) {
  const double value = divisor;
  return {value, divisor == job.full_divisor.value ? job.full_real_divisor.reciprocal : reciprocal_of(value)};
}

// A double that rounds to a narrower float as the exact quotient does, where the divisor
// is below REAL_DIVISORS and `total` is finite and far from underflow.
//
// A tie of that format times the divisor has at most 25 + 28 bits, and so is a double. Hence the exact quotient is
// either a tie, or over half a double's spacing from one; one Newton step lands on it in the first case, and keeps its
// side in the second. The step also turns a total of -0 into the +0 that is promised.
DEVICE double divide_to_double(double total, RealDivisor divisor) {
  return refined_quotient(total, divisor.value, divisor.reciprocal);
}

DEVICE u64 round_quotient(double total, RealDivisor divisor, u32 fraction_bits) {
  return round_to_float(divide_to_double(total, divisor), fraction_bits);
}

// For a format narrower than a double: the bits that both ends of the interval give, or else UNSETTLED. An end that is
// not finite must come from such an element.
OUT_OF_LINE u64 round_interval_quotient(Interval sum, u64 divisor, RealDivisor real, Format format) {
  if (!is_finite(sum.high))
    return special_sum(kind_of_special(sum.high), format);
  if (divisor >= REAL_DIVISORS) {
    // Four roundings lose less than 4 * 2^-53 of the quotient, and the margin is 2^-50. It leaves a tie unsettled,
    // which is rare at this size.
    const double scale = reciprocal_of(divisor), low = sum.low * scale, high = sum.high * scale;
    const u64 bits = round_to_float(low - fabs(low) * 0x1p-50 + 0.0, format.fraction_bits);
    return bits == round_to_float(high + fabs(high) * 0x1p-50 + 0.0, format.fraction_bits) ? bits : UNSETTLED;
  }
  const u64 bits = round_quotient(sum.low, real, format.fraction_bits);
  return bits == round_quotient(sum.high, real, format.fraction_bits) ? bits : UNSETTLED;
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
DEVICE u64 round_compensated_quotient(double sum, Interval error, u64 divisor, u32 fraction_bits) {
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
