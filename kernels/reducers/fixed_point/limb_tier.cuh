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

  // Both limbs are at most 2^(shift - 1) in size, so that their sums fit 63 bits. Every mean other than 0 is normal.
  DEVICE LimbTier(const Spread<F64> &spread, Capacity capacity)
      : shift(lesser(51, 63 - capacity.log2)),
        scale(spread.fields(2 * shift - 1 - Parts::DIGITS,
                            {LOWEST_FIELD, Parts::HIGHEST_FIELD + shift - Parts::DIGITS})) {}

  DEVICE bool holds(const Spread<F64> &spread) const { return spread.kinds == 0 && spread.lies_within(scale.fields); }

  DEVICE void add(Limbs &sum, Parts::Element element) {
    scale.watch(Parts(element).key());
    sum = sum + limbs_of(element);
  }

  DEVICE void subtract(Limbs &sum, Parts::Element element) const { sum = sum - limbs_of(element); }

  DEVICE bool has_misfit() const { return scale.has_misfit(); }

  DEVICE u64 finish(const Job &job, Limbs sum, u32 divisor) const {
    return round(sum, divisor, job.output.fraction_bits);
  }

  struct ToElement {
    using Value = u64;
    DEVICE static bool applies(const Job &job) { return !job.converts; }

    DEVICE static Value round(const Job &, const LimbTier &tier, Limbs sum, const FloatDivisor &divisor) {
      return tier.round(sum, divisor.count, F64::FRACTION_BITS);
    }
  };
  using ToFloat = NoRounding;

private:
  // Its last place over a divisor below 2^32 is a normal number.
  static constexpr int LOWEST_FIELD = Parts::DIGITS + 32;
  const int shift;
  Scale<F64> scale;

  DEVICE double rounder(int bits_above_unit) const {
    return __hiloint2double((scale.fields.first + bits_above_unit) << 20 | 1 << 19, 0);
  }

  DEVICE Limbs limbs_of(Parts::Element element) const {
    const double value = F64::widen(element.word(0), 0, 0), high = value + rounder(shift);
    return {bit_cast<u64>(value - (high - rounder(shift)) + rounder(0)), bit_cast<u64>(high)};
  }

  DEVICE u64 round(Limbs sum, u32 divisor, u32 fraction_bits) const {
    // In units of the high limb, the low one's rest is the fraction of a double from 1 on.
    const u64 fraction = sum.low << (64 - shift) >> (64 - F64::FRACTION_BITS);
    const double unit = power_of_two(scale.unit() + shift);
    return divide_in_halves(sum.high + (i64(sum.low) >> shift), divisor,
                            bit_cast<double>(fraction | bit_cast<u64>(1.0)) - 1)
        .rounded(unit, fraction_bits);
  }
};
