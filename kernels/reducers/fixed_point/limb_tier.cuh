// The first tier of FixedPointSum for doubles.
#pragma once
#include "reducers/fixed_point/spread.cuh"

// Two integers that are summed apart, so that no carry passes between them.
struct Limbs {
  u64 low, high;

  DEVICE Limbs operator+(Limbs other) const { return {low + other.low, high + other.high}; }
  DEVICE Limbs operator-(Limbs other) const { return {low - other.low, high - other.high}; }
};

// For finite elements. Adding 1.5 * 2^52 units to a much smaller double rounds it to whole units, and leaves their
// number in the low bits. Done twice, that cuts an element into two limbs with four additions.
class LimbTier : public Tier<Limbs, u64> {
  using Parts = ::Parts<F64>;

public:
  // That cancels the rounders' own bits.
  static constexpr bool ALWAYS_SUBTRACTS = true;

  // Both limbs are at most 2^(shift - 1) in size, so that their sums fit 63 bits.
  DEVICE LimbTier(const Spread<F64> &spread, Capacity capacity)
      : shift(lesser(51, 63 - capacity.log2)),
        scale(spread.fields(2 * shift - 1 - Parts::DIGITS, {1, Parts::HIGHEST_FIELD + shift - Parts::DIGITS})) {}

  DEVICE bool holds(const Spread<F64> &spread) const { return spread.kinds == 0 && spread.lies_within(scale.fields); }

  DEVICE void add(Limbs &sum, Parts::Element element) {
    scale.watch(Parts(element).key());
    sum = sum + limbs_of(element);
  }

  DEVICE void subtract(Limbs &sum, Parts::Element element) const { sum = sum - limbs_of(element); }

  DEVICE bool has_misfit() const { return scale.has_misfit(); }

  DEVICE u64 finish(const Job &job, Limbs sum, u32 divisor) const {
    return round_rarely_in_doubles(leading(sum), divisor, job.output.fraction_bits);
  }

  struct ToElement {
    using Value = u64;
    DEVICE static bool applies(const Job &job) { return !job.converts; }

    DEVICE static Value round(const Job &, const LimbTier &tier, Limbs sum, const FloatDivisor &divisor) {
      return round_in_doubles(tier.leading(sum), divisor.count, F64::FRACTION_BITS);
    }
  };
  using ToFloat = NoRounding;

private:
  const int shift;
  Scale<F64> scale;

  DEVICE double rounder(int bits_above_unit) const {
    return __hiloint2double((scale.fields.first + bits_above_unit) << 20 | 1 << 19, 0);
  }

  DEVICE Limbs limbs_of(Parts::Element element) const {
    const double value = F64::widen(element.word(0), 0, 0), high = value + rounder(shift);
    return {bit_cast<u64>(value - (high - rounder(shift)) + rounder(0)), bit_cast<u64>(high)};
  }

  DEVICE Leading leading(Limbs sum) const {
    const Wide<4> high = {{u32(sum.high << shift), u32(sum.high << shift >> 32), u32(i64(sum.high) >> (64 - shift)),
                           u32(i64(sum.high) >> (64 - shift) >> 32)}};
    return {high + Wide<4>::of(i64(sum.low)), scale.unit()};
  }
};
