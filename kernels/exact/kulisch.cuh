// A Kulisch accumulator: a fixed-point number that holds any sum of doubles. Its digits live in memory, so it is slow.
#pragma once
#include "core/threads.cuh"
#include "core/window.cuh"
#include "exact/error_free.cuh"
#include "exact/long_division.cuh"

using Digits = Range<int>;

// The digits that a sum of up to 2^64 elements of a format can reach, and the two more that such a term touches.
DEVICE Digits digits_of(const Format &format) {
  const int top_bit = UNIT_BIT + (format.fraction_bits ? exponent_bias(format) : 63) + 64;
  return {lowest_bit(format) / 32, lesser<int>(top_bit / 32 + 3, SUM_DIGITS)};
}

// `infinities` has their SAW_* bits.
DEVICE void add_specials_atomically(const Job &job, ExactSum &total, u64 nans, u32 infinities) {
  using Atomic = unsigned long long;
  if (nans && job.skips_nan)
    atomicAdd(reinterpret_cast<Atomic *>(&total.skipped), Atomic(nans));
  if (const u32 specials = infinities | (nans && !job.skips_nan ? SAW_NAN : 0))
    atomicOr(&total.specials, specials);
}

// One thread's sum, with the weights of an ExactSum. A term adds less than 2^32 to each of three digits.
struct Kulisch {
  // Only these digits have been written, so that ordinary data touches few.
  Digits used = {SUM_DIGITS, 0};
  u32 specials = 0;
  u64 nans = 0;
  i64 digits[SUM_DIGITS];

  DEVICE i64 digit(int i) const { return i >= used.first && i < used.end ? digits[i] : 0; }

  OUT_OF_LINE void extend_to(Digits wanted) {
    const Digits before = used;
    const Digits after = used = {lesser(before.first, wanted.first), greater(before.end, wanted.end)};
    ROLLED for (int i = after.first; i < after.end; i++) {
      if (i < before.first || i >= before.end)
        digits[i] = 0;
    }
  }

  DEVICE void add_digit(int at, i64 digit) {
    if (at < used.first || at >= used.end)
      extend_to({at, at + 1});
    digits[at] += digit;
  }

  // Adds `magnitude` times 2^exponent.
  DEVICE void add(bool negative, u64 magnitude, int exponent) {
    const int at = (exponent + UNIT_BIT) >> 5, shift = (exponent + UNIT_BIT) & 31;
    if (at < used.first || at + 3 > used.end)
      extend_to({at, at + 3});
    const u64 low = magnitude << shift, high = magnitude >> 32 >> (32 - shift);
    const i64 factor = negative ? -1 : 1;
    digits[at] += factor * u32(low);
    digits[at + 1] += factor * i64(low >> 32);
    digits[at + 2] += factor * i64(high);
  }

  DEVICE void add(i128 term) {
    u128 magnitude = term < 0 ? -term : term;
    ROLLED for (int exponent = 0; magnitude != 0; exponent += 64, magnitude >>= 64) add(term < 0, magnitude, exponent);
  }

  DEVICE void add(double term) {
    constexpr int FRACTION_BITS = F64::FRACTION_BITS, LOWEST_EXPONENT = -1074;
    if (term != term) {
      nans++;
    } else if (!is_finite(term)) {
      specials |= kind_of_special(term);
    } else if (term != 0) {
      // Taking all but one off the exponent field leaves the leading one in its place.
      const u64 bits = __double_as_longlong(fabs(term));
      const int scale = greater(int(bits >> FRACTION_BITS) - 1, 0);
      const u64 magnitude = bits - (u64(scale) << FRACTION_BITS);
      // Without its trailing zeros, a sum of a narrower format's elements stays within that format's digits.
      const int zeros = __ffsll(magnitude) - 1;
      add(term < 0, magnitude >> zeros, LOWEST_EXPONENT + scale + zeros);
    }
  }

  // Multiplies by `sign`, and brings each digit into [0, 2^32) but the last, which keeps the sign and fits an int.
  // Some digit is in use.
  OUT_OF_LINE void carry(int sign) {
    i64 carried = 0;
    int i = used.first;
    ROLLED for (const int end = used.end;; i++, carried >>= 32) {
      carried += i < end ? sign * digits[i] : 0;
      if (i + 1 >= end && carried == int(carried))
        break;
      digits[i] = u32(carried);
    }
    digits[i] = carried;
    used.end = i + 1;
  }

  // Gives each of a group of neighbouring lanes, a power of two, the total of their sums. The whole warp calls it.
  DEVICE void total_over_lanes(u32 lanes) {
    // All lanes take the same digits, since they shuffle together. The unit's keeps that range from being empty.
    Digits all = {lesser<int>(used.first, SUM_UNIT_DIGIT), greater<int>(used.end, SUM_UNIT_DIGIT + 1)};
    ROLLED for (u32 distance = WARP / 2; distance > 0; distance /= 2) {
      const Digits other = shuffle_xor(all, distance);
      all = {lesser(all.first, other.first), greater(all.end, other.end)};
    }
    extend_to(all);
    ROLLED for (u32 distance = lanes / 2; distance > 0; distance /= 2) {
      ROLLED for (int i = all.first; i < all.end; i++) digits[i] += __shfl_xor_sync(ALL_LANES, digits[i], distance);
      nans += __shfl_xor_sync(ALL_LANES, nans, distance);
      specials |= __shfl_xor_sync(ALL_LANES, specials, distance);
    }
  }

  // The bits of an unsettled sum or mean. Being unsettled, it met no infinity, its NaNs were skipped, and they leave
  // its divisor above 0. So the divisor 1 is a sum's, or a mean's that skipped none.
  DEVICE u64 round(u64 divisor, const Format &format) {
    return quotient<false>(divisor - (divisor > 1 ? nans : 0), format);
  }

  // The bits of the finite terms over a divisor. Unless it KEEPS the sum, that may lose its sign.
  template <bool KEEPS = true> DEVICE u64 quotient(u64 divisor, const Format &format) {
    carry(1);
    const bool negative = digits[used.end - 1] < 0;
    if (negative)
      carry(-1);
    const u64 bits = divide_long({digits + used.first, used.first, used.end}, negative, divisor, format);
    if (negative && KEEPS)
      carry(-1);
    return bits;
  }
};
