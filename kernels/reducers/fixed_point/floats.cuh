// The tiers of FixedPointSum for floats. Each holds the elements of a range of exponent fields, and its sums count in
// the last place of the lowest.
#pragma once
#include "reducers/fixed_point/spread.cuh"

// The lowest and the highest of some elements' keys, zeros aside.
template <class Float> class KeyRange {
public:
  DEVICE void add(u32 key) {
    highest = greater(highest, key);
    below_lowest = lesser(below_lowest, key - 1);
  }

  DEVICE bool lie_within(Range<int> fields) const {
    constexpr int SHIFT = Parts<Float>::KEY_SHIFT;
    return highest < u32(fields.end) << SHIFT &&
           (fields.first == 1 || below_lowest >= (u32(fields.first) << SHIFT) - 1);
  }

private:
  // Less one, the key of a zero wraps round, and so does not count.
  u32 highest = 0, below_lowest = ~0u;
};

// Two words, for finite floats of at most 32 bits. A significand times a signed power of two is one multiply-add.
template <class Float> class ProductTier : public Tier<2> {
  using Parts = ::Parts<Float>;
  using Element = typename Parts::Element;
  static constexpr int BIAS = Parts::BIAS;

public:
  DEVICE ProductTier(const Spread<Float> &spread, Capacity capacity) {
    // A power must fit an int, and a sum 62 bits. Every mean other than 0 is then normal, and `scale` is a float.
    const int span = lesser(62 - Parts::DIGITS - capacity.log2, 30);
    constexpr int LOWEST = Parts::UNIT_FIELD + 1 - BIAS + 18, HIGHEST = Parts::UNIT_FIELD + BIAS - PIECES_EXPONENT;
    static_assert(MOST_FLOAT_DIVISOR == 1 << 18);
    fields = spread.fields(span, {LOWEST, lesser(HIGHEST + span, Parts::HIGHEST_FIELD) + 1});
  }

  DEVICE bool holds(const Spread<Float> &spread) const { return spread.kinds == 0 && spread.lies_within(fields); }

  DEVICE void exchange(Sum &sum, Element entering, Element leaving) {
    entered.add(Parts(entering).key());
    sum = Sum::of(plus(plus(sum.value(), entering, factor()), leaving, -factor()));
  }

  DEVICE bool has_misfit() const { return !entered.lie_within(fields); }

  DEVICE u64 finish(const Job &job, Sum sum, u32 divisor) const {
    if (job.output.bytes <= sizeof(float) && divisor <= MOST_FLOAT_DIVISOR)
      return divide_in_pieces(sum.value(), divisor).rounded(scale(), job.output.fraction_bits);
    return round_rarely_in_doubles(Leading(sum, unit()), divisor, job.output.fraction_bits);
  }

  template <class Output> struct To {
    using Value = typename Output::Bits;

    DEVICE static bool applies(const Job &job) {
      return job.output.fraction_bits == Output::FRACTION_BITS && job.full_divisor.value <= MOST_FLOAT_DIVISOR;
    }

    DEVICE static Value round(const Job &, const ProductTier &tier, Sum sum, const FloatDivisor &divisor) {
      return divide_in_pieces(sum.value(), divisor).rounded(tier.scale(), Output::FRACTION_BITS);
    }
  };
  using ToElement = To<Float>;
  using ToFloat = std::conditional_t<std::is_same_v<Float, F32>, NoRounding, To<F32>>;

private:
  Range<int> fields;
  KeyRange<Float> entered;

  DEVICE int unit() const { return fields.first - Parts::UNIT_FIELD; }
  DEVICE float scale() const { return __uint_as_float((BIAS + unit() + PIECES_EXPONENT) << 23); }
  // Takes the lowest field's power of two to 1.
  DEVICE float factor() const { return __uint_as_float((2 * BIAS - fields.first) << 23); }

  // A zero has the power 0, so its leading one does no harm.
  DEVICE static u64 plus(u64 sum, Element element, float factor) {
    constexpr u32 LEADING_ONE = 1 << Float::FRACTION_BITS, FRACTION = (1 << 23) - 1;
    const u32 bits = Parts(element).high,
              fraction = std::is_same_v<Float, F16> ? bits >> (24 - Parts::DIGITS) : element.bits(0);
    const int significand = masked_and_set<LEADING_ONE - 1, LEADING_ONE>(fraction);
    return multiply_add(significand, __float2int_rz(__uint_as_float(bits & ~FRACTION) * factor), sum);
  }
};

