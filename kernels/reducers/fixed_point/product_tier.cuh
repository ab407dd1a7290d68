// The first tier of FixedPointSum for floats of at most 32 bits.
#pragma once
#include "reducers/fixed_point/spread.cuh"

// Two words, for finite elements. A significand times a signed power of two is one multiply-add.
template <class Float> class ProductTier : public Tier<Wide<2>, typename Float::Bits> {
  using Parts = ::Parts<Float>;
  using Element = typename Parts::Element;
  static constexpr int BIAS = Parts::BIAS;

public:
  using Sum = Wide<2>;
  // A branch would cost more moves of registers than it saves work.
  static constexpr bool ALWAYS_SUBTRACTS = true;

  DEVICE ProductTier(const Spread<Float> &spread, Capacity capacity) : scale(fields_for(spread, capacity)) {}

  DEVICE bool holds(const Spread<Float> &spread) const { return spread.kinds == 0 && spread.lies_within(scale.fields); }

  DEVICE void add(Sum &sum, Element element) {
    scale.watch(Parts(element).key());
    sum = Sum::of(plus(sum.value(), element, factor()));
  }

  DEVICE void subtract(Sum &sum, Element element) const { sum = Sum::of(plus(sum.value(), element, -factor())); }

  DEVICE bool has_misfit() const { return scale.has_misfit(); }
  DEVICE Spread<Float> watched() const { return scale.watched(); }
  DEVICE int unit() const { return scale.unit(); }

  DEVICE u64 finish(const Job &job, Sum sum, u32 divisor) const {
    if (job.output.bytes <= sizeof(float) && divisor <= FloatDivisor::MOST)
      return divide_in_pieces(sum.value(), divisor).rounded(quotient_unit(), job.output.fraction_bits);
    return round_rarely_in_doubles(Leading(sum, scale.unit()), divisor, job.output.fraction_bits);
  }

  template <class Output> struct To {
    using Value = typename Output::Bits;

    DEVICE static bool applies(const Job &job) {
      return job.output.fraction_bits == Output::FRACTION_BITS && job.full_divisor.value <= FloatDivisor::MOST;
    }

    DEVICE static Value round(const Job &, const ProductTier &tier, Sum sum, const FloatDivisor &divisor) {
      return divide_in_pieces(sum.value(), divisor).rounded(tier.quotient_unit(), Output::FRACTION_BITS);
    }
  };
  using ToElement = To<Float>;
  using ToFloat = std::conditional_t<std::is_same_v<Float, F32>, NoRounding, To<F32>>;

private:
  Scale<Float> scale;

  // A power must fit an int, and a sum 62 bits. Every mean other than 0 is then normal, and its unit a float.
  DEVICE static Range<int> fields_for(const Spread<Float> &spread, Capacity capacity) {
    const int span = lesser(62 - Parts::DIGITS - capacity.log2, 30);
    constexpr int LOWEST = Parts::UNIT_FIELD + 1 - BIAS + 18, HIGHEST = Parts::UNIT_FIELD + BIAS - PIECES_EXPONENT;
    static_assert(FloatDivisor::MOST == 1 << 18);
    return spread.fields(span, {LOWEST, lesser(HIGHEST + span, Parts::HIGHEST_FIELD) + 1});
  }

  DEVICE float quotient_unit() const { return __uint_as_float((BIAS + scale.unit() + PIECES_EXPONENT) << 23); }
  // Takes the lowest field's power of two to 1.
  DEVICE float factor() const { return __uint_as_float((2 * BIAS - scale.fields.first) << 23); }

  // A zero has the power 0, so its leading one does no harm.
  DEVICE static u64 plus(u64 sum, Element element, float factor) {
    constexpr u32 LEADING_ONE = 1 << Float::FRACTION_BITS, FRACTION = (1 << 23) - 1;
    const u32 bits = Parts(element).high,
              fraction = std::is_same_v<Float, F16> ? bits >> (24 - Parts::DIGITS) : element.bits(0);
    const int significand = masked_and_set<LEADING_ONE - 1, LEADING_ONE>(fraction);
    return multiply_add(significand, __float2int_rz(__uint_as_float(bits & ~FRACTION) * factor), sum);
  }
};
