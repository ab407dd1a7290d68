// Moments as exact fixed-point integers: FixedPointSum's tiers, each with a sum of squares beside its sum.
//
// Its contract is that reducer's, but a tier neither adds, subtracts nor finishes. It has instead:
//
//   exchange(sum, entering, leaving)   adds one element and subtracts another, which share a multiplication
//   Count                              holds a window's positions
//   moments(job, sum, positions)       the Moments, for a window all of whose positions are elements or zeros
//   Real                               the arithmetic that rounds those
//   IS_UNROLLED                        whether it is common enough for a thread to round all its windows at once
#pragma once
#include "reducers/fixed_point/banded_moments.cuh"
#include "reducers/fixed_point/integer_squares_tier.cuh"
#include "reducers/fixed_point/product_tier.cuh"
#include "reducers/fixed_point/shift_tier.cuh"
#include "reducers/fixed_point/squares_tier.cuh"
#include "reducers/fixed_point/whole_squares_tier.cuh"

template <class Float> struct FixedPointMoments {
  using Element = typename Float::Bits;
  using Survey = Spread<Float>;
  using Bands = BandedMoments<Float>;
  static constexpr bool HAS_MEMBERS = true;

  template <class Use> DEVICE static bool with_tier(const Job &job, const Survey &spread, Capacity capacity, Use use) {
    const auto takes = [&](auto tier) { return use_if_it_holds(tier, spread, use); };
    constexpr bool IS_DOUBLE = std::is_same_v<Float, F64>, IS_HALF = std::is_same_v<Float, F16>;
    if (job.full_elements <= CountProduct<float>::MOST) {
      const Capacity positions = {greater<int>(ceil_log2(job.full_elements), 1)};
      if constexpr (IS_HALF) {
        if (takes(WholeSquaresTier(spread, positions)))
          return true;
      }
      if constexpr (!IS_DOUBLE) {
        if (takes(SquaresTier < Float, ProductTier<Float, false>,
                  IS_HALF ? Usage::RARE : Usage::COMMON > (spread, positions)))
          return true;
      }
      // The widest tier of f16 is hardly wider.
      if constexpr (!IS_HALF) {
        using Wider = ShiftTier<Float, WIDER_MOMENT_WORDS, Breadth::NARROW>;
        if (takes(SquaresTier < Float, Wider, IS_DOUBLE ? Usage::COMMON : Usage::RARE > (spread, positions)))
          return true;
      }
    }
    using Widest = ShiftTier<Float, WIDEST_MOMENT_WORDS - IS_HALF, Breadth::WIDEST>;
    return takes(SquaresTier<Float, Widest, Usage::ANY_WINDOW>(spread, {greater(capacity.log2, 1)}));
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