enum class Breadth { NARROW, WIDEST };

// Any number of words, into which each significand is shifted. The lowest bits count the special values, if the survey
// found any. Only the widest tier counts infinities.
template <class Float, u32 WORDS, Breadth BREADTH> class ShiftTier : public Tier<WORDS> {
  using Parts = ::Parts<Float>;
  using Element = typename Parts::Element;
  using Keys = KeyRange<Float>;
  static constexpr u32 MOST_KINDS = BREADTH == Breadth::WIDEST ? u32(SPECIAL_KINDS) : 1;
  using Counts = std::conditional_t<BREADTH == Breadth::WIDEST, u64, u32>;

public:
  using Sum = Wide<WORDS>;

  DEVICE ShiftTier(const Spread<Float> &spread, Capacity capacity)
      : kinds(spread.kinds), count_bits(capacity.log2 + 1),
        fields(spread.fields(32 * WORDS - 1 - Parts::DIGITS - capacity.log2 - counts_bits(),
                             {1, Parts::HIGHEST_FIELD + 1})) {}

  DEVICE bool holds(const Spread<Float> &spread) const {
    return kinds <= MOST_KINDS && counts_bits() < 8 * int(sizeof(Counts)) && spread.lies_within(fields);
  }

  DEVICE void exchange(Sum &sum, Element entering, Element leaving) {
    Keys unused;
    sum = sum + term(Parts(entering), entered) - term(Parts(leaving), unused);
  }

  DEVICE bool has_misfit() const { return !entered.lie_within(fields); }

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
  const Range<int> fields;
  Keys entered;

  DEVICE int counts_bits() const { return kinds * count_bits; }

  DEVICE u32 highest_uncounted_key() const { return kinds == 0 ? ~0u : Parts::INFINITE_KEY - (kinds > 1); }

  // A special value that is not counted shows in `keys`, as a misfit.
  DEVICE Sum term(Parts parts, Keys &keys) const {
    const bool is_counted = parts.key() > highest_uncounted_key();
    const Counts count = Counts(is_counted) << (MOST_KINDS == 1 ? 0 : parts.kind() * count_bits & 63);
    if (is_counted)
      parts = Parts(Element{});
    keys.add(parts.key());
    Sum term = Sum::shifted(parts.significand(), parts.field() + (counts_bits() - fields.first));
    term.words[0] |= count;
    term.words[1] |= u64(count) >> 32;
    return term;
  }

  DEVICE u64 finish(const Job &job, Sum sum, u32 divisor, const Format &format) const {
    if (const Counts counts = joined(sum.words[0], sum.words[1]) & ~(~Counts(0) << counts_bits())) {
      const auto count = [&](Special kind) -> Counts {
        return kind < MOST_KINDS && kind < kinds ? counts >> kind * count_bits & ~(~Counts(0) << count_bits) : 0;
      };
      const Counted counted(job, divisor, count(NANS), count(PLUS_INFINITIES), count(MINUS_INFINITIES));
      if (counted.decides())
        return special_sum(counted.specials, format);
      divisor = counted.divisor;
      sum.words[0] ^= u32(counts);
      sum.words[1] ^= u64(counts) >> 32;
    }
    const Leading total(sum, fields.first - counts_bits() - Parts::UNIT_FIELD);
    return Parts::IS_DOUBLE ? round_in_doubles(total, divisor, format.fraction_bits)
                            : round_in_floats(total, divisor, format.fraction_bits);
  }
};
