// What the sums in f32 arithmetic share.
//
// They multiply each term by the job's `term_scale`, which is so small that their sum cannot overflow. So its
// infinities and NaNs are the input's, and -FLT_MAX costs what any value does. The multiplication is fused, and free.
#pragma once
#include "exact/enclosed_quotient.cuh"
#include "reducers/cascade_sum.cuh"

template <class Float> struct ScaledTerms {
  // No sum of f16 values comes near overflow, so their job's scale is 1.
  static constexpr bool ARE_SCALED = !std::is_same_v<Float, F16>;

  DEVICE static float scale(const Job &job) { return ARE_SCALED ? job.term_scale : 1; }
  DEVICE static float unscale(const Job &job) { return ARE_SCALED ? job.result_scale : 1; }

  // `value` plus the scaled term, where the sum is a float unless that term underflows.
  DEVICE static Interval<float> plus_exactly(const Job &job, float value, float term) {
    return ARE_SCALED ? Interval<float>(value).plus_product(term, job.term_scale) : value + term;
  }

  DEVICE static Rounded or_nan(const Job &job, bool is_nan, Rounded rounded) {
    return {is_nan ? u32(job.output.nan) : rounded.bits, bool(is_nan | rounded.is_settled)};
  }

  // For CascadeSum, whose terms are not scaled.
  template <int N> DEVICE static u64 round_terms(const Job &job, const double (&terms)[N], u64 divisor) {
    Interval<double> sum = terms[0];
    UNROLLED for (int i = 1; i < N; i++) sum = sum + terms[i];
    return round_interval_quotient(sum, divisor, job.output);
  }
};

// A direct rounding's `round`, from a function that gives one state's Rounded.
template <class State, class Value, u32 N, class Round>
DEVICE u32 round_each(const State (&states)[N], Value (&values)[N], Round round) {
  u32 left = 0;
  UNROLLED for (u32 i = 0; i < N; i++) {
    const Rounded rounded = round(states[i]);
    values[i] = rounded.bits;
    left |= u32(!rounded.is_settled) << i;
  }
  return left;
}
