// What the sums that enclose their totals share.
//
// They multiply each term by the job's `term_scale`, which is so small that their sum cannot overflow. So its
// infinities and NaNs are the input's, and -FLT_MAX costs what any value does. The multiplication is fused, and free.
#pragma once
#include "exact/enclosed_quotient.cuh"

template <class Float, class Real> struct ScaledTerms {
  // No sum of f16 values comes near overflow, so their job's scale is 1.
  static constexpr bool ARE_SCALED = !std::is_same_v<Float, F16>;
  static constexpr bool MAY_UNDERFLOW = ARE_SCALED && (sizeof(Real) == sizeof(float) || std::is_same_v<Float, F64>);

  DEVICE static Real scale(const Job &job) { return ARE_SCALED ? job.term_scale : 1; }
  DEVICE static Real unscale(const Job &job) { return ARE_SCALED ? job.result_scale : 1; }

  // The i-th element, not yet scaled.
  template <class F> DEVICE static Real term(const Job &job, const F &fragment, int i) {
    if constexpr (sizeof(Real) == sizeof(float))
      return Float::narrow(fragment.word(i), fragment.slot(i));
    else
      return Float::widen(fragment.word(i), fragment.slot(i), job.input.fraction_bits);
  }

  // `value` plus the scaled term, where the sum is a Real unless that term underflows.
  DEVICE static Interval<Real> plus_exactly(const Job &job, Real value, Real term) {
    if constexpr (MAY_UNDERFLOW)
      return Interval<Real>(value).plus_product(term, scale(job));
    else
      return ARE_SCALED ? fused(term, scale(job), value) : value + term;
  }
};

DEVICE Rounded or_nan(const Job &job, bool is_nan, Rounded rounded) {
  return {is_nan ? job.output.nan : rounded.bits, bool(is_nan | rounded.is_settled)};
}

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
