// Quotients that are rounded once to a float: the steps that all share, and those for a fixed-point total. Outputs of
// at most 32 bits take no f64 arithmetic.
//
// The total is cut into a head that is one float, and a tail that is rounded to odd. A rough quotient of the head
// leaves a remainder that is exact. That and the tail, divided in turn, give a correction.
#pragma once
#include "exact/error_free.cuh"
#include "exact/long_division.cuh"
#include "exact/rounding.cuh"
#include "exact/wide.cuh"

// For the exponent of a normal double.
DEVICE double power_of_two(int exponent) { return __hiloint2double((1023 + exponent) << 20, 0); }

// Within a unit in the last place, for a normal number. On the host it is always off, to show that this suffices.
DEVICE float rough_reciprocal(float value) {
#ifdef __CUDACC__
  asm("rcp.approx.ftz.f32 %0,%0;" : "+f"(value));
  return value;
#else
  return __uint_as_float(__float_as_uint(1 / value) + 1);
#endif
}

// Brings a float's reciprocal to the precision of Real.
template <class Real> DEVICE Real refined_reciprocal([[maybe_unused]] Real value, Real reciprocal) {
  if constexpr (sizeof(Real) == sizeof(double)) {
    UNROLLED for (int i = 0; i < 2; i++) reciprocal = fused(fused(-value, reciprocal, 1), reciprocal, reciprocal);
  }
  return reciprocal;
}

// A divisor that costs few instructions to prepare, so each result may have its own.
template <class Real> struct RealDivisor {
  // The arithmetic in floats, and that in doubles, take divisors up to this.
  static constexpr u64 MOST = u64(1) << (FormatOf<Real>::FRACTION_BITS - 5);
  typename FormatOf<Real>::Bits count;
  Real value, reciprocal;

  RealDivisor() = default;
  DEVICE RealDivisor(decltype(count) count)
      : count(count), value(count), reciprocal(refined_reciprocal<Real>(value, rough_reciprocal(count))) {}
};
using FloatDivisor = RealDivisor<float>;
using DoubleDivisor = RealDivisor<double>;

// One Newton step on a rough quotient. Before its last rounding, its error is the square of the reciprocal's.
template <class Real> DEVICE Real refined_quotient(Real dividend, Real divisor, Real reciprocal) {
  const Real estimate = times(dividend, reciprocal);
  return fused(fused(-estimate, divisor, dividend), reciprocal, estimate);
}

// estimate + correction is a float or a tie just where the exact quotient is, and else lies between the same two.
//
// Let b be such a boundary, less the estimate. It is a few quarters of the estimate's last place, so b * divisor has at
// most 5 + 18 bits, and the rest of the total, rounded to odd at 24, is on the same side of it as the exact rest. It
// equals it, or differs by more than 2^-24 of its size, and so the correction differs from b after rounding too.
// The same holds for doubles, with 29 more bits for both the divisor and the rest.
template <class Real> struct SplitQuotient {
  Real estimate, correction;

  // Times `scale`, a power of two that leaves it 0, normal or too large. For any format that is no wider than Real.
  DEVICE typename FormatOf<Real>::Bits rounded(Real scale, u32 fraction_bits) const {
    if (fraction_bits == FormatOf<Real>::FRACTION_BITS)
      return bit_cast<typename FormatOf<Real>::Bits>(times(estimate + correction, scale));
    const Real odd = times(sum_to_odd(estimate, correction), scale);
    if constexpr (sizeof(Real) == sizeof(float))
      return round_odd_float(odd, fraction_bits);
    else
      return round_to_float(odd, fraction_bits);
  }
};

// `divide_in_pieces` gives quotients in units of two to this power.
constexpr int PIECES_EXPONENT = 40;

// For |total| < 2^62. It takes few integer instructions, which run at half the rate of those for floats.
DEVICE SplitQuotient<float> divide_in_pieces(i64 total, const FloatDivisor &divisor) {
  // Pieces of 24, 24 and 16 bits. An integer below 2^24 is already the bits of a float, in units of 2^-149.
  const float high = int(total >> PIECES_EXPONENT);
  const float middle = __uint_as_float(u32(total >> 16) & 0xffffff), low = __uint_as_float(u16(total));
  constexpr float MIDDLE_UNIT = 0x1p125f, LOW_UNIT = 0x1p109f;
  // Two of Dekker's Fast2Sums: in each, the first term is a multiple of the second's last place.
  const float upper = __fmaf_rn(middle, MIDDLE_UNIT, high), upper_lost = __fmaf_rn(middle, MIDDLE_UNIT, high - upper);
  const float head = __fmaf_rn(low, LOW_UNIT, upper), head_lost = __fmaf_rn(low, LOW_UNIT, upper - head);
  const float estimate = __fmul_rn(head, divisor.reciprocal);
  // Exact: it is below 4 of the head's last places, and so 2^40, and a multiple of 2^16 or of the estimate's.
  const float remainder = __fmaf_rn(-estimate, divisor.value, head) + upper_lost;
  return {estimate, refined_quotient(sum_to_odd(remainder, head_lost), divisor.value, divisor.reciprocal)};
}

