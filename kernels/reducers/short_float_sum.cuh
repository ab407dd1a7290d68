// Stands in for FloatSum on few elements of 16 bits, whose results have their type, with no NaN to skip. A float has 13
// bits more than those, so a sum rounded down and one rounded up nearly always give the same result.
#pragma once
#include <float.h>

#include "reducers/cascade_sum.cuh"
#include "reducers/scaled_terms.cuh"

template <class Float> struct ShortFloatSum : Reducer<ShortFloatSum<Float>, u16, Interval<float>> {
  using State = Interval<float>;
  using Terms = ScaledTerms<Float, float>;
  using Fallback = CascadeSum<Float>;
  static constexpr bool USES_COUNTS = true;
  // The catalog's capacity covers counted padding too, so the divisor suits `round_enclosed`.
  static constexpr u32 CAPACITY_LOG2 = 12;

  DEVICE static State identity() { return 0; }
  DEVICE static State merge(State a, State b) { return a + b; }

  template <class F> DEVICE static void add(const Job &job, State &state, const F &fragment, Indices) {
    UNROLLED for (int i = 0; i < F::SIZE; i++) state =
        state.plus_product(Terms::term(job, fragment, i), Terms::scale(job));
  }

  DEVICE static State of(const Job &job, const OneElement<u16> &element) {
    // Adding to -0 changes no term.
    return Terms::plus_exactly(job, -0.0f, Terms::term(job, element, 0));
  }

  DEVICE static Outcome finish(const Job &job, State sum, Counts counts) {
    if (const Rounded mean = round(job, sum, u32(counts.divisor)); mean.is_settled)
      return {mean.bits};
    const float special = fabsf(sum.high) > FLT_MAX ? sum.high : 0;
    return unless_unsettled(
        round_any_enclosed(special, {sum.low, sum.high}, job.result_scale, counts.divisor, job.output));
  }

  struct ToElement {
    using Value = u16;
    template <class D> DEVICE static bool applies(const Job &, const D &) { return true; }

    template <u32 N, class D>
    DEVICE static u32 round(const Job &job, const D &, const State (&sums)[N], Value (&values)[N]) {
      return round_each(sums, values,
                        [&](State sum) { return ShortFloatSum::round(job, sum, u32(job.full_divisor.value)); });
    }
  };

private:
  DEVICE static Rounded round(const Job &job, State sum, const FloatDivisor &divisor) {
    return or_nan(job, sum.high != sum.high, round_enclosed(sum, divisor, Terms::unscale(job), Float::FRACTION_BITS));
  }
};
