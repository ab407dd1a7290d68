// What the tiers of FixedPointSum share.
#pragma once
#include "reducers/contract.cuh"

// A sum has at most 2^log2 elements.
struct Capacity {
  int log2;
};

// Calls `use` with a tier if that holds the elements which were surveyed, and returns whether it does.
template <class Tier, class Survey, class Use> DEVICE bool use_if_it_holds(Tier tier, const Survey &survey, Use use) {
  if (!tier.holds(survey))
    return false;
  use(tier);
  return true;
}

template <class S, class Element> struct Tier {
  using Sum = S;
  static constexpr bool IS_BRIEF = false, ALWAYS_SUBTRACTS = false;
  static constexpr u32 ROWS =
      sizeof(Element) == sizeof(u64) ? 1 : lesser<u32>(SLIDING_SUM_CELL_BYTES / sizeof(Sum), SLIDING_SUM_ROWS);
  static constexpr u32 GROUP = greater<u32>(CHUNK_BYTES / sizeof(Sum), 1);
};
