// Sums and means as exact fixed-point integers. Those can be subtracted again, so a running sum never drifts, nothing
// is ever unsettled, and cancelling costs nothing. What a sum costs follows the spread of the elements' exponents.
//
// This is a *reversible* reducer, with a contract of its own:
//
//   Element                                     an unsigned integer of the element's width; 0 changes no result
//   Survey                                      what must be known of the elements beforehand, with add(element) and
//                                               merge(a, b); void if nothing
//   with_tier(job, survey, capacity, use)       calls `use` with the cheapest tier that holds such elements, and
//                                               returns true; or false, if none does
//   Bands                                       what takes over then, slowly; void if some tier always holds them
//
// A *tier* has:
//
//   Sum                                         has + and -, and is all zero for no elements
//   ROWS                                        how many sums a thread's registers hold for each column
//   GROUP                                       how many of those one access to shared memory moves
//   add(sum, element), subtract(sum, element)   only an element that has been added before is subtracted
//   ALWAYS_SUBTRACTS                            whether a 0 must be subtracted where nothing leaves
//   IS_BRIEF                                    whether those take so few instructions that unpacking would show
//   has_misfit()                                whether an element that it does not hold has spoilt its sums
//   finish(job, sum, divisor)                   the result's bits, in any output type
//   ToElement, ToFloat                          direct roundings, or NoRounding. They have Value, applies(job) and
//                                               round(job, tier, sum, divisor), for the job's full divisor or less.
#pragma once
#include "reducers/fixed_point/bands.cuh"
#include "reducers/fixed_point/integers.cuh"
#include "reducers/fixed_point/limb_tier.cuh"
#include "reducers/fixed_point/product_tier.cuh"
#include "reducers/fixed_point/shift_tier.cuh"

template <class Float> struct FixedPointSum {
  using Element = typename Float::Bits;
  using Survey = Spread<Float>;
  using Bands = BandedSum<Float>;
  static constexpr bool HAS_MEMBERS = false;

  template <class Use> DEVICE static bool with_tier(const Job &job, const Survey &spread, Capacity capacity, Use use) {
    const auto takes = [&](auto tier) { return use_if_it_holds(tier, spread, use); };
    if (job.full_divisor.value > UINT32_MAX)
      return false;
    constexpr bool IS_DOUBLE = std::is_same_v<Float, F64>;
    if (takes(std::conditional_t<IS_DOUBLE, LimbTier, ProductTier<Float, false>>(spread, capacity)))
      return true;
    // NaNs in 16-bit data are too rare to be worth the code.
    if constexpr (std::is_same_v<Float, F32>) {
      if (takes(ProductTier<Float, true>(spread, capacity)))
        return true;
    }
    using Wider = ShiftTier<Float, IS_DOUBLE ? WIDER_F64_WORDS : WIDER_WORDS, Breadth::NARROW>;
    using Widest = ShiftTier<Float, IS_DOUBLE ? WIDEST_F64_WORDS : WIDEST_WORDS, Breadth::WIDEST>;
    return takes(Wider(spread, capacity)) || takes(Widest(spread, capacity));
  }
};

template <class E> struct FixedPointSum<Integers<E>> {
  using Element = E;
  using Survey = void;
  using Bands = void;
  static constexpr bool HAS_MEMBERS = false;

  template <class Use> DEVICE static void with_tier(const Job &job, Capacity capacity, Use use) {
    constexpr u32 WORDS = sizeof(E) / sizeof(u32) + 1;
    if (8 * sizeof(E) + capacity.log2 < 32 * WORDS)
      use(IntegerTier<E, WORDS, true>(job));
    else
      use(IntegerTier<E, WORDS + (sizeof(E) == sizeof(u32) ? 2 : 1), false>(job));
  }
};
