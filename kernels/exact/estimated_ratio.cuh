// A number over the product of two counts, or the root of that, to nearly twice the precision of floats or doubles.
// Where all that lies within the error rounds to the same bits, so does the exact value.
#pragma once
#include "exact/enclosed_quotient.cuh"
#include "exact/integer_quotient.cuh"

template <class Real> constexpr bool IS_DOUBLE = sizeof(Real) == sizeof(double);
template <class Real> using BitsOf = typename FormatOf<Real>::Bits;
template <class Real> constexpr int BIAS_OF = IS_DOUBLE<Real> ? 1023 : 127;

// For the exponent of a normal number.
template <class Real> DEVICE Real two_to(int exponent) {
  if constexpr (IS_DOUBLE<Real>)
    return power_of_two(exponent);
  else
    return __uint_as_float((BIAS_OF<Real> + exponent) << F32::FRACTION_BITS);
}

// Within two units in the last place. On the host it is always off, to show that this suffices.
template <class Real> DEVICE Real reciprocal_root(Real value) {
  float rough = value;
#ifdef __CUDACC__
  asm("rsqrt.approx.ftz.f32 %0,%0;" : "+f"(rough));
#else
  rough = __uint_as_float(__float_as_uint(1 / sqrt(double(rough))) + 1);
#endif
  Real result = rough;
  if constexpr (IS_DOUBLE<Real>) {
    UNROLLED for (int i = 0; i < 2; i++) result = fused(fused(-times(value, result), result, 1), result / 2, result);
  }
  return result;
}

// (head + tail) * 2^exponent: a number's leading 45 or 96 bits, rounded to odd. Its head is 0, or from 1 to 2^63 in
// size.
template <class Real> struct Dividend {
  Real head, tail;
  int exponent;
  // How far the number may be from the one that it stands for, in the head's units.
  Real doubt = 0;
};

// Of `number` * 2^unit. `doubt` counts in its last place.
template <class Real, bool IS_EXACT, u32 N>
DEVICE Dividend<Real> dividend_of(const Wide<N> &number, int unit, Real doubt) {
  const Leading leading(number, 0);
  Dividend<Real> dividend;
  if constexpr (IS_DOUBLE<Real>)
    dividend = {leading.double_head(), leading.double_tail(), leading.exponent - 32};
  else
    dividend = {leading.float_head(), times(float(leading.float_tail()), Leading::FLOAT_TAIL_UNIT), leading.exponent};
  if constexpr (!IS_EXACT)
    dividend.doubt = fused_up(doubt, two_to<Real>(greater(-dividend.exponent, 1 - BIAS_OF<Real>)), 0);
  dividend.exponent = leading.high ? dividend.exponent + unit : 0;
  return dividend;
}

// The same for an integer below 2^44 in size, which needs no shifting.
DEVICE Dividend<float> short_dividend(i64 number) {
  constexpr float HIGH_UNIT = 0x1p24f;
  const float high = int(number >> 24), low = u32(number) % (1 << 24), head = fused(high, HIGH_UNIT, low);
  return {head, fused(high, HIGH_UNIT, -head) + low, 0};
}

// The product of two counts, as head + tail.
template <class Real> struct CountProduct {
  // Counts up to this are Reals.
  static constexpr u64 MOST = u64(2) << FormatOf<Real>::FRACTION_BITS;
  Real head, tail, reciprocal;

  CountProduct() = default;
  DEVICE CountProduct(Real a, Real b) : head(times(a, b)), tail(fused(a, b, -head)) {
    // The reciprocal of 2^126 would be at the edge of the floats, and might be flushed to 0.
    constexpr Real SCALE = IS_DOUBLE<Real> ? 0x1p-32 : 1;
    reciprocal = refined_reciprocal<Real>(head, rough_reciprocal(head * SCALE) * SCALE);
  }

  // Whether it has at most 18 or 32 significant bits, for which a SplitQuotient rounds as the exact one does.
  DEVICE bool is_short() const {
    return (bit_cast<BitsOf<Real>>(head) % (IS_DOUBLE<Real> ? 1 << 21 : 1 << 6) | bit_cast<BitsOf<Real>>(tail)) == 0;
  }
};

