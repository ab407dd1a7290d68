// Rounds numbers to the output's format, which is known only at run time, and stores them.
#pragma once
#include <cuda_fp16.h>

#include "region.cuh"

// The position of the bit that counts ones, among the digits of an ExactSum.
constexpr int UNIT_BIT = 32 * SUM_UNIT_DIGIT;
// `divide` is correct for divisors below this.
constexpr u64 QUICK_DIVISORS = 1 << 28;

DEVICE u64 sign_bit(const Format &format) { return u64(1) << (8 * format.bytes - 1); }

DEVICE int exponent_bias(const Format &format) { return format.highest >> (format.fraction_bits + 1); }

// The position of the bit that the format's smallest positive value has.
DEVICE int lowest_bit(const Format &format) {
  return format.fraction_bits ? UNIT_BIT + 1 - exponent_bias(format) - format.fraction_bits : UNIT_BIT;
}

DEVICE void store(char *at, u64 bits, u32 bytes) {
  if (bytes == 4)
    *reinterpret_cast<u32 *>(at) = bits;
  else if (bytes == 2)
    *reinterpret_cast<u16 *>(at) = bits;
  else if (bytes == 1)
    *reinterpret_cast<u8 *>(at) = bits;
  else
    *reinterpret_cast<u64 *>(at) = bits;
}

// The result of a sum that met the special values in `specials`, any of the SAW_* bits.
DEVICE u64 special_sum(u32 specials, const Format &format) {
  if (specials == SAW_PLUS_INFINITY)
    return format.highest;
  return specials == SAW_MINUS_INFINITY ? format.highest | sign_bit(format) : format.nan;
}

// Rounds to nearest, ties to even. `value` is no NaN.
DEVICE u64 round_to_float(double value, const Format &format) {
  if (format.fraction_bits == 23)
    return __float_as_uint(__double2float_rn(value));
  if (format.fraction_bits == 10)
    return __half_as_ushort(__double2half(value));
  if (format.fraction_bits == 52)
    return __double_as_longlong(value);
  // bfloat16: a float rounded to odd still tells on which side of every tie the value lies.
  const float truncated = __double2float_rz(value);
  const u32 odd = __float_as_uint(truncated) | (double(truncated) != value);
  return (odd + 0x7fff + (odd >> 16 & 1)) >> 16;
}

// A divisor below QUICK_DIVISORS.
struct QuickDivisor {
  double value, reciprocal;
};

OUT_OF_LINE double reciprocal_of(double value) { return __drcp_rn(value); }

DEVICE QuickDivisor quick_divisor(const Job &job, u32 divisor) {
  const double value = divisor;
  return {value, divisor == job.usual_divisor.value ? job.usual_reciprocal : reciprocal_of(value)};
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

// For a count below 2^24, without a call. The reciprocal has 44 good bits. For a quotient that is rounded to a
// float, even the product of two is plenty.
DEVICE QuickDivisor small_divisor(int count) {
  const double value = count, estimate = rough_reciprocal(count);
  return {value, __fma_rn(__fma_rn(-value, estimate, 1), estimate, estimate)};
}

// A quotient that rounds to a float, or to an integer below 2^51, as the exact one does. A tie of that format times
// the divisor is a double, so the exact quotient is a tie or over half a double's spacing from one; one Newton step
// lands on it in the first case and keeps its side in the second. `total` is finite and far from underflow.
DEVICE double divide(double total, QuickDivisor divisor) {
  const double estimate = __dmul_rn(total, divisor.reciprocal);
  return __fma_rn(__fma_rn(-estimate, divisor.value, total), divisor.reciprocal, estimate);
}

// A number in base 2^32, with the digits [first, end) of an ExactSum standing from digits[0] on.
struct Magnitude {
  const i64 *digits;
  int first, end;

  DEVICE u32 digit(int at) const { return at >= first && at < end ? u32(digits[at - first]) : 0; }

  // The `count` bits from `at` upward, 1 to 32 of them.
  DEVICE u32 bits(int at, int count) const {
    return __funnelshift_r(digit(at >> 5), digit((at >> 5) + 1), at) & ~0u >> (32 - count);
  }

  DEVICE bool has_bits_below(int at) const {
    u32 below = digit(at >> 5) & ((1u << (at & 31)) - 1);
    ROLLED for (int i = first; i < at >> 5; i++) below |= digit(i);
    return below != 0;
  }
};

// The bits of the exact quotient, rounded once to any format: long division, until the format is full.
OUT_OF_LINE u64 round_quotient(Magnitude magnitude, bool negative, u64 divisor, Format format) {
  ROLLED while (magnitude.end > magnitude.first && magnitude.digit(magnitude.end - 1) == 0) magnitude.end--;
  const int lowest = lowest_bit(format), top_bit = format.fraction_bits ? format.fraction_bits : 63;
  int at = greater(32 * magnitude.end, lowest);
  u64 quotient = 0, remainder = 0;
  // A step takes as many bits as both the remainder and the quotient have room for.
  const int widest_step = lesser(__clzll(divisor), 32);
  ROLLED while (at > lowest && quotient >> top_bit == 0) {
    const int step = lesser(lesser(widest_step, at - lowest), __clzll(quotient) - (63 - top_bit));
    at -= step;
    const u64 dividend = remainder << step | magnitude.bits(at, step), part = dividend / divisor;
    remainder = dividend - part * divisor;
    quotient = quotient << step | part;
  }
  const u64 exponent = at - lowest, twice_rest = 2 * remainder + magnitude.bits(at - 1, 1);
  const bool round_up =
      twice_rest > divisor || (twice_rest == divisor && (quotient & 1 || magnitude.has_bits_below(at - 1)));

  // A float's leading one lands in its exponent field, and so does a carry from rounding.
  if (format.fraction_bits)
    return lesser((exponent << top_bit) + quotient + round_up, format.highest) | (negative ? sign_bit(format) : 0);
  const u64 limit = negative ? -u64(format.lowest) : format.highest;
  const u64 clamped = exponent > 0 || quotient >= limit ? limit : quotient + round_up;
  return negative ? -clamped : clamped;
}

OUT_OF_LINE u64 round_large_ratio(i128 total, u64 divisor, Format format) {
  const u128 magnitude = total < 0 ? -total : total;
  const i64 digits[] = {u32(magnitude), u32(magnitude >> 32), u32(magnitude >> 64), u32(magnitude >> 96)};
  return round_quotient({digits, SUM_UNIT_DIGIT, SUM_UNIT_DIGIT + 4}, total < 0, divisor, format);
}

// The bits of total / divisor in a format. `Total` is a signed integer, and `quick` is the divisor if that is small.
template <class Total> DEVICE u64 round_ratio(Total total, u64 divisor, QuickDivisor quick, const Format &format) {
  constexpr i64 QUICK_TOTALS = i64(1) << 51;
  if (total <= -QUICK_TOTALS || total >= QUICK_TOTALS || divisor >= QUICK_DIVISORS)
    return round_large_ratio(total, divisor, format);
  const double exact = __ll2double_rn(i64(total));
  if (format.fraction_bits == 52)
    return __double_as_longlong(__ddiv_rn(exact, quick.value));
  const double quotient = divide(exact, quick);
  if (format.fraction_bits)
    return round_to_float(quotient, format);
  const i64 nearest = greater<i64>(__double2ll_rn(quotient), format.lowest);
  return nearest < 0 ? nearest : lesser<u64>(nearest, format.highest);
}
