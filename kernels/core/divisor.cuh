// Integer division, rounded down, by multiplying: a GPU has no instruction for it.
#pragma once
#include "core/hints.cuh"

DEVICE u64 operator/(u64 number, const Divisor &divisor) {
  return __umul64hi(2 * number, divisor.magic) >> divisor.shift;
}
DEVICE u32 operator/(u32 number, const Divisor &divisor) {
  return __umulhi(2 * number, divisor.magic32) >> divisor.shift;
}

DEVICE u32 ceil_log2(u32 number) { return 32 - __clz(number - 1); }

struct Quotient {
  u32 value;
  bool is_whole;
};

// Divides number + addend, which is below 2^31. Many numbers share the addend, so it is doubled apart.
//
// The product's high word is the quotient with `shift` bits of fraction, the last of which is 2^-shift <= 1 / divisor.
// So a remainder shows in them, while the magic number's excess adds less than the sum / 2^31 < 1 of that last bit.
DEVICE Quotient divide_sum(u32 number, u32 addend, const Divisor &divisor) {
  const u32 scaled = __umulhi(2 * number + opaque(2 * addend), divisor.magic32);
  return {scaled >> divisor.shift, (scaled & ~(~0u << divisor.shift)) == 0};
}

// Stands in for a Divisor that is known at compile time.
template <u32 VALUE> struct ConstantDivisor { static constexpr u64 value = VALUE; };

template <u32 VALUE> DEVICE Quotient divide_sum(u32 number, u32 addend, ConstantDivisor<VALUE>) {
  return {(number + addend) / VALUE, (number + addend) % VALUE == 0};
}

// Divides a block's count of elements by the channels, given 2^31 / channels, rounded up.
DEVICE u32 whole_pixels(u32 elements, u32 channels_reciprocal) { return __umulhi(2 * elements, channels_reciprocal); }

// Removes and returns the lowest digit of a mixed-radix number.
template <class Number> DEVICE Number take_digit(Number &number, const Divisor &radix) {
  if (sizeof(Number) == 8 && radix.value == 1)
    return 0;
  const Number whole = number;
  number = whole / radix;
  return whole - number * Number(radix.value);
}
