// A total over a divisor, rounded once. Each function states the range in which it is exact; the cheapest comes first.
#pragma once
#include "core/divisor.cuh"
#include "exact/error_free.cuh"
#include "exact/long_division.cuh"
#include "exact/rounding.cuh"

// The nearest integers, ties to even, where total + divisor / 2 < 2^31.
template <u32 N, class D> DEVICE void divide_to_integers(const u32 (&totals)[N], const D &by, u32 (&quotients)[N]) {
  const auto divisor = expanded(by);
  // Adding a half rounds ties up. Only an even divisor has any: those sums that it then divides without a remainder.
  const u32 value = divisor.value, kept_at_a_tie = value | ~1u;
  UNROLLED for (u32 i = 0; i < N; i++) {
    const Quotient quotient = divide_sum(totals[i], value / 2, divisor);
    quotients[i] = quotient.is_whole ? quotient.value & kept_at_a_tie : quotient.value;
  }
}

// Within a unit in the last place, for a normal number. On the host it is always off, to show that this suffices.
DEVICE float rough_reciprocal(float value) {
#ifdef __CUDACC__
  asm("rcp.approx.ftz.f32 %0,%0;" : "+f"(value));
  return value;
#else
  return __uint_as_float(__float_as_uint(1 / value) + 1);
#endif
}

constexpr u32 FLOAT_DIVISORS = 1 << 16;

// The nearest float, where |total| < 2^24 and divisor < FLOAT_DIVISORS. A tie has 25 significant bits, so such a
// quotient is over 2^-(25 + 16) of its size from every tie, and one Newton step comes closer to it than that.
DEVICE float divide_to_float(float total, float divisor) {
  const float reciprocal = rough_reciprocal(divisor), estimate = __fmul_rn(total, reciprocal);
  return __fmaf_rn(__fmaf_rn(-estimate, divisor, total), reciprocal, estimate);
}

constexpr u64 REAL_DIVISORS = 1 << 28;

OUT_OF_LINE double reciprocal_of(double value) { return __drcp_rn(value); }

DEVICE RealDivisor real_divisor(const Job &job, u32 divisor) {
  const double value = divisor;
  return {value, divisor == job.full_divisor.value ? job.full_real_divisor.reciprocal : reciprocal_of(value)};
}

// For a count below 2^24, without a call. The reciprocal has 44 good bits. For a quotient that is rounded to a
// float, even the product of two is plenty.
DEVICE RealDivisor small_real_divisor(int count) {
  const double value = count, estimate = rough_reciprocal(count);
  return {value, __fma_rn(__fma_rn(-value, estimate, 1), estimate, estimate)};
}

// A double that rounds to a narrower float, or to an integer below 2^51, as the exact quotient does, where the divisor
// is below REAL_DIVISORS and `total` is finite and far from underflow.
//
// A tie of that format times the divisor has at most 25 + 28 bits, and so is a double. Hence the exact quotient is
// either a tie, or over half a double's spacing from one; one Newton step lands on it in the first case, and keeps its
// side in the second. The step also turns a total of -0 into the +0 that is promised.
DEVICE double divide_to_double(double total, RealDivisor divisor) {
  const double estimate = __dmul_rn(total, divisor.reciprocal);
  return __fma_rn(__fma_rn(-estimate, divisor.value, total), divisor.reciprocal, estimate);
}

DEVICE u64 round_quotient(double total, RealDivisor divisor, u32 fraction_bits) {
  return round_to_float(divide_to_double(total, divisor), fraction_bits);
}

OUT_OF_LINE u64 round_large_quotient(i128 total, u64 divisor, Format format) {
  const u128 magnitude = total < 0 ? -total : total;
  const i64 digits[] = {u32(magnitude), u32(magnitude >> 32), u32(magnitude >> 64), u32(magnitude >> 96)};
  return divide_long({digits, SUM_UNIT_DIGIT, SUM_UNIT_DIGIT + 4}, total < 0, divisor, format);
}

// For any signed integer, divisor and format. `real` is the divisor, if that is below REAL_DIVISORS.
template <class Total>
DEVICE u64 round_integer_quotient(Total total, u64 divisor, RealDivisor real, const Format &format) {
  constexpr i64 REAL_TOTALS = i64(1) << 51;
  if (total <= -REAL_TOTALS || total >= REAL_TOTALS || divisor >= REAL_DIVISORS)
    return round_large_quotient(total, divisor, format);
  const double exact = __ll2double_rn(i64(total));
  if (format.fraction_bits == F64::FRACTION_BITS)
    return __double_as_longlong(__ddiv_rn(exact, real.value));
  const double quotient = divide_to_double(exact, real);
  if (format.fraction_bits)
    return round_to_float(quotient, format.fraction_bits);
  const i64 nearest = greater<i64>(__double2ll_rn(quotient), format.lowest);
  return nearest < 0 ? nearest : lesser<u64>(nearest, format.highest);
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
  // Rounded to odd, the double keeps all that a narrower rounding needs.
  const double below = __dadd_rd(quotient, rest), above = __dadd_ru(quotient, rest);
  return round_to_float(__double_as_longlong(below) & 1 ? below : above, fraction_bits);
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
    return round_integer_quotient(Any::widen_integer(bits, input), 1, {1, 1}, output);
  const double value = Any::widen(bits, 0, input.fraction_bits);
  return value == value ? round_to_float(value, output.fraction_bits) : output.nan;
}