// The same in doubles, for total + fraction, in units of 1. A fraction, if there is one, lies in [0, 1).
template <class... Fraction>
DEVICE SplitQuotient<double> divide_in_halves(i64 total, const DoubleDivisor &divisor, Fraction... fraction) {
  const double high = int(total >> 32), low = u32(total);
  const double upper = __fma_rn(high, 0x1p32, low), upper_lost = __fma_rn(high, 0x1p32, -upper) + low;
  const double head = (upper + ... + fraction), estimate = __dmul_rn(head, divisor.reciprocal);
  // Exact, for a divisor below 2^32: where anything was lost, that is an integer, and the sum is below 2^14.
  double rest = __fma_rn(-estimate, divisor.value, head) + upper_lost;
  ((rest = sum_to_odd(rest, (upper - head) + fraction)), ...);
  return {estimate, refined_quotient(rest, divisor.value, divisor.reciprocal)};
}

// A number's leading 96 bits, rounded to odd: (high + middle / 2^32 + low / 2^64) * 2^exponent. Either all are 0, or
// 2^30 <= |high| <= 2^31.
struct Leading {
  int high;
  u32 middle, low;
  int exponent;

  // Of `number` * 2^unit.
  template <u32 N> DEVICE Leading(const Wide<N> &number, int unit) {
    static_assert(N <= 16);
    constexpr u32 TOP = N + 2;
    u32 words[TOP + 1] = {};
    UNROLLED for (u32 i = 0; i < N; i++) words[i + 3] = number.words[i];
    exponent = unit + 32 * (N - 1);
    // Drops the words that only repeat the sign, by halving.
    UNROLLED for (int step = 3; step >= 0; step--) {
      if (const u32 count = 1 << step; count < N) {
        bool are_spare = true;
        UNROLLED for (u32 i = 0; i < count; i++) are_spare &= int(words[TOP - i]) == int(words[TOP - count]) >> 31;
        UNROLLED for (u32 i = TOP; i >= 3; i--) words[i] = !are_spare ? words[i] : i >= count ? words[i - count] : 0;
        exponent -= are_spare ? 32 * count : 0;
      }
    }
    const int spare_bits = __clz((words[TOP] ^ words[TOP] << 1) | 1);
    u32 rest = words[TOP - 3] << spare_bits;
    UNROLLED for (int i = 3; i < int(TOP) - 3; i++) rest |= words[i];
    high = __funnelshift_l(words[TOP - 1], words[TOP], spare_bits);
    middle = __funnelshift_l(words[TOP - 2], words[TOP - 1], spare_bits);
    low = __funnelshift_l(words[TOP - 3], words[TOP - 2], spare_bits) | lesser(rest, 1u);
    exponent = high ? exponent - spare_bits : 0;
  }

  // In units of 2^exponent: a head of 24 bits, and a tail of 21 that is rounded to odd.
  static constexpr float FLOAT_TAIL_UNIT = 0x1p-14f;
  DEVICE float float_head() const { return high >> 7 << 7; }
  DEVICE int float_tail() const {
    return __funnelshift_l(middle, high, 14) % (1 << 21) | lesser(middle << 14 | low, 1u);
  }

  // In units of 2^(exponent - 32): a head of 53 bits, and the rest.
  static constexpr int TAIL_BITS = 11;
  DEVICE double double_head() const { return __ll2double_rn(joined(middle >> TAIL_BITS << TAIL_BITS, high)); }
  // A double from 2^20 on counts ones in its high word.
  DEVICE double double_tail() const {
    return __hiloint2double((1023 + 20) << 20 | middle % (1 << TAIL_BITS), low) - 0x1p20;
  }
};

OUT_OF_LINE u64 divide_leading_long(Leading total, u32 divisor, u32 fraction_bits) {
  const int position = total.exponent - 64 + UNIT_BIT;
  const i128 value = Wide<3>{{total.low, total.middle, u32(total.high)}}.value();
  return divide_long(u128(value < 0 ? -value : value) << (position & 31), position >> 5, value < 0, divisor,
                     float_format(fraction_bits));
}

// The same method in doubles, for any float format and divisor. The rest has 46 bits, and so needs no rounding.
DEVICE u64 round_in_doubles(Leading total, u32 divisor, u32 fraction_bits) {
  constexpr int BIAS = 1023;
  const int exponent = total.exponent - 32;
  if (exponent <= -BIAS)
    return divide_leading_long(total, divisor, fraction_bits);
  const auto [count, value, reciprocal] = DoubleDivisor(divisor);
  const double head = total.double_head(), tail = total.double_tail();
  const double estimate = __dmul_rn(head, reciprocal);
  const double correction = refined_quotient(__fma_rn(-estimate, value, head) + tail, value, reciprocal);
  return SplitQuotient<double>{estimate, correction}.rounded(power_of_two(exponent), fraction_bits);
}

OUT_OF_LINE u64 round_rarely_in_doubles(Leading total, u32 divisor, u32 fraction_bits) {
  return round_in_doubles(total, divisor, fraction_bits);
}

// For any float format and divisor.
DEVICE u64 round_in_floats(Leading total, const FloatDivisor &divisor, u32 fraction_bits) {
  constexpr int BIAS = 127;
  if (divisor.count > FloatDivisor::MOST || fraction_bits == F64::FRACTION_BITS ||
      u32(total.exponent + BIAS - 1) >= 2 * BIAS)
    return round_rarely_in_doubles(total, divisor.count, fraction_bits);
  // The rest is exact, and its last bit lies below every boundary's.
  const float head = total.float_head();
  const float estimate = __fmul_rn(head, divisor.reciprocal);
  const float rest = __fmaf_rn(total.float_tail(), Leading::FLOAT_TAIL_UNIT, __fmaf_rn(-estimate, divisor.value, head));
  const SplitQuotient<float> quotient = {estimate, refined_quotient(rest, divisor.value, divisor.reciprocal)};
  return quotient.rounded(__uint_as_float((BIAS + total.exponent) << 23), fraction_bits);
}
