// Moments as exact fixed-point integers: FixedPointSum's tiers, each with a sum of squares beside its sum.
//
// Its contract is that reducer's, but a tier finishes nothing. It has instead:
//
//   Count                              holds a window's positions
//   moments(job, sum, positions)       the Moments, for a window all of whose positions are elements or zeros
//   Real, RUN                          the arithmetic that rounds those, and how many it takes at once
#pragma once
#include "reducers/fixed_point/banded_moments.cuh"
#include "reducers/fixed_point/integer_squares_tier.cuh"
#include "reducers/fixed_point/product_tier.cuh"
#include "reducers/fixed_point/shift_tier.cuh"
#include "reducers/fixed_point/squares_tier.cuh"

template <class Float> struct FixedPointMoments {
  using Element = typename Float::Bits;
  using Survey = Spread<Float>;
  using Bands = BandedMoments<Float>;
  static constexpr bool HAS_MEMBERS = true;

  template <class Use> DEVICE static bool with_tier(const Job &job, const Survey &spread, Capacity capacity, Use use) {
    const auto use_if_it_holds = [&](auto tier) {
      if (!tier.holds(spread))
        return false;
      use(tier);
      return true;
    };
    if (job.full_elements > MOST_NARROW_POSITIONS)
      return false;
    constexpr bool IS_DOUBLE = std::is_same_v<Float, F64>;
    if constexpr (!IS_DOUBLE) {
      if (use_if_it_holds(SquaresTier<Float, ProductTier<Float, false>, true>(spread, capacity)))
        return true;
    }
    using Wider = SquaresTier<Float, ShiftTier<Float, WIDER_MOMENT_WORDS, Breadth::NARROW>, false>;
    using Widest = SquaresTier<Float, ShiftTier<Float, WIDEST_MOMENT_WORDS, Breadth::WIDEST>, false>;
    return use_if_it_holds(Wider(spread, capacity)) || use_if_it_holds(Widest(spread, capacity));
  }
};

template <class E> struct FixedPointMoments<Integers<E>> {
  using Element = E;
  using Survey = void;
  using Bands = void;
  static constexpr bool HAS_MEMBERS = true;

  template <class Use> DEVICE static void with_tier(const Job &job, Capacity, Use use) {
    if (job.full_elements <= u64(1) << COMMON_POSITIONS_LOG2)
      use(IntegerSquaresTier<E, true>(job));
    else
      use(IntegerSquaresTier<E, false>(job));
  }
};
