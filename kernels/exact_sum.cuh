// Sums without rounding, for the results that the quick sums leave unsettled. The element type is taken at run time.
#pragma once
#include "chunk.cuh"
#include "rounding.cuh"

// The little of a Job that an exact sum needs.
struct ExactJob {
  Format input, output;
  i64 inner_stride, outer_stride;
  bool is_mean, skips_nan;
};

DEVICE ExactJob exact_job(const Job &job) {
  return {job.input, job.output, job.inner.tap_stride, job.outer.tap_stride, job.is_mean != 0, job.skips_nan != 0};
}

// The digits that sums of a format can reach. The others are never touched.
struct Digits {
  int first, end;
};

DEVICE Digits digits_of(const Format &format) {
  const int top_bit = UNIT_BIT + (format.fraction_bits ? exponent_bias(format) : 63) + 64;
  return {lowest_bit(format) / 32, lesser<int>(top_bit / 32 + 2, SUM_DIGITS)};
}

DEVICE void clear(ExactSum &sum, Digits digits) {
  ROLLED for (int i = digits.first; i < digits.end; i++) sum.digits[i] = 0;
  sum.skipped = sum.specials = sum.arrivals = 0;
}

// Multiplies by `sign` and brings every digit but the last, which keeps the sign, into [0, 2^32).
OUT_OF_LINE void carry(ExactSum &sum, Digits digits, int sign) {
  i64 carried = 0;
  ROLLED for (int i = digits.first; i < digits.end; i++) {
    carried += sign * sum.digits[i];
    sum.digits[i] = i + 1 < digits.end ? i64(u32(carried)) : carried;
    carried >>= 32;
  }
}

DEVICE u64 load_bits(const char *at, u32 bytes) {
  return bytes == 4   ? load_element<u32>(at)
         : bytes == 8 ? load_element<u64>(at)
         : bytes == 2 ? load_element<u16>(at)
                      : load_element<u8>(at);
}

DEVICE void add_element(ExactSum &sum, u64 bits, const Format &format, bool skips_nan) {
  const u64 sign = sign_bit(format);
  const bool negative = bits & sign && (format.fraction_bits || format.lowest < 0);
  u64 magnitude = negative ? 2 * sign - bits : bits;
  int position = lowest_bit(format);
  if (format.fraction_bits) {
    magnitude = bits & ~sign;
    if (magnitude > format.highest && skips_nan) {
      sum.skipped++;
      return;
    }
    if (magnitude >= format.highest) {
      sum.specials |= magnitude > format.highest ? SAW_NAN : negative ? SAW_MINUS_INFINITY : SAW_PLUS_INFINITY;
      return;
    }
    // Taking all but one off the exponent field leaves the leading one in its place.
    const int scale = greater(int(magnitude >> format.fraction_bits) - 1, 0);
    magnitude -= u64(scale) << format.fraction_bits;
    position += scale;
  }
  const u64 low = magnitude << (position & 31), high = magnitude >> 32 >> (32 - (position & 31));
  const i64 factor = negative ? -1 : 1;
  i64 *digits = sum.digits + (position >> 5);
  digits[0] += factor * u32(low);
  digits[1] += factor * i64(low >> 32);
  if (high)
    digits[2] += factor * i64(high);
}

// Sets `sum` to that of every `stride`-th tap of a region, from the tap `first` on, with its digits carried.
DEVICE void sum_exactly(const ExactJob &job, ExactSum &sum, Region region, u64 first, u64 stride) {
  constexpr u32 BATCHES_BETWEEN_CARRIES = 1 << 24;
  const Format &format = job.input;
  const Digits digits = digits_of(format);
  clear(sum, digits);
  const u64 inner_step = stride % region.inner, outer_step = stride / region.inner;
  u64 inner = first % region.inner, outer = first / region.inner;
  ROLLED for (u32 batches = 1; outer < region.outer; batches++) {
    u64 bits[LOADS_IN_FLIGHT];
    UNROLLED for (u64 &element : bits) {
      const char *at = region.origin + i64(inner * job.inner_stride + outer * job.outer_stride);
      element = outer < region.outer ? load_bits(at, format.bytes) : 0;
      inner += inner_step;
      outer += outer_step + (inner >= region.inner);
      inner -= inner >= region.inner ? region.inner : 0;
    }
    ROLLED for (const u64 element : bits) add_element(sum, element, format, job.skips_nan);
    if (batches % BATCHES_BETWEEN_CARRIES == 0)
      carry(sum, digits, 1);
  }
  carry(sum, digits, 1);
}

// Gives every lane the total of the warp's sums.
DEVICE void total_over_warp(ExactSum &sum, Digits digits) {
  ROLLED for (u32 distance = WARP / 2; distance > 0; distance /= 2) {
    ROLLED for (int i = digits.first; i < digits.end; i++) sum.digits[i] +=
        __shfl_xor_sync(ALL_LANES, sum.digits[i], distance);
    sum.skipped += __shfl_xor_sync(ALL_LANES, sum.skipped, distance);
    sum.specials |= __shfl_xor_sync(ALL_LANES, sum.specials, distance);
  }
}

// Writes the result of an unsettled sum. That has no special values, and a divisor that skipping leaves above 0.
DEVICE void finish_exactly(const ExactJob &job, ExactSum &sum, char *value, u64 divisor) {
  const Digits digits = digits_of(job.input);
  carry(sum, digits, 1);
  const bool negative = sum.digits[digits.end - 1] < 0;
  if (negative)
    carry(sum, digits, -1);
  const Magnitude magnitude = {sum.digits + digits.first, digits.first, digits.end};
  divisor -= job.is_mean ? sum.skipped : 0;
  store(value, round_quotient(magnitude, negative, divisor, job.output), job.output.bytes);
}

// Redoes the results of the lanes in the mask `unsettled`. The whole warp calls it. A few large results are shared out
// over the warp in turn; otherwise each lane does its own.
OUT_OF_LINE void redo_exactly(ExactJob job, u32 unsettled, Region own, char *value, u64 divisor) {
  const u32 lane = threadIdx.x % WARP;
  const bool is_large = unsettled >> lane & 1 && own.inner * own.outer > 4 * WARP;
  const bool shared = __any_sync(ALL_LANES, is_large) && __popc(unsettled) < int(WARP / 2);
  ROLLED for (; unsettled; unsettled = shared ? unsettled & (unsettled - 1) : 0) {
    const u32 owner = shared ? __ffs(unsettled) - 1 : lane;
    const auto owners = [&](u64 word) { return __shfl_sync(ALL_LANES, word, owner); };
    const Region region = {bit_cast<const char *>(owners(bit_cast<u64>(own.origin))), 0, owners(own.inner),
                           owners(own.outer)};
    if (!(unsettled >> owner & 1))
      continue;
    ExactSum sum;
    sum_exactly(job, sum, region, shared ? lane : 0, shared ? WARP : 1);
    if (shared)
      total_over_warp(sum, digits_of(job.input));
    if (lane == owner)
      finish_exactly(job, sum, value, divisor);
  }
}
