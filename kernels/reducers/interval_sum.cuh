// Sums and means of floats narrower than a double, to such an output, with no NaN to skip.
//
// The state encloses the exact sum. Where both its ends round to the same result, so does the exact sum; otherwise the
// result is unsettled. The sum cannot overflow a double, so its infinities and NaNs are the input's.
#pragma once
#include "reducers/cascade_sum.cuh"

template <class Float> struct IntervalSum : Reducer<IntervalSum<Float>, typename Float::Bits, Interval> {
  using Fallback = CascadeSum<IntervalSum, Float>;
  static constexpr bool USES_COUNTS = true;

  DEVICE static Interval identity() { return 0; }
  DEVICE static Interval merge(Interval a, Interval b) { return a + b; }

  template <class F> DEVICE static void add(const Job &, Interval &state, const F &fragment, Indices) {
    UNROLLED for (int i = 0; i < F::SIZE; i++) state = state + Float::widen(fragment.word(i), fragment.slot(i), 0);
  }

  DEVICE static Interval of(const Job &, const OneElement<typename Float::Bits> &element) {
    return Float::widen(element.word(0), element.slot(0), 0);
  }

  DEVICE static Outcome finish(const Job &job, Interval sum, Counts counts) {
    const RealDivisor real = real_divisor(job, counts.divisor);
    if (!sum.is_point() || counts.divisor >= REAL_DIVISORS)
      return unless_unsettled(round_interval_quotient(sum, counts.divisor, real, job.output));
    return {round_quotient(sum.high, real, job.output.fraction_bits)};
  }

  template <int N> DEVICE static u64 round_terms(const Job &job, const double (&terms)[N], u64 divisor) {
    Interval sum = terms[0];
    UNROLLED for (int i = 1; i < N; i++) sum = sum + terms[i];
    return round_interval_quotient(sum, divisor, real_divisor(job, divisor), job.output);
  }

  struct ToElement {
    using Value = typename Float::Bits;

    template <class D> DEVICE static bool applies(const Job &job, const D &denominator) {
      return !job.converts && denominator.integer.value < REAL_DIVISORS;
    }
    DEVICE static bool settles(Interval sum) { return sum.is_point(); }

    template <u32 N, class D>
    DEVICE static void round(const Job &, const D &denominator, const Interval (&sums)[N], Value (&values)[N]) {
      UNROLLED for (u32 i = 0; i < N; i++) values[i] =
          round_quotient(sums[i].high, denominator.real, Float::FRACTION_BITS);
    }
  };
};
