// Sums and means of floats of at most 32 bits, to such an output, in f32 arithmetic. Most GPUs run f64 at a 64th of its
// rate.
//
// The state encloses the exact sum, to about 48 bits. Where both its ends round to the same result, so does the exact
// sum; otherwise the result is unsettled.
#pragma once
#include "reducers/scaled_terms.cuh"

// The scaled terms add up to `head` plus a value within `tail`. Where `head` is not finite, `tail` means nothing.
struct alignas(16) Enclosure {
  Interval<float> tail;
  float head;
  // The NaNs that were left out. The plan sends no job here that could skip 2^32.
  u32 skipped;
};

template <class Float> struct FloatSum : Reducer<FloatSum<Float>, typename Float::Bits, Enclosure>, ScaledTerms<Float> {
  using State = Enclosure;
  using Terms = ScaledTerms<Float>;
  using Fallback = CascadeSum<FloatSum, Float>;
  static constexpr bool USES_COUNTS = true;

  DEVICE static State identity() { return {0, 0, 0}; }

  DEVICE static State merge(State a, State b) {
    const float lost = two_sum(a.head, b.head);
    return {a.tail + b.tail + lost, a.head, a.skipped + b.skipped};
  }

  template <class F> DEVICE static void add(const Job &job, State &state, const F &fragment, Indices) {
    if (F::SIZE >= int(TERMS_WORTH_A_BRANCH) && !job.skips_nan)
      add_terms(job, state, fragment, false);
    else
      add_terms(job, state, fragment, job.skips_nan);
  }

  DEVICE static State of(const Job &job, const OneElement<typename Float::Bits> &element) {
    State state = identity();
    const float term = term_of(state, element, 0, job.skips_nan);
    state.head = __fmaf_rn(term, Terms::scale(job), 0);
    state.tail = Terms::plus_exactly(job, -state.head, term);
    return state;
  }

  // Roundings that all lean one way would swell the tail of a long sum until it lost bits too. So it is emptied into
  // the head after each round.
  struct Sequence {
    DEVICE explicit Sequence(const Job &) {}

    template <class F> DEVICE void add(const Job &job, State &state, const F &chunks) {
      FloatSum::add(job, state, chunks, {});
      const float before = state.head;
      state.head += state.tail.low == state.tail.low ? state.tail.low : 0;
      state.tail = state.tail + (Interval<float>(before) + -state.head);
    }

    template <class IndexOf> DEVICE void end(const Job &, State &, IndexOf, i64) {}
  };

  DEVICE static Outcome finish(const Job &job, State sum, Counts counts) {
    const u64 divisor = counts.divisor - sum.skipped * job.divides;
    if (divisor <= MOST_FLOAT_DIVISOR) {
      if (const Rounded mean = round(job, sum, u32(divisor), job.output.fraction_bits); mean.is_settled)
        return {mean.bits};
    }
    return unless_unsettled(round_scaled_quotient(sum.head, sum.tail, job.result_scale, divisor, job.output));
  }

  template <class Output> struct To {
    using Value = typename Output::Bits;

    template <class D> DEVICE static bool applies(const Job &job, const D &denominator) {
      return job.output.fraction_bits == Output::FRACTION_BITS && denominator.integer.value <= MOST_FLOAT_DIVISOR;
    }

    template <u32 N, class D>
    DEVICE static u32 round(const Job &job, const D &denominator, const State (&sums)[N], Value (&values)[N]) {
      return round_each(sums, values, [&](const State &sum) {
        return FloatSum::round(job, sum, denominator.real.count - sum.skipped * job.divides, Output::FRACTION_BITS);
      });
    }
  };

  using ToElement = To<Float>;
  using ToFloat = std::conditional_t<std::is_same_v<Float, F32>, NoRounding, To<F32>>;

private:
  // The i-th element, or 0 for a NaN that is skipped.
  template <class F> DEVICE static float term_of(State &state, const F &fragment, int i, bool skips_nan) {
    const float term = Float::narrow(fragment.word(i), fragment.slot(i));
    const bool is_skipped = skips_nan & (term != term);
    state.skipped += is_skipped;
    return is_skipped ? 0 : term;
  }

  // TwoSum, with the scaling fused into it. Its steps are exact, but for the one that meets a term's underflow.
  template <class F> DEVICE static void add_terms(const Job &job, State &state, const F &fragment, bool skips_nan) {
    UNROLLED for (int i = 0; i < F::SIZE; i++) {
      const float term = term_of(state, fragment, i, skips_nan), before = state.head;
      state.head = __fmaf_rn(term, Terms::scale(job), before);
      const float taken = state.head - before;
      state.tail = state.tail + (Terms::plus_exactly(job, -taken, term) + (before - (state.head - taken)));
    }
  }

  DEVICE static Rounded round(const Job &job, const State &sum, const FloatDivisor &divisor, u32 fraction_bits) {
    return Terms::or_nan(job, (sum.head != sum.head) | (divisor.count == 0),
                         round_enclosed(sum.head, sum.tail, divisor, Terms::unscale(job), fraction_bits));
  }
};
