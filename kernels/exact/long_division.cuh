// Divides a number of any length, and rounds the quotient once to any format. Slow, and always right.
#pragma once
#include "core/formats.cuh"

// The position of the bit that counts ones, among the digits of an ExactSum.
constexpr int UNIT_BIT = 32 * SUM_UNIT_DIGIT;

// The position of the bit that the format's smallest positive value has.
DEVICE int lowest_bit(const Format &format) {
  return format.fraction_bits ? UNIT_BIT + 1 - exponent_bias(format) - format.fraction_bits : UNIT_BIT;
}

// A number in base 2^32, with the digits [first, end) of an ExactSum standing from digits[0] on.
template <class Digit> struct MagnitudeOf {
  const Digit *digits;
  int first, end;

  DEVICE u32 digit(int at) const { return at >= first && at < end ? u32(digits[at - first]) : 0; }

  // The `count` bits from `at` upward, 1 to 32 of them.
  DEVICE u32 bits(int at, int count) const {
    return __funnelshift_r(digit(at >> 5), digit((at >> 5) + 1), at) & ~0u >> (32 - count);
  }

  DEVICE bool has_bits_below(int at) const {
    u32 below = digit(at >> 5) & ((1u << (at & 31)) - 1);
    ROLLED for (int i = first; i < lesser(at >> 5, end); i++) below |= digit(i);
    return below != 0;
  }
};
using Magnitude = MagnitudeOf<i64>;

// The bits of the exact quotient, rounded once to any format: long division, until the format is full.
OUT_OF_LINE u64 divide_long(Magnitude magnitude, bool negative, u64 divisor, Format format) {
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

// The same for four digits, from `first` on.
DEVICE u64 divide_long(u128 magnitude, int first, bool negative, u64 divisor, const Format &format) {
  const i64 digits[] = {u32(magnitude), u32(magnitude >> 32), u32(magnitude >> 64), u32(magnitude >> 96)};
  return divide_long({digits, first, first + 4}, negative, divisor, format);
}
