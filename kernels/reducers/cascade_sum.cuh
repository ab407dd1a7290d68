// The exact fallback of the float sums.
#pragma once
#include "exact/cascade.cuh"
#include "reducers/contract.cuh"

// A Fallback reduces one result with a group of neighbouring lanes, a power of two. Each lane has a State in registers
// and a Memory; it `add`s its share of the elements, and then the whole warp calls `gather` and `finish`.
//
// `Sum` is the reducer that left the result unsettled, so the elements hold no NaN or infinity that counts.
template <class Sum, class Float> struct CascadeSum {
  using State = Cascade<sizeof(typename Float::Bits) == 8 ? WIDE_CASCADE_LEVELS : NARROW_CASCADE_LEVELS>;
  using Memory = Spill;

  template <class F> DEVICE static void add(u32 fraction_bits, State &cascade, Memory &spill, const F &fragment) {
    double terms[F::SIZE];
    UNROLLED for (int i = 0; i < F::SIZE; i++) terms[i] =
        Float::widen(fragment.word(i), fragment.slot(i), fraction_bits);
    cascade.add(terms, spill);
  }

  DEVICE static void gather(State &cascade, Memory &spill, u32 lanes) { cascade.gather(lanes, spill); }

  // The result's bits, for the lane that leads its group.
  DEVICE static u64 finish(const Job &job, const State &cascade, Memory &spill, Counts counts, u32 lanes, bool leads) {
    u64 bits = UNSETTLED;
    // The levels hold the sum with the cancelling done, so the reducer's own arithmetic nearly always settles them.
    if (!__any_sync(ALL_LANES, spill.batches) && leads)
      bits = Sum::round_terms(job, cascade.levels, counts.divisor);
    if (__any_sync(ALL_LANES, leads && bits == UNSETTLED)) {
      spill.add(cascade.levels);
      spill.sum.total_over_lanes(lanes);
      if (leads)
        bits = spill.sum.round(counts.divisor, job.output);
    }
    return bits;
  }
};
