// Sums and means of floats for which FloatSum does not suffice, as with f64 input or output: twice a double's
// precision, with the special values kept apart from an overflow on the way. As in FloatSum, a result settles where
// both ends of the error give the same bits.
#pragma once
#include "reducers/cascade_sum.cuh"

// The finite terms add up to `rounded` plus a value within `error`.
struct alignas(16) Compensated {
  static constexpr int SPECIALS_SHIFT = 61;
  static constexpr u64 SKIPPED = (u64(1) << SPECIALS_SHIFT) - 1;
  Interval<double> error;
  double rounded;
  // The count of skipped NaNs, under the SAW_* bits.
  u64 tally;

  DEVICE void add_finite(double term) { error = error + two_sum(rounded, term); }
};

OUT_OF_LINE u64 tally_if_special(u64 tally, double value, bool skips_nan) {
  if (is_finite(value))
    return tally;
  const u64 kind = kind_of_special(value);
  return kind == SAW_NAN && skips_nan ? tally + 1 : tally | kind << Compensated::SPECIALS_SHIFT;
}

template <class Float> struct CompensatedSum : Reducer<CompensatedSum<Float>, typename Float::Bits, Compensated> {
  using State = Compensated;
  using Fallback = CascadeSum<CompensatedSum, Float>;
  static constexpr bool USES_COUNTS = true;
  static constexpr u32 CAPACITY_LOG2 = State::SPECIALS_SHIFT - 1;

  DEVICE static State identity() { return {0, 0, 0}; }

  DEVICE static State merge(State a, State b) {
    const double lost = two_sum(a.rounded, b.rounded);
    return {a.error + b.error + lost, a.rounded, (a.tally + (b.tally & State::SKIPPED)) | (b.tally & ~State::SKIPPED)};
  }

  // One check for several terms lets their additions overlap.
  template <class F> DEVICE static void add(const Job &job, State &state, const F &fragment, Indices) {
    constexpr int AT_ONCE =
        lesser<int>(F::SIZE, sizeof(typename Float::Bits) == 4 ? F32_TERMS_PER_CHECK : TERMS_PER_CHECK);
    static_assert(F::SIZE % AT_ONCE == 0);
    UNROLLED for (int first = 0; first < F::SIZE; first += AT_ONCE) {
      double terms[AT_ONCE];
      bool are_finite = true;
      UNROLLED for (int i = 0; i < AT_ONCE; i++) {
        terms[i] = Float::widen(fragment.word(first + i), fragment.slot(first + i), job.input.fraction_bits);
        are_finite &= is_finite(terms[i]);
      }
      if (!are_finite) {
        UNROLLED for (double &term : terms) {
          state.tally = tally_if_special(state.tally, term, job.skips_nan);
          term = is_finite(term) ? term : 0;
        }
      }
      UNROLLED for (const double term : terms) state.add_finite(term);
    }
  }

  DEVICE static Outcome finish(const Job &job, State sum, Counts counts) {
    const u64 divisor = job.divides ? counts.divisor - (sum.tally & State::SKIPPED) : 1;
    const u32 specials = sum.tally >> State::SPECIALS_SHIFT;
    return unless_unsettled(specials || divisor == 0 ? special_sum(specials, job.output)
                                                     : round_compensated_quotient(sum.rounded, sum.error, divisor,
                                                                                  job.output.fraction_bits));
  }

  template <int N> DEVICE static u64 round_terms(const Job &job, const double (&terms)[N], u64 divisor) {
    State sum = {0, terms[0], 0};
    UNROLLED for (int i = 1; i < N; i++) sum.add_finite(terms[i]);
    return round_compensated_quotient(sum.rounded, sum.error, divisor, job.output.fraction_bits);
  }
};
