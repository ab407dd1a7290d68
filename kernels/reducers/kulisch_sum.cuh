// The sum that the `exact` pass takes: of any type, which it learns at run time, into digits that many warps share.
#pragma once
#include "reducers/cascade_sum.cuh"

template <class Type> struct KulischSum {
  using Floats = CascadeSum<Type>;
  using Memory = Spill;
  using Total = ExactSum;
  // The elements' size is known only at run time.
  static constexpr u32 BYTES = 0;
  static constexpr bool HAS_MEMBERS = false;
  struct State {
    typename Floats::State floats;
    i128 integers = 0;
  };

  template <class F> DEVICE static void add(const Format &format, State &state, Memory &spill, const F &fragment) {
    if (format.fraction_bits) {
      Floats::add(format, state.floats, spill, fragment);
    } else {
      UNROLLED for (const u64 word : fragment.words) state.integers += Type::widen_integer(word, format);
    }
  }

  // Gives each of a group of neighbouring lanes, a power of two, their total in `spill`. The whole warp calls it.
  DEVICE static void gather(const State &state, Memory &spill, u32 lanes) {
    spill.add(state.floats.levels);
    spill.sum.add(state.integers);
    spill.sum.total_over_lanes(lanes);
  }

  // Carried first, so that 2^31 parts cannot overflow a digit.
  DEVICE static void add_atomically(const Job &job, ExactSum &total, Memory &spill) {
    using Atomic = unsigned long long;
    Kulisch &sum = spill.sum;
    sum.carry(1);
    ROLLED for (int i = sum.used.first, end = sum.used.end; i < end; i++) {
      if (sum.digits[i])
        atomicAdd(reinterpret_cast<Atomic *>(&total.digits[i]), Atomic(sum.digits[i]));
    }
    add_specials_atomically(job, total, sum.nans, sum.specials);
  }

  DEVICE static ExactSum &sum_in(Total &total) { return total; }

  // The bits of an unsettled result, once all its parts are in `total`.
  DEVICE static u64 finish(const Job &job, const volatile ExactSum &total, Memory &spill, Counts counts) {
    const Digits digits = spill.sum.used = digits_of(job.input);
    ROLLED for (int i = digits.first; i < digits.end; i++) spill.sum.digits[i] = total.digits[i];
    spill.sum.nans = total.skipped;
    return spill.sum.round(counts.divisor, job.output);
  }
};
