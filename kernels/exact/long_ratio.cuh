// A number of any length over the product of two counts, or the root of that, rounded once to any format. An estimate
// leaves a few candidates, and integer comparisons with the boundaries between those decide. Slow, and always right.
#pragma once
#include "exact/estimated_ratio.cuh"
#include "exact/wide_product.cuh"

// (number * 2^unit / (a * b)), or its root, with a sign. The counts are positive, and below 2^63.
struct Ratio {
  MagnitudeOf<u32> number;
  int unit;
  u64 a, b;
  bool takes_root, is_negative;

  // Whether its size rounds to more than the size that has these bits, which is finite. The number's last digit is not
  // 0.
  DEVICE bool rounds_above(u64 bits, const Format &format) const {
    // The boundary to the next is (2 * units + 1) * 2^exponent.
    const int binade = format.fraction_bits ? greater(int(bits >> format.fraction_bits) - 1, 0) : 0;
    const int exponent = lowest_bit(format) - UNIT_BIT + binade - 1;
    const auto odd = Wide<3>::of(2 * u128(bits - (u64(binade) << format.fraction_bits)) + 1);
    const auto boundary = takes_root ? square<5>(odd) : resized<5>(odd);
    constexpr int WORDS = 9;
    const auto times_divisor = product<WORDS>(boundary, Wide<4>::of(u128(a) * b));

    const int at = (takes_root ? 2 * exponent : exponent) - unit;
    int order = number.has_bits_below(at);
    UNROLLED for (int i = 0; i < WORDS; i++) {
      const u32 own = number.bits(at + 32 * i, 32), other = times_divisor.words[i];
      order = own == other ? order : own > other ? 1 : -1;
    }
    const bool is_longer = number.end > 0 && 32 * number.end - __clz(number.digit(number.end - 1)) > at + 32 * WORDS;
    return is_longer || order > 0 || (order == 0 && bits & 1);
  }

  // Of its size. `doubt` is as for `dividend_of`.
  DEVICE Estimate<double> estimate(double doubt) const {
    const int lowest = number.end - 4;
    Wide<5> top = {};
    UNROLLED for (int i = 0; i < 4; i++) top.words[i] = number.digit(lowest + i);
    top.words[0] |= number.has_bits_below(32 * lowest);
    auto dividend =
        dividend_of<double, false>(top, unit + 32 * lowest, times(doubt, power_of_two(-32 * lesser(lowest, 16))));
    // Larger counts are rounded.
    if ((a | b) >= CountProduct<double>::MOST)
      dividend.doubt += dividend.head * 0x1p-50;
    const auto quotient = Estimate<double>::of<false>(dividend, {double(a), double(b)}, takes_root);
    return takes_root ? quotient.root() : quotient;
  }
};

// The bits of a size that is at most, or with `upward` at least, the estimated value.
DEVICE u64 candidate(const Estimate<double> &value, bool upward, const Format &format, u64 limit) {
  const double sign = upward ? 1 : -1;
  double size = add_up(sign * value.estimate, add_up(sign * value.correction, value.error));
  // Beyond two such steps, every estimate overflows or underflows.
  const int first = greater(lesser(value.exponent / 2, 1000), -1000);
  const int second = greater(lesser(value.exponent - first, 1000), -1000);
  size = fabs(__dmul_ru(__dmul_ru(size, power_of_two(first)), power_of_two(second)));
  if (format.fraction_bits)
    return round_to_float(size, format.fraction_bits);
  return size < 0x1p64 ? lesser(u64(size) + upward, limit) : limit;
}

// The result's bits. Where the number is only known to within `doubt` of its last places, they may be UNSETTLED.
OUT_OF_LINE u64 round_ratio(Ratio ratio, double doubt, Format format) {
  ROLLED while (ratio.number.end > 0 && ratio.number.digit(ratio.number.end - 1) == 0) ratio.number.end--;
  const Estimate<double> value = ratio.estimate(doubt);
  const Rounded rounded = format.fraction_bits == F64::FRACTION_BITS ? value.to_real()
                          : format.fraction_bits                     ? value.to_narrower(format.fraction_bits)
                                                                     : Rounded{0, false};
  u64 low = rounded.bits;
  if (!rounded.is_settled) {
    if (doubt != 0)
      return UNSETTLED;
    const u64 limit = ratio.is_negative ? -u64(format.lowest) : format.highest;
    low = candidate(value, false, format, limit);
    ROLLED for (u64 high = candidate(value, true, format, limit); low < high;) {
      const u64 middle = low + (high - low) / 2;
      ratio.rounds_above(middle, format) ? low = middle + 1 : high = middle;
    }
  }
  return !ratio.is_negative ? low : format.fraction_bits ? low | sign_bit(format) : -low;
}