// The value lies within `error` of estimate + correction, times 2^exponent; or rounds as that does.
template <class Real> struct Estimate {
  // In floats, the dividend is cut at 2^-44 of its size, and five roundings of a rest below 2^-21 add 2^-45 each. A
  // root halves that, and adds less than 2^-40. In doubles, the cut at 2^-94 outweighs the rest.
  static constexpr Real RELATIVE_ERROR = IS_DOUBLE<Real> ? 0x1p-90 : 0x1p-39;
  Real estimate, correction, error;
  int exponent;

  Estimate() = default;

  // For a quotient that will not have its root taken, an exact dividend and a short divisor leave no error. That
  // settles the ties, which such divisors make common.
  template <bool IS_EXACT>
  DEVICE static Estimate of(const Dividend<Real> &dividend, const CountProduct<Real> &divisor, bool takes_root) {
    Estimate own;
    own.estimate = times(dividend.head, divisor.reciprocal);
    const Real rest = fused(-own.estimate, divisor.head, dividend.head) + dividend.tail;
    own.correction = refined_quotient(fused(-own.estimate, divisor.tail, rest), divisor.head, divisor.reciprocal);
    const bool has_no_error = !takes_root & divisor.is_short() & (IS_EXACT || dividend.doubt == 0);
    own.error = has_no_error ? 0 : times(fabs(own.estimate), RELATIVE_ERROR);
    if constexpr (!IS_EXACT) {
      // Twice the doubt covers the roundings on the way to it. One that is not small settles nothing.
      const bool is_small = times(dividend.doubt, Real(256)) <= fabs(dividend.head);
      own.error = is_small ? fused(2 * dividend.doubt, divisor.reciprocal, own.error) : Real(NAN);
    }
    own.exponent = dividend.exponent;
    return own;
  }

  // One step of Newton's. For 0 <= d <= v, the roots of v and of v +- d differ by at most d / root(v).
  DEVICE Estimate root() const {
    constexpr Real BELOW_ANY_QUOTIENT = IS_DOUBLE<Real> ? 0x1p-100 : 0x1p-60;
    const Real factor = exponent & 1 ? 2 : 1, square = times(estimate, factor);
    const Real reciprocal = reciprocal_root(greater(square, BELOW_ANY_QUOTIENT));
    Estimate own;
    own.estimate = times(square, reciprocal);
    own.correction = times(fused(correction, factor, fused(-own.estimate, own.estimate, square)), reciprocal / 2);
    own.error = times(times(error, factor), reciprocal);
    own.exponent = exponent >> 1;
    return own;
  }

  // To a float format that is narrower than Real.
  DEVICE Rounded to_narrower(u32 fraction_bits) const {
    const auto bits_with = [&](Real rest) {
      return SplitQuotient<Real>{estimate, rest}.rounded(two_to<Real>(exponent), fraction_bits);
    };
    const Real high = correction + error;
    return {bits_with(high), bool(is_in_range() & (high == high) & (bits_with(high) == bits_with(correction - error)))};
  }

  // To Real itself. A divisor of 0, like a doubt that is too large, has left a NaN, which settles nothing.
  DEVICE Rounded to_real() const {
    const Real high = estimate + (correction + error), low = estimate + (correction - error);
    return {bit_cast<BitsOf<Real>>(times(high, two_to<Real>(exponent))), bool(is_in_range() & (low == high))};
  }

  // To an integer format that is no wider than Real. Rounded to odd, a number must have two bits of fraction.
  DEVICE Rounded to_integer(const Format &format) const {
    using Signed = std::make_signed_t<BitsOf<Real>>;
    constexpr Real MOST = u64(1) << (FormatOf<Real>::FRACTION_BITS - 2);
    constexpr Real ROUNDER = 6 * MOST;
    const Signed highest = lesser<u64>(format.highest, MOST);
    const auto nearest_with = [&](Real rest) {
      const Real shifted = fused(sum_to_odd(estimate, rest), two_to<Real>(exponent), ROUNDER);
      return Signed(bit_cast<BitsOf<Real>>(shifted) - bit_cast<BitsOf<Real>>(ROUNDER));
    };
    const Signed nearest = nearest_with(correction + error);
    const bool is_small = times(fabs(estimate) + error, two_to<Real>(exponent)) < MOST / 2;
    return {BitsOf<Real>(greater<Signed>(lesser(nearest, highest), format.lowest)),
            bool(is_in_range() & is_small & (nearest == nearest_with(correction - error)))};
  }

private:
  // An estimate other than 0 is at least 2^-48 in size, or 2^-64 in doubles, so with these exponents the value is no
  // subnormal.
  DEVICE bool is_in_range() const {
    constexpr int LEAST_EXPONENT = (IS_DOUBLE<Real> ? 66 : 50) - BIAS_OF<Real>;
    return u32(exponent - LEAST_EXPONENT) <= u32(BIAS_OF<Real> - LEAST_EXPONENT);
  }
};
