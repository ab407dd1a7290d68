// The exact fallback of the float sums.
#pragma once
#include "exact/cascade.cuh"
#include "exact/enclosed_quotient.cuh"
#include "reducers/contract.cuh"

// A Fallback reduces one result with a group of neighbouring lanes, a power of two. Each lane has a State in registers
// and a Memory; it `add`s its share of the elements, and then the whole warp calls `gather` and `finish`. For
// a reducer that HAS_MEMBERS, it is the Memory that finishes.
//
// The result was unsettled, so its elements hold no NaN or infinity that counts.
template <class Float> struct CascadeSum {
  using State = Cascade<sizeof(typename Float::Bits) == 8 ? WIDE_CASCADE_LEVELS : NARROW_CASCADE_LEVELS>;
  using Memory = Spill;
  using Total = ExactSum;

  template <class F> DEVICE static void add(const Format &format, State &cascade, Memory &spill, const F &fragment) {
    double terms[F::SIZE];
    UNROLLED for (int i = 0; i < F::SIZE; i++) terms[i] =
        Float::widen(fragment.word(i), fragment.slot(i), format.fraction_bits);
    cascade.add(terms, spill);
  }

  DEVICE static void gather(State &cascade, Memory &spill, u32 lanes) { cascade.gather(lanes, spill); }

  // Makes room for the `exact` pass, which takes over where a warp is too little.
  DEVICE static void clear(const Job &job, Total &total) {
    const Digits digits = digits_of(job.input);
    ROLLED for (int i = digits.first; i < digits.end; i++) total.digits[i] = 0;
    total.skipped = total.specials = total.arrivals = 0;
  }

  // The result's bits, for the lane that leads its group.
  DEVICE static u64 finish(const Job &job, const State &cascade, Memory &spill, Counts counts, u32 lanes, bool leads) {
    u64 bits = UNSETTLED;
    // The levels hold the sum with the cancelling done, so an enclosure of theirs nearly always settles.
    if (!__any_sync(ALL_LANES, spill.batches) && leads) {
      double head = 0;
      Interval<double> tail = 0;
      UNROLLED for (const double level : cascade.levels) tail = tail + two_sum(head, level);
      bits = round_any_enclosed(head, tail, 1, counts.divisor, job.output);
    }
    if (__any_sync(ALL_LANES, leads && bits == UNSETTLED)) {
      spill.add(cascade.levels);
      spill.sum.total_over_lanes(lanes);
      if (leads)
        bits = spill.sum.round(counts.divisor, job.output);
    }
    return bits;
  }
};
