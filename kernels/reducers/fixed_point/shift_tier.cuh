// The tiers of FixedPointSum for floats whose exponents spread widely, or that have special values.
#pragma once
#include "reducers/fixed_point/spread.cuh"

enum class Breadth { NARROW, WIDEST };

// Any number of words, into which each significand is shifted. The lowest bits count the special values, if the survey
// found any. Only the widest tier counts infinities.
template <class Float, u32 WORDS, Breadth BREADTH> class ShiftTier : public Tier<Wide<WORDS>, typename Float::Bits> {
  using Parts = ::Parts<Float>;
  using Element = typename Parts::Element;
  static constexpr u32 MOST_KINDS = BREADTH == Breadth::WIDEST ? u32(SPECIAL_KINDS) : 1;
  using Counts = std::conditional_t<BREADTH == Breadth::WIDEST, u64, u32>;

public:
  using Sum = Wide<WORDS>;
  static constexpr bool HAS_COUNTS = true;

  DEVICE ShiftTier(const Spread<Float> &spread, Capacity capacity)
      : kinds(spread.kinds), count_bits(capacity.log2 + 1),
        scale(spread.fields(32 * WORDS - 1 - Parts::DIGITS - capacity.log2 - counts_bits(),
                            {1, Parts::HIGHEST_FIELD + 1})) {}

  DEVICE bool holds(const Spread<Float> &spread) const {
    return kinds <= MOST_KINDS && counts_bits() < 8 * int(sizeof(Counts)) && spread.lies_within(scale.fields);
  }

  DEVICE void add(Sum &sum, Element element) { sum = sum + term<true>(element); }
  DEVICE void subtract(Sum &sum, Element element) { sum = sum - term<false>(element); }

  DEVICE bool has_misfit() const { return scale.has_misfit(); }

  // A special value that is not counted is a misfit.
  template <bool ENTERS> DEVICE Sum term(Element element) {
    Parts parts(element);
    const bool is_counted = parts.key() > highest_uncounted_key();
    const Counts count = Counts(is_counted) << (MOST_KINDS == 1 ? 0 : parts.kind() * count_bits & 63);
    if (is_counted)
      parts = Parts(Element{});
    if (ENTERS)
      scale.watch(parts.key());
    Sum term = Sum::shifted(parts.significand(), parts.field() + (counts_bits() - scale.fields.first));
    term.words[0] |= count;
    term.words[1] |= u64(count) >> 32;
    return term;
  }

  DEVICE Sum without_counts(Sum sum) const {
    const u64 counts = counts_in(sum);
    sum.words[0] ^= u32(counts);
    sum.words[1] ^= counts >> 32;
    return sum;
  }

  // Leaves the sum of the finite elements, whose last place has the exponent `unit()`.
  DEVICE Counted take_counts(const Job &job, Sum &sum, u64 positions) const {
    const auto count = [&, counts = counts_in(sum)](Special kind) -> Counts {
      return kind < MOST_KINDS && kind < kinds ? counts >> kind * count_bits & ~(~Counts(0) << count_bits) : 0;
    };
    sum = without_counts(sum);
    return {job, positions, count(NANS), count(PLUS_INFINITIES) != 0, count(MINUS_INFINITIES) != 0};
  }

  DEVICE int unit() const { return scale.unit() - counts_bits(); }

  DEVICE u64 finish(const Job &job, Sum sum, u32 divisor) const { return finish(job, sum, divisor, job.output); }

  struct ToOwnFormat {
    using Value = typename Float::Bits;
    DEVICE static bool applies(const Job &job) { return !job.converts; }

    DEVICE static Value round(const Job &job, const ShiftTier &tier, Sum sum, const FloatDivisor &divisor) {
      return tier.finish(job, sum, divisor.count, float_format(Float::FRACTION_BITS));
    }
  };
  using ToElement = ToOwnFormat;
  using ToFloat = NoRounding;

private:
  const u32 kinds;
  // For each kind.
  const int count_bits;
  Scale<Float> scale;

  DEVICE int counts_bits() const { return kinds * count_bits; }

  DEVICE u32 highest_uncounted_key() const { return kinds == 0 ? ~0u : Parts::INFINITE_KEY - (kinds > 1); }

  DEVICE Counts counts_in(const Sum &sum) const {
    return joined(sum.words[0], sum.words[1]) & ~(~Counts(0) << counts_bits());
  }

  DEVICE u64 finish(const Job &job, Sum sum, u32 divisor, const Format &format) const {
    if (counts_in(sum)) {
      const Counted counted = take_counts(job, sum, divisor);
      if (counted.decides())
        return special_sum(counted.specials, format);
      divisor = counted.divisor;
    }
    const Leading total(sum, unit());
    return Parts::IS_DOUBLE ? round_in_doubles(total, divisor, format.fraction_bits)
                            : round_in_floats(total, divisor, format.fraction_bits);
  }
};
