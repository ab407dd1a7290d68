// An integer total over a divisor, rounded once to any format.
#pragma once
#include "core/divisor.cuh"
#include "exact/fixed_quotient.cuh"

// The nearest integers, ties to even, where total + divisor / 2 < 2^31.
template <u32 N, class D>
DEVICE void divide_to_integers(const u32 (&totals)[N], const D &divisor, u32 (&quotients)[N]) {
  // Adding a half rounds ties up. Only an even divisor has any: those sums that it then divides without a remainder.
  const u32 value = divisor.value, kept_at_a_tie = value | ~1u;
  UNROLLED for (u32 i = 0; i < N; i++) {
    const Quotient quotient = divide_sum(totals[i], value / 2, divisor);
    quotients[i] = quotient.is_whole ? quotient.value & kept_at_a_tie : quotient.value;
  }
}

// Up to this many bytes add up to less than 2^24.
constexpr u32 MOST_BYTE_DIVISOR = 1 << 15;

// The nearest float to a total of bytes over such a divisor. A tie has 25 significant bits, so the quotient is over
// 2^-(25 + 15) of its size from every tie, and one Newton step comes closer to it than that. It is also at least 2^-16,
// a whole last place, from any half that it is not; so rounding the float again gives the nearest integer.
DEVICE float divide_bytes(int total, const FloatDivisor &divisor) {
  return refined_quotient(float(total), divisor.value, divisor.reciprocal);
}

// Adding this to a float below 2^22 leaves the nearest integer in the low bits.
constexpr float INTEGER_ROUNDER = 0x1.8p23f;

// The nearest integer to a total of bytes over a divisor of at most MOST_SMALL_DIVISOR, in the low bits. The product is
// within 2^-14 of the quotient. Rounded to a multiple of 2^-13, it lands on a half just where the quotient is one.
DEVICE u32 nearest_of_few_bytes(int total, const FloatDivisor &divisor) {
  constexpr float FINE_ROUNDER = 0x1.8p10f;
  static_assert(MOST_SMALL_DIVISOR == 1 << 12);
  return __float_as_uint(__fmaf_rn(total, divisor.reciprocal, FINE_ROUNDER) + (INTEGER_ROUNDER - FINE_ROUNDER));
}

// Within 2^-22 of its size; an i128 is below 2^94, and may also be 2^32 off.
DEVICE float approximate(int number) { return number; }
DEVICE float approximate(i64 number) {
  const int low = number, high = (number - low) >> 32;
  return __fmaf_rn(high, 0x1p32f, low);
}
DEVICE float approximate(i128 number) { return approximate(i64(number >> 32)) * 0x1p32f; }

// The largest divisor that `nearest_quotient` takes: twice a remainder must fit an int, and a rest an i64.
template <u32 BITS> constexpr u32 MOST_INTEGER_DIVISOR = BITS <= 32 ? 1 << 29 : 1 << 17;

// The nearest integer, ties to even, where that is at most 2^BITS in size. A float gives a quotient within 2^-21 of its
// size, so each round finds the 19 leading bits to within one, and the last round 20. Only BITS = 64 takes an i128.
template <u32 BITS, class Total> DEVICE Total nearest_quotient(Total total, const FloatDivisor &divisor) {
  constexpr u32 LEFT = BITS > 20 ? BITS - 19 : 0;
  const float reciprocal = divisor.reciprocal * (1.0f / float(u64(1) << LEFT));
  const int count = divisor.count;
  const int part =
      __float_as_int(__fmaf_rn(approximate(total), reciprocal, INTEGER_ROUNDER)) - __float_as_int(INTEGER_ROUNDER);
  if constexpr (LEFT > 0) {
    // What is found is even, so the rest has the same ties.
    const i64 rest = u64(total) - (u64(i64(part) * count) << LEFT);
    return Total(part) * (Total(1) << LEFT) + nearest_quotient<LEFT>(rest, divisor);
  } else {
    const int twice_remainder = 2 * (u32(total) - u32(part) * count), odd = part & 1;
    return part + (twice_remainder + odd > count) - (twice_remainder - odd < -count);
  }
}

// The mean of integers of type E, whose divisor is at most MOST_BYTE_DIVISOR for bytes, and else MOST_INTEGER_DIVISOR.
template <class E, class Total> DEVICE E nearest_mean(Total total, const FloatDivisor &divisor) {
  if constexpr (sizeof(E) == 1)
    return __float_as_uint(divide_bytes(total, divisor) + INTEGER_ROUNDER);
  else
    return nearest_quotient<8 * sizeof(E)>(total, divisor);
}

OUT_OF_LINE u64 round_large_quotient(i128 total, u64 divisor, Format format) {
  constexpr i64 EXACT_DOUBLES = i64(1) << 53;
  if (format.fraction_bits == F64::FRACTION_BITS && total > -EXACT_DOUBLES && total < EXACT_DOUBLES && !(divisor >> 53))
    return __double_as_longlong(__ddiv_rn(__ll2double_rn(total), __ll2double_rn(divisor)));
  return divide_long(total < 0 ? -total : total, SUM_UNIT_DIGIT, total < 0, divisor, format);
}

// For an i64 or an i128, any divisor and any format. Unless the divisor is 1, the quotient is at most 2^BITS in size.
template <u32 BITS, class Total> DEVICE u64 round_integer_quotient(Total total, u64 divisor, const Format &format) {
  if (!format.fraction_bits && divisor <= MOST_INTEGER_DIVISOR<BITS>) {
    using Dividend = std::conditional_t<BITS <= 32, i64, i128>;
    const Total nearest = divisor == 1 ? total : nearest_quotient<BITS>(Dividend(total), u32(divisor));
    return nearest < 0 ? u64(greater<Total>(nearest, format.lowest)) : lesser<u128>(nearest, format.highest);
  }
  if (format.fraction_bits && format.bytes <= 4 && divisor <= FloatDivisor::MOST && u128((total >> 62) + 1) <= 1)
    return divide_in_pieces(total, u32(divisor)).rounded(u64(1) << PIECES_EXPONENT, format.fraction_bits);
  return round_large_quotient(total, divisor, format);
}
