// The first tiers of FixedPointSum for floats of at most 32 bits.
#pragma once
#include "reducers/fixed_point/spread.cuh"

// Two words, in which a significand times a signed power of two is one multiply-add. The top bits may count NaNs.
template <class Float, bool COUNTS_NANS> class ProductTier : public Tier<Wide<2>, typename Float::Bits> {
  using Parts = ::Parts<Float>;
  using Element = typename Parts::Element;
  static constexpr int BIAS = Parts::BIAS;

public:
  using Sum = Wide<2>;
  // A branch would cost more moves of registers than it saves work.
  static constexpr bool ALWAYS_SUBTRACTS = true;

  DEVICE ProductTier(const Spread<Float> &spread, Capacity capacity)
      : count_shift(COUNTS_NANS ? greater(31 - capacity.log2, 1) : 32), scale(fields_for(spread, capacity)) {}

  DEVICE bool holds(const Spread<Float> &spread) const {
    return spread.kinds <= COUNTS_NANS && spread.lies_within(scale.fields);
  }

  DEVICE void add(Sum &sum, Element element) {
    scale.watch(is_counted(element) ? 0 : Parts(element).key());
    sum = plus<1>(sum, element);
  }

  DEVICE void subtract(Sum &sum, Element element) const { sum = plus<-1>(sum, element); }

  DEVICE bool has_misfit() const { return scale.has_misfit(); }

  // What SquaresTier needs: an element's term, and a sum without the counts, with the exponent of its last place.
  static constexpr bool HAS_COUNTS = COUNTS_NANS;
  template <bool ENTERS> DEVICE Sum term(Element element) {
    Sum term = {};
    if constexpr (ENTERS)
      add(term, element);
    else
      term = plus<1>(term, element);
    return term;
  }
  DEVICE static Sum without_counts(Sum term) {
    static_assert(!COUNTS_NANS);
    return term;
  }
  DEVICE static Counted take_counts(const Job &job, Sum &, u32 positions) { return {job, positions, 0, false, false}; }
  DEVICE int unit() const { return scale.unit(); }

  DEVICE u64 finish(const Job &job, Sum sum, u32 divisor) const {
    return without_nans(job, sum, divisor, [&](Sum sum, u32 divisor) -> u64 {
      if (job.output.bytes <= sizeof(float) && divisor <= FloatDivisor::MOST)
        return divide_in_pieces(sum.value(), divisor).rounded(quotient_unit(), job.output.fraction_bits);
      return round_rarely_in_doubles(Leading(sum, scale.unit()), divisor, job.output.fraction_bits);
    });
  }

  template <class Output> struct To {
    using Value = typename Output::Bits;

    DEVICE static bool applies(const Job &job) {
      return job.output.fraction_bits == Output::FRACTION_BITS && job.full_divisor.value <= FloatDivisor::MOST;
    }

    DEVICE static Value round(const Job &job, const ProductTier &tier, Sum sum, const FloatDivisor &divisor) {
      return tier.without_nans(job, sum, divisor.count, [&](Sum sum, u32 divisor) -> Value {
        if constexpr (std::is_same_v<Output, F64>)
          return divide_in_halves(sum.value(), divisor).rounded(power_of_two(tier.scale.unit()), Output::FRACTION_BITS);
        else
          return divide_in_pieces(sum.value(), divisor).rounded(tier.quotient_unit(), Output::FRACTION_BITS);
      });
    }
  };
  using ToElement = To<Float>;
  using ToFloat =
      std::conditional_t<COUNTS_NANS, NoRounding, To<std::conditional_t<std::is_same_v<Float, F32>, F64, F32>>>;

private:
  // The bits of the high word that are the finite elements'.
  const int count_shift;
  Scale<Float> scale;

  // A power must fit an int, and a sum 62 bits. Every mean other than 0 is then normal, and its unit a float.
  DEVICE Range<int> fields_for(const Spread<Float> &spread, Capacity capacity) const {
    const int span = lesser(lesser(31 + count_shift, 62) - Parts::DIGITS - capacity.log2, 30);
    constexpr int LOWEST = Parts::UNIT_FIELD + 1 - BIAS + 18, HIGHEST = Parts::UNIT_FIELD + BIAS - PIECES_EXPONENT;
    static_assert(FloatDivisor::MOST == 1 << 18);
    return spread.fields(span, {LOWEST, lesser(HIGHEST + span, Parts::HIGHEST_FIELD) + 1});
  }

  DEVICE float quotient_unit() const { return __uint_as_float((BIAS + scale.unit() + PIECES_EXPONENT) << 23); }
  // Takes the lowest field's power of two to 1.
  DEVICE float factor() const { return __uint_as_float((2 * BIAS - scale.fields.first) << 23); }

  DEVICE static bool is_counted(Element element) { return COUNTS_NANS && Parts(element).key() > Parts::INFINITE_KEY; }

  // A zero has the power 0, so its leading one does no harm.
  template <int SIGN> DEVICE Sum plus(Sum sum, Element element) const {
    constexpr u32 LEADING_ONE = 1 << Float::FRACTION_BITS, FRACTION = (1 << 23) - 1;
    const u32 bits = Parts(element).high,
              fraction = std::is_same_v<Float, F16> ? bits >> (24 - Parts::DIGITS) : element.bits(0);
    const int significand = masked_and_set<LEADING_ONE - 1, LEADING_ONE>(fraction);
    const int power = __float2int_rz(__uint_as_float(bits & ~FRACTION) * (SIGN * factor()));
    if constexpr (COUNTS_NANS)
      sum.words[1] += is_counted(element) ? u32(SIGN) << count_shift : 0;
    return Sum::of(multiply_add(significand, is_counted(element) ? 0 : power, sum.value()));
  }

  // Gives `round` the finite elements' sum and divisor, unless the NaNs decide.
  template <class Round> DEVICE auto without_nans(const Job &job, Sum sum, u32 divisor, Round round) const {
    if constexpr (COUNTS_NANS) {
      const u32 nans = (sum.words[1] + (1u << (count_shift - 1))) >> count_shift;
      sum.words[1] -= nans << count_shift;
      const Counted counted(job, divisor, nans, false, false);
      const auto bits = round(sum, u32(counted.divisor));
      return counted.decides() ? decltype(bits)(job.output.nan) : bits;
    } else {
      return round(sum, divisor);
    }
  }
};
