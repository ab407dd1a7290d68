// Any tier of FixedPointSum or FixedPointMoments, with a running count of the values. What the sieve leaves out comes
// as 0.
//
// Where another tier takes a window's positions, this one takes only those of its counted padding. Its windows have
// fewer than 2^32 taps.
#pragma once
#include "reducers/contract.cuh"

template <class E> struct SiftedElement : OneElement<E> {
  // 1 or 0.
  u32 is_value;
};

template <class Base> struct alignas(sizeof(Base) > sizeof(u32) ? CHUNK_BYTES : sizeof(u64)) TalliedSum {
  Base base;
  u32 values;

  DEVICE TalliedSum operator+(const TalliedSum &other) const { return {base + other.base, values + other.values}; }
  DEVICE TalliedSum operator-(const TalliedSum &other) const { return {base - other.base, values - other.values}; }
};

template <class Base> class SiftedTier {
public:
  using Sum = TalliedSum<typename Base::Sum>;
  static constexpr bool IS_BRIEF = false;
  static constexpr u32 GROUP = greater<u32>(CHUNK_BYTES / sizeof(Sum), 1);
  static constexpr u32 ROWS = greater<u32>(lesser<u32>(SLIDING_SUM_CELL_BYTES / sizeof(Sum), Base::ROWS), GROUP);

  DEVICE explicit SiftedTier(const Base &base) : base(base) {}

  DEVICE bool has_misfit() const { return base.has_misfit(); }

  template <class Element> DEVICE void add(Sum &sum, Element element) {
    base.add(sum.base, element);
    sum.values += element.is_value;
  }

  template <class Element> DEVICE void subtract(Sum &sum, Element element) {
    base.subtract(sum.base, element);
    sum.values -= element.is_value;
  }

  template <class Element> DEVICE void exchange(Sum &sum, Element entering, Element leaving) {
    base.exchange(sum.base, entering, leaving);
    sum.values += entering.is_value - leaving.is_value;
  }

protected:
  Base base;
};

template <class Base> struct SiftedSumTier : SiftedTier<Base> {
  using SiftedTier<Base>::SiftedTier;
  using Sum = typename SiftedTier<Base>::Sum;
  static constexpr bool ALWAYS_SUBTRACTS = Base::ALWAYS_SUBTRACTS;

  DEVICE u64 finish(const Job &job, Sum sum, u64 padding) const {
    if (is_missing(job, sum.values, sum.values + padding))
      return shared_sieve().missing.fill;
    return this->base.finish(job, sum.base, job.divides ? sum.values + padding : 1);
  }

  template <class Rounding> struct Direct {
    using Value = typename Rounding::Value;

    DEVICE static bool applies(const Job &job) { return !shared_sieve().counts_padding && Rounding::applies(job); }

    DEVICE static Value round(const Job &job, const SiftedSumTier &tier, Sum sum, u32 /*positions*/) {
      const Value value = Rounding::round(job, tier.base, sum.base, greater(sum.values * job.divides, 1u));
      return is_missing(job, sum.values, sum.values) ? Value(shared_sieve().missing.fill) : value;
    }
  };
  template <class Rounding> using Sifting = std::conditional_t<EXISTS<Rounding>, Direct<Rounding>, NoRounding>;
  using ToElement = Sifting<typename Base::ToElement>;
  using ToFloat = Sifting<typename Base::ToFloat>;
};

template <class Base> struct SiftedMomentsTier : SiftedTier<Base> {
  using SiftedTier<Base>::SiftedTier;
  using Count = typename Base::Count;
  using Real = typename Base::Real;
  static constexpr bool IS_UNROLLED = Base::IS_UNROLLED;

  DEVICE auto moments(const Job &job, typename SiftedTier<Base>::Sum sum, Count padding) const {
    auto moments = this->base.moments(job, sum.base, sum.values + padding);
    moments.census.values = sum.values;
    return moments;
  }
};

template <class Base> struct SiftedBand : SiftedTier<Base> {
  static constexpr bool ALWAYS_SUBTRACTS = false;
  DEVICE explicit SiftedBand(u32 number) : SiftedTier<Base>(Base(number)) {}
};

// The tier that a kernel works in.
template <bool HAS_MEMBERS, class Tier> DEVICE auto behind_any_sieve(const Tier &tier) {
  if constexpr (SIFTS)
    return std::conditional_t<HAS_MEMBERS, SiftedMomentsTier<Tier>, SiftedSumTier<Tier>>(tier);
  else
    return tier;
}
